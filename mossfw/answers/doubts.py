"""What the bot says of a message that it did not wholly understand."""

from mossfw.answers.checks import is_of_all
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
from mossfw.dialog.query import pointed_at
from mossfw.linking.access import FOREIGN, linker
from mossfw.pipeline.frame import Found, Frame, Proposal


def ask_which(frame: Frame, found: Found) -> Proposal | None:
    """Where a value may as well be meant for either of two columns."""
    knowledge, slots = frame.knowledge, frame.knowledge.domain.slot
    items = [
        i for i in frame.values["user_act"] if i["intent"] == "ambiguous" and i.get("slot") in slots
    ][:2]
    if not items:
        return None
    readings = [
        put(
            phrase(knowledge, "reading"),
            label=slots[i["slot"]].label,
            value=show(i.get("value"), slots[i["slot"]], knowledge),
        )
        for i in items
    ]
    fillers = {"<readings>": listing(knowledge, readings, "or")}
    return Proposal([{"intent": "clarify_which"}], fillers, memory={"ambiguous": items})


def ask_which_row(frame: Frame, found: Found) -> Proposal | None:
    """Where "the third one" or a comparison points at more rows than the user has seen."""
    intents = [item["intent"] for item in frame.values["user_act"]]
    last = frame.previous.values.get("system_act", ())
    if not ("nth" in intents or "compare" in intents or {"intent": "comparison"} in last):
        return None
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    keys = pointed_at(frame, found.table)
    lost = len(keys) < intents.count("nth") or ("compare" in intents and len(keys) == 1)
    # After a comparison "the other one" may be either, and so may "it" if none came out ahead.
    vague = ["alternative"] if len(last) > 1 else ["alternative", "verify", "describe"]
    lost = lost or (
        {"intent": "comparison"} in last
        and set(intents) <= set(vague)
        and not is_of_all(frame, found)
    )
    return Proposal([{"intent": "request", "slot": name.name}]) if lost and name else None


def ask_for_currency(frame: Frame, found: Found) -> Proposal | None:
    """Rates change, so a sum in another currency is not converted."""
    columns = linker(frame.knowledge).profile.columns
    for item in frame.values["user_act"]:
        column = columns.get(item.get("slot", ""))
        if item["intent"] == FOREIGN and column and column.unit:
            fillers = {"<said>": str(item.get("value")), "<unit>": column.unit.measure}
            return Proposal([{"intent": FOREIGN, "slot": column.slot.name}], fillers)
    return None
