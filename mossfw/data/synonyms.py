"""Lets labelled dialogs overrule the language's synonyms: is "affordable" cheap, or moderate?"""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from mossfw.db.knowledge import Knowledge
from mossfw.schema.dialog import Dialog
from mossfw.schema.domain import Domain
from mossfw.text.language import Language
from mossfw.text.tokens import key, tokenize


def overrule_synonyms(
    dialogs: Sequence[Dialog], knowledge: Knowledge
) -> tuple[Domain, Language] | None:
    """A synonym that the labels mostly read as another value becomes a synonym of that one."""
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
