"""Tells from the words beside a span that it matches a cell only by chance."""

from mossfw.linking.matcher import WHOLE, Match, spellings
from mossfw.linking.message import Message
from mossfw.linking.spans import Span
from mossfw.linking.tagger import is_common
from mossfw.text.tokens import tokenize


def is_half_a_name(message: Message, span: Span, match: Match, unknown: list[int]) -> bool:
    """The "Alfred" of an unknown "Alfred Hitchcock" is not a wish for any Alfred."""
    first, last = span.places[0], span.places[-1]
    before = first - 1 - message.follows("no", first)  # "Symphony no 5"
    if match.kind == WHOLE or not (before in unknown or last + 1 in unknown):
        return False
    return (
        message.roles[first] == "name"
        or "who" in message.profile.columns[match.slot].attribute.asks
    )


def qualifies_another(message: Message, span: Span, match: Match) -> bool:
    """The "full" of "a full licence" is no part of "Full-time"."""
    after = span.places[-1] + 1
    if not span.places[1:] and message.listed(after - 1, "statuses"):
        # Nor is the "allowed" of "is smoking allowed?" said of pets.
        beside = (p for p in (after - 2, after) if p in message.content and p not in message.nouns)
        subjects = [
            p
            for p in beside
            if message.senses[p] or (message.is_telling(p) and not message.links[p])
        ]
        return bool(subjects) and all(match.slot not in message.senses[p] for p in subjects)
    if match.kind == WHOLE or span.places[1:] or after not in message.content:
        return False
    is_a_part = message.profile.columns[match.slot].slot.kind == "choice" and is_common(
        message.words[after - 1]
    )
    named = message.profile.is_header_word(message.words[after]) and message.is_flag(after)
    return is_a_part and named and not message.links[after]


def is_opposed(message: Message, span: Span, match: Match) -> bool:
    """Whether the user says "off street" where the cell says "On street"."""
    first = span.places[0]
    lead = first - 1 - (message.words[first - 1] == "-")
    if lead < 0 or not message.listed(lead, "off"):
        return False
    return all(tokenize(text)[0] in message.profile.lists["on"] for text in spellings(match))
