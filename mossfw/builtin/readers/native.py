"""The native format: JSON Lines, one dialog a line."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, NewType, NotRequired, TypedDict

from cattrs import Converter

from mossfw import SPLITS, Corpus, DataError, Dialog, is_value, read_records

_Value = NewType("_Value", object)


class _Item(TypedDict):
    intent: str
    slot: NotRequired[str | None]
    value: NotRequired[_Value | None]


_RESPONSE_NAMES = ("agent", "answer", "assistant", "bot", "reply", "sys", "system")
_ACT = '[{"intent": "inform", "slot": "food", "value": "thai"}]'
_SHAPES: dict[str, tuple[Any, str]] = {
    "response": (str, '"Which part of town?"'),
    "state": (dict[str, _Value], '{"food": "thai", "price": {"max": 20}}'),
    "requests": (list[str], '["phone"]'),
    "user_act": (list[_Item], _ACT),
    "system_act": (list[_Item], _ACT),
    "spellings": (dict[str, list[str]], '{"time": ["6 pm", "18:00"]}'),
    "corrected": (list[str], '["state"]'),
}
_converter = Converter()
_converter.register_structure_hook(_Value, lambda value, _: value if is_value(value) else ...)


def _fits(value: Any, shape: Any) -> bool:
    """cattrs coerces, so a value has a shape only if it comes back as it was written."""
    try:
        return _converter.structure(value, shape) == value
    except Exception:
        return False


def read(path: Path) -> Corpus:
    dialogs: list[Dialog] = []
    lines: dict[str, int] = {}
    for line, record in read_records(path):
        try:
            dialog = _dialog(record, f"{path.stem}-{len(dialogs) + 1}")
            if dialog.id in lines:
                raise DataError(f"line {lines[dialog.id]} has the same id. Change one.")
        except DataError as error:
            raise DataError(f"{path}, line {line}: {error}") from None
        lines[dialog.id] = line
        dialogs.append(dialog)
    return Corpus(tuple(dialogs))


def _dialog(record: Any, default_id: str) -> Dialog:
    turns = record.get("turns") if isinstance(record, dict) else None
    if not isinstance(turns, list) or not turns:
        raise DataError('a dialog needs a list of turns, like {"turns": [{"user": "hello"}]}.')
    if record.get("split") not in (None, *SPLITS):
        raise DataError(f"unknown split {record['split']!r}. Use one of {', '.join(SPLITS)}.")
    if not isinstance(opening := record.get("opening") or "", str):
        raise DataError('"opening" must be a string.')
    name = default_id if record.get("id") is None else record["id"]
    turns = [_turn(turn, number) for number, turn in enumerate(turns, 1)]
    return Dialog.from_dict(record | {"id": name, "opening": opening, "turns": turns})


def _turn(turn: Any, number: int) -> dict[str, Any]:
    if not isinstance(turn, dict) or not isinstance(turn.get("user"), str):
        raise DataError(f'turn {number} needs the user\'s text, like {{"user": "hello"}}.')
    if isinstance(state := turn.get("state"), dict):
        # Exports write an unset slot as "" or null.
        turn["state"] = {s: _quoted(value) for s, value in state.items() if value not in ("", None)}
    for act in (turn.get("user_act"), turn.get("system_act")):
        for item in act if isinstance(act, list) else ():
            if isinstance(item, dict) and "value" in item:
                item["value"] = _quoted(item["value"])
    for name, value in turn.items():
        if name in _SHAPES:
            shape, example = _SHAPES[name]
            if value is not None and not _fits(value, shape):
                raise DataError(f'"{name}" of turn {number} must look like {example}.')
        elif name.lower() in _RESPONSE_NAMES and "response" not in turn:
            raise DataError(f'turn {number} has "{name}". Write "response".')
        elif name != "user" and (meant := get_close_matches(name.lower(), _SHAPES, 1, 0.88)):
            # Any other key is a plugin's label, so a slip would silently lose this one.
            raise DataError(f'turn {number} has "{name}". Write "{meant[0]}".')
    return turn


def _quoted(value: Any) -> Any:
    """A value with its numbers and its true or false as the strings that a state holds."""
    if isinstance(value, dict):
        return {c: _quoted(part) if isinstance(part, list) else part for c, part in value.items()}
    if isinstance(value, list):
        return list(map(_quoted, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int | float) else value
