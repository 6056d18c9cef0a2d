"""The rules for times of day."""

from collections.abc import Sequence
from datetime import time
from typing import NamedTuple

from mossfw.text.parser import Rules, same

Clock = tuple[int, int, bool]
"""An hour, a minute, and whether the hour is known to be one of 24."""

_DAY = 24 * 60
# The hours that each part of the day can mean. Those from 24 on are after midnight.
_HOURS = {
    "am": range(12),
    "pm": range(12, 24),
    "morning": range(12),
    "afternoon": range(12, 20),
    "evening": range(15, 25),
    "night": range(17, 29),
    "breakfast": range(4, 13),
    "brunch": range(8, 16),
    "lunch": range(10, 18),
    "dinner": range(12, 24),
}
_USUAL_HOURS = range(9, 21)
_EARLIEST_UNSAID = 6
_PARTS = {"tonight": "night", "tonite": "night", "supper": "dinner", "lunchtime": "lunch"} | {
    part: part for part in _HOURS if part not in ("am", "pm")
}
_NO_PART_AFTER = frozenset(["good", "a", "per", "one", "1", "last", "not", "and", "with", "free"])


class Setting(NamedTuple):
    part: str | None
    earlier: time | None
    """The time that this one corrects."""


def part_of_day(words: Sequence[str]) -> str | None:
    """The last part of the day that the words name. "Good morning" and "one night" name none."""
    for place in reversed(range(len(words))):
        if words[place] in _PARTS:
            before = [
                word for word in words[max(0, place - 3) : place] if word not in ("in", "the")
            ]
            if not before or before[-1] not in _NO_PART_AFTER:
                return _PARTS[words[place]]
    return None


def _minutes(moment: time) -> int:
    return 60 * moment.hour + moment.minute


def _time(s: Setting, clock: Clock, *said: str | None) -> time:
    """The clock's time in the parts of the day that were said with it, else by the setting."""
    hour, minute, of_24 = clock
    if hour > 24:
        raise ValueError("No day has that hour.")
    parts = [part for part in said if part]
    fixed = not 1 <= hour <= 12 or (of_24 and not parts)
    hours = [hour % 24] if fixed else [hour % 12, hour % 12 + 12]
    for part in parts or ([s.part] if s.part and not fixed else []):
        hours = [h for h in hours if h in _HOURS[part] or h + 24 in _HOURS[part]]
    if not hours:
        raise ValueError("The hour is not in that part of the day.")
    if hours[1:] and s.earlier:
        near = s.earlier.hour or 24
        waking = [h or 24 for h in reversed(hours) if not 0 < h < _EARLIEST_UNSAID]
        return time(min(waking, key=lambda h: abs(h - near)) % 24, minute)
    return time(next((h for h in hours if h in _USUAL_HOURS), hours[0]), minute)


def _on_the_hour(s: Setting, hour: int, *said: str | None) -> time:
    return _time(s, (hour, 0, False), *said)


def _offset(s: Setting, minutes: int, sign: int, clock: Clock) -> Clock:
    """The clock so many minutes past or to an hour: "ten to one" is 12:50."""
    hour, _, of_24 = clock
    if minutes >= 60:
        raise ValueError("That is an hour or more.")
    of_24 = of_24 or not 1 <= hour <= 12
    hour, minute = divmod((60 * hour + sign * minutes) % _DAY, 60)
    return (hour if of_24 else hour or 12), minute, of_24


def _moved(s: Setting, minutes: int, sign: int) -> time:
    if s.earlier is None:
        raise ValueError("There is no time to count from.")
    return time(*divmod(_minutes(s.earlier) + sign * minutes, 60))


def _twelve(s: Setting, clock: Clock, hour: int) -> Clock:
    if clock[0] != 12:
        raise ValueError("Only twelve is noon or midnight.")
    return hour, clock[1], True


