"""Words an act with the language's and the domain's fixed replies."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from random import Random
from typing import Any, NamedTuple, TypeVar

from mossfw.db.knowledge import Knowledge
from mossfw.pipeline.frame import Frame
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot, TableSpec
from mossfw.schema.values import Value, clauses
from mossfw.text.tokens import join

MARKS = ("value", "label", "clauses", "noun", "plural", "task", "searchable", "told")
"""What a fixed reply may hold in braces."""
_OF_ARGUMENTS = ("confirm", "stands")
_Items = tuple[tuple[str, Any], ...]
_Result = TypeVar("_Result")


class _Situation(NamedTuple):
    """All that an act's wording depends on, so that it is worked out once."""

    items: _Items
    """The intent and the slot of each."""
    forms: tuple[tuple[str, str], ...]
    """The form of each constraint that it speaks of."""
    table: str | None
    named: bool
    task: str


def phrase(knowledge: Knowledge, *names: str, rng: Random | None = None) -> str:
    """The first of the named replies that the domain, or else the language, has.

    Of several wordings the first is used, unless self-play passes `rng` for variety.
    """
    for replies in knowledge.replies:
        for name in names:
            if (found := replies.get(name)) is not None:
                return found if isinstance(found, str) else rng.choice(found) if rng else found[0]
    return ""


def put(text: str, **parts: Any) -> str:
    """Fill `{name}` marks. Other braces in a user's fixed reply stay as they are."""
    for name, part in parts.items():
        text = text.replace(f"{{{name}}}", str(part))
    return text


def listing(knowledge: Knowledge, items: list[str], last: str = "and") -> str:
    head = phrase(knowledge, "comma").join(items[:-1]) if len(items) > 1 else ""
    return head + phrase(knowledge, last) + items[-1] if head else "".join(items)


def word_act(frame: Frame) -> str:
    """The template for the turn's `system_act`."""
    return compose(frame.values["system_act"], frame, frame.rng)


def compose(act: Act, frame: Frame, rng: Random | None = None) -> str:
    """A template for the act: items of one intent share a sentence."""
    if frame.proposal.template and act == frame.proposal.act:
        return frame.proposal.template
    knowledge, found, state = frame.knowledge, frame.found, frame.state
    items = tuple([(item["intent"], item.get("slot")) for item in act])
    situation = _Situation(
        items,
        tuple([(name, _form(state[name])) for _, name in items if name in state]),
        found.table.name if found else None,
        bool(found and found.named),
        frame.proposal.fillers.get("task", ""),
    )
    return _once(_compose, knowledge, rng)(situation)


def _form(value: Value) -> str:
    """How a constraint is worded: as a plain value, a condition, or keywords."""
    if isinstance(value, str):
        return "plain"
    return "keywords" if clauses(value) & {"about", "not_about"} else "condition"


def _once(
    word: Callable[..., _Result], knowledge: Knowledge, rng: Random | None = None
) -> Callable[..., _Result]:
    """A function that words something, with its results remembered unless they are to vary."""
    if rng:
        return partial(word, knowledge, rng=rng)
    if word not in knowledge.memo:
        knowledge.memo[word] = lru_cache(maxsize=4096)(partial(word, knowledge))
    return knowledge.memo[word]


def _compose(knowledge: Knowledge, situation: _Situation, rng: Random | None = None) -> str:
    items, held, *rest = situation
    word, forms = _once(_sentence, knowledge, rng), dict(held)
    return join(
        [
            word(intent, tuple([(name, forms.get(name, "plain")) for name in names]), *rest)
            for intent, names in _sentences(items, knowledge)
        ]
    )


