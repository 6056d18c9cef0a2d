"""The likely answers to a reply's question, which the widget offers as buttons."""

import json
from collections import Counter
from typing import Any

from pydantic import BaseModel

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.compose import phrase, put
from mossfw.dialog.filling import show
from mossfw.schema.domain import Slot
from mossfw.schema.values import State, cell_items

_MOST, _LONGEST = 6, 80
_SAMPLE = 300
"""Values are drawn from this many rows, so that a turn's cost does not follow the table's."""


class Button(BaseModel):
    label: str
    text: str
    """The message to send. A payload is never misread, as its label might be."""


def buttons_of(turn: dict[str, Any], knowledge: Knowledge) -> list[Button]:
    """None if the reply asks nothing, or asks for what only the user knows, such as a date."""
    slots = knowledge.domain.slot
    asked = {item["intent"]: slots.get(item.get("slot")) for item in turn["system_act"]}
    if "confirm" in asked:
        return [
            _button(phrase(knowledge, f"value.{word}") or word, payload)
            for word, payload in (("yes", "/affirm"), ("no", "/deny"))
        ]
    if "clarify_which" in asked:
        readings = (item for item in turn["user_act"] if item["intent"] == "ambiguous")
        return [_reading(slots[item["slot"]], item["value"], knowledge) for item in readings][:2]
    if "list_more" in asked:  # Only the English linker makes lists.
        return [_button("more", "more")]
    if slot := asked.get("request") or asked.get("relax"):
        values = _likely_values(slot, turn["state"], knowledge)
        return [_inform(show(value, slot, knowledge), slot, value) for value in values[:_MOST]]
    return []


def _likely_values(slot: Slot, state: State, knowledge: Knowledge) -> list[str]:
    """The values that some row of the search has, the commonest first."""
    if slot.table is None:
        return ["yes", "no"] if slot.kind == "flag" else list(slot.values)
    if slot.kind not in ("choice", "flag", "name"):
        return []
    table = knowledge.tables[slot.table]
    others = {s: v for s, v in table.constraints(state).items() if s != slot.name}
    rows = table.filter(others).limit(_SAMPLE)
    counts = Counter(str(item) for row in rows for item in cell_items(row.get(slot.column)))
    if slot.kind == "name" and len(counts) > _MOST:
        return []  # No name is likelier than another.
    return [value for value, _ in counts.most_common() if len(value) <= _LONGEST]


def _reading(slot: Slot, value: Any, knowledge: Knowledge) -> Button:
    label = put(phrase(knowledge, "pair"), label=slot.label, value=show(value, slot, knowledge))
    return _inform(label, slot, value)


def _inform(label: str, slot: Slot, value: Any) -> Button:
    return _button(label, "/inform" + json.dumps({slot.name: value}, ensure_ascii=False))


def _button(label: str, text: str) -> Button:
    """A label gets a capital, unless it is spelled like "iPhone"."""
    is_plain = label.partition(" ")[0].islower()
    return Button(label=label[:1].upper() + label[1:] if is_plain else label, text=text)
