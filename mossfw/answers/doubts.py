"""What the bot says of a message that it did not wholly understand."""

from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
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
