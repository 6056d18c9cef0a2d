"""Accounts for what was not understood: the words left over, and the odds of a misreading."""

import math

from mossfw.linking.message import Message
from mossfw.linking.tagger import ROLES, WISHES
from mossfw.linking.wishes import SURELY_WISHED
from mossfw.schema.dialog import Act

# Roles that are read alike, so that a doubt between them is no doubt about the act.
_ALIKE = [
    [ROLES.index(role) for role in group.split()]
    for group in ("other it col", "w name eq", "lt le", "gt ge", "ask col")
]


def ignore_leftovers(message: Message, intents: set[str], answered: bool) -> None:
    """Note the words that look like a wish, a question or a request, and were not used."""
    left = [
        place
        for place in message.having("w", "name", "not", "ask", "best", "do")
        if not message.listed(place, "grammar")
        and (message.roles[place] not in WISHES or message.wished[place] > SURELY_WISHED)
    ]
    for run in message.runs(left, message.profile.lists["in_names"]):
        role = message.roles[run[0]]
        if role == "ask":
            unmet = "ask" in intents and not answered
            told = unmet or not all(message.listed(place, "asking") for place in run)
        elif role == "do":
            told = "find" not in intents
        elif role == "best":
            told = not message.says("praise", run[0], run[-1] + 1)
        else:
            told = any(map(message.is_telling, run))
        if told:
            message.ignore(run)


def confidence(message: Message, intents: set[str], act: Act) -> float:
    """The probability that the act is right, from the tagger's doubts and the linker's."""
    made = {item["intent"] for item in act}
    if "unclear" in made:
        return max(message.intent_odds["out"], 0.35)
    sure = max(message.intent_odds[intent] for intent in intents)
    for place in message.content:
        odds = message.odds[place]
        sure *= max(*odds, *(sum(odds[index] for index in group) for group in _ALIKE))
        # A word that the table has, and that was passed over, is the commonest silent mistake.
        if place not in message.used and message.links[place] > 1 and message.is_telling(place):
            sure *= 0.8
    return (
        min(1, sure) * math.prod(message.doubts) * (0.25 if made & {"ignore", "ambiguous"} else 1)
    )
