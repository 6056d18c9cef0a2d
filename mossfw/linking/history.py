"""Tells what users have or had from what they want: "I'm trading in my Ford, show me a Toyota"."""

from mossfw.linking.constraints import Wish
from mossfw.linking.message import BREAKS, Message

_REACH = 5


def without_history(wishes: list[Wish], message: Message) -> list[Wish]:
    if message.held.isdisjoint(("given_up", "owned", "habitual")):
        return wishes
    return [wish for wish in wishes if wish.role == "not" or not _is_history(wish, wishes, message)]


def _is_history(wish: Wish, wishes: list[Wish], message: Message) -> bool:
    """What is still owned may be what the new thing must fit, unless a later wish turns from it."""
    if _is_led_by("given_up", wish, message):
        return True
    later = [other for other in wishes if other.first > wish.last]
    replaced = any(
        other.slot == wish.slot and not _is_joined(wish, other, message) for other in later
    )
    if replaced and _is_led_by("habitual", wish, message):
        return True
    past = any(message.precedes("bygone", p) for p in range(wish.last, wish.last + _REACH))
    if past and later and _is_led_by("owned", wish, message):
        return True
    # Who lives somewhere "but" wants more may still want it near home.
    resides = message.says("residing", wish.first - 3, wish.first)
    turns = replaced or (message.says("contrast", wish.last) and not resides)
    return turns and wish.slot.kind in ("choice", "name") and _is_led_by("owned", wish, message)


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
