"""The answer about two or more rows, side by side."""

from typing import Any

from mossfw.answers.wording import MOST_COMPARED, main_slots, row_text, side_by_side
from mossfw.dialog.query import best_first, focused, pointed_at
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.schema.dialog import Act

_DETAILS = 4


def compare(frame: Frame, found: Found) -> Proposal | None:
    """The rows that the message names, else those last listed or offered.

    A comparative picks one of them, which is then the row in focus.
    """
    item = next((i for i in frame.values["user_act"] if i["intent"] == "compare"), None)
    undecided = frame.previous.values.get("system_act") == [{"intent": "comparison"}]
    if undecided and frame.intents == {"request"}:
        item = {"intent": "compare"}  # "And the price?" is of them all.
    if item is None:
        return None
    table = found.table
    focus = frame.memory.get("focus", {})
    held = focus.get(table.name)
    offered = [*held["offered"][-1:], held["key"]] if held else []
    keys = pointed_at(frame, table) or frame.memory.get("listed", {}).get("keys") or offered
    rows = {key: row for key in keys if (row := table.get(key))}
    if len(rows) < 2:
        return None
    names = [item["slot"]] if item.get("slot") in table.slots and "value" in item else []
    asked = [
        table.slots[name] for name in dict.fromkeys(names + frame.requests) if name in table.slots
    ]
    slots = asked or main_slots(next(iter(rows.values())), found, frame, _DETAILS)
    act: Act = [{"intent": "comparison"}]
    shown, fillers = list(rows.values())[:MOST_COMPARED], {}
    memory: dict[str, Any] = {}
    if names:
        ranked = list(best_first(table.filter().only(rows), {names[0]: item["value"]}))
        first, second = (row.get(asked[0].column) for row in ranked[:2])
        shown = ranked[:MOST_COMPARED] if len(rows) > MOST_COMPARED else shown
        if second is not None:
            pick = (
                item["value"].get("pick", "highest")
                if isinstance(item["value"], dict)
                else "highest"
            )
            act.insert(0, {"intent": "tied" if first == second else pick, "slot": names[0]})
            fillers["<row>"] = row_text(ranked[0], [], found, frame)
            if first != second and (best := table.key_of_row(ranked[0])):
                memory["focus"] = focused(focus, table, best, pinned=True)
    fillers["<rows>"] = side_by_side(shown, slots, found, frame)
    listed = {"search": None, "start": 0, "keys": list(map(table.key_of_row, shown))}
    return Proposal(act, fillers, shown, memory=memory | {"listed": listed})
