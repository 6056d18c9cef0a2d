"""Reads the TOML files of `mossfw test`: conversations, with what an owner expects of each turn."""

import datetime
import json
import re
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from attrs import frozen

from mossfw.authoring.document import Document
from mossfw.errors import DataError, choices
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.domain import Domain, Slot
from mossfw.schema.values import is_value

MOCKS = ("result", "error")
"""The keys that say how an action ends."""

_EXAMPLE = '[[test]], then for each turn [[test.turn]] with say = "..." and reply_has = "..."'
_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*test[ \t]*(\.[ \t]*turn[ \t]*)?\]\]", re.MULTILINE)


@frozen
class ScriptedTurn:
    place: str
    say: str
    expected: dict[str, Any]
    """By key. Texts come as lists, and values as a state holds them."""
    outcome: dict[str, Any]
    """What an action that is due gives in place of running: its `result` and `error`."""


@frozen
class Script:
    name: str
    turns: list[ScriptedTurn]
    user: str | None = None
    today: datetime.date | None = None


class _Wrong(Exception):
    """What is wrong with a key or its value. Whoever catches it knows the place."""


def read_scripts(path: Path, domain: Domain) -> list[Script]:
    """Raises `DataError` for anything that could let a test pass by accident."""
    document = Document(path)
    top = _read(document.data, {"test": _tables, **_SETTING}, str(path))
    if not (tests := top.pop("test", [])):
        raise DataError(f"{path} has no test. Write {_EXAMPLE}.")
    lines, scripts, readers = iter(_lines(document.text, tests)), [], _turn_readers(domain)
    for number, test in enumerate(tests, 1):
        name = test["name"] if isinstance(test.get("name"), str) else f"test {number}"
        place = f"{path}{next(lines, '')}: {name}"
        own = _read(test, {"name": _text, "turn": _tables, **_SETTING}, place)
        turns = [
            _turn(turn, readers, domain, f"{path}{next(lines, '')}: {name}, turn {count}")
            for count, turn in enumerate(own.pop("turn", []), 1)
        ]
        if not any(turn.expected for turn in turns):
            raise DataError(f"{place}: it expects nothing, so it cannot fail. Write {_EXAMPLE}.")
        setting = top | own
        scripts.append(Script(name, turns, setting.get("user"), setting.get("today")))
    return scripts


def _lines(text: str, tests: list[dict[str, Any]]) -> list[str]:
    """The line of each test and turn, in order. Written inline, they have none."""
    headers = list(_HEADER.finditer(text))
    turns = (test.get("turn") for test in tests)
    shape = [[False, *[True] * (len(own) if isinstance(own, list) else 0)] for own in turns]
    if [bool(header[1]) for header in headers] != [kind for kinds in shape for kind in kinds]:
        return []
    lines, line, counted = [], 1, 0
    for header in headers:
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        lines.append(f", line {line}")
    return lines


_Readers = dict[str, Callable[[Any], Any]]


def _read(table: dict[str, Any], readers: _Readers, place: str) -> dict[str, Any]:
    values = {}
    for name, value in table.items():
        if name not in readers:
            raise DataError(f"{place}: {unknown('key', name, readers)}")
        try:
            values[name] = readers[name](value)
        except _Wrong as wrong:
            raise DataError(f"{place}: {name}: {wrong}") from None
    return values


def unknown(what: str, name: str, valid: Collection[str]) -> str:
    """The message for a name that is not among the valid ones."""
    meant = get_close_matches(name, valid, 1) or [v for v in valid if v.lower() == name.lower()]
    hint = f" Did you mean {meant[0]!r}?" if meant else ""
    return f"unknown {what} {name!r}.{hint} Use one of: {choices(valid)}."


def _turn(table: dict[str, Any], readers: _Readers, domain: Domain, place: str) -> ScriptedTurn:
    expected = _read(table, readers, place)
    if "say" not in expected:
        raise DataError(f'{place}: it needs the user\'s message, like say = "hello".')
    if len(say := expected.pop("say")) > MAX_CHARACTERS:
        raise DataError(f"{place}: say: a message may have {MAX_CHARACTERS:,} characters.")
    if expected.keys() >= {*MOCKS}:
        raise DataError(f"{place}: an action ends in a result or an error. Give only one.")
    action = expected.get("action")
    if not action and (needing := expected.keys() & {"arguments", *MOCKS}):
        raise DataError(f'{place}: {min(needing)} needs the action\'s name, as action = "...".')
    for spec in (spec for spec in domain.actions if spec.name == action):
        columns = [*(domain.slot[name].column for name in spec.slots), *spec.record_columns]
        for column in expected.get("arguments", ()):
            if column not in columns:
                raise DataError(f"{place}: arguments: {unknown('argument', column, columns)}")
    outcome = {name: expected.pop(name, None) for name in MOCKS}
    return ScriptedTurn(place, say, expected, outcome)


