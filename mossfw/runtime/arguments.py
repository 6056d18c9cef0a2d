"""Dates, times and counts as users type them, parsed for an action and worded for the read-back."""

import datetime
import re
from typing import Any

from mossfw.corpus.domain import Slot
from mossfw.corpus.knowledge import Knowledge
from mossfw.runtime.filling import show
from mossfw.text.tokens import tokenize


def parse_argument(said: Any, slot: Slot, knowledge: Knowledge) -> Any:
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
    import dateparser  # Slow to import, and only a booking needs it.

    rules = knowledge.language.get("calendar", {})
    text = re.sub(r"[^\W\d]+", lambda w: str(knowledge.number_words.get(w[0], w[0])), said.lower())
    for pattern, replacement in rules.get(slot.kind, ()):
        text = re.sub(pattern, replacement, text)
    today = datetime.datetime.combine(datetime.date.today(), datetime.time())
    settings: Any = {"PREFER_DATES_FROM": "future", "RETURN_TIME_AS_PERIOD": True}
    if slot.kind == "date":
        settings["RELATIVE_BASE"] = today
    parser = dateparser.DateDataParser(languages=[rules.get("language", "en")], settings=settings)
    parsed = parser.get_date_data(text)
    if parsed.date_obj is None:
        return None
    if slot.kind == "time":
        return (
            parsed.date_obj.time().replace(second=0, microsecond=0)
            if parsed.period == "time"
            else None
        )
    day = parsed.date_obj.date()
    if day < today.date() and re.fullmatch(r"\D*\d{1,2}(?:st|nd|rd|th)?", text):
        # A bare day of the month that has passed means next month's.
        settings["RELATIVE_BASE"] = (today.replace(day=28) + datetime.timedelta(4)).replace(day=1)
        later = dateparser.parse(text, languages=[rules.get("language", "en")], settings=settings)
        day = later.date() if later else day
    return day if parsed.period in ("day", "time") else None


def show_argument(value: Any, slot: Slot, knowledge: Knowledge) -> str:
    rules = knowledge.language.get("calendar", {})
    if isinstance(value, datetime.date):
        return value.strftime(rules.get("date_format", "%Y-%m-%d")).replace(" 0", " ")
    if isinstance(value, datetime.time):
        return value.strftime("%H:%M")
    return show(value, slot, knowledge)
