"""What stands between a plugin's rule or answer and the turn. The built-ins run without it."""

import json
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

from attrs import evolve

from mossfw.errors import PluginError, choices
from mossfw.pipeline.codecs import CODECS
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Frame, Output, Proposal
from mossfw.pipeline.plan import Step, needed_by_model
from mossfw.pipeline.registry import declared_by

_CODEC_OF = {"state": "state", "response": "words", "text": "label"}
_CODEC_OF |= dict.fromkeys(("user_act", "system_act", "fixed_act"), "acts")
_WRITERS = {
    "table": ("matches",),
    "focus": ("matches", "action", "text"),
    "misses": ("fixed_act",),
    **dict.fromkeys(("listed", "ambiguous"), ("answer",)),
    "record": ("aside", "action"),
    **dict.fromkeys(("task", "done", "heard", "part_of_day"), ("action",)),
}
"""The built-in entries of the memory, each with the fields whose rules may write it."""


def guarded(step: Step) -> Callable[[Frame], Any]:
    """The step's function, which for a plugin's rule raises `PluginError` at a faulty output."""
    run = step.declaration().run
    if step.package == "mossfw":
        return run

    def run_checked(frame: Frame) -> Output:
        before, frame.memory = frame.memory, _own_copy(frame)
        output = run(frame)
        output = output if isinstance(output, Output) else Output(output)
        proposal = output.proposal or Proposal()
        proposal = proposal._replace(rows=list(proposal.rows))
        written = [name for name in _WRITERS if frame.memory.get(name) is not before.get(name)]
        if fault := (
            _value_fault(step.writes, output.value, frame)
            or _memory_fault(step.writes, [*written, *output.memory, *proposal.memory])
            or _proposal_fault(proposal, frame)
            or _json_fault(output.value, frame.memory, dict(output.memory), dict(proposal.memory))
        ):
            raise PluginError(f"The rule {step.name!r} of {step.package} {fault}.")
        frame.plugin_wording |= step.writes == "response"
        if proposal.rows:  # An earlier proposal's cells are those of another row.
            kept = {k: v for k, v in frame.proposal.fillers.items() if not k.startswith("[")}
            frame.proposal = frame.proposal._replace(fillers=kept)
        if step.writes == "text" and output.reply is None:
            grounding = declared_by("mossfw", "module", "grounding")
            output = output._replace(reply=grounding.run(frame).reply)
        return output._replace(proposal=output.proposal and proposal)

    return run_checked


def guarded_answer(package: str, name: str) -> Answer:
    """The kind of answer, which for a plugin raises `PluginError` at a faulty proposal."""
    kind: Answer = needed_by_model(package, "answer", name)
    return kind if package == "mossfw" else checked_answer(kind, package)


def checked_answer(kind: Answer, package: str) -> Answer:
    """The kind of answer with its proposals checked, whether or not its package is installed."""

    def propose_checked(frame: Frame) -> Proposal | None:
        own = copy(frame)
        own.memory = _own_copy(frame)
        if (proposal := kind.propose(own)) is None:
            return None
        if not isinstance(proposal, Proposal) or not proposal.act:
            fault: str | None = f"returned {proposal!r:.200}. Return None or a Proposal with an act"
        else:
            proposal = proposal._replace(rows=list(proposal.rows))
            fault = (
                _memory_fault("answer", list(proposal.memory))
                or _proposal_fault(proposal, frame)
                or _answer_fault(kind, proposal, frame)
                or _json_fault(dict(proposal.memory))
            )
        if fault:
            raise PluginError(f"The answer {kind.name!r} of {package} {fault}.")
        return proposal

    return evolve(kind, propose=propose_checked)


def _answer_fault(kind: Answer, proposal: Proposal, frame: Frame) -> str | None:
    if kind.aside and (proposal.rows or "listed" in proposal.memory):
        return "proposed rows, but an aside leaves the row in focus as it is. Put cells in fillers"
    if not isinstance(proposal.template, str):
        return f"gave the template {proposal.template!r:.200}, which is not a string"
    if not isinstance(proposal.score, int | float) or not 0 < proposal.score <= 1:
        return f"gave the score {proposal.score!r:.200}, but it must be above 0 and at most 1"
    knowledge = frame.knowledge
    replies = {**knowledge.language.get("replies", {}), **knowledge.domain.replies}
    for item in () if proposal.template else proposal.act or ():
        if not any(name.partition(".")[0] == item["intent"] for name in replies):
            return f"proposed the intent {item['intent']!r}, which has no reply. Give a template"
    return None


def _own_copy(frame: Frame) -> dict[str, Any]:
    """An edit in place must not reach the last turn, which a preview or an error goes back to."""
    return {k: v if k in _WRITERS else deepcopy(v) for k, v in frame.memory.items()}


def _value_fault(field: str, value: Any, frame: Frame) -> str | None:
    if isinstance(value, Proposal):
        return "returned a bare Proposal. Return Output(value, proposal=...)"
    codec = CODECS.get(_CODEC_OF.get(field, ""))
    if not codec or (value is None and field == "fixed_act") or codec.accepts(value, frame):
        return None
    shape = codec.shape.replace("{slots}", choices(frame.knowledge.domain.slot))
    return f"returned {value!r:.200}, but {field!r} must be {shape}"


def _memory_fault(field: str, names: list[str]) -> str | None:
    taken = next((name for name in names if field not in _WRITERS.get(name, (field,))), None)
    return taken and f"wrote memory[{taken!r}]. Use a name other than: {choices(_WRITERS)}"


def _json_fault(*values: Any) -> str | None:
    try:
        json.dumps(values)
    except (TypeError, ValueError) as error:
        return f"must give JSON as its value and memory. {error}"
    return None


def _proposal_fault(proposal: Proposal, frame: Frame) -> str | None:
    if proposal.act is None:
        if proposal.template or proposal.rows:
            return 'proposed no act for its template or rows. Give one: [{"intent": "deal"}]'
    elif not CODECS["acts"].accepts(proposal.act, frame):
        return f"proposed {proposal.act!r:.200}, but an act must be {CODECS['acts'].shape}"
    for holder, text in proposal.fillers.items():
        if holder != "task" and not holder.startswith(("<", "[")):
            return f"filled {holder!r}, which is no placeholder. Write '<{holder}>'"
        if not isinstance(text, str):
            return f"filled {holder} with {text!r:.200}, which is not a string"
    for row in proposal.rows:
        if not any(table.key_of_row(row) for table in frame.knowledge.tables.values()):
            return f"proposed {row!r:.200}, which is not a row of a table"
    return None
