"""Accounts for what was not understood: the words left over, and the odds of a misreading."""

import math

from mossfw.linking.message import Message
from mossfw.linking.tagger import IN_NAME, IN_PROSE, ROLES, WISHES
from mossfw.linking.wishes import SURELY_WISHED
from mossfw.schema.dialog import Act
from mossfw.schema.values import clauses

_UNTROUBLED = 2.8
_MEANT = ("col", "w", "ask", "best")
# Roles that are read alike, so that a doubt between them is no doubt about the act.
_ALIKE = [
    [ROLES.index(role) for role in group.split()]
    for group in ("other it col", "w name eq", "lt le", "gt ge", "ask col")
]


def ignore_leftovers(message: Message, intents: set[str], act: Act) -> None:
    """Note the words that look like a wish, a question or a request, and were not used."""
    answered = any(item["intent"] in ("request", "describe") for item in act)
    # With nothing else understood, a doubtful wish is the likeliest thing that was meant.
    least = SURELY_WISHED if any("slot" in item for item in act) else 0.4
    left = [
        place
        for place in message.having("w", "name", "not", "ask", "best", "do")
        if not message.listed(place, "grammar")
        and (message.roles[place] not in WISHES or message.wished[place] > least)
    ]
    for run in message.runs(left, message.profile.lists["in_names"]):
        role = message.roles[run[0]]
        if role == "ask":
            unmet = "ask" in intents and not answered
            told = unmet or any(map(message.is_telling, run))
        elif role == "do":
            told = "find" not in intents or not message.used
        elif role == "best":
            # "The best" asks for no more than an offer, but "the top scorers" does.
            after = [
                p
                for p in message.having("w", "col")
                if 0 < p - run[-1] < 3 and message.is_telling(p)
            ]
            told, run = (
                bool(after) or not message.says("praise", run[0], run[-1] + 1),
                run + after[:1],
            )
        else:
            told = any(map(message.is_telling, run))
        if told:
            message.ignore(run)


def confidence(message: Message, act: Act) -> float:
    """The probability that the act is right. Each sign of trouble lowers its log-odds."""
    made = {item["intent"] for item in act}
    unused = [place for place in message.content if place not in message.used]
    passed = [place for place in unused if message.is_telling(place)]
    numbers = sum(
        a.start in unused and not message.listed(a.start, "grammar", "articles")
        for a in message.amounts
    )
    trouble = 1.1 * _surprise(message) - 0.8 * math.log(math.prod(message.doubts))
    trouble += (
        0.4 * math.sqrt(len(passed)) - 0.5 * math.log(len(message.content) + 1) + 0.7 * numbers
    )
    trouble += sum(message.links[place] > IN_NAME for place in passed)
    trouble += 0.9 * sum(bool(message.senses[p]) and message.roles[p] in _MEANT for p in unused)
    trouble += 1.1 * any(clauses(item.get("value", "")) & {"about", "has"} for item in act)
    if "unclear" in made:
        # To refuse is right if the message is off topic, and wrong if it speaks of the table.
        worded = (p for p in message.content if not message.listed(p, "grammar", "asking"))
        linked = sum(message.links[p] > IN_PROSE or bool(message.senses[p]) for p in worded)
        asks = max(message.intent_odds["ask"], "best" in message.roles)
        trouble += (
            0.4
            + 0.7 * math.sqrt(linked)
            + 1.3 * len(message.amounts)
            + asks
            - 1.4 * message.intent_odds["out"]
        )
    elif made & {"ignore", "ambiguous"}:
        trouble += 3.2
    elif made <= {"find", "describe", "list", "count"}:
        trouble += 1.5
    return 1 / (1 + math.exp(min(trouble - _UNTROUBLED, 30)))


def _surprise(message: Message) -> float:
    """How unsure the tagger is of the words' roles, in nats."""
    rows = (message.odds[place] for place in message.content)
    sure = (max(*odds, *(sum(odds[i] for i in group) for group in _ALIKE)) for odds in rows)
    return -math.log(min(1, math.prod(sure)) + 1e-3)