def _sentence(
    knowledge: Knowledge,
    intent: str,
    parts: tuple[tuple[str, str], ...],
    table: str | None,
    named: bool,
    task: str,
    rng: Random | None = None,
) -> str:
    """`parts` are the slots, each with the form of its constraint."""
    slots, word = [knowledge.domain.slot[name] for name, _ in parts], _once(_clause, knowledge, rng)
    worded = [word(intent, *part) for part in parts]
    subject = phrase(knowledge, "subject")
    for place in range(len(worded) - 1, 0, -1):
        if worded[place - 1].startswith(subject):  # "It serves X and is in Y."
            worded[place] = worded[place].removeprefix(subject)
    about = [task, *_names(slots), slots[0].kind] if len(slots) == 1 else [task]
    about = ["named", *about] if named else about
    names = [f"{intent}.{name}" for name in about] if intent != "inform" else []
    bare = [] if slots else [f"{intent}_bare"]
    text = phrase(knowledge, *names, *bare, intent, "reqmore", rng=rng)
    if "{" in text:
        last = "comma" if intent in _OF_ARGUMENTS else "and"
        text = put(text, clauses=listing(knowledge, worded, last))
    if "{" in text:
        labels = listing(knowledge, [slot.label for slot in slots], "or")
        text = put(text, label=labels, value=slots[0].token if slots else "")
    if "{" in text:
        text = put(text, **_once(_about_domain, knowledge)(table, task))
    return text[:1].upper() + text[1:]


def _sentences(act: _Items, knowledge: Knowledge) -> Iterator[tuple[str, list[str]]]:
    for intent, items in groupby(act, key=itemgetter(0)):
        slots = [name for _, name in items if name in knowledge.domain.slot]
        # "Delivery: yes" does not read as a clause.
        apart = [*filter(_once(_stands_apart, knowledge), slots)] if intent == "inform" else []
        if len(apart) < len(slots) or not slots:
            yield intent, [slot for slot in slots if slot not in apart] if apart else slots
        for slot in apart:
            yield intent, [slot]


def _stands_apart(knowledge: Knowledge, name: str) -> bool:
    slot = knowledge.domain.slot[name]
    worded = phrase(knowledge, *(f"inform.{name}" for name in _names([slot])))
    return slot.kind == "flag" or (not worded and _label_form(slot, knowledge) == "verb")


def _names(slots: list[Slot]) -> list[str]:
    return [name for slot in slots for name in (slot.name, slot.column.lower(), slot.label)]


def _clause(
    knowledge: Knowledge, intent: str, name: str, form: str, rng: Random | None = None
) -> str:
    """One slot's part of a sentence: `inform.food`, else `inform.flag`, else `inform.slot`."""
    slot = knowledge.domain.slot[name]
    kind = "argument" if intent in _OF_ARGUMENTS else "inform" if intent == "inform" else "wish"
    # "Serves [food] food" does not suit a condition such as "not Chinese".
    simple = kind == "inform" or form == "plain"
    names = [*(_names([slot]) if simple else ()), slot.kind, _label_form(slot, knowledge), "slot"]
    # An area that is a number is no part of town.
    names = [f"{slot.label}.{slot.kind}", *names] if simple else [form, *names]
    text = phrase(knowledge, *(f"{kind}.{name}" for name in names), rng=rng)
    return put(text, label=slot.label, value=slot.token)


def _label_form(slot: Slot, knowledge: Knowledge) -> str:
    """Whether a label is a plural, a plural that the cell counts, a verb, or a plain noun."""
    rules = knowledge.language.get("spelling", {})
    if "plural_label" in rules and re.search(rules["plural_label"], slot.label):
        return "counted" if slot.kind == "number" and slot.display == "{value}" else "plural"
    return (
        "verb" if "verb_label" in rules and re.search(rules["verb_label"], slot.label) else "slot"
    )


def _about_domain(knowledge: Knowledge, table: str | None, task: str) -> dict[str, str]:
    domain = knowledge.domain
    spec = next((spec for spec in domain.tables if spec.name == table), TableSpec(""))
    return {
        "noun": spec.noun,
        "plural": spec.plural,
        "task": next((action.label for action in domain.actions if action.name == task), ""),
        "searchable": _labels(knowledge, table, searchable=True),
        "told": _labels(knowledge, table, searchable=False),
    }


def _labels(knowledge: Knowledge, table: str | None, searchable: bool) -> str:
    slots = [slot for slot in knowledge.domain.columns(table) if slot.kind != "name"]
    labels = [slot.label for slot in slots if slot.searchable == searchable]
    return listing(knowledge, labels[:6] or [phrase(knowledge, "details")], "or")
