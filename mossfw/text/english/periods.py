"""The rules for periods of days, such as "in February". They build on those for dates."""

from collections.abc import Callable
from datetime import date, timedelta

from mossfw.text.english.dates import Month, Setting, day_of, in_month, in_week, last_day
from mossfw.text.parser import same

Period = tuple[date | None, date | None]
"""The first day and the last. One of them may be open."""

_DAY = timedelta(1)


def _month(s: Setting, month: Month) -> tuple[date, date]:
    last = in_month(s, month, last_day)
    return last.replace(day=1), last


def _weekend(s: Setting, weeks: int) -> Period:
    return in_week(s, 5, weeks), in_week(s, 6, weeks)


def _year(year: int) -> Period:
    return date(year, 1, 1), date(year, 12, 31)


def _days_to(s: Setting, first: int, last: date) -> Period:
    """As in "10 to 20 January"."""
    if first > last.day:
        raise ValueError("The first day is after the last.")
    return last.replace(day=first), last


def _through(s: Setting, first: tuple[date, date], last: tuple[date, date]) -> Period:
    """A period that is under way began this year, and not on the next such day."""
    start = first[0] if first[0] <= last[1] else first[0].replace(year=first[0].year - 1)
    if start > last[1]:
        raise ValueError("The first day is after the last.")
    return start, last[1]


def _beyond(s: Setting, sign: int, days: tuple[date, date]) -> Period:
    return (days[1] + _DAY, None) if sign > 0 else (None, days[0] - _DAY)


def _from(s: Setting, sign: int, days: tuple[date, date]) -> Period:
    return (days[0], None) if sign > 0 else (None, days[1])


RULES: dict[str, dict[str, Callable[..., Period] | None]] = {
    "DAYS_SAID": {
        "NAMED_MONTH|OTHER_MONTH": _month,
        "this|the weekend": lambda s: _weekend(s, 0),
        "THIS weekend": _weekend,
        "WEEK": lambda s, weeks: (in_week(s, 0, weeks), in_week(s, 6, weeks)),
        "THIS year": lambda s, ahead: _year(s.today.year + ahead),
        "the? next|coming SPAN": lambda s, days: (s.today, s.today + days * _DAY),
        "the? last|past SPAN": lambda s, days: (s.today - days * _DAY, s.today),
        "DATE|HOLIDAY|SLASHED_DAY": lambda s, day: (day, day),
    },
    "DAYS_BETWEEN": {
        "the? NTH|DAY to|-|–|until|till|through CALENDAR_DAY": _days_to,
        "MONTH DAY|NTH to|-|–|until|till|through DAY|NTH YEAR_SAID?": lambda s, m, a, b, year: (
            _days_to(s, a, day_of(s, b, (year, m)))
        ),
        "DAYS_SAID to|-|–|until|till|through DAYS_SAID": _through,
    },
    "PERIOD": {
        "in|during|for|on|at|over|within? DAYS_SAID": same,
        "from|between? DAYS_BETWEEN": same,
        "between the? NTH|DAY and CALENDAR_DAY": _days_to,
        "between MONTH DAY|NTH and DAY|NTH YEAR_SAID?": lambda s, m, a, b, year: _days_to(
            s, a, day_of(s, b, (year, m))
        ),
        "between DAYS_SAID and DAYS_SAID": _through,
        "AFTER DAYS_SAID": _beyond,
        "LATER than DAYS_SAID": _beyond,
        "by|until|till DAYS_SAID": lambda s, days: (None, days[1]),
        "by|until|till|before the? end of DAYS_SAID": lambda s, days: (None, days[1]),
        "since DAYS_SAID": lambda s, days: (days[0], None),
        "from? DAYS_SAID onwards|onward": lambda s, days: (days[0], None),
        "on|in? DAYS_SAID or|and LATER|AFTER $": lambda s, days, sign: _from(s, sign, days),
        "on|in or AFTER DAYS_SAID": _from,
        # These name no one period.
        "in? early|mid|late -? DAYS_SAID": None,
        "the? end|start|beginning|middle of DAYS_SAID": None,
        "in|on|between? the? NTH|DAY or|and|, CALENDAR_DAY": None,
        "in|on? DAYS_SAID or|and in|on? DAYS_SAID": None,
    },
}
