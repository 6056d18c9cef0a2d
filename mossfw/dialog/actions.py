"""The action rule: gathers the slots, reads them back, and runs the action once after a yes."""

import datetime
import json
import logging
import threading
from collections.abc import Callable
from copy import copy
from secrets import token_hex
from typing import Any

from attrs import evolve

from mossfw.db.records import as_text
from mossfw.dialog.arguments import (
    after_midnight,
    argument,
    counts_row_in_view,
    day_and_time,
    forget,
    hear,
    hear_texts,
    is_called,
    is_quantity,
    is_read,
    refuses_a_value,
    show_argument,
    time_now,
    today_of,
)
from mossfw.dialog.compose import compose, listing, phrase, put
from mossfw.dialog.consent import denies, forbids, gives_up, objects, says_yes, slots_named
from mossfw.dialog.filling import show
from mossfw.dialog.policy import answers, offer
from mossfw.dialog.records import KIND, claim_of, reach
from mossfw.dialog.remarks import is_aside, is_plain, reads_clauses, row_kept, speaks_of_table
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
from mossfw.schema.domain import ActionSpec, Slot
from mossfw.text.tokens import join, tokenize

TIMED_OUT, UNCONFIRMED = "timed out", "no clear answer"
_IN_DOUBT = {TIMED_OUT: "uncertain", UNCONFIRMED: "unconfirmed"}
"""The errors after which the action may have been done, and the intent that tells each."""
_BUILT_IN = frozenset(["affirm", "deny", "thanks", "bye", "greet", "inform", "request"])
_CANNOT_CHANGE: Act = [{"intent": "cannot_change"}]


class _Arguments(dict[str, Any]):
    """An action's arguments, which carry their key through any `Perform` that passes them on."""

    key = ""


def idempotency_key(arguments: dict[str, Any]) -> str:
    """The same for each sending of one confirmed request, and for no other."""
    return getattr(arguments, "key", "") or token_hex(16)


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
    holds = retries or bool(spec and counts_row_in_view(_slots(spec, frame), frame))
    if spec and (task or holds) and (kept := row_kept(frame, agreed or holds)):
        found, memory["focus"] = kept
        frame = frame.after(memory, found)
    heard, entries = _listen(frame, spec, task)
    memory |= entries
    step = _next_step(frame.after(memory), spec, task, bool(pending or retries), agreed, heard)
    # The linker does not know all the words in which such an action is asked for or told its value.
    proposal = step.proposal
    delicate = spec and is_delicate(spec, knowledge)
    if proposal and (retries or (delicate and (heard or requested_action(frame)))):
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
    if not pending and not delicate and (told := _about_done(frame, spec)):
        return Output(None, proposal=told)
    if spec is None:
        return Output(None, proposal=None if pending else _not_asked(frame))
    if forbids(frame, spec):
        return _step(spec, [{"intent": "cancelled"}], None)
    if task and not agreed and not heard and (halt := _interruption(frame, spec, task)):
        return halt
    # What no table holds, such as a booking's reference, is the action's to tell.
    lead = [item for item in answers(frame) if knowledge.domain.slot[item["slot"]].table]
    found, slots = frame.found, _slots(spec, frame)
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
    arguments, asking = _arguments(frame, spec)
    if asking:
        return _step(spec, [*lead, *asking], {"asked": asking[-1]["slot"]})
    fillers |= {s.token: show_argument(arguments[s.column], s, frame) for s in slots}
    arguments, done = _Arguments(cells | arguments), frame.memory.get("done", {})
    shown, repeats = _as_json(arguments), done.get("name") == spec.name
    # A request whose outcome is unknown keeps its key, so that the service can tell it is the same.
    again = repeats and done["arguments"] == shown
    if again and delicate and done["report"][0]["intent"] == "done":
        stands = [*_about("stands", spec), *done["report"][1:]]
        return _step(spec, stands, None, done["fillers"])
    retried = again and done["report"][0]["intent"] in _IN_DOUBT.values() and done.get("key")
    if spec.confirm and not (agreed and task and task["read_back"] == shown):
        lead += [{"intent": "record_found"}] * bool(spec.record and not frame.proposal.record)
        adds = repeats and not delicate and not retried
        act = [*lead, *_about("confirm", spec), *[{"intent": "additional"}] * adds]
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


def _slots(spec: ActionSpec, frame: Frame) -> list[Slot]:
    return [frame.knowledge.domain.slot[name] for name in spec.slots]


