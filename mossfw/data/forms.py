"""Learns from labels how users word each value, in a language whose file cannot say.

"Cucina indiana" is labelled `indiano`, and "günstiges" `günstig`. An ending that two values take is
given to all, so that a form which training never saw is found too.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from attrs import evolve
from rapidfuzz.distance import Prefix

from mossfw.db.knowledge import Knowledge
from mossfw.schema.dialog import DIALOGS_PER_WORD, Dialog
from mossfw.schema.domain import Domain
from mossfw.text.language import Language
from mossfw.text.ordinary import language_of
from mossfw.text.tokens import key, tokenize

_SHORTEST_STEM, _LONGEST_ENDING = 4, 3
_EVERYDAY_WORDS = 6000
_MANY_VALUES = 8
"""A slot with fewer is taken to meet no new ones."""
_SURE = 0.85
"""In what share of a word's turns the state must hold a value, for the word to mean it."""
_Value = tuple[str, str]
"""A slot's name and a value's key."""
_Ending = tuple[str, str]
"""What a form drops from its value, and what it adds."""


def with_forms(
    dialogs: Sequence[Dialog], knowledge: Knowledge, may_store: Callable[[str], bool]
) -> Domain:
    """The domain with the learned forms and words as its choices' synonyms."""
    uses: Counter[str] = Counter()
    held: Counter[tuple[str, _Value]] = Counter()
    unexplained: Counter[tuple[str, _Value]] = Counter()
    for words, state, unsaid in _turns(dialogs, knowledge):
        uses.update(words)
        held.update((word, value) for word in words for value in state)
        unexplained.update((word, value) for word in words for value in unsaid)
    inflected = {pair: ending for pair in unexplained if (ending := _ending(pair[1][1], pair[0]))}
    takers = Counter(ending for ending, _ in {(e, value) for (_, value), e in inflected.items()})
    endings = sorted(ending for ending, count in takers.items() if count > 1)
    meanings = {
        form: (slot.name, value)
        for slot in knowledge.domain.slots
        if slot.kind == "choice"
        for value in knowledge.values[slot.name]
        for form in _inflections(value, endings)
    }
    # The dialogs may show that such a form is mostly a word of its own.
    meanings = {form: v for form, v in meanings.items() if 2 * held[form, v] >= uses[form]}
    for (word, value), count in sorted(unexplained.items(), key=lambda item: (item[1], item[0])):
        is_telling = count >= DIALOGS_PER_WORD and 2 * count >= uses[word]
        is_sure = held[word, value] >= _SURE * uses[word]
        if is_sure and (is_telling or (word, value) in inflected) and may_store(word):
            meanings[word] = value
    slots = dict(knowledge.domain.slot)
    for form, (name, folded) in meanings.items():
        synonyms, text = slots[name].synonyms, knowledge.values[name][folded]
        if form not in knowledge.lexicon.phrases:
            more = {text: (*synonyms.get(text, ()), form)}
            slots[name] = evolve(slots[name], synonyms=synonyms | more)
    return evolve(knowledge.domain, slots=tuple(slots.values()))


def with_spelling(dialogs: Sequence[Dialog], knowledge: Knowledge) -> Language:
    """The language with what tells a new value from a stray word, and gives it its plain form."""
    from wordfreq import top_n_list

    leads: dict[str, Counter[str]] = {}
    forms: dict[str, set[tuple[str, str]]] = {}
    uses: Counter[str] = Counter()
    for turn in (turn for dialog in dialogs for turn in dialog.turns if "state" in turn.labels):
        uses.update(tokens := tokenize(turn.user))
        for start, end, value, (slot, *_), _ in knowledge.lexicon.find(tokens, tokens):
            if value and len(knowledge.values[slot]) >= _MANY_VALUES:
                leads.setdefault(slot, Counter()).update(tokens[:start][-1:])
                forms.setdefault(slot, set()).add((" ".join(tokens[start:end]), value))
    everyday = top_n_list(language_of(uses.elements()), _EVERYDAY_WORDS, "small")
    learned = {
        "everyday": everyday,
        "leads": {
            slot: sorted(w for w, n in counts.items() if 2 * n > uses[w] > 9 and w in everyday)
            for slot, counts in leads.items()
        },
        "endings": {slot: _plain_endings(pairs) for slot, pairs in forms.items()},
    }
    return knowledge.language | {"spelling": learned | knowledge.language.get("spelling", {})}


def _plain_endings(forms: Collection[tuple[str, str]]) -> dict[str, str]:
    """What a value ends in for each ending of a form, where most values agree and it differs."""
    endings = {
        (form[stem - 1 :], value[stem - 1 :])
        for form, value in forms
        if form != value and _ending(value, form) and (stem := Prefix.similarity(form, value))
    }
    plain = {}
    for said, own in sorted(endings):
        fits = [form.removesuffix(said) + own == v for form, v in forms if form.endswith(said)]
        if sum(fits) > max(1, len(fits) / 2):
            plain[said] = own
    return plain


def _turns(
    dialogs: Sequence[Dialog], knowledge: Knowledge
) -> Iterator[tuple[list[str], list[_Value], list[_Value]]]:
    """Each labelled turn's unmatched words, its known choices, and the new ones that it lacks."""
    choices = {slot.name for slot in knowledge.domain.slots if slot.kind == "choice"}
    for dialog in dialogs:
        before: list[_Value] = []
        for turn in (turn for turn in dialog.turns if "state" in turn.labels):
            tokens = tokenize(turn.user)
            mentions = knowledge.lexicon.find(tokens, tokens)
            matched = {place for m in mentions for place in range(m.start, m.end)}
            words = {word for place, word in enumerate(tokens) if place not in matched}
            state = [
                (name, key(value))
                for name, value in turn.labels["state"].items()
                if name in choices
                and isinstance(value, str)
                and key(value) in knowledge.values[name]
            ]
            said = {mention.value for mention in mentions}
            unsaid = [value for value in state if value not in before and value[1] not in said]
            yield sorted(filter(str.isalpha, words)), state, unsaid
            before = state


def _ending(value: str, word: str) -> _Ending | None:
    """How a word differs from a value, if only in its last few letters."""
    stem = Prefix.similarity(value, word)
    ending = (value[stem:], word[stem:])
    is_short = max(map(len, ending)) <= _LONGEST_ENDING
    return ending if is_short and stem >= min(_SHORTEST_STEM, max(3, len(value) - 1)) else None


def _inflections(value: str, endings: list[_Ending]) -> Iterator[str]:
    for dropped, added in endings:
        if value.endswith(dropped) and len(value) - len(dropped) >= _SHORTEST_STEM:
            yield value.removesuffix(dropped) + added
