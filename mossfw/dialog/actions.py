"""The action rule: gathers the slots, reads them back, and runs the action once after a yes."""

from copy import copy
from secrets import token_hex
from typing import Any

from attrs import evolve

from mossfw.db.records import as_text
from mossfw.dialog.aftermath import about_done
from mossfw.dialog.arguments import (
    counts_row_in_view,
    forget,
    hear,
    hear_texts,
    is_quantity,
    is_read,
    show_argument,
)
from mossfw.dialog.calls import IN_DOUBT, Arguments, as_json, report_of, skip_action
from mossfw.dialog.compose import compose
from mossfw.dialog.consent import denies, forbids, gives_up, objects, says_yes, slots_named
from mossfw.dialog.gathering import act_about, asks_of_row, gathered, slots_of
from mossfw.dialog.policy import answers, offer
from mossfw.dialog.records import KIND, claim_of, reach
from mossfw.dialog.remarks import is_aside, row_kept, speaks_of_table
from mossfw.dialog.requests import (
    declined,
    is_delicate,
    mentions_verb,
    requested_action,
    retried_action,
    undoes,
)
from mossfw.pipeline.frame import Frame, Output, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec
from mossfw.text.tokens import join

_BUILT_IN = frozenset(["affirm", "deny", "thanks", "bye", "greet", "inform", "request"])


def advance_action(frame: Frame) -> Output:
    """The action's record on the turn that runs it, and on any turn of it the act to say.

    `memory["task"]` is the action under way, and `memory["done"]` the last one that ran.
    `memory["failed"]` names the last one that was tried, if it ended in an error.
    """
    knowledge, task = frame.knowledge, frame.memory.get("task")
    pending = next((a for a in knowledge.domain.actions if task and a.name == task["name"]), None)
    if frame.values.get("aside") == KIND:
        return _after_record(frame, pending)
    if frame.values.get("aside"):
        return _after_aside(frame, pending) if pending else Output(None)
    agreed = bool(pending and task and "read_back" in task and says_yes(frame))
    spec = pending if agreed else _current(frame, pending)
    task = task if spec is pending else None
    memory: dict[str, Any] = {"task": None}
    found = None
    retries = retried_action(frame) is not None
    holds = retries or bool(spec and counts_row_in_view(slots_of(spec, frame), frame))
    if spec and (task or holds) and (kept := row_kept(frame, agreed or holds)):
        found, memory["focus"] = kept
        frame = frame.after(memory, found)
    heard, entries = _listen(frame, spec, task)
    memory |= entries
    step = _next_step(frame.after(memory), spec, task, bool(pending or retries), agreed, heard)
    # The linker does not know all the words in which such an action is asked for or told its value.
    proposal = step.proposal
    delicate = spec and is_delicate(spec, knowledge)
    shifts = heard and task and frame.is_unclear  # "An hour later"
    if proposal and (retries or shifts or (delicate and (heard or requested_action(frame)))):
        proposal = proposal._replace(used=frame.words)
    return Output(step.value, memory={**memory, **step.memory}, found=found, proposal=proposal)


def _silenced(frame: Frame) -> Frame:
    silent = copy(frame)
    silent.text, silent.words = "", []
    return silent


def _after_record(frame: Frame, pending: ActionSpec | None) -> Output:
    """The step after a message that gave a record's key or second factor, or asked about it."""
    asked = requested_action(frame)
    if not (spec := asked or pending):
        return Output(None)
    before, frame = claim_of(frame), frame.after(frame.proposal.memory)
    claim = claim_of(frame)
    is_own, questions = spec.record == claim.get("table"), claim.get("asks") and not asked
    if is_own and questions and before.get("key") not in (None, claim.get("key")):
        return Output(None, memory={"task": None})  # To ask about another is not to act on it.
    if claim.get("awaits") or (is_own and not claim.get("held")):
        task = {"name": spec.name} if claim.get("awaits") else None
        return Output(None, memory={"task": task})
    if is_own and not questions:
        silent = _silenced(frame)
        silent.proposal = Proposal()  # The action's step takes the place of the record's summary.
        step = _next_step(silent, spec, None, True, False, False)
        return step._replace(memory={"task": None, **frame.proposal.memory, **step.memory})
    return _after_aside(frame, spec)


