"""How well the rest of the bot has explained a message, which the FAQ's answer must outbid."""

from collections.abc import Callable, Iterator
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.linking.access import linker
from mossfw.pipeline.frame import Frame
from mossfw.schema.values import clauses
from mossfw.text.tokens import tokenize

_IDLE_LISTS = ("grammar", "asking", "soft", "least", "most", "smallest", "negations", "ordinals")
_IDLE_CUES = ("plain", "courtesy", "yes", "no", "min", "max", "dontcare", "alternative")
_CUE_OF = {"greet": "greet", "thanks": "thanks", "bye": "bye", "deny": "give_up"}
# In log-odds: what any other reading of a message is worth, and what a complete one adds.
READ, _EXPLAINED = 0.75, 2.5
_SURE, _BRIEF = 0.8, 2
# "Their phone number" is a row's, and "your phone number" the shop's.
_OF_THE_OWNER = frozenset(["your", "ur"])


def handicap(frame: Frame, in_faq: Callable[[str], bool]) -> float | None:
    """The log-odds that the message's act costs the FAQ, or None if that act is plainly right.

    `in_faq` tells the words of the FAQ's questions.
    """
    if frame.is_unclear:
        return 0
    if frame.knowledge.domain.is_only_a_faq:  # The rival is a courtesy, and those are short.
        return READ + _EXPLAINED * (sum(word[0].isalnum() for word in frame.words) <= _BRIEF)
    credits, act = explained(frame), frame.values.get("user_act", ())
    share = share_of(credits)
    if any("slot" in item and "value" in item and not _is_keyword(item) for item in act):
        share = max(share, 0.5)  # A value may have been found in a slip, or in "Chilean".
    if frame.requests:
        has_row = frame.state or frame.memory.get("focus") or "inform" in frame.intents
        if not has_row or not _OF_THE_OWNER.isdisjoint(frame.words):
            return READ
        if share == 1 and not frame.ignored:
            return None
    shared = [word for word in credits if in_faq(word)]
    is_contested = any(credits[word] < 1 for word in shared) or len(shared) == len(credits) > 1
    # A search that finds nothing may be a misreading, as of "outside the uk" for Ukrainian food.
    is_contested = is_contested or (bool(shared) and _finds_nothing(frame))
    is_sure = frame.scores.get("user_act", 1) >= _SURE and not frame.ignored and share >= 0.5
    if is_sure and not is_contested:
        return None
    return READ + _EXPLAINED * share


def _finds_nothing(frame: Frame) -> bool:
    """Whether the message's own wishes, without the earlier ones, leave no row."""
    new = {name: v for name, v in frame.state.items() if v != frame.previous_state.get(name)}
    searches = ((table, table.constraints(new)) for table in frame.knowledge.tables.values())
    return any(own and not table.filter(own).count() for table, own in searches)


def share_of(credits: dict[str, float]) -> float:
    return sum(credits.values()) / len(credits) if credits else 1


def explained(frame: Frame) -> dict[str, float]:
    """How far the act accounts for each of the message's telling words, from 0 to 1."""
    knowledge, words = frame.knowledge, frame.words
    idle, (firm, loose) = idle_words(knowledge), _used(frame)
    spans = [(mention.start, mention.end) for mention in frame.mentions]
    spans += [(phrase.start, phrase.end) for phrase in knowledge.phrases.find(words)]
    credits: dict[str, float] = {}
    for place, word in enumerate(words):
        if word[0].isalpha() and word not in idle:
            stem, is_marked = _stem(word, knowledge), any(a <= place < b for a, b in spans)
            is_used = is_marked or stem in firm or _names_a_column(stem, frame)
            credits[word] = 0.5 if stem in loose else float(is_used)
    return credits


def _is_keyword(item: dict[str, Any]) -> bool:
    return not clauses(item.get("value", "")).isdisjoint(("about", "not_about"))


def idle_words(knowledge: Knowledge) -> frozenset[str]:
    """The words that could be in a message on any subject."""
    if idle_words not in knowledge.memo:
        linking, cues = (knowledge.language.get(name, {}) for name in ("linking", "cues"))
        texts = [linking.get("words", {}).get(name, "") for name in _IDLE_LISTS]
        texts += [text for cue in _IDLE_CUES for text in cues.get(cue, ())]
        texts += linking.get("fillers", ())
        knowledge.memo[idle_words] = frozenset(tokenize(" ".join(texts)))
    return knowledge.memo[idle_words]


def _stem(word: str, knowledge: Knowledge) -> str:
    return linker(knowledge).profile.terms.term(word) if "linking" in knowledge.language else word


def _used(frame: Frame) -> tuple[set[str], set[str]]:
    """The stems that the act holds: as values, nouns and actions, and as mere keywords."""
    knowledge, domain = frame.knowledge, frame.knowledge.domain
    firm = [word for table in domain.tables for word in (table.noun, table.plural)]
    loose: list[str] = []
    for item in frame.values.get("user_act", ()):
        if (intent := item["intent"]) != "ignore":
            (loose if _is_keyword(item) else firm).extend(_texts(item.get("value", "")))
        firm += domain.phrasings.get(intent, ())
        firm += knowledge.language.get("cues", {}).get(_CUE_OF.get(intent), ())
        firm += [t for a in domain.actions if a.name == intent for t in (a.label, *a.phrasings)]
    return (
        {_stem(word, knowledge) for word in tokenize(" ".join(firm))},
        {_stem(word, knowledge) for word in tokenize(" ".join(loose))},
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    else:
        yield str(value)


def _names_a_column(stem: str, frame: Frame) -> bool:
    """Whether it is an everyday word for a column of the act, as "cheapest" is for a price."""
    if "linking" not in frame.knowledge.language:
        return False
    senses = linker(frame.knowledge).profile.senses.get((stem,), ())
    return any(item.get("slot") in senses for item in frame.values.get("user_act", ()))
