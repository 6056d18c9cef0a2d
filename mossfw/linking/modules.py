"""The two rules that understand a message: the linker writes the act, and the tracker the state."""

import datetime

from mossfw.linking.access import linker
from mossfw.linking.setting import Setting
from mossfw.pipeline.frame import Frame, Output
from mossfw.schema.dialog import Act
from mossfw.schema.values import State

_BY_COUNT, _AFTER_OTHERS = {0: 0.9, 1: 0.92}, 0.6
_LEANED_ON = ("verify", "request", "alternative", "list")
"""The intents that the next message may refer to."""


def link(frame: Frame) -> Output:
    """The user's act, with the probability that it is right."""
    if not any(word[0].isalnum() for word in frame.words):
        return Output([{"intent": "unclear"}], 1.0)
    readings = frame.memory.get("ambiguous", [])
    return Output(*linker(frame.knowledge).read(frame.text, _setting(frame), readings))


def _setting(frame: Frame) -> Setting:
    knowledge, memory, previous = frame.knowledge, frame.memory, frame.previous.values
    last = previous.get("system_act", ())
    today, table = frame.today or datetime.date.today(), next(iter(knowledge.tables), None)
    if not (previous or memory):
        return Setting({}, (), table, (), False, today, False)
    asked = [
        i["slot"]
        for i in last
        if i["intent"] in ("request", "relax") and i.get("slot") in knowledge.domain.slot
    ]
    held = [focus["key"] for focus in memory.get("focus", {}).values()]
    listed, said = memory.get("listed", {}), memory.get("last_act", [])
    keys, first = listed.get("keys", []), listed.get("start", 0) + 1
    return Setting(
        state=frame.previous_state,
        asked=asked,
        table=(table := memory.get("table") or table),
        shown={*held, *keys},
        acting="task" in memory,
        today=today,
        compared={"intent": "comparison"} in last or _has_picked_out(frame, said, keys),
        second={"intent": "alternative"} in said,
        listed=range(first, first + len(keys)) if {"intent": "list"} in last else range(0),
        other=2 - keys.index(held[0]) if len(keys) == 2 and held and held[0] in keys else 0,
        focus=memory.get("focus", {}).get(table, {}).get("key"),
        last=said,
    )


def _has_picked_out(frame: Frame, said: Act, keys: list[str]) -> bool:
    """Whether the last reply listed just as many rows as the user asked for, and not all."""
    if len(keys) < 2 or not any(item["intent"] == "list" and "value" in item for item in said):
        return False
    table = frame.knowledge.tables.get(frame.memory.get("table", ""))
    return (
        table is not None
        and len(keys) < table.filter(table.constraints(frame.previous_state)).count()
    )


def track(frame: Frame) -> Output:
    """The state after the user's act, and the columns that the act asks for."""
    act, built = frame.values["user_act"], linker(frame.knowledge)
    state, profile = built.track(act, frame.previous_state, frame.words), built.profile
    asked = (item.get("slot") for item in act if item["intent"] == "request")
    requests = [slot for slot in dict.fromkeys(asked) if slot in profile.columns]
    # A saved conversation keeps the memory, but not the act.
    memory = {"last_act": [item for item in act if item["intent"] in _LEANED_ON] or None}
    sure = _plausibility(state, frame)
    return Output(state, sure, memory=memory, companions={"requests": requests})


def _plausibility(state: State, frame: Frame) -> float:
    """A new search that leaves one row or none has often read a wish into the background."""
    old, least = frame.previous_state, 1.0
    for table in frame.knowledge.tables.values() if state != old else ():
        if (new := table.constraints(state)) != table.constraints(old):
            least = min(least, _BY_COUNT.get(table.filter(new).count(), 1))
    # To find nothing beside earlier wishes is often to have kept one too many.
    return _AFTER_OTHERS if old and least == _BY_COUNT[0] else least
