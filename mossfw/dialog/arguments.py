"""Dates, times and counts as users type them, parsed for an action and worded for the read-back."""

import datetime
import re
from functools import lru_cache
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.filling import show
from mossfw.schema.domain import Slot
from mossfw.text.tokens import tokenize


def parse_argument(
    said: Any, slot: Slot, knowledge: Knowledge, today: datetime.date | None = None
) -> Any:
    """None if what was said is not one value of the slot's kind."""
    if slot.table is not None:
        return said
    if not isinstance(said, str):
        return None
    if slot.kind in ("count", "number"):
        numbers = [n for word in tokenize(said) if (n := knowledge.number(word)) is not None]
        whole = slot.kind == "number" or all(isinstance(n, int) and n > 0 for n in numbers)
        return numbers[0] if len(numbers) == 1 and whole else None
    if slot.kind not in ("date", "time"):
        return said
    rules = knowledge.language.get("calendar", {})
    digits = knowledge.number_words
    text = re.sub(r"[^\W\d]+", lambda word: str(digits.get(word[0], word[0])), said.lower())
    if _Calendar not in knowledge.memo:
        knowledge.memo[_Calendar] = _Calendar(rules)
    return knowledge.memo[_Calendar].read(slot.kind, text, today or datetime.date.today())


class _Calendar:
    """Parsing takes longer than a whole turn, and a booking asks for it again on each."""

    def __init__(self, rules: dict[str, Any]) -> None:
        self.read = lru_cache(maxsize=4096)(
            lambda kind, text, today: (_date if kind == "date" else _time)(text, rules, today)
        )


def _parse(
    text: str, kind: str, rules: dict[str, Any], today: datetime.date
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


def _date(text: str, rules: dict[str, Any], today: datetime.date) -> datetime.date | None:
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


def _time(text: str, rules: dict[str, Any], today: datetime.date) -> datetime.time | None:
    earlier = 0
    for words, minutes in rules.get("minutes_before", {}).items():
        if words in text:
            text, earlier = text.replace(words + " ", ""), minutes
    moment, unit = _parse(text, "time", rules, today)
    if moment is None or unit != "time":
        return None
    return (moment - datetime.timedelta(minutes=earlier)).time().replace(second=0, microsecond=0)


def show_argument(value: Any, slot: Slot, knowledge: Knowledge) -> str:
    rules = knowledge.language.get("calendar", {})
    if isinstance(value, datetime.date):
        return value.strftime(rules.get("date_format", "%Y-%m-%d")).replace(" 0", " ")
    if isinstance(value, datetime.time):
        return value.strftime("%H:%M")
    return show(value, slot, knowledge)
