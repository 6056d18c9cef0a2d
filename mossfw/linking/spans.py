"""Cuts the words of a wish into the spans that match the table best."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from mossfw.linking.matcher import PROSE, TOGETHER, WHOLE, Match
from mossfw.linking.message import Message
from mossfw.linking.tagger import IS_VALUE

_LONGEST, _MOST_STRAYS = 8, 2
_STOPS = frozenset(".;!?")
_IDLE = ("other", "it", "col", "eq", "ask", "best", "do")
"""Roles of stray words, which may still belong to a value, as "Girl" does to a title."""


class Span(NamedTuple):
    places: list[int]
    matches: list[Match]


def best_spans(message: Message, wished: Collection[int]) -> list[Span]:
    """The tagger's edges are not trusted: a longer match counts for more than its parts."""
    near = set[int]().union(*[range(place - 4, place + 5) for place in wished])
    words = sorted({*wished, *near.intersection(message.having(*_IDLE))})
    weights = {p: 1 if p in wished else 0.7 if message.roles[p] == "col" else 0.4 for p in words}
    joins = [False, *[_join(message, *pair) for pair in pairwise(words)]]
    best: list[tuple[float, list[Span]]] = [(0, [])]
    for end in range(1, len(words) + 1):
        best.append(best[-1])
        strays = 0
        for start in reversed(range(max(end - _LONGEST, 0), end)):
            places = words[start:end]
            strays += places[0] not in wished
            if strays > _MOST_STRAYS or (places[1:] and not joins[start + 1]):
                break
            if strays < len(places) and (matches := _matches(message, places, wished)):
                size = sum(map(weights.__getitem__, places))
                worth = best[start][0] + _strength(message, matches, places) * size**1.2
                if worth > best[end][0]:
                    best[end] = (worth, [*best[start][1], Span(places, matches)])
    return best[-1][1]


def _join(message: Message, left: int, right: int) -> bool:
    """Whether two words may be of one value."""
    between = message.words[left + 1 : right]
    if len(between) > 3 or any(message.terms[left + 1 : right]):
        return False
    if {message.roles[left], message.roles[right]} == {"w", "not"}:
        return between in ([], ["-"])
    return _STOPS.isdisjoint(between) or len(message.words[left]) < 3  # "Dr. No"


def _matches(message: Message, places: list[int], wished: Collection[int]) -> list[Match]:
    """A stray word joins a span only on good evidence."""
    if len(places) == 1:
        return message.matches(places)
    strays = {"it" if p in message.nouns else message.roles[p] for p in places if p not in wished}
    first, last = places[0], places[-1]
    if (
        "it" in strays
        or (first not in wished and "grammar" in message.lists[first])
        or (last not in wished and "grammar" in message.lists[last])
    ):
        return message.matches(places, only_whole=True)
    if not (found := message.matches(places)):
        return found
    if _is_labelled_value(message, places):
        return [match for match in found if match.kind == WHOLE]
    # The table's own noun and a joining "and" belong to a value only if they are in all of it.
    loose = not message.nouns.keys().isdisjoint(places) or message.says("pairs", first, last)
    if loose and "name" not in (message.roles[p] for p in places):
        whole = (m for m in found if m.kind >= TOGETHER)
        return [
            m
            for m in whole
            if m.kind == WHOLE
            or (not strays and message.profile.columns[m.slot].slot.kind == "choice")
        ]
    if strays - {"col", "eq"} or "," in message.words[first:last]:
        least = TOGETHER
    else:
        least = PROSE + 0.01 * len(strays)
    return [match for match in found if match.kind >= least]


def _is_labelled_value(message: Message, places: list[int]) -> bool:
    """Whether the words are a whole value and then its column's name, as "Kent county" is."""
    *value, last = places
    if not message.profile.is_header_word(message.words[last]):
        return False
    return any(m.slot in message.senses[last] for m in message.matches(value, only_whole=True))


def _strength(message: Message, matches: list[Match], places: list[int]) -> float:
    """One word of a longer cell says little, and so does a text with a value among its words."""
    best, single = 0.0, len(places) == 1
    valued = not single and any(
        message.links[p] == IS_VALUE and message.roles[p] != "name" for p in places
    )
    for match in matches:
        kind = message.profile.columns[match.slot].slot.kind
        strength = 0.72 if match.kind == PROSE else match.kind
        if match.kind < WHOLE and (single or (valued and kind != "choice")):
            strength *= 0.55
        best = max(best, strength * match.trust * (0.93 if kind == "name" else 1))
    return best
