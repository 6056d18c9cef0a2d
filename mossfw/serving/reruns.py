"""A stored turn run again from a correction: what would be saved, and whether it could work."""

from datetime import date
from typing import Any, NamedTuple

from mossfw.pipeline.frame import Context
from mossfw.runtime.bot import Bot
from mossfw.runtime.payloads import payload_frame
from mossfw.schema.dialog import CORRECTED, Act
from mossfw.schema.values import DONTCARE, State, merge, normal, strings
from mossfw.serving.conversations import Record, describe
from mossfw.serving.labels import LabelChecker, learns
from mossfw.text.tokens import SENTENCE_ENDS, key, tokenize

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


def run_again(bot: Bot, record: Record, fields: Fields) -> Record:
    """The record's turn under some fields, on its own day, so that "tomorrow" means the same."""
    chat = bot.conversation(record["before"], trace=True, today=date.fromtimestamp(record["time"]))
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
    problem = _without_effect(bot, record, edited, given, result) or _unchanged(record, edited)
    advice = _uncopied(bot, record, last["state"]) if decodes_state else None
    return Rerun(result, {"split": "train", "turns": [*context, last]}, problem, advice)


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


def _uncopied(bot: Bot, record: Record, state: State) -> str | None:
    """Advice on a new value that is right, but that a decoder could not copy from the turn."""
    known, old = bot.knowledge.latest.values, _state_before(record)
    in_view = {*tokenize(record["user"]), *tokenize((record["before"] or {}).get("text", ""))}
    for name, value in state.items():
        for text in strings(value) if value not in (old.get(name), DONTCARE) else ():
            if key(text) not in known.get(name, ()) and not in_view.issuperset(tokenize(text)):
                return (
                    f"This bot copies {name} from the message, which does not say {text!r}. "
                    "For a patch to learn it, write it in the user's own words."
                )
    return None


def _unchanged(record: Record, edited: Fields) -> str | None:
    written = record["outputs"] | (record["outputs"].get("state") or {})
    if all(normal(value) == normal(written.get(name)) for name, value in edited.items()):
        return "This is what the bot already had. Change something first."
    return None


def _without_effect(
    bot: Bot, record: Record, edited: Fields, given: Fields, result: Record
) -> str | None:
    """Why no patch could make the bot do as the correction says, if that is so."""
    if payload_frame(record["user"], bot.knowledge.latest, Context(), ()):
        return "This message is a button's payload, which is taken at its word. Mend the button."
    rule = next((s for s in bot.plan.steps if s.writes in edited and not learns(s)), None)
    if not edited.keys().isdisjoint(_REPLY):
        usual = run_again(bot, record, {n: v for n, v in given.items() if n not in _REPLY})
        if rule or usual["outputs"]["fixed_act"]:
            return _fixed_reply(usual)
    if rule:
        return f"{rule.name} is a rule, which does not learn. Correct what it reads."
    if "response" in edited:
        if result["refused"]:
            return f"The bot would never say this, because {result['refused']}."
        if _opening(edited["response"]) not in " ".join(tokenize(result["turn"]["template"])):
            return _fixed_reply(result)
    return None


def _fixed_reply(record: Record) -> str:
    names = ", ".join(dict.fromkeys(item["intent"] for item in record["turn"]["system_act"]))
    return (
        "This reply is fixed, so no correction can change it. To reword it, set "
        f"{names} under [replies] in domain.toml, and train again."
    )


def _opening(text: str) -> str:
    """The first sentence's tokens. Grounding may add to a reply, and drop its closing question."""
    tokens = tokenize(text)
    return " ".join(tokens[: next((n for n, t in enumerate(tokens) if t in SENTENCE_ENDS), None)])
