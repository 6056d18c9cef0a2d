"""The values that a state holds.

A value is a string, a list of alternatives, or a condition: a mapping with any of

- `not` and `all`: lists of values that the cell must not be, or that a list cell must hold;
- `min` and `max`: inclusive bounds, which are numbers, or ISO dates or times;
- `pick`: "lowest" or "highest";
- `has` and `lacks`: lists of words that the cell must hold, or must not;
- `about` and `not_about`: the same for all of the row's texts.
"""

import re
from collections.abc import Hashable, Mapping
from typing import Any

from mossfw.text.tokens import key

DONTCARE = "dontcare"
EITHER = " | "
"""Stands between alternatives in the words of a condition."""
_LISTS = ("not", "all", "has", "lacks", "about", "not_about")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d")

Value = str | list[str] | dict[str, Any]
State = dict[str, Value]


def cell_items(cell: Any) -> list[Any]:
    """A cell's values: none for an empty cell, several for a list."""
    if isinstance(cell, list):
        return cell
    return [] if cell is None or cell == "" else [cell]


def clauses(value: Value) -> set[str]:
    """The names of a condition's clauses. Any other value has none."""
    return set(value) if isinstance(value, dict) else set()


def merge(old: Value | None, new: Value) -> Value:
    """What a slot holds once the user adds `new`: conditions add up, anything else replaces."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    merged = old | new
    for name in _LISTS:
        if name in old and name in new:
            merged[name] = list(dict.fromkeys([*old[name], *new[name]]))
    if "min" in merged and "max" in merged:
        low, high = merged["min"], merged["max"]
        return new if isinstance(low, str) != isinstance(high, str) or low > high else merged
    return merged


def normal(value: Any) -> Hashable:
    """A form that is equal for values that differ only in case, spacing or order."""
    if isinstance(value, Mapping):
        return frozenset((name, normal(part)) for name, part in value.items())
    if isinstance(value, list | tuple):
        return frozenset(map(normal, value))
    return key(value) if isinstance(value, str) else value


def strings(value: Value) -> list[str]:
    """Every string that a value names."""
    if isinstance(value, dict):
        return [text for name in _LISTS for text in value.get(name, ())]
    return [value] if isinstance(value, str) else list(value)


def is_value(value: Any) -> bool:
    """Whether some JSON has the shape of a value."""
    if isinstance(value, dict):
        return bool(value) and all(_is_clause(name, part) for name, part in value.items())
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _is_clause(name: str, part: Any) -> bool:
    if name in ("min", "max"):
        return isinstance(part, int | float) or bool(_MOMENT.fullmatch(str(part)))
    if name == "pick":
        return part in ("lowest", "highest")
    return name in _LISTS and isinstance(part, list) and is_value(part)
