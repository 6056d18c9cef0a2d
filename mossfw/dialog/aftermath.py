"""The reply to a message about an action that has already run."""

from typing import Any

from mossfw.dialog.arguments import (
    refuses_a_value,
)
from mossfw.dialog.calls import as_json
from mossfw.dialog.consent import forbids, says_yes
from mossfw.dialog.gathering import act_about, asks_of_row, gathered, slots_of
from mossfw.dialog.remarks import is_plain, reads_clauses, speaks_of_table
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec
from mossfw.text.tokens import tokenize

_CANNOT_CHANGE: Act = [{"intent": "cannot_change"}]


def about_done(frame: Frame, spec: ActionSpec | None) -> Proposal | None:
    """The reply to a message that asks after the action that ran, or would change or undo it.

    It would otherwise start the action anew, and a yes would run it a second time.
    """
    done, knowledge, words = frame.memory.get("done"), frame.knowledge, frame.words
    ran = next((a for a in knowledge.domain.actions if done and a.name == done["name"]), None)
    if done is None or ran is None or spec not in (None, ran):
        return None
    if "restart" in frame.intents and not knowledge.has_cue("withdraw", words):
        return None
    if spec is None and _just_told(frame) and says_yes(frame):
        return Proposal([{"intent": "reqmore"}])
    cues = knowledge.cues_in(("status", "again", "cancel", "withdraw"), words)
    # "Add" changes nothing that was done if the action is to add something.
    own = tokenize(" ".join((ran.label, *ran.phrasings)))
    amends = knowledge.has_cue("amend", words) and not knowledge.has_cue("amend", own)
    amends |= "again" not in cues and refuses_a_value(frame)
    if "cancel" in cues or forbids(frame, ran) or ("withdraw" in cues and _on_topic(frame)):
        ending: Act | None = [{"intent": "cannot_undo"}]
    elif spec is None:
        ending = _after_remark(frame, cues, amends)
    else:
        ending = _CANNOT_CHANGE if amends else _after_request(frame, ran, done, cues)
    if ending is None:
        return None
    outcome, *result = done["report"]
    stands = act_about("stands", ran) if outcome["intent"] == "done" else [outcome]
    return Proposal([*stands, *result, *ending], done["fillers"])


def _after_remark(frame: Frame, cues: list[str], amends: bool) -> Act | None:
    """What to add to "it stands" for a message that asks for no action. None if it is off topic."""
    knowledge, words = frame.knowledge, frame.words
    if asks_of_row(frame) and (
        not reads_clauses(frame) or speaks_of_table(frame) or knowledge.has_cue("pointing", words)
    ):
        return None
    valued = any(phrase.kind != "number" for phrase in knowledge.phrases.find(words))
    if (amends and valued) or (knowledge.has_cue("party_change", words) and _on_topic(frame)):
        return _CANNOT_CHANGE
    if "status" in cues:
        return _CANNOT_CHANGE if amends else []
    # "So that's Tuesday?" is about what was done, unlike "are they open on Tuesday?".
    if valued and _on_topic(frame) and is_plain(range(len(words)), words, frame):
        return [] if "?" in words else _CANNOT_CHANGE
    return None


def _after_request(
    frame: Frame, ran: ActionSpec, done: dict[str, Any], cues: list[str]
) -> Act | None:
    """As `_after_remark`, for a message that names the action or a slot. None for a new request."""
    now = as_json(gathered(frame, ran)[0])
    slots = slots_of(ran, frame)
    differing = [s for s in slots if now.get(s.column) != done["arguments"].get(s.column)]
    anew = differing if ran.name in frame.intents else [s for s in differing if s.table]
    inquires = "status" in cues and frame.knowledge.has_cue("inquiry", frame.words[:2])
    if ("again" in cues and not inquires) or (anew and "status" not in cues):
        return None
    return _CANNOT_CHANGE if differing or "status" not in cues else []


def _on_topic(frame: Frame) -> bool:
    """Whether neither the last reply nor this message turns to a search."""
    said = {item["intent"] for item in frame.previous.values.get("system_act", ())}
    searched = said & {"offer", "nooffer", "count", "request", "restart"}
    return reads_clauses(frame) and not searched and not speaks_of_table(frame)


def _just_told(frame: Frame) -> bool:
    return any(item["intent"] == "stands" for item in frame.previous.values.get("system_act", ()))