def row_slots(domain: Domain) -> dict[str, Slot]:
    """The columns that a turn's rows may have, a record's among them."""
    told = {slot.column: slot for records in domain.records for slot in records.told}
    return told | {slot.name: slot for slot in domain.slots if slot.table}


def _turn_readers(domain: Domain) -> _Readers:
    def state(value: Any, valid: Collection[str] = domain.slot) -> dict[str, Any]:
        values = _values(_undotted(value, valid))
        _among(values, "slot", valid)
        return values

    def action(value: Any) -> str | None:
        if value is not False and not isinstance(value, str):
            raise _Wrong("give an action's name, or false for none.")
        names = [value] if value is not False else []
        return next(iter(_among(names, "action", [spec.name for spec in domain.actions])), None)

    def rows(value: Any) -> list[str]:
        if (names := _texts(value)) and not (domain.name_slot or domain.records):
            raise _Wrong("this bot's rows have no names. Use rows_have.")
        return names

    return {
        "say": _text,
        "reply": _text,
        "reply_has": lambda value: _some(_texts(value)),
        "reply_lacks": lambda value: _some(_texts(value)),
        "state": state,
        "state_has": lambda value: _some(state(value)),
        "requests": lambda value: _among(_texts(value), "slot", domain.slot),
        "rows": rows,
        "rows_have": lambda value: _some(state(value, row_slots(domain))),
        "matches": lambda value: _of_type(value, int, "a whole number"),
        "understood": lambda value: _of_type(value, bool, "true or false"),
        "ignored": _texts,
        "handoff": lambda value: _of_type(value, bool, "true or false"),
        "action": action,
        "arguments": lambda value: _some(_values(value)),
        "result": lambda value: json.loads(json.dumps(value, default=str)),
        "error": _text,
    }


def _of_type(value: Any, kind: type, wanted: str) -> Any:
    if type(value) is not kind:
        raise _Wrong(f"give {wanted}.")
    return value


def _some(value: Any) -> Any:
    if not value:
        raise _Wrong("it is empty, so it cannot fail.")
    return value


def _text(value: Any) -> str:
    """A number is taken for its digits, as in `say = 4`."""
    text = str(value) if type(value) in (int, float) else _of_type(value, str, "a text in quotes")
    if not text.strip():
        raise _Wrong("a text may not be empty.")
    return text


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _tables(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise _Wrong(f"use double brackets: {_EXAMPLE}.")
    return value


def _date(value: Any) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(value))
    except ValueError:
        raise _Wrong("give a date, like 2027-03-12.") from None


_SETTING: _Readers = {"user": _text, "today": _date}


def _among(names: Iterable[str], what: str, valid: Collection[str]) -> list[str]:
    for name in names:
        if name not in valid:
            raise _Wrong(unknown(what, name, valid))
    return list(names)


def _undotted(table: Any, valid: Collection[str]) -> Any:
    """TOML reads the slot `hotel.area` as a table in a table, unless it is in quotes."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for name, value in table.items():
        nested = isinstance(value, dict) and any(slot.startswith(f"{name}.") for slot in valid)
        flat |= {f"{name}.{part}": v for part, v in value.items()} if nested else {name: value}
    return flat


def _values(table: Any) -> dict[str, Any]:
    values = {
        n: _value(v) for n, v in _of_type(table, dict, 'a table, like {food = "thai"}').items()
    }
    for name, value in values.items():
        if not is_value(value):
            raise _Wrong(f"{name} must be a value, a list, or a condition like {{max = 20}}.")
    return values


def _value(value: Any, is_bound: bool = False) -> Any:
    """TOML's numbers, booleans, dates and times, as a state holds them."""
    if isinstance(value, dict):
        return {
            clause: _value(part, True)
            if clause in ("min", "max", "pick")
            else _value(_listed(part))
            for clause, part in value.items()
        }
    if isinstance(value, list):
        return list(map(_value, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime.time):
        return value.isoformat("minutes" if is_bound else "seconds")
    return value if is_bound and isinstance(value, int | float) else str(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
