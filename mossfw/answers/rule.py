"""The rule that picks the kind of answer."""

from collections.abc import Callable, Sequence

from mossfw.answers import checks, comparisons, doubts, lists, offers
from mossfw.pipeline.frame import Found, Frame, Output, Proposal
from mossfw.schema.values import State, clauses

Answer = Callable[[Frame, Found], Proposal | None]

_BEFORE_OFFERS: tuple[Answer, ...] = (
    doubts.ask_which,
    doubts.ask_for_currency,
    doubts.ask_which_row,
    comparisons.compare,
    lists.values,
    lists.count,
    lists.list_rows,
    checks.check,
)


def answer(frame: Frame) -> Output:
    """The name of the first kind of answer that applies, with its proposal."""
    return _first(frame, (*_BEFORE_OFFERS, offers.offer))


def answer_the_rest(frame: Frame) -> Output:
    """The same beside a learned policy, which keeps the searches and questions that it can word."""
    found = frame.found
    worded = (
        (clauses(value) - {"min", "max", "pick"} for value in found.constraints.values())
        if found
        else ()
    )
    plain = not any(worded) and frame.intents.isdisjoint(("describe", "nth", "back"))
    return _first(frame, _BEFORE_OFFERS if plain else (*_BEFORE_OFFERS, offers.offer))


def _first(frame: Frame, kinds: Sequence[Answer]) -> Output:
    found = frame.found
    corrected = not frame.given.keys().isdisjoint(("system_act", "response"))
    if found and frame.proposal.act is None and not (corrected or frame.is_unclear):
        for kind in kinds:
            if proposal := kind(frame, found):
                memory = {"ambiguous": None} | ({"listed": None} if _is_stale(frame, found) else {})
                memory = {k: v for k, v in memory.items() if k not in proposal.memory}
                return Output(kind.__name__, memory=memory, proposal=proposal)
    return Output(None, memory={"ambiguous": None})


def _is_stale(frame: Frame, found: Found) -> bool:
    """Whether the last list was of another search. To ask for its cheapest row keeps it."""
    listed = frame.memory.get("listed", {}).get("search")
    same = listed is not None and _unordered(listed) == _unordered(found.constraints)
    return found.changed and not found.named and (not same or "alternative" in frame.intents)


def _unordered(constraints: State) -> State:
    left = {
        slot: {c: part for c, part in v.items() if c != "pick"} if isinstance(v, dict) else v
        for slot, v in constraints.items()
    }
    return {slot: value for slot, value in left.items() if value}
