"""Which words a model may learn. Past customers' details must not reach a reply or a bundle."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from mossfw.db.knowledge import Knowledge
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import DIALOGS_PER_WORD, Dialog
from mossfw.schema.values import strings
from mossfw.text.tokens import SENTENCE_ENDS, is_unspaced, key, split, tokenize

# Email and web addresses, handles, and any code or number with three digits or more.
_CONTACT = re.compile(
    r"(?<![\w.+-])[\w.+-]*@[\w.-]+|(?:https?://|www\.)\S+"
    r"|\b(?=(?:[A-Za-z#-]*\d){3})[A-Za-z\d#-]+|\+?\d[\d ().-]{4,}\d"
)


def masked(text: str) -> str:
    return _CONTACT.sub(" ", text[:MAX_CHARACTERS])


def _texts(dialog: Dialog) -> Iterator[str]:
    yield dialog.opening
    for turn in dialog.turns:
        yield turn.user
        yield turn.response or ""


def count_words(dialogs: Iterable[Dialog], private: bool) -> Counter[str]:
    """In how many dialogs each word occurs. Numbers of three digits or more are no words."""
    counts: Counter[str] = Counter()
    for dialog in dialogs:
        texts = map(masked, _texts(dialog)) if private else _texts(dialog)
        counts.update(dict.fromkeys(tokenize(" ".join(texts)), 1))
    return counts


def spellings(texts: Iterable[str], knowledge: Knowledge) -> dict[str, str]:
    """How words are mostly written inside a sentence and outside a value, if not as folded."""
    forms: dict[str, Counter[str]] = {}
    for text in texts:
        words = split(text[:MAX_CHARACTERS])
        tokens = tokenize(text[:MAX_CHARACTERS])
        mentions = knowledge.lexicon.find(tokens, tokens)
        valued = {place for m in mentions if m.value for place in range(m.start, m.end)}
        for place in range(1, len(words)):
            if tokens[place - 1] not in SENTENCE_ENDS and place not in valued:
                forms.setdefault(tokens[place], Counter())[words[place]] += 1
    usual = {token: counts.most_common(1)[0] for token, counts in forms.items()}
    return {
        token: form
        for token, (form, count) in usual.items()
        if form != token and count >= 0.7 * forms[token].total()
    }


def learnable_words(
    real: Sequence[Dialog], simulated: Sequence[Dialog], knowledge: Knowledge, most: int
) -> list[str]:
    """The ordinary words of the vocabulary, the commonest first."""
    public = knowledge.domain.public
    counts = count_words(real, private=not public)
    counts = Counter({w: n for w, n in counts.items() if n >= (2 if public else DIALOGS_PER_WORD)})
    if not public and knowledge.language.get("spelling", {}).get("proper_names"):
        fixed = knowledge.language["spelling"].get("words", {})
        texts = (masked(text) for dialog in real for text in _texts(dialog))
        for word, form in spellings(texts, knowledge).items():
            if form.istitle() and word not in fixed:
                del counts[word]
    played = count_words(simulated, private=False)
    counts.update({word: n for word, n in played.items() if n >= DIALOGS_PER_WORD})
    # A word that mostly serves as an unlisted value stays unknown, as the next such value will be.
    for word, uses in _unlisted_values([*real, *simulated], knowledge).items():
        if 2 * uses > counts[word] and not is_unspaced(word):
            del counts[word]
    frequent = [word for word, n in counts.most_common(400) if len(word) > 4]
    return [
        word
        for word, n in counts.most_common()
        if (public or sum(map(str.isdigit, word)) < 3) and not _is_typo(word, n, frequent, counts)
    ][:most]


def _unlisted_values(dialogs: Iterable[Dialog], knowledge: Knowledge) -> Counter[str]:
    """In how many dialogs each word is part of a choice that the domain does not know."""
    choices = {slot.name for slot in knowledge.domain.slots if slot.kind in ("choice", "name")}
    counts: Counter[str] = Counter()
    for dialog in dialogs if knowledge.reading.marks else ():
        states = (turn.labels.get("state", {}) for turn in dialog.turns)
        texts = {t for state in states for s in choices & state.keys() for t in strings(state[s])}
        unlisted = [folded for folded in map(key, texts) if folded not in knowledge.spelling]
        counts.update({word for text in unlisted for word in text.split() if word.isalpha()})
    return counts


def _is_typo(word: str, count: int, frequent: list[str], counts: Counter[str]) -> bool:
    """A slip that a few users share is better respelled than learned."""
    if len(word) < 5 or count > 20:
        return False
    near = process.extract(word, frequent, scorer=OSA.distance, score_cutoff=1, limit=3)
    return any(counts[other] > 30 * count and not word.startswith(other) for other, _, _ in near)