RULES: Rules = {
    "WHOLE_HOUR": {"PADDED_HOUR": same, "HOUR": lambda s, hour: (hour, 0, False)},
    "FULL_HOUR": {"WHOLE_HOUR o'clock?": same, "NOON": lambda s, hour: (hour, 0, True)},
    # Alone these may be any number.
    "FIGURE": {"WHOLE_HOUR|DOTTED_CLOCK|COMPACT_CLOCK": same},
    "FACE": {
        "CLOCK o'clock|h|hrs|hours?": same,
        "WHOLE_HOUR o'clock": same,
        "WHOLE_HOUR -? ish": same,
        "COMPACT_CLOCK hours|hrs": lambda s, clock: (*clock[:2], True),
        "NOON": lambda s, hour: (hour, 0, True),
        "TWELVE NOON": _twelve,
        "WHOLE_HOUR :|h? MINUTE": lambda s, hour, minute: (hour[0], minute, hour[2]),
        "HOUR_OF_12 - LATE_MINUTE": lambda s, hour, minute: (hour, minute, False),
        "HOUR oh|o HOUR_OF_12": lambda s, hour, minute: (hour, minute, False),
        "half -? past? FULL_HOUR": lambda s, hour: _offset(s, 30, 1, hour),
        "a? quarter PAST FULL_HOUR": lambda s, sign, hour: _offset(s, 15, sign, hour),
        "a? quarter of FULL_HOUR": lambda s, hour: _offset(s, 15, -1, hour),
        "FIVES PAST FULL_HOUR": _offset,
        "NUMBER past FULL_HOUR": lambda s, minutes, hour: _offset(s, minutes, 1, hour),
        "NUMBER minute|minutes|min|mins PAST FULL_HOUR": _offset,
    },
    "TWELVE": {"WHOLE_HOUR o'clock?": same, "CLOCK": same},
    "IN_PART": {"in the PART": same, "at night": lambda s: "night"},
    "TIME": {
        "FACE MERIDIEM? IN_PART?": _time,
        "HOUR_OF_12 MERIDIEM IN_PART?": _on_the_hour,
        "DOTTED_CLOCK|COMPACT_CLOCK|PADDED_HOUR MERIDIEM IN_PART?": _time,
        "FIGURE IN_PART": _time,
        "IN_PART|PART at? FACE MERIDIEM?": lambda s, part, clock, half: _time(
            s, clock, half or part
        ),
        "IN_PART|PART at? FIGURE MERIDIEM": lambda s, part, clock, half: _time(s, clock, half),
        "IN_PART|PART at? FIGURE $": lambda s, part, clock: _time(s, clock, part),
    },
    "DURATION": {
        "AMOUNT|A MINUTES": lambda s, count, minutes: count * minutes,
        "half an? hour": lambda s: 30,
        "a? quarter of an hour": lambda s: 15,
        "NUMBER|A hour|hours and a half": lambda s, hours: 60 * hours + 30,
        "NUMBER and a half hours": lambda s, hours: 60 * hours + 30,
    },
    # To "move" a thing forward or back means either way.
    "SHIFT": {
        "push|put it|that|things? back|off": lambda s: 1,
        "delay|postpone it|that|things?": lambda s: 1,
        "bring it|that|things? forward": lambda s: -1,
        "back|forward|forwards|ahead|off|up|by": None,
    },
    # Phrases that are a time only where one is expected, and those that name no single time.
    "LOOSE_TIME": {
        "DURATION LATER": _moved,
        "SHIFT by? DURATION": lambda s, sign, minutes: _moved(s, minutes, sign),
        "in DURATION": None,
        "DURATION AFTER TIME|FIGURE|WORD": None,
        "NUMBER MERIDIEM": None,
        "NUMBER? WORD past FULL_HOUR": None,
        "after|before|until TIME|FIGURE": None,
        "TIME or|/|- at? TIME": None,
        "TIME or at? FIGURE $": None,
        "FIGURE or|to|-|/ TIME": None,
        "between|from FIGURE and|to|- FIGURE MERIDIEM?": None,
        "between TIME|FIGURE and TIME": None,
        "TIME utc|gmt|bst|cet|est|edt|cst|pst|pdt|eastern|pacific": None,
    },
    # What may stand for a time when nothing else was said.
    "BARE_TIME": {
        "FIGURE h?": _time,
        "HOUR MERIDIEM": _on_the_hour,
        "FACE|FIGURE tonight": lambda s, clock: _time(s, clock, "night"),
        "FACE|FIGURE this PART": _time,
    },
}
