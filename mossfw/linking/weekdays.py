"""Reads "tomorrow" and "at the weekend" for a timetable whose rows recur on days of the week."""

from collections.abc import Iterator

from mossfw.linking.constraints import Wish
from mossfw.linking.matcher import WHOLE, Match
from mossfw.linking.message import Message
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import IS_VALUE

_REACH = 4


def weekdays(message: Message, setting: Setting) -> list[Wish]:
    """The days that the table calls otherwise than the user does."""
    dated = any(amount.kind == "date" for amount in message.amounts)
    if setting.acting or not (dated or message.holds("week_parts")):
        return []
    has_dates = any(c.slot.kind == "date" and c.range for c in message.profile.moments)
    wishes = []
    for places, names in _days(message, setting):
        found = [match for name in names for match in _values(message, name)]
        recurs = message.words[places[-1]][-1] == "s"  # "This weekend" is then two dates.
        if found and (recurs or not has_dates) and message.used.isdisjoint(places):
            slot = message.profile.columns[found[0].slot].slot
            texts = [match.cells[0].text for match in found if match.slot == slot.name]
            negated = message.says("reversing", places[0] - _REACH, places[0])
            value, role = texts if texts[1:] else texts[0], "not" if negated else "w"
            wishes.append(Wish(slot, value, role, places[0], places[-1]))
            message.used.update(places)
    return wishes


def _days(message: Message, setting: Setting) -> Iterator[tuple[range, list[str]]]:
    """Each phrase for some days, with the names that a cell may give them."""
    parts: dict[str, list[str]] = message.profile.knowledge.language["linking"]["week"]
    days = [day for own in parts.values() for day in own]
    for place in (p for p in message.content if message.listed(p, "week_parts")):
        if message.links[place] != IS_VALUE:
            yield range(place, place + 1), parts[message.words[place].removesuffix("s")]
    for amount in (a for a in message.amounts if a.kind == "date"):
        places = range(amount.start, amount.end)
        words = message.words[amount.start : amount.end]
        order = message.profile.knowledge.domain.date_order
        day = message.reader.phrases.date(words, setting.today, order)
        named = any(message.listed(p, "near_days", "weekdays") for p in places)  # Not "the first"
        if day and named and IS_VALUE not in message.links[amount.start : amount.end]:
            name = days[day.weekday()]
            yield places, [name, *(part for part, own in parts.items() if name in own)]


def _values(message: Message, name: str) -> list[Match]:
    matches = message.matcher.matches((name,), message.profile.phrase(name))
    return [m for m in matches if m.kind == WHOLE and not message.profile.is_name(m.slot)]
