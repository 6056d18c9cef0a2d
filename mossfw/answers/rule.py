"""The rules that pick the kind of answer."""

from collections.abc import Iterable

from mossfw.answers.lists import unordered
from mossfw.dialog.records import with_open_question
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Found, Frame, Output
from mossfw.schema.values import clauses


def answer_aside(frame: Frame) -> Output:
    """The name of the first aside that takes the message, with its proposal."""
    for kind in frame.answers if not frame.given and not frame.payload else ():
        if kind.aside and (proposal := kind.propose(frame)):
            return Output(kind.name, proposal=with_open_question(kind.name, proposal, frame))
    return Output(None)


def answer(frame: Frame) -> Output:
    """The name of the first kind of answer that applies, with its proposal."""
    return _first(frame, frame.answers)


def answer_the_rest(frame: Frame) -> Output:
    """The same beside a learned policy, which keeps the searches and questions that it can word."""
    found = frame.found
    worded = (
        (clauses(value) - {"min", "max", "pick"} for value in found.constraints.values())
        if found
        else ()
    )
    plain = not any(worded) and frame.intents.isdisjoint(("describe", "nth", "back"))
    return _first(frame, (kind for kind in frame.answers if not (plain and kind.name == "offer")))


def _first(frame: Frame, kinds: Iterable[Answer]) -> Output:
    found = frame.found
    corrected = not frame.given.keys().isdisjoint(("system_act", "response"))
    if frame.proposal.act is None and not corrected:
        for kind in kinds:
            if not kind.aside and (proposal := kind.propose(frame)):
                stale = ["listed"] if found and _is_stale(frame, found) else []
                memory = {k: None for k in ("ambiguous", *stale) if k not in proposal.memory}
                return Output(kind.name, memory=memory, proposal=proposal)
    return Output(None, memory={"ambiguous": None})


def _is_stale(frame: Frame, found: Found) -> bool:
    """Whether the last list was of another search. To ask for its cheapest row keeps it."""
    listed = frame.memory.get("listed", {}).get("search")
    same = listed is not None and unordered(listed) == unordered(found.constraints)
    return found.changed and not found.named and (not same or "alternative" in frame.intents)
