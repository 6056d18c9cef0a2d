"""Messages that a button sends in place of words, in Rasa's form: `/intent{"slot": "value"}`."""

import json
import re
from collections.abc import Container
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.pipeline.frame import Context, Frame
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, Value, is_value
from mossfw.text.tokens import key

_PAYLOAD = re.compile(r"\s*/([\w.-]+)\s*(?:@[\d.]+)?\s*(\{.*)?", re.DOTALL)
# The rules answer these, whether or not the network has learned them.
_INTENTS = {
    *("affirm", "alternative", "bye", "deny", "greet", "help"),
    *("human", "inform", "request", "restart", "thanks"),
}
_RASA_NAMES = {"goodbye": "bye", "session_start": "greet"}


def payload_frame(
    text: str, knowledge: Knowledge, previous: Context, learned: Container[str]
) -> Frame | None:
    """A wordless turn with the payload's act and state given, or None for an ordinary message.

    `learned` is the model's tokens, which hold its intents as `<intent>`.
    """
    if not (match := _PAYLOAD.fullmatch(text)):
        return None
    intent, domain = _RASA_NAMES.get(match[1], match[1]), knowledge.domain
    frame = Frame(knowledge, "", Context() if intent == "restart" else previous, payload=True)
    slots = {slot.column: slot for slot in domain.slots} | domain.slot
    state = dict(frame.previous_state)
    act: Act = []
    for name, given in _entities(match[2]).items():
        if (slot := slots.get(name)) is None:
            continue
        if given is None and intent == "request":
            act.append({"intent": "request", "slot": slot.name})
        elif given is None:
            state.pop(slot.name, None)
            act.append({"intent": "inform", "slot": slot.name, "value": DONTCARE})
        elif (value := _value(given, slot, knowledge)) is not None:
            act.append({"intent": "inform", "slot": slot.name, "value": value})
            if slot.searchable:
                state[slot.name] = value
    declared = (*_INTENTS, *domain.phrasings, *(action.name for action in domain.actions))
    known = intent in declared or f"<{intent}>" in learned
    if intent not in ("inform", "request") and known:
        act.insert(0, {"intent": intent})
    requests = [item["slot"] for item in act if item["intent"] == "request"]
    frame.values["user_act"] = act = act or [{"intent": "unclear"}]
    frame.given = {"user_act": act, "state": state, "requests": requests}
    return frame


def _entities(text: str | None) -> dict[str, Any]:
    """As in Rasa, malformed JSON leaves the intent without entities."""
    try:
        entities = json.JSONDecoder().raw_decode(text or "{}")[0]
        json.dumps(entities, ensure_ascii=False, allow_nan=False).encode()  # It must be storable.
    except (ValueError, RecursionError):
        return {}
    return entities


def _value(given: Any, slot: Slot, knowledge: Knowledge) -> Value | None:
    """The value as the state holds it, or None if the slot cannot take it."""
    if isinstance(given, dict):
        fits = given.keys() <= ({"min", "max", "pick"} if slot.kind == "number" else {"not", "all"})
        return given if fits and is_value(given) else None
    if not isinstance(given, list):
        return _string(given, slot, knowledge)
    items = [text for item in given if (text := _string(item, slot, knowledge))]
    return items[0] if len(items) == 1 else items or None


def _string(given: Any, slot: Slot, knowledge: Knowledge) -> str | None:
    if not isinstance(given, str | int | float):
        return None
    text = str(given).strip()
    if slot.kind == "flag":
        text = {"true": "yes", "false": "no"}.get(text.lower(), text)
    folded, known = key(text), knowledge.values[slot.name]
    meant, _ = knowledge.lexicon.phrases.get(folded, (folded, ()))
    if held := known.get(folded) or known.get(meant):
        return held
    if text == DONTCARE:
        return text
    if slot.kind == "number":
        return None if (number := knowledge.number(folded)) is None else str(number)
    return text if folded and slot.kind != "flag" else None
