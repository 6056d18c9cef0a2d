"""The native format: JSON Lines, one dialog a line."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mossfw import SPLITS, Corpus, DataError, Dialog, is_value, read_records


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_act(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict)
        and isinstance(item.get("intent"), str)
        and isinstance(item.get("slot") or "", str)
        and (item.get("value") is None or is_value(item["value"]))
        for item in value
    )


def _mapping_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(fits, value.values()))


_RESPONSE_NAMES = ("agent", "answer", "assistant", "bot", "reply", "sys", "system")
_ACT = '[{"intent": "inform", "slot": "food", "value": "thai"}]'
_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "response": (lambda value: isinstance(value, str), '"Which part of town?"'),
    "state": (_mapping_of(is_value), '{"food": "thai", "price": {"max": 20}}'),
    "requests": (_is_strings, '["phone"]'),
    "user_act": (_is_act, _ACT),
    "system_act": (_is_act, _ACT),
    "spellings": (_mapping_of(_is_strings), '{"time": ["6 pm", "18:00"]}'),
}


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
        # Exports write an unset slot as "" or null, and a number without quotes.
        turn["state"] = {
            slot: str(value) if type(value) in (int, float) else value
            for slot, value in state.items()
            if value not in ("", None)
        }
    for name, value in turn.items():
        if name in _SHAPES:
            fits, example = _SHAPES[name]
            if value is not None and not fits(value):
                raise DataError(f'"{name}" of turn {number} must look like {example}.')
        elif name.lower() in _RESPONSE_NAMES and "response" not in turn:
            raise DataError(f'turn {number} has "{name}". Write "response".')
        elif name != "user" and (meant := get_close_matches(name.lower(), _SHAPES, 1, 0.88)):
            # Any other key is a plugin's label, so a slip would silently lose this one.
            raise DataError(f'turn {number} has "{name}". Write "{meant[0]}".')
    return turn
