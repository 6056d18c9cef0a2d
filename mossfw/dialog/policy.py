"""The rule policy, and the acts that are fixed whatever the policy is."""

from random import Random

from mossfw.dialog.query import relaxable
from mossfw.pipeline.frame import Found, Frame, Output, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot
from mossfw.schema.values import cell_items, clauses

MISSES_BEFORE_HANDOFF = 3
# With more matches than this, and this few constraints, a question helps more than an offer.
_MANY_MATCHES, _FEW_CONSTRAINTS = 5, 1
_SOCIAL = {"bye": "bye", "thanks": "welcome"}


def fix_act(frame: Frame) -> Output:
    """The act that no policy may overrule: a handoff, a clarification, a proposal or a stock reply.

    It is None on an ordinary turn about the task.
    """
    act, proposal = frame.proposal.act, None
    # A rule that proposes an act has understood the message by itself.
    unclear = act is None and frame.is_unclear
    misses = min(frame.memory.get("misses", 0) + 1, MISSES_BEFORE_HANDOFF) if unclear else None
    wants_person = "human" in frame.intents and not (act and "task" in frame.memory)
    if (wants_person and not frame.values.get("action")) or misses == MISSES_BEFORE_HANDOFF:
        act = [{"intent": "handoff"}]
    elif unclear:
        act = _clarification(frame)
    elif act is None and (unapplied := frame.values.get("unapplied")):
        act = [{"intent": "other_unit", "slot": unapplied["slot"]}]
        proposal = Proposal(act, {"<said>": unapplied["said"], "<unit>": unapplied["unit"]})
    elif act is None:
        act = _stock_act(frame)
    return Output(act, memory={"misses": misses}, proposal=proposal)


def choose_act(frame: Frame) -> Act:
    """The turn's fixed act, else the rule policy's."""
    return frame.values.get("fixed_act") or decide(frame, frame.rng)


def _stock_act(frame: Frame) -> Act | None:
    intents, domain = frame.intents, frame.knowledge.domain
    found = frame.found
    aimless = found and frame.requests and not (frame.state or found.told or found.specific)
    if found and aimless and (name := domain.name_slot.get(found.table.name)):
        # "Do they deliver?" is about some row, and the user has not said which.
        return [{"intent": "request", "slot": name.name}]
    if frame.requests or (frame.state and frame.state != frame.previous_state):
        return None
    for intent in sorted(intents):
        reply = _SOCIAL.get(intent, intent)
        owned = reply in domain.replies and (intent in _SOCIAL or intent in domain.phrasings)
        if owned or intent == "help" or (intent in ("greet", "restart") and frame.found):
            return [{"intent": reply}]
    return None


def _clarification(frame: Frame) -> Act:
    """Ask the open question again, or say what can be asked."""
    asked = [i for i in frame.previous.values.get("system_act", ()) if i["intent"] == "request"]
    about_row = frame.found is not None and frame.found.told
    if asked and "task" in frame.memory:
        return [{"intent": "unheard"}, *asked]
    return [{"intent": "clarify_row" if about_row else "clarify"}]


def decide(frame: Frame, rng: Random | None = None) -> Act:
    """The act for a turn about the task. With `rng`, which slot it asks for and when both vary."""
    found, intents = frame.found, frame.intents
    busy = frame.requests or (found.changed if found else frame.state != frame.previous_state)
    if not busy and (social := next((_SOCIAL[i] for i in _SOCIAL if i in intents), None)):
        return [{"intent": social}]
    if found is None:
        slots = frame.knowledge.domain.slots
        unset = [
            s for s in slots if s.searchable and s.kind == "choice" and s.name not in frame.state
        ]
        asking = [{"intent": "request", "slot": slot.name} for slot in _one_of(unset, rng)]
        return answers(frame) or asking or [{"intent": "noted" if busy else "reqmore"}]
    if not found.count:
        if not found.constraints or found.named:
            return [{"intent": "nooffer"}]
        narrowing = (s for s, value in found.constraints.items() if clauses(value) != {"pick"})
        denied = [{"intent": "nooffer", "slot": slot} for slot in narrowing]
        return [*denied, {"intent": "relax", "slot": relaxable(found, frame)[0]}]
    if found.exhausted:
        return [*answers(frame), {"intent": "exhausted"}]
    if found.told and not found.changed:
        return answers(frame) or [{"intent": "reqmore"}]
    if not frame.requests and not found.specific and (slot := _worth_asking(frame, found, rng)):
        count = [{"intent": "count"}] if found.constraints else []
        return [*count, {"intent": "request", "slot": slot.name}]
    return offer(frame, found)


def offer(frame: Frame, found: Found) -> Act:
    """Name the row, describe it by its main columns, and answer what was asked."""
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    row = found.row or {}
    columns = [
        slot
        for slot in found.table.slots.values()
        if slot.searchable
        and slot.kind in ("choice", "number")
        and (count := len(cell_items(row.get(slot.column))))
        and (count == 1 or (found.named and slot.name in found.constraints))
        and slot.name not in frame.requests
    ]
    # What was asked for, then the price or rating that a buyer compares, then the rest.
    ranked = sorted(columns, key=lambda s: (s.name not in found.constraints, s.kind != "number"))
    shown = ranked[: len(found.constraints) if frame.requests else max(4, len(found.constraints))]
    act: Act = [{"intent": "offer", "slot": name.name} if name else {"intent": "offer"}]
    shown += (times := _times(found))
    columns += times
    if found.named and not found.changed:
        shown = []
    shown = [slot for slot in shown if slot.name not in frame.requests]
    act += [{"intent": "inform", "slot": slot.name} for slot in columns if slot in shown]
    return act + [item for item in answers(frame) if not name or item["slot"] != name.name]


def _times(found: Found) -> list[Slot]:
    """A timetable's times, without which an offer of one of its rows says nothing."""
    row, slots = found.row or {}, found.table.slots.values()
    return [s for s in slots if s.kind == "time" and s.searchable and row.get(s.column)]


def answers(frame: Frame) -> Act:
    """For each request, the row's value or the admission that it is not known."""
    found = frame.found
    row = found and found.row
    act = []
    for name in frame.requests:
        slot = found.table.slots.get(name) if found else None
        known = row and slot and cell_items(row.get(slot.column))
        act.append({"intent": "inform" if known else "unknown", "slot": name})
    return sorted(act, key=lambda item: item["intent"])


def _worth_asking(frame: Frame, found: Found, rng: Random | None) -> Slot | None:
    columns = found.table.slots.values()
    answered = sum(slot.name in frame.state for slot in columns)
    # Any restaurant may do, but not a train on just any day or route.
    wide = found.count > _MANY_MATCHES and (answered <= _FEW_CONSTRAINTS or bool(_times(found)))
    if not wide and not (rng and found.count > 1 and rng.random() < 0.3):
        return None
    free = [s for s in columns if s.searchable and s.kind == "choice" and s.name not in frame.state]
    return next(iter(_one_of(free, rng)), None)


def _one_of(slots: list[Slot], rng: Random | None) -> list[Slot]:
    return [rng.choice(slots)] if rng and slots else slots[:1]
