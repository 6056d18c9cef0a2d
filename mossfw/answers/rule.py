"""The rules that pick the kind of answer."""

from collections.abc import Iterable

from mossfw.answers.lists import unordered
from mossfw.dialog.records import KIND, with_open_question
from mossfw.faq.answer import together, word_for_word
from mossfw.faq.parts import Division, divide, is_linked
from mossfw.faq.service import is_misread
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Found, Frame, Output
from mossfw.schema.values import clauses


def answer_aside(frame: Frame) -> Output:
    """The name of the first aside that takes the message, with its proposal.

    A FAQ first takes its part of a message that has several, and the turn goes on with the rest.
    """
    asides = [kind for kind in frame.answers if kind.aside]
    if frame.given or frame.payload:
        return Output(None)
    if faq := next((kind for kind in asides if kind.name == "faq"), None):
        others = [kind for kind in asides if kind is not faq]
        if division := divide(frame, faq.propose, lambda part: _aside(part, others).proposal):
            return _in_parts(frame, division, others)
    taken = _aside(frame, asides)
    if faq and not taken.proposal and is_misread(frame):
        frame.set_aside("unclear", frame.scores.get("user_act", 1))
    elif taken.value == KIND and taken.proposal and taken.proposal.record is None:
        own = word_for_word(frame)  # The owner's answer stands while no record gives a better one.
        frame.lead = own and together([own])
    return taken


def _aside(frame: Frame, kinds: Iterable[Answer]) -> Output:
    for kind in kinds:
        if proposal := kind.propose(frame):
            return Output(kind.name, proposal=with_open_question(kind.name, proposal, frame))
    return Output(None)


def _in_parts(frame: Frame, division: Division, others: list[Answer]) -> Output:
    entries, rest, left_out = division
    taken = _aside(rest, others) if rest else Output(None)
    if rest and (taken.proposal or is_linked(frame)):
        frame.narrow(rest)
    elif entries:  # A decoder has read the whole message, and cannot read a part of it now.
        left_out = [*left_out, rest.text] if rest else left_out
        *entries, last = entries
        taken = Output("faq", proposal=with_open_question("faq", last, frame))
    frame.lead, frame.left_out = together(entries) if entries else None, left_out
    return taken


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
