"""Tells what users have or had from what they want: "I'm trading in my Ford, show me a Toyota"."""

from collections.abc import Iterator

from mossfw.linking.constraints import Wish
from mossfw.linking.message import BREAKS, Message
from mossfw.sheets.headers import listed

_REACH = 5
_CUES = ("given_up", "owned", "habitual", "narrated", "to_be_rid", "switching", "ended")


def without_history(wishes: list[Wish], message: Message) -> list[Wish]:
    if message.held.isdisjoint(_CUES):
        return wishes
    if len(wishes) == 1 and _is_had_already(wishes[0], message):
        return [wishes[0]._replace(role="not")]
    kept = [w for w in wishes if w.role == "not" or not _is_history(w, wishes, message)]
    return [own for wish in kept for own in _in_hindsight(wish, message)]


def _is_had_already(wish: Wish, message: Message) -> bool:
    """As in "he already has a drill", where nothing follows that it must fit."""
    ends = wish.last == message.content[-1] and wish.slot.kind in ("choice", "name")
    return ends and message.says("already", 0, wish.first) and _is_led_by("owned", wish, message)


def _is_history(wish: Wish, wishes: list[Wish], message: Message) -> bool:
    """What is still owned may be what the new thing must fit, unless a later wish turns from it."""
    if _is_led_by("given_up", wish, message):
        return True
    if any(message.precedes("to_be_rid", place) for place in range(wish.last, wish.last + 3)):
        return True
    later = [other for other in wishes if other.first > wish.last and other.slot == wish.slot]
    replaced = any(not _is_joined(wish, other, message) for other in later)
    switched = any(message.follows("switching", other.first) for other in later)
    near = range(wish.last, wish.last + _REACH)
    if any(message.precedes("ended", place) for place in near) and message.says(
        "my", 0, wish.first
    ):
        return replaced or message.profile.columns[wish.slot.name].attribute.name == "brand"
    if replaced and (switched or _is_led_by("habitual", wish, message)):
        return True
    # Who lives somewhere "but" wants more may still want it near home.
    resides = message.says("residing", wish.first - 3, wish.first)
    if resides and message.holds("willing"):
        return False
    turns = replaced or (message.says("contrast", wish.last) and not resides)
    return turns and wish.slot.kind in ("choice", "name") and _is_led_by("owned", wish, message)


def _in_hindsight(wish: Wish, message: Message) -> Iterator[Wish]:
    """What a clause about the past leaves of a wish. "I bought Acme boots and they fell apart"
    still asks for boots, but not for Acme's; and "last year" is no date to search by."""
    start, end = _clause(wish, message)
    told = any(message.follows("narrated", place) for place in range(start, wish.first + 1))
    if wish.role == "not" or not (told or message.says("habitual", start, wish.first)):
        yield wish
    elif not (told and wish.slot.kind in ("date", "number")):
        soured = any(message.precedes("regretted", p) for p in range(end - 1, len(message.words)))
        attribute = message.profile.columns[wish.slot.name].attribute.name
        left = soured and attribute in listed("owners", "places", "left_behind")
        yield wish._replace(role="not") if left else wish


def _clause(wish: Wish, message: Message) -> tuple[int, int]:
    """Where the clause of a wish starts and ends."""
    words = enumerate(message.words)
    edges = [p for p, word in words if word in BREAKS or message.listed(p, "clausal", "desiring")]
    start = max((place + 1 for place in edges if place < wish.first), default=0)
    return start, min((place for place in edges if place > wish.last), default=len(message.words))


def _is_joined(first: Wish, second: Wish, message: Message) -> bool:
    return second.first - first.last < 4 and message.says("pairs", first.last, second.first)


def _is_led_by(name: str, wish: Wish, message: Message) -> bool:
    """Whether a phrase of that list stands before the wish, with no new start between them."""
    for place in range(wish.first, max(0, wish.first - _REACH), -1):
        if message.follows(name, place):
            return True
        before = place - 1
        if message.words[before] in BREAKS or message.listed(before, "turning", "seeking"):
            return False
    return False
