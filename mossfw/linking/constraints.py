"""Joins a message's wishes into one value for each slot."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from mossfw.linking.message import Message
from mossfw.schema.domain import Slot
from mossfw.schema.values import EITHER, Value, clauses, merge, strings

_NEGATED = {"has": "lacks", "about": "not_about"}

ANY_AMOUNT: Value = {"min": 0, "not": ["0"]}
"""More than none, as "with a garage" asks of a count."""


class Wish(NamedTuple):
    """One constraint of a message."""

    slot: Slot
    value: Value
    role: str
    """`w`, `name`, `not` or `drop`."""
    first: int
    last: int
    rival: Slot | None = None
    """Another column that it may as well be meant for."""
    loose: bool = False
    """Whether the words are only a part of some cells, and may have matched by chance."""


def joined(wishes: list[Wish], message: Message) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for wish in _with_alternatives(sorted(wishes, key=lambda wish: wish.first), message):
        name = wish.slot.name
        new = negated(wish.value) if wish.role == "not" else wish.value
        # Of a yes and a no, the later one is the conclusion.
        concludes = wish.slot.kind == "flag" and not message.says("either")
        if name not in values or concludes or not (wish.slot.table or wish.slot.kind == "choice"):
            values[name] = new
        else:
            table = message.profile.knowledge.tables.get(wish.slot.table or "")
            values[name] = both(
                values[name], new, table is not None and table.cells.has_lists(name)
            )
    return values


def both(old: Value, new: Value, lists: bool) -> Value:
    """Two wishes for one slot. Only a cell that is a list can hold two values at once."""
    if not clauses(old) and not clauses(new):
        texts = list(dict.fromkeys([*_texts(old), *_texts(new)]))
        return texts[0] if len(texts) == 1 else {"all": texts} if lists else texts
    if not lists and clauses(old) == {"not"} and not clauses(new):
        return new
    if not lists and not clauses(old) and clauses(new) == {"not"}:
        left = [text for text in _texts(old) if text not in _condition(new)["not"]]
        return left[0] if len(left) == 1 else left or new
    return merge(_condition(old), _condition(new))


def _condition(value: Value) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return {"all": [value]} if isinstance(value, str) else {"has": [EITHER.join(value)]}


def _texts(value: Value) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def negated(value: Value) -> Value:
    if not isinstance(value, dict):
        return {"not": _texts(value)}
    if value.keys() >= {"min", "max"} and value["min"] == value["max"]:
        return {"not": [str(value["min"])]}
    return {_NEGATED.get(clause, clause): part for clause, part in value.items()}


def _with_alternatives(wishes: list[Wish], message: Message) -> Iterator[Wish]:
    """Wishes with an "or" between them become one."""
    held = wishes[:1]
    for before, wish in pairwise(wishes):
        either = wish.first - before.last < 5 and message.says("either", before.last, wish.first)
        wanted = {before.role, wish.role} <= {"w", "name"}
        if either and wanted and (one := _either(held[-1], wish, message)):
            held[-1] = one
        else:
            held.append(wish)
    yield from held


def _either(first: Wish, second: Wish, message: Message) -> Wish | None:
    both_clauses, same = clauses(first.value) | clauses(second.value), first.slot == second.slot
    if same and not both_clauses:
        return first._replace(value=both(first.value, second.value, False), last=second.last)
    kinds = {first.slot.kind, second.slot.kind}
    if (
        kinds - {"choice", "name", "text"}
        or both_clauses - {"has", "about"}
        or not first.slot.table
    ):
        return None
    words = [EITHER.join([_words(first.value), _words(second.value)])]
    if same and "about" not in both_clauses:
        return first._replace(value={"has": words}, last=second.last)
    slot = message.profile.keyword_slot(first.slot.table)
    return first._replace(slot=slot, value={"about": words}, last=second.last)


def _words(value: Value) -> str:
    return EITHER.join(strings(value))