def _after_aside(frame: Frame, pending: ActionSpec) -> Output:
    """The aside's reply, and then the open question or the read-back once more."""
    silent = _silenced(frame)
    # An action that needs no yes and lacks nothing would run here.
    step = _next_step(silent, evolve(pending, confirm=True), None, True, False, False)
    aside, asking = frame.proposal, step.proposal
    if not (aside.act and asking and asking.act):
        return Output(None, memory=step.memory)
    silent.proposal = asking
    template = join([compose(aside.act, frame), compose(asking.act, silent)])
    both = aside._replace(act=[*aside.act, *asking.act], fillers=asking.fillers, template=template)
    return step._replace(proposal=both)


def _next_step(
    frame: Frame,
    spec: ActionSpec | None,
    task: dict[str, Any] | None,
    pending: bool,
    agreed: bool,
    heard: bool,
) -> Output:
    """What to ask, read back, run or say, now that the message's values are in the memory."""
    knowledge = frame.knowledge
    delicate = spec is not None and is_delicate(spec, knowledge)
    if spec is None and not frame.intents.isdisjoint(knowledge.domain.phrasings.keys() - _BUILT_IN):
        return Output(None)  # The owner has a reply for it.
    if not pending and not delicate and (told := about_done(frame, spec)):
        return Output(None, proposal=told)
    if spec is None:
        return Output(None, proposal=None if pending else _not_asked(frame))
    if forbids(frame, spec):
        return _step(spec, [{"intent": "cancelled"}], None)
    if task and not agreed and not heard and (halt := _interruption(frame, spec, task)):
        return halt
    # What no table holds, such as a booking's reference, is the action's to tell.
    lead = [item for item in answers(frame) if knowledge.domain.slot[item["slot"]].table]
    found, slots = frame.found, slots_of(spec, frame)
    if found and any(slot.table == found.table.name for slot in slots):
        if not found.count or found.exhausted:
            return _step(spec, None, {})  # The search comes first.
        if not (found.told or found.constraints or found.specific):
            name = knowledge.domain.name_slot.get(found.table.name)
            return _step(spec, [{"intent": "request", "slot": name.name}] if name else None, {})
        if not found.told:
            lead = offer(frame, found)
            is_chosen = found.count == 1 or (found.specific and "alternative" not in frame.intents)
            if not is_chosen and any(map(is_quantity, slots)):
                return _step(spec, lead, {})  # Which goods to order is the user's choice.
    cells, fillers, barred = _of_record(frame, spec)
    if barred:
        return barred
    arguments, asking = gathered(frame, spec)
    if asking:
        return _step(spec, [*lead, *asking], {"asked": asking[-1]["slot"]})
    fillers |= {s.token: show_argument(arguments[s.column], s, frame) for s in slots}
    arguments, done = Arguments(cells | arguments), frame.memory.get("done", {})
    shown, repeats = as_json(arguments), done.get("name") == spec.name
    # A request whose outcome is unknown keeps its key, so that the service can tell it is the same.
    again = repeats and done["arguments"] == shown
    if again and delicate and done["report"][0]["intent"] == "done":
        stands = [*act_about("stands", spec), *done["report"][1:]]
        return _step(spec, stands, None, done["fillers"])
    retried = again and done["report"][0]["intent"] in IN_DOUBT.values() and done.get("key")
    if spec.confirm and not (agreed and task and task["read_back"] == shown):
        lead += [{"intent": "record_found"}] * bool(spec.record and not frame.proposal.record)
        adds = repeats and not delicate and not retried
        act = [*lead, *act_about("confirm", spec), *[{"intent": "additional"}] * adds]
        key = {"key": retried or token_hex(16)} if spec.url else {}
        return _step(spec, act, {"read_back": shown, **key}, fillers)
    arguments.key = (task or {}).get("key", "")
    return _run(frame, spec, arguments, lead, {"task": spec.name, **fillers})


