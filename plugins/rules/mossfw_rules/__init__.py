"""A rule-based policy, in place of the decoder `dpl`.

NLG learns to word the acts that training derives from replies. So the rules keep to those intents,
and list slots in the order that derived acts do: the name, then the domain's order.
"""

from mossfw import Act, Field, Found, Frame, Rule, Slot, cell_items, hookimpl

# With more matches than this and fewer wishes than this, a question helps more than an offer.
MANY_MATCHES, ENOUGH_WISHES = 5, 2
_FACTS_IN_AN_OFFER = 4


def decide(frame: Frame) -> Act:
    """The first rule that applies gives the act."""
    found = frame.found
    searched = found.changed if found else frame.state != frame.previous_state
    if not searched and not frame.requests:
        if "bye" in frame.intents:
            return [{"intent": "bye"}]
        if "thanks" in frame.intents:
            return [{"intent": "reqmore"}]
    if found is None:
        return _gather(frame)
    if not found.count:
        return _no_match(found)
    asked = [slot for slot in found.table.slots.values() if slot.name in frame.requests]
    if found.exhausted or (found.told and not found.changed):
        return _tell(found, asked) or [{"intent": "reqmore"}]
    if not asked and not found.specific and (slot := _narrowing(frame, found)):
        count = [{"intent": "count"}] if found.constraints else []
        return [*count, {"intent": "request", "slot": slot.name}]
    return _offer(found, asked)


def _gather(frame: Frame) -> Act:
    """Without a table, fill the form: ask for the first slot that is missing."""
    slots = frame.knowledge.domain.slots
    missing = next((s for s in slots if s.searchable and s.name not in frame.state), None)
    return [{"intent": "request", "slot": missing.name} if missing else {"intent": "reqmore"}]


def _no_match(found: Found) -> Act:
    wishes = [name for name in found.table.slots if name in found.constraints]
    if not wishes:
        return [{"intent": "nooffer"}]

    def matches_without(dropped: str) -> int:
        rest = {name: value for name, value in found.constraints.items() if name != dropped}
        return found.table.filter(rest).count()

    denied = [{"intent": "nooffer", "slot": name} for name in wishes]
    return [*denied, {"intent": "relax", "slot": max(wishes, key=matches_without)}]


def _narrowing(frame: Frame, found: Found) -> Slot | None:
    slots = [slot for slot in found.table.slots.values() if slot.searchable]
    if found.count <= MANY_MATCHES or sum(s.name in frame.state for s in slots) >= ENOUGH_WISHES:
        return None
    return next((s for s in slots if s.kind == "choice" and s.name not in frame.state), None)


def _offer(found: Found, asked: list[Slot]) -> Act:
    slots = found.table.slots.values()
    names = [{"intent": "offer", "slot": slot.name} for slot in slots if slot.kind == "name"]
    main = [slot for slot in slots if slot.searchable and slot.kind in ("choice", "number")]
    wished = [slot for slot in main if slot.name in found.constraints]
    facts = wished if asked else [*wished, *main[:_FACTS_IN_AN_OFFER]]
    return names + _tell(found, [slot for slot in slots if slot in facts or slot in asked])


def _tell(found: Found, slots: list[Slot]) -> Act:
    """Empty cells are left out: grounding itself adds that they are not known."""
    row = found.row or {}
    known = (slot for slot in slots if slot.kind != "name" and cell_items(row.get(slot.column)))
    return [{"intent": "inform", "slot": slot.name} for slot in known]


@hookimpl
def mossfw_modules() -> list[Rule]:
    return [
        Rule(
            "rules",
            Field("system_act", "acts", carried=True),
            # Reading `matches` puts the rule after the lookup, which sets `frame.found`.
            reads=("state", "user_act?", "matches?"),
            run=decide,
        )
    ]
