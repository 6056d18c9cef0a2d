"""The rules for dates. Weeks start on Monday."""

import calendar
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from mossfw.text.parser import Rules, same

Month = tuple[int | None, int]
"""A year, if one was said, and a month."""


class Setting(NamedTuple):
    today: date
    order: str
    earlier: date | None
    """The date that "the day after" counts from."""


def _plus(day: date | None, days: int) -> date:
    if day is None:
        raise ValueError("There is no date to count from.")
    return day + timedelta(days)


def _weekday_from(day: date, weekday: int) -> date:
    return _plus(day, (weekday - day.weekday()) % 7)


def _weekday_beyond(day: date | None, weekday: int, direction: int = 1) -> date:
    """The nearest such weekday after a day, or before it."""
    return _weekday_from(_plus(day, 1 if direction > 0 else -7), weekday)


def in_week(s: Setting, weekday: int, weeks: int) -> date:
    return _plus(s.today, 7 * weeks + weekday - s.today.weekday())


def _month_ahead(s: Setting, months: int) -> tuple[int, int]:
    year, month = divmod(12 * s.today.year + s.today.month - 1 + months, 12)
    return year, month + 1


def in_month(s: Setting, month: Month, pick: Callable[[int, int], int]) -> date:
    """The day that `pick` numbers in a month. Without a year, the next such day from today."""
    year, number = month
    if year is not None:
        return date(year, number, pick(year, number))
    passed = (number, pick(s.today.year, number)) < (s.today.month, s.today.day)
    return in_month(s, (s.today.year + passed, number), pick)


def day_of(s: Setting, day: int, month: Month) -> date:
    return in_month(s, month, lambda *_: day)