def _not_asked(frame: Frame) -> Proposal | None:
    """The reply to words of cancelling, or of a delicate action, that ask for no action."""
    knowledge = frame.knowledge
    if reply := declined(frame):
        return reply
    if frame.requests:
        return None
    delicate = [spec for spec in knowledge.domain.actions if is_delicate(spec, knowledge)]
    if refused := next((spec for spec in delicate if forbids(frame, spec)), None):
        return Proposal([{"intent": "cancelled"}], {"task": refused.name})
    cancels = knowledge.has_cue("cancel", frame.words)
    able = any(undoes(spec, knowledge) for spec in delicate)
    if cancels and not (able and frame.words[2:]):
        return Proposal([{"intent": "cannot_cancel"}])
    misread = any(s.name in frame.intents and mentions_verb(s, frame) for s in delicate)
    misread |= cancels and able
    if not misread or (frame.found and frame.found.changed and speaks_of_table(frame)):
        return None
    return Proposal([{"intent": "clarify"}])


def _of_record(
    frame: Frame, spec: ActionSpec
) -> tuple[dict[str, Any], dict[str, str], Output | None]:
    """The action's cells of the record that the user is granted now, and the words for that one.
    If there is none, the step that says why."""
    if not spec.record:
        return {}, {}, None
    if (records := frame.knowledge.records.get(spec.record)) is None:  # As in training.
        return {}, {}, _step(spec, [{"intent": "record_key"}], {})
    claim = claim_of(frame, spec.record) | {"asks": None}
    if "task" not in frame.previous.memory and frame.knowledge.has_cue("other_one", frame.words):
        claim = {"wrong": claim.get("wrong", 0)}
    rows, proposal = reach(records, claim, frame)
    if not rows:
        task = {"name": spec.name} if proposal.memory["record"].get("awaits") else None
        return {}, {}, Output(None, memory={"task": task, **proposal.memory}, proposal=proposal)
    cells = {header: as_text(rows[0][header]) for header in spec.record_columns}
    return cells, dict(proposal.fillers), None


def _step(
    spec: ActionSpec,
    act: Act | None,
    progress: dict[str, Any] | None,
    fillers: dict[str, str] | None = None,
) -> Output:
    """A turn that does not run the action. Without `progress`, the action is dropped."""
    task = None if progress is None else {"name": spec.name, **progress}
    proposal = Proposal(act, {"task": spec.name, **(fillers or {})})
    return Output(None, memory={"task": task}, proposal=proposal)


def _current(frame: Frame, pending: ActionSpec | None) -> ActionSpec | None:
    """The action that this turn asks for or gives a slot of, else the one under way."""
    domain, intents = frame.knowledge.domain, frame.intents
    state, old = frame.state, frame.previous_state
    if asked := requested_action(frame):
        return asked
    if not pending and frame.knowledge.has_cue("cancel", frame.words):
        return None  # "Cancel my booking" asks for no booking.
    # In "a tent for six" the number describes the search, and asks for no action.
    searches = frame.found and any(
        old.get(s) != value for s, value in frame.found.constraints.items()
    )
    for spec in sorted(domain.actions, key=lambda a: (a.name not in intents, a is not pending)):
        if spec is not pending and is_delicate(spec, frame.knowledge):
            continue
        own = [name for name in spec.slots if domain.slot[name].table is None]
        given = any(n in state and state[n] != old.get(n) for n in own)
        if spec.name in intents or (given and (spec is pending or not searches)):
            return spec
    tables = {domain.slot[name].table for name in pending.slots} - {None} if pending else ()
    # A search for a train leaves the hotel's booking behind.
    left = tables and frame.found and frame.found.changed and frame.found.table.name not in tables
    return None if left or "restart" in intents else pending


