"""Messages that lean on the last one: "and the salmon?", "which one is?", "anything later?"."""

import datetime

from mossfw.linking.constraints import negated
from mossfw.linking.message import Message
from mossfw.linking.names import best_row
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import IN_NAME, IS_NAME
from mossfw.schema.dialog import Act
from mossfw.schema.values import Value, merge


def same_question(message: Message, setting: Setting) -> Act:
    """The last question, asked of the row that "and the …?" names."""
    if not (setting.last and message.holds("and_the")):
        return []
    asked = [item for item in setting.last if item["intent"] in ("verify", "request")]
    start = next(p for p in range(len(message.words) + 1) if message.follows("and_the", p))
    rest = [p for p in message.content if p >= start and not message.listed(p, "grammar")]
    named = [place for place in rest if message.links[place] in (IN_NAME, IS_NAME)]
    others = [p for p in message.content if p < start - 3 or (p in rest and p not in named)]
    if not (asked and named) or any(not message.is_padding(p) for p in others):
        return []
    row = None if any(message.senses[p] for p in named) else best_row(message, named, setting)
    if row is None or row.rivals:
        return []
    message.used.update(rest)
    return [{"intent": "inform", "slot": row.slot.name, "value": row.name, "row": row.key}, *asked]


def tests_as_wishes(message: Message, setting: Setting) -> Act:
    """After "is it vegan?", what "which one is?" or "which isn't?" searches for."""
    tests = [i for i in setting.last if i["intent"] == "verify" and {"slot", "value"} <= i.keys()]
    last = message.content[-1] if tests and message.content else 0
    relatives = [place for place in range(last) if message.listed(place, "relatives")]
    if not (relatives and message.listed(last, "echoes", "unable")):
        return []
    if message.says("auxiliaries", relatives[-1], last):
        return []  # "What score does it have?" is a whole question.
    if message.listed(last, "echoes"):
        return [item | {"intent": "inform"} for item in tests]
    return [
        {"intent": "inform", "slot": i["slot"], "value": _opposite(message, i["slot"], i["value"])}
        for i in tests
    ]


def _opposite(message: Message, slot: str, value: Value) -> Value:
    if slot in message.profile.flags:
        return "no" if value == "yes" else "yes"
    return negated(value)


def next_in_time(message: Message, setting: Setting) -> Act:
    """The bound of "anything later?", which asks for the next row and not for the very last."""
    if not (setting.focus and message.holds("shifts")) or message.amounts:
        return []
    table = message.profile.knowledge.tables[setting.table or ""]
    row = table.get(setting.focus) or {}
    places = [p for p in message.content if message.listed(p, "shifts")]
    times = (column.slot for column in message.profile.moments if column.slot.kind == "time")
    slot = next((slot for slot in times if slot.table == table.name), None)
    try:
        now = datetime.datetime.strptime(str(slot and row.get(slot.column)), "%H:%M")
    except ValueError:
        return []
    if slot is None or message.says("determiners", 0, places[0]):
        return []
    later = message.listed(places[0], "or_ge")
    edge = f"{now + datetime.timedelta(minutes=1 if later else -1):%H:%M}"
    value = {"min" if later else "max": edge}
    message.recast(places, "other")
    message.used.update(places)
    within = table.constraints(setting.state) | {
        slot.name: merge(setting.state.get(slot.name), value)
    }
    lifted: Act = [] if table.filter(within) else [{"intent": "drop", "slot": slot.name}]
    return [*lifted, {"intent": "inform", "slot": slot.name, "value": value}]
