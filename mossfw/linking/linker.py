"""From a message to the user's act, for one domain and its tables."""

from itertools import islice
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.linking.acts import read_act
from mossfw.linking.amounts import AmountReader
from mossfw.linking.confidence import confidence
from mossfw.linking.free_text import free_answer
from mossfw.linking.intents import chosen_intents
from mossfw.linking.matcher import Matcher
from mossfw.linking.message import Message
from mossfw.linking.periods import settle_periods
from mossfw.linking.phrasings import Phrasings
from mossfw.linking.profile import Profile
from mossfw.linking.references import settle_order
from mossfw.linking.roles import settle_roles
from mossfw.linking.setting import Setting
from mossfw.linking.signs import settle_signs
from mossfw.linking.tagger import common_words
from mossfw.linking.tracker import apply_act
from mossfw.schema.dialog import Act
from mossfw.schema.values import State

_SHORT_ANSWER, _MOST_AMOUNTS = 6, 40
_WARM_VALUES, _WARMED_AT_ONCE, _FOLLOWING = 300, 100, 40
_KINDS_OF_NUMBER = (
    "one",
    "two",
    "2",
    "5",
    "10",
    "15",
    "20",
    "50",
    "80",
    "500",
    "2020",
    "5000",
    "4.5",
)


class Linker:
    def __init__(self, knowledge: Knowledge) -> None:
        self.profile = Profile(knowledge)
        self._matcher, self._amounts = Matcher(self.profile), AmountReader(knowledge.language)
        self._phrasings = Phrasings(self.profile)

    def message(self, text: str) -> Message:
        """A text that has some word, linked and tagged."""
        return Message(text, self.profile, self._matcher, self._amounts)

    def warm_up(self) -> None:
        """Work out now what is remembered of each word: the common ones, and the table's own."""
        for table in self.profile.knowledge.tables.values():
            table.warm_up()
        common, values = common_words(), self.profile.knowledge.values.values()
        own = [
            word for known in values for key in islice(known, _WARM_VALUES) for word in key.split()
        ]
        # What may follow a number depends on its size and form, and not on its value.
        counted = [
            f"{number} {word}" for number in _KINDS_OF_NUMBER for word in common[:_FOLLOWING]
        ]
        words = [*dict.fromkeys([*common, *own]), *counted]
        for start in range(0, len(words), _WARMED_AT_ONCE):
            message = self.message(" ".join(words[start : start + _WARMED_AT_ONCE]))
            for place in message.content:
                message.matches([place])

    def read(self, text: str, setting: Setting, readings: Act) -> tuple[Act, float]:
        """The act of a text that has some word, and the probability that it is right.

        `readings` are the items between which the bot has just asked the user to choose.
        """
        message = self.message(text)
        if len(message.amounts) > _MOST_AMOUNTS:
            return [{"intent": "unclear"}], 0.5
        if chosen := _chosen(message, readings):
            return [chosen | {"intent": "inform"}], 0.9
        if own := self._phrasings.intent(message):
            return [{"intent": own[0]}], own[1]
        settle_roles(message)
        settle_signs(message)
        settle_order(message)
        intents, action = chosen_intents(message), self._phrasings.action(message)
        setting = setting._replace(acting=True) if action else setting
        intents = settle_periods(message, setting, intents)
        named = list(message.nouns.values())
        turns_to = named[0] if named and setting.table not in named else None
        if turns_to or "do" in intents:
            can_act = bool(self.profile.knowledge.domain.actions)
            acting = setting.acting or ("do" in intents and can_act)
            setting = setting._replace(table=turns_to or setting.table, acting=acting)
        act = read_act(message, intents, action, setting)
        act = (free_answer(message, setting, intents, act) or act) if setting.asked else act
        sure = confidence(message, act)
        if turns_to and not any("slot" in item or item["intent"] == "unclear" for item in act):
            act.append({"intent": "find", "slot": self.profile.keyword_slot(turns_to).name})
        return act, sure

    def track(self, act: Act, old: State, words: list[str]) -> State:
        return apply_act(act, old, words, self.profile)


def _chosen(message: Message, readings: Act) -> dict[str, Any] | None:
    """The reading whose column a short answer names, or whose place it gives."""
    if not readings or len(message.words) > _SHORT_ANSWER:
        return None
    profile = message.profile
    scores = {column.slot.name: score for column, score in message.meant(message.content)}
    for word in message.words:
        scores |= dict.fromkeys(profile.before.get(word, ()), 1)
        if word in profile.ordinals[: len(readings)]:
            return readings[profile.ordinals.index(word)]
    best, other = sorted(readings, key=lambda item: -scores.get(item["slot"], 0))[:2]
    return best if scores.get(best["slot"], 0) > scores.get(other["slot"], 0) + 0.2 else None
