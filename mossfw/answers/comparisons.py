"""The answer about two or more rows, side by side."""

from mossfw.answers.wording import main_slots, row_text
from mossfw.dialog.query import best_first, pointed_at
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.schema.dialog import Act

_DETAILS, _MOST_ROWS = 4, 5


def compare(frame: Frame, found: Found) -> Proposal | None:
    """The rows that the message names, else those last listed. A comparative picks one of them."""
    item = next((i for i in frame.values["user_act"] if i["intent"] == "compare"), None)
    if item is None:
        return None
    table = found.table
    keys = pointed_at(frame, table) or frame.memory.get("listed", {}).get("keys", [])
    rows = {key: row for key in keys[:_MOST_ROWS] if (row := table.get(key))}
    if len(rows) < 2:
        return None
    names = [item["slot"]] if item.get("slot") in table.slots and "value" in item else []
    asked = [
        table.slots[name] for name in dict.fromkeys(names + frame.requests) if name in table.slots
    ]
    slots = asked or main_slots(next(iter(rows.values())), found, frame, _DETAILS)
    act: Act = [{"intent": "comparison"}]
    fillers = {"<rows>": ", ".join(row_text(row, slots, found, frame) for row in rows.values())}
    if names:
        ranked = list(best_first(table.filter().only(rows), {names[0]: item["value"]}))
        first, second = (row.get(asked[0].column) for row in ranked[:2])
        if second is not None:
            pick = (
                item["value"].get("pick", "highest")
                if isinstance(item["value"], dict)
                else "highest"
            )
            act.insert(0, {"intent": "tied" if first == second else pick, "slot": names[0]})
            fillers["<row>"] = row_text(ranked[0], [], found, frame)
    listed = {"search": None, "start": 0, "keys": list(rows)}
    return Proposal(act, fillers, list(rows.values()), memory={"listed": listed})