def _about(intent: str, spec: ActionSpec) -> Act:
    return [{"intent": intent, "slot": name} for name in spec.slots] or [{"intent": intent}]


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
    slots = _slots(spec, frame) if spec else frame.knowledge.domain.slots
    # "Are they open on Sunday?" gives no date.
    eager = spec is not None and (
        spec.name in frame.intents
        or not (frame.knowledge.has_cue("inquiry", frame.words[:2]) or _asks_of_row(frame))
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
    found, intents, slots = frame.found, frame.intents, _slots(spec, frame)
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


def _arguments(frame: Frame, spec: ActionSpec) -> tuple[dict[str, Any], Act]:
    """The action's arguments by column, and the act that asks for the first that it lacks."""
    arguments: dict[str, Any] = {}
    found, slots = frame.found, _slots(spec, frame)
    for slot in slots:
        if found and found.row and slot.table == found.table.name:
            given, value = False, found.row.get(slot.column)
        else:
            given, value = argument(slot, frame, spec.defaults.get(slot.name))
        request = {"intent": "request", "slot": slot.name}
        if value is None:
            return arguments, [*[{"intent": "invalid", "slot": slot.name}] * given, request]
        past = is_read(slot) and slot.kind == "date" and value < today_of(frame)
        if past and spec.confirm and not is_called(slot, ("bygone",), frame.knowledge):
            return arguments, [{"intent": "past", "slot": slot.name}, request]
        arguments[slot.column] = value
    if pair := day_and_time(slots):
        day, time = pair
        after_midnight(arguments, day, time, frame)
        moment = datetime.datetime.combine(arguments[day.column], arguments[time.column])
        # A replay has no clock, so that its result does not depend on the hour.
        live = frame.perform and not frame.today and spec.confirm
        if live and moment < time_now() and not is_called(day, ("bygone",), frame.knowledge):
            return arguments, [{"intent": i, "slot": time.name} for i in ("past", "request")]
    return arguments, []


def _run(
    frame: Frame, spec: ActionSpec, arguments: _Arguments, lead: Act, fillers: dict[str, str]
) -> Output:
    outcome = (frame.perform or skip_action)(spec.name, arguments)
    report, texts = _report(outcome, frame)
    call, fillers = {"name": spec.name, "arguments": _as_json(arguments)}, fillers | texts
    memory: dict[str, Any] = {"part_of_day": None, "failed": outcome["error"] and spec.name}
    if spec.confirm and outcome["error"] in (None, *_IN_DOUBT):
        memory["done"] = call | {"report": report, "fillers": fillers}
        memory["done"] |= {"key": arguments.key} if arguments.key else {}
    record = call | outcome if frame.perform else None
    return Output(record, memory=memory, proposal=Proposal([*report, *lead], fillers))


def _about_done(frame: Frame, spec: ActionSpec | None) -> Proposal | None:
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
    stands = _about("stands", ran) if outcome["intent"] == "done" else [outcome]
    return Proposal([*stands, *result, *ending], done["fillers"])


def _after_remark(frame: Frame, cues: list[str], amends: bool) -> Act | None:
    """What to add to "it stands" for a message that asks for no action. None if it is off topic."""
    knowledge, words = frame.knowledge, frame.words
    if _asks_of_row(frame) and (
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
    now = _as_json(_arguments(frame, ran)[0])
    slots = _slots(ran, frame)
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


def _asks_of_row(frame: Frame) -> bool:
    return any(frame.knowledge.domain.slot[name].table for name in frame.requests)


def _report(outcome: dict[str, Any], frame: Frame) -> tuple[Act, dict[str, str]]:
    """The act that tells an outcome, and the texts of its placeholders."""
    if (error := outcome["error"]) is not None:
        return [{"intent": _IN_DOUBT.get(error, "failed")}], {"<error>": error}
    result, knowledge = outcome["result"], frame.knowledge
    if result is None or result == {}:
        return [{"intent": "done"}], {}
    plain = Slot("result", "text")
    items = result.items() if isinstance(result, dict) else [("", result)]
    parts = []
    for name, part in items:
        nested = isinstance(part, dict)
        text = json.dumps(part, ensure_ascii=False) if nested else show(part, plain, knowledge)
        label = name.replace("_", " ")
        parts.append(put(phrase(knowledge, "pair"), label=label, value=text) if name else text)
    told = listing(knowledge, parts, "comma")
    return [{"intent": "done"}, {"intent": "result"}], {"<result>": told}


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def skip_action(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A `Perform` that runs nothing and reports success."""
    return {"result": None, "error": None}


def call_action(
    run: Callable[..., Any], arguments: dict[str, Any], timeout: float
) -> dict[str, Any]:
    """Run an action's code. Whatever it raises, or however long it hangs, the turn goes on."""
    outcomes: list[dict[str, Any]] = []

    def work() -> None:
        try:
            outcomes.append({"result": _as_json(run(**arguments)), "error": None})
        except BaseException as error:
            # A plain ValueError is how an action refuses, in words meant for the user.
            # Any other error's message may hold a host name or a password.
            reason = str(error) if type(error) is ValueError else ""
            if not reason:
                logging.getLogger("mossfw").error("An action failed: %r", error)
            outcomes.append({"result": None, "error": reason or type(error).__name__})

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(timeout)
    return outcomes[0] if outcomes else {"result": None, "error": TIMED_OUT}
