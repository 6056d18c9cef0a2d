"""Dates and times by dateparser, after the rewrites in a language's `calendar`."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mossfw.text.tokens import join

_SUFFIX = re.compile(r"(?<=\d) (?=(?:st|nd|rd|th|er|h|º|ª)\b)|(?<=\dh) (?=\d)")


def read_date(
    words: Sequence[str], rules: Mapping[str, Any], today: datetime.date
) -> datetime.date | None:
    text = _text(words)
    if "day_of_month" in rules and (match := re.fullmatch(rules["day_of_month"], text)):
        days = (today + datetime.timedelta(ahead) for ahead in range(62))
        fitting = (
            d for d in days if d.day == int(match[1]) and not (match[2] and d.month == today.month)
        )
        return next(fitting, None)
    moment, unit = _parse(text, "date", rules, today)
    if moment is None or unit != "day":
        return None
    # Preferring the future, dateparser takes today's day and month for next year's.
    is_today = (moment.month, moment.day) == (today.month, today.day)
    return today if is_today and str(moment.year) not in text else moment.date()


def read_time(words: Sequence[str], rules: Mapping[str, Any]) -> datetime.time | None:
    text, earlier = _text(words), 0
    for said, minutes in rules.get("minutes_before", {}).items():
        if said in text:
            text, earlier = text.replace(said + " ", ""), minutes
    moment, unit = _parse(text, "time", rules, datetime.date.today())
    if moment is None or unit != "time":
        return None
    return (moment - datetime.timedelta(minutes=earlier)).time().replace(second=0, microsecond=0)


def _text(words: Sequence[str]) -> str:
    """The words as they are written, with "1st" and "19h30" put together again."""
    return _SUFFIX.sub("", join(words))


def _parse(
    text: str, kind: str, rules: Mapping[str, Any], today: datetime.date
) -> tuple[datetime.datetime | None, str]:
    """The moment, and the finest unit that the text gave."""
    import dateparser  # Slow to import, and only a booking needs it.

    for pattern, replacement in rules.get(kind, ()):
        text = re.sub(pattern, replacement, text.strip())
    settings: Any = {
        "PREFER_DATES_FROM": "future",
        "RETURN_TIME_AS_PERIOD": True,
        "RELATIVE_BASE": datetime.datetime.combine(today, datetime.time(12)),
    }
    if kind == "time":  # A reading is kept all day, so it cannot be of "in two hours".
        settings["PARSERS"] = ["absolute-time"]
    parser = dateparser.DateDataParser(languages=[rules.get("language", "en")], settings=settings)
    parsed = parser.get_date_data(text)
    return parsed.date_obj, parsed.period
