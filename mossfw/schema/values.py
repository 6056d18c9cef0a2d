"""The values that a state holds.

A value is a string, a list of alternatives, or a condition: a mapping with any of `not` (a list),
`all` (a list that a list cell must contain), `min`, `max` (numbers, inclusive) and `pick`
("lowest" or "highest").
"""

from collections.abc import Hashable, Mapping
from typing import Any

from mossfw.text.tokens import key

DONTCARE = "dontcare"

Value = str | list[str] | dict[str, Any]
State = dict[str, Value]


def merge(old: Value | None, new: Value) -> Value:
    """What a slot holds once the user adds `new`: conditions add up, anything else replaces."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    merged = old | new
    for name in ("not", "all"):
        if name in old and name in new:
            merged[name] = list(dict.fromkeys([*old[name], *new[name]]))
    if "min" in merged and "max" in merged and merged["min"] > merged["max"]:
        return new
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
        return [*value.get("not", ()), *value.get("all", ())]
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
        return isinstance(part, int | float)
    if name == "pick":
        return part in ("lowest", "highest")
    return name in ("not", "all") and isinstance(part, list) and is_value(part)
