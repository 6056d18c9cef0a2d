"""A stored turn run again from a correction: what would be saved, and whether it could work."""

from datetime import date
from typing import Any, NamedTuple

from mossfw.pipeline.frame import Context
from mossfw.runtime.bot import Bot
from mossfw.runtime.payloads import payload_frame
from mossfw.schema.dialog import CORRECTED, Act, Dialog
from mossfw.schema.values import State, merge, normal
from mossfw.serving.conversations import Record, describe
from mossfw.serving.labels import LabelChecker, learns

Fields = dict[str, Any]

_REPLY = ("system_act", "response")
# These take values from the bot's last reply, so the state may gain what the act does not name.
_ACCEPTING = ("affirm", "select")


class Rerun(NamedTuple):
    record: Record
    """The turn as the correction leaves it."""
    dialog: dict[str, Any]
    """What saving would write."""
    problem: str | None
    """Why it may not be saved."""
    advice: str | None
    learned: list[str]
    """What a patch would keep of it, in words."""


def run_again(bot: Bot, record: Record, fields: Fields) -> Record:
    """The record's turn under some fields, on its own day, so that "tomorrow" means the same."""
    user, today = record.get("signed_in"), date.fromtimestamp(record["time"])
    chat = bot.conversation(record["before"], trace=True, user=user, today=today)
    return describe(chat.preview(record["user"], fields))


def rerun(bot: Bot, records: list[Record], edited: Fields, saved: Fields) -> Rerun:
    """The last record under the edited fields. `saved` is its earlier correction, if any."""
    record, steps = records[-1], {step.writes: step for step in bot.plan.steps}
    checker = LabelChecker(bot, record["turn"], "\n".join(each["user"] for each in records))
    if "response" in edited:
        checker.check_template(edited["response"])
    run_again(bot, record, edited)  # It refuses an unknown field, and a value of the wrong shape.
    edited = edited | {n: checker.checked(steps[n], v) for n, v in edited.items() if n in steps}
    fields = _still_holding(saved, edited, list(steps)) | edited
    given = fields | _implied(bot, record, fields)
    result = run_again(bot, record, given)
    result["probabilities"] = {n: p for n, p in result["probabilities"].items() if n not in given}

    tracks_state = "state" in steps
    last = {"user": record["user"]}
    if tracks_state and fields.keys() & {"state", "user_act"}:
        last |= {name: result["turn"][name] for name in ("state", "requests")}
    # A decoder has to be taught the state that follows from an act. The tracker works it out.
    decodes_state = "state" in last and not steps["state"].is_rule
    taught = [*fields, *["state"] * decodes_state]
    last |= fields | {CORRECTED: [name for name in steps if name in taught]}
    context = [
        {"user": each["user"], "response": each["turn"]["text"]}
        | ({"state": each["turn"]["state"]} if tracks_state else {})
        for each in records[:-1]
    ]
    dialog, advice = {"split": "train", "turns": [*context, last]}, None
    problem = _beyond_correction(bot, record, edited) or _unchanged(record, edited)
    learned, failure = ([], None) if problem else _trial(bot, dialog, result)
    if failure:
        if edited.keys().isdisjoint(_REPLY) and not any(steps[n].is_rule for n in last[CORRECTED]):
            advice = f"{failure} Only `train --retrain` will use it."
        else:
            problem = failure
    return Rerun(result, dialog, problem, advice, learned)


def _still_holding(saved: Fields, edited: Fields, order: list[str]) -> Fields:
    """The saved fields that come before the edited ones. Later ones followed from the old values.

    An act and a state say one thing twice, so a new state also replaces a saved act.
    """
    earlier = order[: min(order.index(name) for name in edited if name in order)]
    kept = {
        name: saved[name]
        for name in saved.get(CORRECTED, ())
        if name in earlier and name in saved and not (name == "user_act" and "state" in edited)
    }
    return kept | ({"requests": saved.get("requests", [])} if "state" in kept else {})


def _implied(bot: Bot, record: Record, fields: Fields) -> Fields:
    """The state that goes with a corrected act, or the act that goes with a corrected state."""
    tracker = next((step for step in bot.plan.steps if step.writes == "state"), None)
    if tracker is None or ("state" in fields) == ("user_act" in fields):
        return {}
    turn = run_again(bot, record, fields)["turn"]
    if "state" in fields:
        # The reply must not go on saying that it left out the words which are now explained.
        used = [item for item in turn["user_act"] if item["intent"] not in ("ignore", "unclear")]
        return {"user_act": used or [{"intent": "inform"}]} if turn["ignored"] else {}
    act, tracked = fields["user_act"], {name: turn[name] for name in ("state", "requests")}
    old = _state_before(record)
    if tracker.is_rule:
        implied = tracked
    else:
        accepts = any(item["intent"] in _ACCEPTING for item in act)
        asked = (item["slot"] for item in act if item["intent"] == "request" and "slot" in item)
        state = _applied(act, turn["state"] if accepts else old, bot)
        implied = {"state": state, "requests": list(dict.fromkeys(asked))}
    # A given state is exact, so that a read-back shows its time and not the one in the words.
    return implied if implied != tracked or implied["state"] != old else {}


def _state_before(record: Record) -> State:
    return (record["before"] or {}).get("values", {}).get("state", {})


def _applied(act: Act, old: State, bot: Bot) -> State:
    slots, restarts = bot.domain.slot, any(item["intent"] == "restart" for item in act)
    state = {} if restarts else {name: value for name, value in old.items() if name in slots}
    for item in act:
        if (slot := slots.get(item.get("slot", ""))) and slot.searchable:
            if item["intent"] in ("inform", "change") and "value" in item:
                state[slot.name] = merge(state.get(slot.name), item["value"])
            elif item["intent"] == "drop":
                state.pop(slot.name, None)
    return state


def _unchanged(record: Record, edited: Fields) -> str | None:
    written = record["outputs"] | (record["outputs"].get("state") or {})
    if all(normal(value) == normal(written.get(name)) for name, value in edited.items()):
        return "This is what the bot already had. Change something first."
    return None


def _beyond_correction(bot: Bot, record: Record, edited: Fields) -> str | None:
    if payload_frame(record["user"], bot.knowledge.latest, Context(), ()):
        return "This message is a button's payload, which is taken at its word. Mend the button."
    if rule := next((s for s in bot.plan.steps if s.writes in edited and not learns(s)), None):
        return f"{rule.name} is a rule, which does not learn. Correct what it reads."
    return None


def _trial(bot: Bot, dialog: dict[str, Any], result: Record) -> tuple[list[str], str | None]:
    """What a patch of a copy of the model learns from the dialog, or why it learns nothing."""
    from mossfw.data.corrections import Teacher  # A server starts sooner without it.

    teacher = Teacher(bot.executor, bot.knowledge.latest, [Dialog.from_dict({"id": "", **dialog})])
    lessons = teacher.teach()
    if not (failure := "".join(lesson.failure for lesson in lessons)):
        return [line for lesson in lessons for line in lesson.learned], None
    names = ", ".join(dict.fromkeys(item["intent"] for item in result["turn"]["system_act"]))
    which = f" ({names})" * ("[replies]" in failure)
    return [], f"A patch cannot learn this: {failure}{which}."
