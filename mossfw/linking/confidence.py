"""The probability that a message was read rightly, from signs of trouble.

Each sign moves the log-odds by a weight that was set on development tables.
"""

import math

from mossfw.linking.message import Message
from mossfw.linking.tagger import IN_NAME, IN_PROSE, ROLES, WISHES
from mossfw.schema.dialog import Act
from mossfw.schema.values import Value, clauses, strings

_MEANT = ("col", "w", "ask", "best")
# Roles that are read alike, so that a doubt between them is no doubt about the act.
_ALIKE = [
    [ROLES.index(role) for role in group.split()]
    for group in ("other it col", "w name eq", "lt le", "gt ge", "ask col")
]


def confidence(message: Message, act: Act) -> float:
    made = {item["intent"] for item in act}
    odds = _of_refusal(message) if "unclear" in made else _of_reading(message, act)
    if "unclear" not in made and made & {"ignore", "ambiguous"}:
        odds = min(odds, 2) - 3
    return 1 / (1 + math.exp(min(-odds, 30)))


def _of_refusal(message: Message) -> float:
    """To refuse is right if the message is off topic or wants what the table lacks.

    It is wrong if the message speaks of the table, or of a column that was not recognised.
    """
    roles, odds = set(message.roles), message.intent_odds
    worded = [p for p in message.content if not message.listed(p, "grammar", "asking")]
    linked = [p for p in worded if message.links[p] > IN_PROSE or message.senses[p]]
    return (
        3.2 * odds["out"]
        + 1.3 * bool(message.ignored)
        + 0.8 * math.log(len(message.content) + 1)
        - 1.9 * bool(roles & {"col", "ask"})
        - 2.3 * ("best" in roles)
        - 1.2 * math.sqrt(len(linked))
        - 0.8 * sum(bool(message.links[p]) and message.roles[p] in WISHES for p in linked)
        - 0.9 * odds["yesno"]
        - 0.5 * len(message.amounts)
    )


def _of_reading(message: Message, act: Act) -> float:
    unused = [place for place in message.content if place not in message.used]
    passed = [place for place in unused if message.is_telling(place)]
    numbers = [a for a in message.amounts if a.start in unused]
    wishes = [i for i in act if i["intent"] in ("inform", "change") and "row" not in i]
    asked = [item["slot"] for item in act if item["intent"] == "request"]
    named = any("row" in item for item in act)
    return (
        3.4
        - _surprise(message)
        + 1.5 * math.log(math.prod(message.doubts))
        - 0.3 * math.sqrt(len(passed))
        + 0.25 * math.log(len(message.content) + 1)
        - 0.7 * sum(message.links[place] > IN_NAME for place in passed)
        - 0.5 * sum(not message.listed(a.start, "grammar", "articles") for a in numbers)
        - 0.6 * sum(bool(message.senses[p]) and message.roles[p] in _MEANT for p in unused)
        - 0.85 * any(clauses(item.get("value", "")) & {"about", "has"} for item in act)
        - 0.8 * max((_spread(message, i["slot"], i["value"]) for i in wishes), default=0)
        - 1.5 * (named and len(act) == 1 + any(item["intent"] == "describe" for item in act))
        - 2 * any(map(message.profile.is_name, asked))
        - 1.8 * ({item["intent"] for item in act} <= {"find", "describe"})
    )


def _surprise(message: Message) -> float:
    """How unsure the tagger is of the words' roles, in nats."""
    rows = (message.odds[place] for place in message.content)
    sure = (max(*odds, *(sum(odds[i] for i in group) for group in _ALIKE)) for odds in rows)
    return -math.log(min(1, math.prod(sure)) + 1e-3)


def _spread(message: Message, name: str, value: Value) -> float:
    """The log of how many more rows have a value's words somewhere than have the value."""
    slot = message.profile.columns[name].slot
    table = message.profile.knowledge.tables.get(slot.table or "")
    if table is None or slot.kind not in ("choice", "name", "text") or clauses(value) - {"has"}:
        return 0
    anywhere = table.filter({name: {"about": strings(value)[:1]}}).count()
    return max(0, math.log((anywhere + 1) / (table.filter({name: value}).count() + 1)))
