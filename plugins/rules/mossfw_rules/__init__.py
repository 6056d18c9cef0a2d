"""A shop's own rules: a policy that asks the most telling question, and a wider search."""

from collections import Counter

from mossfw import Act, Field, Frame, Output, Proposal, Rule, choose_act, hookimpl


def ask_well(frame: Frame) -> Act:
    """The built-in policy's act, asking for the slot whose worst answer leaves the fewest rows."""
    act, found = choose_act(frame), frame.found
    if not found or frame.values.get("fixed_act") or act[-1]["intent"] != "request":
        return act
    sample = found.rows.limit(500)  # So that a turn's cost does not follow the table's size.
    left = {
        name: max(Counter(str(row.get(slot.column)) for row in sample).values())
        for name, slot in found.table.slots.items()
        if slot.searchable and slot.kind == "choice" and name not in frame.state
    }
    return [*act[:-1], {"intent": "request", "slot": min(left, key=left.__getitem__)}]


def near_miss(frame: Frame) -> Output | None:
    """When a new search finds nothing: the slot to change, with its values that would match."""
    found = frame.found
    if not found or found.count or not found.changed or found.named or frame.proposal.act:
        return None
    for name in reversed(found.constraints):
        slot = found.table.slots[name]
        others = {other: value for other, value in found.constraints.items() if other != name}
        if slot.kind == "choice" and (
            values := found.table.filter(others).limit(30).distinct(name)
        ):
            act = [{"intent": "nooffer"}, {"intent": "relax", "slot": name}]
            texts = {"<label>": slot.label, "<values>": " or ".join(map(str, values[:3]))}
            wording = "Nothing matches that. Would another <label> do, such as <values>?"
            return Output(name, proposal=Proposal(act, texts, template=wording))
    return None


@hookimpl
def mossfw_modules() -> list[Rule]:
    act = Field("system_act", "acts", carried=True)
    return [
        # Reading `matches` puts a rule after the lookup, which gives `frame.found`.
        Rule("rules", act, reads=("state", "user_act?", "matches?", "fixed_act"), run=ask_well),
        Rule("near-miss", Field("near_miss"), reads=("matches", "action?"), run=near_miss),
    ]