def _listen(
    frame: Frame, spec: ActionSpec | None, task: dict[str, Any] | None
) -> tuple[bool, dict[str, Any]]:
    """Whether the message gives one of the action's dates, times or counts, and their memory."""
    slots = slots_of(spec, frame) if spec else frame.knowledge.domain.slots
    # "Are they open on Sunday?" gives no date.
    eager = spec is not None and (
        spec.name in frame.intents
        or not (frame.knowledge.has_cue("inquiry", frame.words[:2]) or asks_of_row(frame))
    )
    gave, memory = hear(frame, [slot for slot in slots if is_read(slot)], task, eager)
    if spec is None:
        return gave, memory
    requested = requested_action(frame) is spec or spec.name in frame.intents
    texts = hear_texts(frame, slots, task, requested, bool(task) and _quits(frame))
    gave |= any(entry["value"] for entry in texts.values())
    return gave, memory | {"heard": (memory["heard"] or {}) | texts or None}


def _quits(frame: Frame) -> bool:
    """Whether a message is too short to do more than call the action off."""
    return len(frame.words) < 5 and gives_up(frame)


def _interruption(frame: Frame, spec: ActionSpec, task: dict[str, Any]) -> Output | None:
    """The step for a message that gives no value and objects, declines or strays."""
    found, intents, slots = frame.found, frame.intents, slots_of(spec, frame)
    edited = any(
        frame.state.get(slot.name) != frame.previous_state.get(slot.name)
        for slot in slots
        if frame.payload or slot.table or not (is_read(slot) or _quits(frame))
    )
    searches = found and (
        found.specific or any(m.value and m.slots[0] in found.constraints for m in frame.mentions)
    )
    if not (edited or searches or gives_up(frame)) and (objects(frame) or "amending" in task):
        if named := slots_named(frame, slots):
            asked = named[0].name
            step = _step(spec, [{"intent": "request", "slot": asked}], {"asked": asked})
            return step._replace(memory={**step.memory, **forget(named, frame)})
        if objects(frame) and "read_back" in task:
            return _step(spec, [{"intent": "amend"}], {"amending": True})
    if not edited and (gives_up(frame) or (denies(frame) and not (found and found.specific))):
        return _step(spec, [{"intent": "cancelled"}], None)
    if frame.knowledge.has_cue("farewell", frame.words) or (
        "bye" in intents and "affirm" not in intents and not edited and spec.name not in intents
    ):
        return _step(spec, [{"intent": "not_done"}, {"intent": "bye"}], None)
    if edited or spec.name in intents or requested_action(frame) is spec:
        return None
    # A number that gives no value, as in "it's my 40th", is a remark.
    remark = is_aside(frame) or any(word[0].isdigit() for word in frame.words)
    if intents & {"help", "greet"} or ("unclear" in intents and not remark):
        # A yes counts only as the direct answer to the read-back.
        return _step(spec, None, {"asked": task["asked"]} if "asked" in task else {})
    # The user may have moved on to a search that the action has no part in.
    moved_on = found and found.changed and not any(slot.table for slot in slots)
    return _step(spec, None, None) if moved_on or "human" in intents else None


def _run(
    frame: Frame, spec: ActionSpec, arguments: Arguments, lead: Act, fillers: dict[str, str]
) -> Output:
    outcome = (frame.perform or skip_action)(spec.name, arguments)
    report, texts = report_of(outcome, frame)
    call, fillers = {"name": spec.name, "arguments": as_json(arguments)}, fillers | texts
    memory: dict[str, Any] = {"part_of_day": None, "failed": outcome["error"] and spec.name}
    if spec.confirm and outcome["error"] in (None, *IN_DOUBT):
        memory["done"] = call | {"report": report, "fillers": fillers}
        memory["done"] |= {"key": arguments.key} if arguments.key else {}
    record = call | outcome if frame.perform else None
    return Output(record, memory=memory, proposal=Proposal([*report, *lead], fillers))
