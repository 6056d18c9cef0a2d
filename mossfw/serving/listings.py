"""The inspector's lists: turns in trouble, ignored words and conversations.

Turns are filed in them after they are answered, so a page costs the same however many are stored.
"""

import asyncio
import re
from collections.abc import Callable
from time import monotonic
from typing import Any

from pydantic_core import from_json

from mossfw.linking.tagger import is_common
from mossfw.schema.values import is_value, strings
from mossfw.serving.conversations import Record
from mossfw.serving.corrections import wording
from mossfw.serving.histories import Histories, thread_of
from mossfw.serving.stores.base import Mark, Marks, Place, Store, Topic, Unfiled
from mossfw.text.tokens import tokenize

TROUBLES = ("not_understood", "ignored", "handoff", "rephrased", "unsure")
"""The worst first. A turn is listed under the first that it has."""
SURE = 0.85
"""A turn of this confidence, with no other trouble, is not listed."""

# Few enough that a turn which arrives meanwhile waits about a millisecond.
_BATCH = 16
# While an operator waits for a list. A transaction costs as much as filing several turns.
HURRIED = 128
# In a score, a step of rank outweighs any number of repeats, and a repeat any difference in time.
_RANK, _SECOND = 1e6, 1e-10
_SHARED_WORDS = 0.6
_MOST_UNUSUAL = 3
_REPAIR = re.compile(r"\b(i (said|meant|mean|asked)|not what i|did(n't| not) (say|ask))\b")
# Saying one of these twice is how a conversation goes on.
_REPEATABLE = frozenset(["alternative", "more", "back", "nth", "affirm", "deny", "thanks", "bye"])

Item = dict[str, Any]


class Listings:
    def __init__(self, store: Store, histories: Histories) -> None:
        self._store, self._histories = store, histories

    async def catch_up(self, seconds: float, batch: int = _BATCH) -> bool:
        """Whether every turn is filed, after working at it for at most about so long."""
        deadline = monotonic() + seconds
        while turns := await self._store.unfiled(batch):
            await self._store.file([(turn, await self._marks(turn)) for turn in turns])
            if monotonic() > deadline:
                return False
            await asyncio.sleep(0.001)  # A turn takes several rounds of the event loop.
        return True

    async def _marks(self, turn: Unfiled) -> Marks:
        if turn.record is None:
            return {}
        record = from_json(turn.record)
        marks = {turn.place: _marks_of(record, False)}
        before = (
            [from_json(turn.previous)] if turn.previous else await self._histories.before(record)
        )
        if before and _rephrases(record, last := before[-1]):
            marks[Place(last["conversation"], last["number"])] = _marks_of(last, True)
        return marks

    async def page(
        self, listing: str, start: int, limit: int, show: Callable[[Topic, Record], Item | None]
    ) -> tuple[list[Item], int | None]:
        """What `show` makes of the topics that it does not skip, and the next page's start."""
        items: list[Item] = []
        while topics := await self._store.topics(listing, start, limit + 1):
            for topic in topics:
                if topic.example and (item := show(topic, from_json(topic.example))):
                    if len(items) == limit:
                        return items, start
                    items.append(item)
                start += 1
        return items, None


def _marks_of(record: Record, rephrased: bool) -> list[Mark]:
    turn, recency = record["turn"], _SECOND * record["time"]
    marks = [Mark("conversations", thread_of(record["conversation"]), -_RANK * record["time"])]
    marks += [Mark("words", word, -recency) for word in set(map(wording, ignored_words(record)))]
    if trouble := _trouble(turn, rephrased):
        rank = TROUBLES.index(trouble) + (trouble == "unsure") * int(100 * turn["confidence"])
        topic = f"{trouble}:{wording(record['user'])}"
        marks.append(Mark("trouble", topic, _RANK * rank - recency))
    return marks


def ignored_words(record: Record) -> list[str]:
    """What a turn left out. If it understood nothing and names no word, its unusual ones."""
    turn = record["turn"]
    if turn.get("ignored") or "unclear" not in _intents(turn, "user_act"):
        return turn.get("ignored", [])
    unusual = (word for word in _words(record["user"]) if word.isalpha() and not is_common(word))
    return list(dict.fromkeys(unusual))[:_MOST_UNUSUAL]


def _trouble(turn: dict[str, Any], rephrased: bool) -> str | None:
    asks_again = any(i.startswith(("clarify", "unheard")) for i in _intents(turn, "system_act"))
    signs = (
        # A third miss in a row is answered with a hand-off.
        asks_again or (turn["handoff"] and "unclear" in _intents(turn, "user_act")),
        turn.get("ignored"),
        turn["handoff"],
        rephrased,
        turn["confidence"] < SURE,
    )
    return next((name for name, sign in zip(TROUBLES, signs, strict=True) if sign), None)


def _intents(turn: dict[str, Any], field: str) -> set[str]:
    return {item["intent"] for item in turn[field] or ()}


def _words(text: str) -> list[str]:
    return [word for word in tokenize(text) if word[0].isalnum()]


def _rephrases(record: Record, last: Record) -> bool:
    """Whether a message takes back the last one's reading, or says it again with nothing new."""
    turn, words = record["turn"], _words(record["user"])
    if _REPAIR.search(" ".join(words)):
        return True
    now, then = set(words), set(_words(last["user"]))
    if len(now & then) < max(1, _SHARED_WORDS * len(then)) or record["user"].startswith("/"):
        return False
    asked = last["turn"]["requests"]
    if _intents(turn, "user_act") & _REPEATABLE or (asked and asked != turn["requests"]):
        return False
    values = [*(item.get("value") for item in turn["user_act"] or ()), *turn["state"].values()]
    named = " ".join(text for value in filter(is_value, values) for text in strings(value))
    wishes = {*_words(named), *(word for word in words if word[0].isdigit())}
    wishes.update(_words(" ".join(turn["state"].keys() - last["turn"]["state"].keys())))
    return wishes.isdisjoint(now - then)
