"""What dialogs show of words: which to learn, how they are spelled, and what synonyms mean."""

from collections import Counter
from collections.abc import Iterable, Sequence

from attrs import evolve
from rapidfuzz import process
from rapidfuzz.distance import OSA

from mossfw.data.personal import without_contacts
from mossfw.data.privacy import MASK, Privacy, texts_of
from mossfw.db.knowledge import Knowledge
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import DIALOGS_PER_WORD, Dialog
from mossfw.schema.domain import Domain
from mossfw.schema.values import strings
from mossfw.text.language import Language
from mossfw.text.tokens import SENTENCE_ENDS, is_unspaced, key, split, tokenize


def count_words(dialogs: Iterable[Dialog], private: bool) -> Counter[str]:
    """In how many dialogs each word occurs. Numbers of three digits or more are no words."""
    counts: Counter[str] = Counter()
    for dialog in dialogs:
        texts = map(without_contacts, texts_of(dialog)) if private else texts_of(dialog)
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
    real: Sequence[Dialog],
    simulated: Sequence[Dialog],
    knowledge: Knowledge,
    most: int,
    privacy: Privacy | None = None,
) -> list[str]:
    """The ordinary words of the vocabulary, the commonest first."""
    public = knowledge.domain.public
    if privacy:
        counts = _private_counts(real, knowledge, privacy)
    else:
        counts = Counter({w: n for w, n in count_words(real, private=False).items() if n > 1})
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


def _private_counts(real: Sequence[Dialog], knowledge: Knowledge, privacy: Privacy) -> Counter[str]:
    masked = [privacy.masked(dialog) for dialog in real]
    dropped = {MASK, *privacy.withheld}
    rules = knowledge.language.get("spelling", {})
    if rules.get("proper_names"):
        # Words of the table's names: were they ordinary, a name's short form would not be found.
        texts = (without_contacts(text) for dialog in masked for text in texts_of(dialog))
        titled = {word for word, form in spellings(texts, knowledge).items() if form.istitle()}
        dropped |= titled - rules.get("words", {}).keys()
    return Counter(
        {
            word: count
            for word, count in count_words(masked, private=True).items()
            if word in privacy.allowed or (count >= DIALOGS_PER_WORD and word not in dropped)
        }
    )


def _unlisted_values(dialogs: Iterable[Dialog], knowledge: Knowledge) -> Counter[str]:
    """In how many dialogs each word is part of a choice that the domain does not know."""
    choices = {slot.name for slot in knowledge.domain.slots if slot.kind in ("choice", "name")}
    counts: Counter[str] = Counter()
    for dialog in dialogs if knowledge.features.marks else ():
        states = (turn.labels.get("state", {}) for turn in dialog.turns)
        texts = {t for state in states for s in choices & state.keys() for t in strings(state[s])}
        unlisted = [folded for folded in map(key, texts) if folded not in knowledge.spelling]
        counts.update({word for text in unlisted for word in text.split() if word.isalpha()})
    return counts


def _is_typo(word: str, count: int, frequent: list[str], counts: Counter[str]) -> bool:
    """Whether the word is a slip that a few users share. Those are respelled, not learned."""
    if len(word) < 5 or count > 20:
        return False
    near = process.extract(word, frequent, scorer=OSA.distance, score_cutoff=1, limit=3)
    return any(counts[other] > 30 * count and not word.startswith(other) for other, _, _ in near)


def overrule_synonyms(
    dialogs: Sequence[Dialog], knowledge: Knowledge
) -> tuple[Domain, Language] | None:
    """The domain and language with each synonym moved to the value that labels mostly give it."""
    grouped = {key(member) for group in knowledge.language.get("synonyms", ()) for member in group}
    readings: dict[tuple[str, str, str], Counter[str]] = {}
    for turn in (turn for dialog in dialogs for turn in dialog.turns if "state" in turn.labels):
        words = tokenize(turn.user)
        for start, end, value, slots, _ in knowledge.lexicon.find(words, words):
            phrase, label = " ".join(words[start:end]), turn.labels["state"].get(slots[0])
            if value and phrase != value and phrase in grouped and isinstance(label, str):
                readings.setdefault((slots[0], phrase, value), Counter())[key(label)] += 1
    slots_by_name, moved = dict(knowledge.domain.slot), set()
    for (name, phrase, value), counts in readings.items():
        label, count = counts.most_common(1)[0]
        if count > max(1, 2 * counts[value]) and (meant := knowledge.values[name].get(label)):
            held = slots_by_name[name].synonyms
            synonyms = held | {meant: (*held.get(meant, ()), phrase)}
            slots_by_name[name] = evolve(slots_by_name[name], synonyms=synonyms)
            moved.add(phrase)
    if not moved:
        return None
    groups = [
        [m for m in group if key(m) not in moved]
        for group in knowledge.language.get("synonyms", ())
    ]
    domain = evolve(knowledge.domain, slots=tuple(slots_by_name.values()))
    return domain, knowledge.language | {"synonyms": groups}
