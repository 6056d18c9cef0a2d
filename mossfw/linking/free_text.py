"""Takes the answer to a question that no table can check, such as the customer's name."""

from mossfw.linking.message import Message
from mossfw.linking.setting import Setting
from mossfw.schema.dialog import Act

_NOT_AN_ANSWER = frozenset(["human", "help", "restart", "bye", "no", "yes", "any", "thanks"])


def free_answer(message: Message, setting: Setting, intents: set[str], act: Act) -> Act | None:
    """The message less its lead-in, as the value of the open slot that the bot has asked for."""
    slots = (message.profile.columns[name].slot for name in setting.asked)
    slot = next((s for s in slots if s.table is None and s.kind in ("choice", "text")), None)
    if slot is None or not slot.open or "?" in message.words or message.says("asking", 0, 1):
        return None
    if any(item.get("slot") == slot.name and "value" in item for item in act):
        return None
    if any(message.intent_odds[intent] > 0.9 for intent in intents & _NOT_AN_ANSWER):
        return None

    if message.addresses:
        return [{"intent": "inform", "slot": slot.name, "value": message.addresses[0]}]

    def leads_in(place: int) -> bool:
        return message.listed(place, "grammar", "lead_in") or slot.name in message.senses[place]

    places = [place for place, word in enumerate(message.words) if word[0].isalnum()]
    while places and (
        (leads_in(places[0]) and not message.listed(places[0], "degrees_of"))
        or not message.terms[places[0]]
    ):
        del places[0]
    while places and message.listed(places[-1], "closing"):
        del places[-1]
    if not places:
        return None
    value = message.typed(places[0], places[-1])
    return [{"intent": "inform", "slot": slot.name, "value": value}]