def last_day(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


def _nth_weekday(s: Setting, nth: int, weekday: int, month: Month) -> date:
    """`nth` is -1 for the last."""

    def pick(year: int, number: int) -> int:
        first = _weekday_from(date(year, number, 1), weekday).day
        weeks = (last_day(year, number) - first) // 7 if nth < 0 else nth - 1
        return first + 7 * weeks

    return in_month(s, month, pick)


def _next_numbered(s: Setting, number: int) -> date:
    """The next day of that number, from the start of the month already spoken of if any."""
    start = max(s.today, s.earlier.replace(day=1)) if s.earlier else s.today
    for ahead in range(62):
        if (day := _plus(start, ahead)).day == number:
            return day
    raise ValueError("No month has that day.")


def _in_digits(s: Setting, first: int, second: int, third: int | None = None) -> date:
    if first > 31 and third is not None:
        return date(first, second, third)
    day, month = (first, second) if s.order == "day-month" else (second, first)
    year = third + 2000 if third is not None and third < 100 else third
    return day_of(s, day, (year, month))


def _agreed(day: date, agrees: bool) -> date:
    if not agrees:
        raise ValueError("The phrase names two different days.")
    return day


def _yearly(month: int, day: int) -> Callable[[Setting, int | None], date]:
    return lambda s, year: day_of(s, day, (year, month))


RULES: Rules = {
    "YEAR_SAID": {
        ",|of|in? YEAR": same,
        ",? TWENTY MINUTE": lambda s, _, year: 2000 + year,
        "' MINUTE": lambda s, year: 2000 + year,
        ",|of? THIS year": lambda s, ahead: s.today.year + ahead,
    },
    "NAMED_MONTH": {"MONTH YEAR_SAID?": lambda s, month, year: (year, month)},
    "OTHER_MONTH": {
        "THIS month": _month_ahead,
        "the month after next": lambda s: _month_ahead(s, 2),
        "this MONTH": lambda s, month: (None, month),
        "next MONTH": lambda s, month: (s.today.year + (month <= s.today.month), month),
    },
    "ANY_MONTH": {"NAMED_MONTH|OTHER_MONTH": same, "the month": lambda s: (None, s.today.month)},
    "WEEK": {"THIS week": same, "this weekend": lambda s: 0, "the? week after next": lambda s: 2},
    "WEEKS_SAID": {"NUMBER|A WEEKS": lambda s, count, days: count * days},
    "SPAN": {"WEEKS_SAID": same, "AMOUNT|A DAYS": lambda s, count, _: count},
    "DATE_AHEAD": {"SPAN from|after|before DATE|HOLIDAY": None, "SPAN from now": None},
    "NEAR_DAY": {
        "later? today|tonight": lambda s: s.today,
        "this PART": lambda s, _: s.today,
        "tomorrow": lambda s: _plus(s.today, 1),
    },
    "NAMED_DAY": {
        "WEEKDAY": lambda s, day: _weekday_beyond(s.today, day),
        "this WEEKDAY": lambda s, day: _weekday_from(s.today, day),
        "this|the? next|coming|upcoming WEEKDAY": lambda s, day: _weekday_beyond(s.today, day),
    },
    "CALENDAR_DAY": {
        "the? NTH|DAY of|-? NAMED_MONTH": day_of,
        "the? NTH day? of? OTHER_MONTH": day_of,
        "the? NTH day? of ANY_MONTH": day_of,
        "OTHER_MONTH on? the NTH": lambda s, month, day: day_of(s, day, month),
        "MONTH the|.? NTH|DAY YEAR_SAID?": lambda s, m, day, year: day_of(s, day, (year, m)),
        "the NTH_IN_DIGITS": _next_numbered,
        "NUMBER / NUMBER / NUMBER": _in_digits,
        "NUMBER - NUMBER - NUMBER": _in_digits,
        "NUMBER - MONTH - YEAR": lambda s, day, month, year: date(year, month, day),
        "DOTTED_DATE": lambda s, numbers: _in_digits(s, *numbers),
    },
    # These are often no date: "rated 4/5", "I'll take the first".
    "SLASHED_DAY": {"NUMBER / NUMBER": _in_digits},
    "SHORT_DAY": {"SLASHED_DAY": same, "the? NTH $": _next_numbered},
    "HOLIDAY": {
        "christmas day? YEAR_SAID?": _yearly(12, 25),
        "christmas eve YEAR_SAID?": _yearly(12, 24),
        "boxing day YEAR_SAID?": _yearly(12, 26),
        "new year's|years|year eve YEAR_SAID?": _yearly(12, 31),
        "new year's|years|year day YEAR_SAID?": _yearly(1, 1),
        "valentine's|valentines day? YEAR_SAID?": _yearly(2, 14),
        "halloween YEAR_SAID?": _yearly(10, 31),
        "easter|good|palm|holiday|thanksgiving WEEKDAY": None,
        "easter|thanksgiving": None,
    },
    "DATE": {
        "NEAR_DAY|NAMED_DAY|CALENDAR_DAY": same,
        "the? WEEKDAY after next": lambda s, day: _plus(_weekday_beyond(s.today, day), 7),
        "the? next WEEKDAY but ONE $": lambda s, day, _: _plus(_weekday_beyond(s.today, day), 7),
        "the? next but ONE WEEKDAY": lambda s, _, day: _plus(_weekday_beyond(s.today, day), 7),
        "the? WEEKDAY PART? ,|of|in? WEEK": lambda s, day, _, weeks: in_week(s, day, weeks),
        "WEEK ,? on? WEEKDAY": lambda s, weeks, day: in_week(s, day, weeks),
        "NAMED_DAY ,? CALENDAR_DAY|SHORT_DAY": lambda s, named, day: _agreed(
            day, named.weekday() == day.weekday()
        ),
        "NEAR_DAY ,? CALENDAR_DAY": lambda s, near, day: _agreed(day, near == day),
        "NEAR_DAY|CALENDAR_DAY ,? WEEKDAY": lambda s, day, named: _agreed(
            day, day.weekday() == named
        ),
        "the? NTH WEEKDAY of|in? ANY_MONTH": _nth_weekday,
        "the? last WEEKDAY of|in ANY_MONTH": lambda s, day, month: _nth_weekday(s, -1, day, month),
        "the? last day of|in ANY_MONTH": lambda s, month: in_month(s, month, last_day),
        "in SPAN '? time?": lambda s, days: _plus(s.today, days),
        "in NUMBER|A month|months|month's '? time?": lambda s, months: date(
            *_month_ahead(s, months), s.today.day
        ),
        "SPAN from now": lambda s, days: _plus(s.today, days),
        "SPAN from DATE": lambda s, days, day: _plus(day, days),
        "SPAN AFTER DATE|HOLIDAY": lambda s, days, sign, day: _plus(day, sign * days),
        "WEEKS_SAID on? NEAR_DAY|NAMED_DAY": lambda s, days, day: _plus(day, days),
        "NEAR_DAY|NAMED_DAY WEEKS": lambda s, day, days: _plus(day, days),
        "the? day|night AFTER DATE|HOLIDAY": lambda s, sign, day: _plus(day, sign),
        "the? week AFTER DATE|HOLIDAY": None,
        "the? WEEKDAY AFTER DATE|HOLIDAY": lambda s, weekday, sign, day: _weekday_beyond(
            day, weekday, sign
        ),
    },
    # Phrases that are a date only where one is expected, and those that name no single day.
    "LOOSE_DATE": {
        "SHORT_DAY|HOLIDAY": same,
        "yesterday": lambda s: _plus(s.today, -1),
        "the? day before yesterday": lambda s: _plus(s.today, -2),
        "last WEEKDAY": lambda s, day: _weekday_beyond(s.today, day, -1),
        "SPAN ago": lambda s, days: _plus(s.today, -days),
        "the? day|night AFTER that? $": lambda s, sign: _plus(s.earlier, sign),
        "the? next|following day|night|evening": lambda s: _plus(s.earlier, 1),
        "the previous day|night|evening": lambda s: _plus(s.earlier, -1),
        "the? week AFTER that? $": lambda s, sign: _plus(s.earlier, 7 * sign),
        "the following week": lambda s: _plus(s.earlier, 7),
        "SPAN LATER|AFTER that? $": lambda s, days, sign: _plus(s.earlier, sign * days),
        "SHIFT by? SPAN": lambda s, sign, days: _plus(s.earlier, sign * days),
        "the? following WEEKDAY": lambda s, day: _weekday_beyond(s.earlier, day),
        "the WEEKDAY AFTER that? $": lambda s, day, sign: _weekday_beyond(s.earlier, day, sign),
        "the day|night|week AFTER WORD": None,
        "the WEEKDAY AFTER WORD": None,
        "WEEKDAY AFTER my|our|the|that WORD?": None,
        "WEEK|OTHER_MONTH": None,
        "WEEK|OTHER_MONTH|NAMED_DAY but ONE $": None,
        "the|next weekend": None,
        "THIS year": None,
        "in|during|early|mid|late NAMED_MONTH": None,
        "the? end|start|beginning|middle of ANY_MONTH|WEEK": None,
        "every|each|any other? WEEKDAY": None,
        "the? NTH WEEKDAY": None,
        "after|before|until DATE": None,
        # Part of a longer phrase that no rule reads.
        "NUMBER|A? month|months|year|years from|after|before|on? DATE": None,
        "week|weeks|fortnight from|after|before DATE": None,
        "NUMBER|A WORD and DATE_AHEAD": None,
        "in NUMBER|A WORD and SPAN": None,
        "in NUMBER|A WORD and a half": None,
        "next|last|penultimate|previous NAMED_DAY": None,
        "the? eve of DATE|HOLIDAY": None,
        "WEEKDAY of|in ANY_MONTH": None,
        "DATE or|/ on? DATE|NTH": None,
        "the? NTH|DAY or|to|-|and CALENDAR_DAY": None,
        "MONTH DAY|NTH or|to|- DAY|NTH $": None,
        "DAY MONTH DAY": None,
    },
    # What may stand for a date when nothing else was said.
    "BARE_DATE": {
        "the? NTH|DAY": _next_numbered,
        "NUMBER - NUMBER": _in_digits,
        "DOTTED_DAY .?": lambda s, numbers: _in_digits(s, *numbers),
        "DATE in? the? PART": lambda s, day, _: day,
    },
}
