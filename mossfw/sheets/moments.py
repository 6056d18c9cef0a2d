"""Columns of dates or of times of day, in one spelling: `2024-03-09` and `19:30`."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from mossfw.sheets.headers import attribute_of, header_words, is_verbatim, pattern

DAY_FIRST, MONTH_FIRST = "day-month", "month-day"

_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?::(\d\d)(?:\.\d+)?)?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(?:Z|UTC|GMT|[ECMP][SD]T|[-+]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK, re.IGNORECASE)
_DIGITS = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)")
_YEAR_LAST = re.compile(r" (\d\d:\d\d:\d\d)(?: [A-Z]{3,4})? (\d{4})$")  # As Unix's `date` writes.
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?")
# Their cells may look like dates or times: 8/10/12, 1.2.10, 3:45.
_OTHER = ("size", "dimensions", "edition", "code", "length", "resolution")


@cache
def _dated() -> re.Pattern[str]:
    """A day, perhaps after its weekday and before a time."""
    day, month, year = r"\d\d?(?:st|nd|rd|th)?", pattern("month"), r"(?:\d{4}|\d\d)"
    spelled = rf"{day}(?: of |[ -]){month},?[ -]{year}|{month}[ -]{day},?[ -]{year}"
    return re.compile(
        rf"(?:{pattern('weekday')},? )?(?:(?P<spelled>{spelled})|(?P<digits>[-/.\d]{{6,10}}))"
        rf"(?:(?:T|,? (?:at )?)(?P<time>{_CLOCK}){_ZONE})?",
        re.IGNORECASE,
    )


def is_date(cell: object) -> bool:
    return isinstance(cell, str) and _ISO.fullmatch(cell) is not None


def is_time(cell: object) -> bool:
    return isinstance(cell, str) and re.fullmatch(r"[0-2]\d:[0-5]\d", cell) is not None


def proven_order(texts: Collection[str]) -> str | None:
    """The order that some date cannot be read without: "" if none tells, None if none needs one."""
    votes: Counter[str] = Counter()
    for parts in filter(None, map(_DIGITS.search, texts)):
        if len(parts[1]) < 4:
            votes[DAY_FIRST if int(parts[1]) > 12 else MONTH_FIRST * (int(parts[3]) > 12)] += 1
    return max(votes, key=lambda order: votes[order] * bool(order), default=None)


def read_date(text: str, order: str) -> str | None:
    """`YYYY-MM-DD`, and ` HH:MM` unless it is midnight. A time zone is dropped, not applied."""
    if not (match := _dated().fullmatch(_YEAR_LAST.sub(r" \2 \1", text))):
        return None
    try:
        day = _day(match["digits"], order) if match["digits"] else _spelled(match["spelled"])
    except ValueError:
        return None
    time = _clock(match["time"], exact=False) if match["time"] else "00:00"
    return time and (day if time == "00:00" else f"{day} {time}")


def _day(text: str, order: str) -> str:
    if parts := _PACKED.fullmatch(text):
        year, month, day = parts.groups()
    elif not (parts := _DIGITS.fullmatch(text)) or (parts[2] == "." and len(text) < 8):
        raise ValueError(text)
    elif len(parts[1]) == 4:
        year, month, day = parts[1], parts[3], parts[4]
    else:
        day, month = (parts[3], parts[1]) if order == MONTH_FIRST else (parts[1], parts[3])
        year = parts[4] if len(parts[4]) == 4 else _century(parts[4])
    return datetime.date(int(year), int(month), int(day)).isoformat()


def _century(year: str) -> str:
    return str(datetime.datetime.strptime(year, "%y").year)


def _spelled(text: str) -> str:
    from dateutil.parser import parse

    return parse(text, dayfirst=text[0].isdigit()).date().isoformat()


def _clock(text: str, exact: bool = True) -> str | None:
    """`HH:MM`. An `exact` time has no seconds, which a race's result has, and no bare hour."""
    if not (match := _TIME.fullmatch(text)):
        return None
    hour, minute, half = int(match[1]), int(match[2] or 0), (match[4] or "").lower()
    if exact and (int(match[3] or 0) or not (half or ":" in text)):
        return None
    if minute > 59 or hour > (12 if half else 24):
        return None
    return f"{hour % 12 + 12 * (half == 'p') if half else hour:02}:{minute:02}"


def reader(header: str, sample: list[str]) -> Callable[[str, str], str | None] | None:
    """What reads a column's cells in a date order, if four in five are dates or times."""
    attribute = attribute_of(header)
    if not sample or is_verbatim(header) or attribute.name in _OTHER:
        return None

    def mostly(read: Callable[[str], str | None]) -> bool:
        return 5 * sum(read(text) is not None for text in sample) >= 4 * len(sample)

    if any(map(str.isdigit, sample)) and "date" not in header_words(header):
        return None
    if mostly(lambda text: read_date(text, DAY_FIRST) or read_date(text, MONTH_FIRST)):
        return read_date
    return (
        (lambda text, _: _clock(text)) if attribute.measure != "time" and mostly(_clock) else None
    )
