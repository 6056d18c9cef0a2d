"""The action rule: gathers the slots, reads them back, and runs the action once after a yes."""

import json
import logging
import re
import threading
from collections.abc import Callable
from typing import Any

from mossfw.dialog.arguments import parse_argument, show_argument
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
from mossfw.dialog.policy import answers, offer
from mossfw.pipeline.frame import Frame
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec, Slot
from mossfw.schema.values import DONTCARE
from mossfw.text.tokens import tokenize

TIMED_OUT = "timed out"


def advance_action(frame: Frame) -> dict[str, Any] | None:
    """Returns the action's record on the turn that runs it. The steps before set a directive."""
    task = frame.memory.pop("task", None)
    spec = _current(frame, task)
    if spec is None:
        if not task and not frame.requests and frame.knowledge.has_cue("cancel", frame.words):
            frame.directive = [{"intent": "cannot_cancel"}]
        return None
    frame.fillers["task"] = spec.name
    read_back = task.get("read_back") if task and task["name"] == spec.name else None
    found, intents = frame.found, frame.intents
    slots = [frame.knowledge.domain.slot[name] for name in spec.slots]
    edited = any(frame.state.get(s.name) != frame.previous_state.get(s.name) for s in slots)
    if task and not edited and "deny" in intents and not (found and found.specific):
        frame.directive = [{"intent": "cancelled"}]
        return None
    unrelated = not (edited or spec.name in intents or any(slot.table for slot in slots))
    if found and found.changed and unrelated:
        return None  # The user has moved on to a search that the action has no part in.
    frame.memory["task"] = {"name": spec.name}
    # What no table holds, such as a booking's reference, is the action's to tell.
    lead = [item for item in answers(frame) if frame.knowledge.domain.slot[item["slot"]].table]
    if found and any(slot.table == found.table.name for slot in slots):
        if not found.count or found.exhausted:
            return None  # The search comes first.
        if not (found.told or found.constraints or found.specific):
            name = frame.knowledge.domain.name_slot.get(found.table.name)
            frame.directive = [{"intent": "request", "slot": name.name}] if name else None
            return None
        if not found.told:
            lead = offer(frame, found)
    arguments: dict[str, Any] = {}
    for slot in slots:
        said = _gathered(slot, spec, frame)
        parsed = None if said is None else parse_argument(said, slot, frame.knowledge, frame.today)
        if parsed is None:
            again = [] if said is None else [{"intent": "invalid", "slot": slot.name}]
            frame.directive = [*lead, *again, {"intent": "request", "slot": slot.name}]
            return None
        arguments[slot.column] = parsed
        frame.fillers[slot.token] = show_argument(parsed, slot, frame.knowledge)
    shown = _as_json(arguments)
    if spec.confirm and not (read_back == shown and _says_yes(frame)):
        frame.memory["task"] = {"name": spec.name, "read_back": shown}
        frame.directive = [*lead, *({"intent": "confirm", "slot": name} for name in spec.slots)]
        frame.directive += [] if spec.slots else [{"intent": "confirm"}]
        return None
    del frame.memory["task"]
    if frame.perform is None:
        frame.directive = [*lead, {"intent": "done"}]
        return None
    outcome = frame.perform(spec.name, arguments)
    frame.directive = [*_report(outcome, frame), *lead]
    return {"name": spec.name, "arguments": shown, **outcome}


def _current(frame: Frame, task: dict[str, Any] | None) -> ActionSpec | None:
    """The action that this turn asks for or gives a slot of, else the one under way."""
    domain, intents = frame.knowledge.domain, frame.intents
    state, old = frame.state, frame.previous_state
    pending = next((a for a in domain.actions if task and a.name == task["name"]), None)
    if not pending and frame.knowledge.has_cue("cancel", frame.words):
        return None  # "Cancel my booking" asks for no booking.
    # In "a tent for six" the number describes the search, and asks for no action.
    searches = frame.found and any(
        old.get(s) != value for s, value in frame.found.constraints.items()
    )
    for spec in sorted(domain.actions, key=lambda a: (a.name not in intents, a is not pending)):
        own = [name for name in spec.slots if domain.slot[name].table is None]
        given = any(n in state and state[n] != old.get(n) for n in own)
        if spec.name in intents or (given and (spec is pending or not searches)):
            return spec
    if pending and intents & {"unclear", "help", "greet"}:
        # A yes counts only as the direct answer to the read-back.
        frame.memory["task"] = {"name": pending.name}
        return None
    leaves = intents & {"restart", "human"} or ("bye" in intents and "affirm" not in intents)
    return None if leaves else pending


def _gathered(slot: Slot, spec: ActionSpec, frame: Frame) -> Any:
    found = frame.found
    if found and found.row and slot.table == found.table.name:
        return found.row.get(slot.column)
    said = frame.state.get(slot.name)
    return spec.defaults.get(slot.name) if said in (None, DONTCARE) else said


def _says_yes(frame: Frame) -> bool:
    """The network and the language's plain words must agree: a wrong yes cannot be undone."""
    knowledge, words = frame.knowledge, frame.words
    # A corpus may have no act for a yes, and then the network hears nothing, or thanks.
    heard = "affirm" in frame.intents or frame.intents <= {"thanks"}
    stated = re.sub(r"[^,.!?，。！？]*[?？]", "", frame.text)
    plain = knowledge.has_cue("yes", tokenize(stated)) and not knowledge.has_cue("no", words)
    held = {piece[0] for piece in frame.previous.reply}
    adds = any(m.value and m.value not in held for m in frame.mentions) or any(
        knowledge.number(word)
        and not knowledge.has_cue("yes", [word])
        and word not in frame.previous.text.lower()
        for word in words
    )
    return heard and plain and not adds


def _report(outcome: dict[str, Any], frame: Frame) -> Act:
    if outcome["error"] is not None:
        frame.fillers["<error>"] = outcome["error"]
        return [{"intent": "uncertain" if outcome["error"] == TIMED_OUT else "failed"}]
    result, knowledge = outcome["result"], frame.knowledge
    if result is None or result == {}:
        return [{"intent": "done"}]
    plain = Slot("result", "text")
    items = result.items() if isinstance(result, dict) else [("", result)]
    parts = []
    for name, part in items:
        nested = isinstance(part, dict)
        text = json.dumps(part, ensure_ascii=False) if nested else show(part, plain, knowledge)
        label = name.replace("_", " ")
        parts.append(put(phrase(knowledge, "pair"), label=label, value=text) if name else text)
    frame.fillers["<result>"] = listing(knowledge, parts, "comma")
    return [{"intent": "done"}, {"intent": "result"}]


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
