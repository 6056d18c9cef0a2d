"""The probability that a message was read rightly, from signs of trouble.

Each sign moves the log-odds by a weight that was set on development tables.
"""

import math
from operator import itemgetter

from mossfw.linking.message import Message
from mossfw.linking.tagger import IN_NAME, IN_PROSE, PLACE_OF, ROLES, WISHES
from mossfw.schema.dialog import Act
from mossfw.schema.values import Value, clauses, strings

_MEANT = ("col", "w", "ask", "best")
# Roles that are read alike, so that a doubt between them is no doubt about the act.
_ALIKE = [
    itemgetter(*map(ROLES.index, group.split()))
    for group in ("other it col", "w name eq", "lt le", "gt ge", "ask col")
]
_GROUPS_OF = {role: [group for group in _ALIKE if role in group(ROLES)] for role in ROLES}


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
    odds, passed = 3.4 - _surprise(message), 0
    for place in message.content:
        if place in message.used:
            continue
        if message.senses[place]:
            odds -= 0.6 * (message.roles[place] in _MEANT)
        elif message.is_telling(place):
            odds, passed = odds - 0.7 * (message.links[place] > IN_NAME), passed + 1
    for start in [amount.start for amount in message.amounts]:
        unused = start in message.content and start not in message.used
        odds -= 0.5 * (unused and not message.listed(start, "grammar", "articles"))
    made = {item["intent"] for item in act}
    wishes = [i for i in act if i["intent"] in ("inform", "change") and "row" not in i]
    asked = [item["slot"] for item in act if item["intent"] == "request"]
    worded = [
        i for i in act if isinstance(v := i.get("value"), dict) and ("about" in v or "has" in v)
    ]
    only_named = len(act) == 1 + ("describe" in made) and any("row" in item for item in act)
    return (
        odds
        + 1.5 * math.log(math.prod(message.doubts))
        - 0.3 * math.sqrt(passed)
        + 0.25 * math.log(len(message.content) + 1)
        - 0.85 * bool(worded)
        - 0.8 * max([0, *[_spread(message, i["slot"], i["value"]) for i in wishes]])
        - 1.5 * only_named
        - 2 * (not message.profile.names.isdisjoint(asked))
        - 1.8 * (made <= {"find", "describe"})
    )


def _surprise(message: Message) -> float:
    """How unsure the tagger is of the words' roles, in nats."""
    sure = 1.0
    for place in message.content:
        odds, role = message.odds[place], message.roles[place]
        best = odds[PLACE_OF[role]]
        # Nothing else can outweigh a role that has more than half.
        best, groups = (best, _GROUPS_OF[role]) if best > 0.5 else (max(odds), _ALIKE)
        for group in groups:
            best = max(best, sum(group(odds)))
        sure *= best
    return -math.log(min(1, sure) + 1e-3)


def _spread(message: Message, name: str, value: Value) -> float:
    """The log of how many more rows have a value's words somewhere than have the value."""
    slot = message.profile.columns[name].slot
    table = message.profile.knowledge.tables.get(slot.table or "")
    if table is None or slot.kind not in ("choice", "name", "text") or clauses(value) - {"has"}:
        return 0
    anywhere = table.filter({name: {"about": strings(value)[:1]}}).count()
    return max(0, math.log((anywhere + 1) / (table.filter({name: value}).count() + 1)))
