"""An action's slots, and the arguments that the conversation has given for them so far."""

import datetime
from typing import Any

from mossfw.dialog.arguments import (
    after_midnight,
    argument,
    day_and_time,
    is_called,
    is_read,
    time_now,
    today_of,
)
from mossfw.pipeline.frame import Frame
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec, Slot


def slots_of(spec: ActionSpec, frame: Frame) -> list[Slot]:
    return [frame.knowledge.domain.slot[name] for name in spec.slots]


def act_about(intent: str, spec: ActionSpec) -> Act:
    return [{"intent": intent, "slot": name} for name in spec.slots] or [{"intent": intent}]


def gathered(frame: Frame, spec: ActionSpec) -> tuple[dict[str, Any], Act]:
    """The action's arguments by column, and the act that asks for the first that it lacks."""
    arguments: dict[str, Any] = {}
    found, slots = frame.found, slots_of(spec, frame)
    for slot in slots:
        if found and found.row and slot.table == found.table.name:
            given, value = False, found.row.get(slot.column)
        else:
            given, value = argument(slot, frame, spec.defaults.get(slot.name))
        request = {"intent": "request", "slot": slot.name}
        if value is None:
            return arguments, [*[{"intent": "invalid", "slot": slot.name}] * given, request]
        past = is_read(slot) and slot.kind == "date" and value < today_of(frame)
        if past and spec.confirm and not is_called(slot, ("bygone",), frame.knowledge):
            return arguments, [{"intent": "past", "slot": slot.name}, request]
        arguments[slot.column] = value
    if pair := day_and_time(slots):
        day, time = pair
        after_midnight(arguments, day, time, frame)
        moment = datetime.datetime.combine(arguments[day.column], arguments[time.column])
        # A replay has no clock, so that its result does not depend on the hour.
        live = frame.perform and not frame.today and spec.confirm
        if live and moment < time_now() and not is_called(day, ("bygone",), frame.knowledge):
            return arguments, [{"intent": i, "slot": time.name} for i in ("past", "request")]
    return arguments, []


def asks_of_row(frame: Frame) -> bool:
    return any(frame.knowledge.domain.slot[name].table for name in frame.requests)
