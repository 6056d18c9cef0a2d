"""Puts the messages of a log in the order in which they were written."""

import re
import warnings
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from mossfw import DataError, Sheet, cell_text, squash

_COUNTERS = ("turn", "turnid", "turnindex", "turnnumber", "seq", "sequence", "position")
_MOMENTS = ("timestamp", "datetime", "createdat", "sentat", "created", "sent", "ts", "date", "time")
_LIKE_A_MOMENT = re.compile(
    r"(?:message)?(?:date|time|created|sent|received|posted|(?<=message)at)"
    r"(?:created|sent|received|posted|at|on|date|time|stamp)*(?:utc|gmt|local|ms)?"
)
_DAY = 24 * 3600
_NO_DATE = datetime(1970, 1, 1)

Chats = dict[str, list[int]]
"""The rows of each conversation."""


def places_in_time(sheet: Sheet, chats: Chats) -> dict[int, float]:
    """A number that sorts each row that has a time. Empty if the log gives no order."""
    rows = [row for own in chats.values() for row in own]
    fault = None
    for header, cells in _candidates(sheet, rows):
        texts = [text for text in dict.fromkeys(cells.values()) if text]
        if not any(re.search(r"\d", text) for text in texts):
            continue
        places: dict[str, float] = {}
        for parse in _parsers():
            places = {}
            try:
                for text in texts:
                    places[text] = parse(text)
            except (ValueError, OverflowError):
                continue
            return {row: places[text] for row, text in cells.items() if text}
        row = next(row for row, text in cells.items() if text and text not in places)
        fault = fault or (
            f"{sheet.origin}, line {sheet.lines[row][0]}: {cells[row]!r} in column {header!r} is "
            "no time, so the messages cannot be put in order. Write it like 2026-03-04 10:03, or "
            "remove the column if they are in order."
        )
    if fault:
        raise DataError(fault)
    return {}


def _candidates(sheet: Sheet, rows: list[int]) -> Iterator[tuple[str, dict[int, str]]]:
    """The columns that may give the order, the most telling first. A date takes its time along."""
    names = [squash(name) for name in sheet.header]
    known = [name for name in (*_COUNTERS, *_MOMENTS) if name in names]
    for name in dict.fromkeys([*known, *filter(_LIKE_A_MOMENT.fullmatch, names)]):
        parts = [name]
        if "date" in name and (clock := name.replace("date", "time")) in names:
            parts.append(clock)
        columns = [names.index(part) for part in parts]
        cells = ((row, [cell_text(sheet.lines[row][1][at]) for at in columns]) for row in rows)
        yield sheet.header[columns[0]], {row: " ".join(own) * all(own) for row, own in cells}


def _parsers() -> Iterator[Callable[[str], float]]:
    """From the quickest to the most general. One of them must read the whole column."""
    yield float
    yield lambda text: _seconds(datetime.fromisoformat(text))
    yield partial(_written, day_first=True)
    yield partial(_written, day_first=False)

    from dateparser import DateDataParser

    any_language = DateDataParser(settings={"RELATIVE_BASE": datetime(2000, 1, 1)})
    yield lambda text: _seconds(any_language.get_date_data(text).date_obj)


def _written(text: str, day_first: bool) -> float:
    from dateutil.parser import parse

    # dateutil swaps day and month in the one cell that needs it, which would mix the two orders.
    numeric = re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d", text)
    if numeric and int(numeric[2 if day_first else 1]) > 12:
        raise ValueError("the month is out of range")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A zone's name that it does not know.
        return _seconds(parse(text, default=_NO_DATE, dayfirst=day_first and bool(numeric)))


def _seconds(moment: datetime | None) -> float:
    if moment is None:
        raise ValueError("no time")
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def in_order(chats: Chats, places: dict[int, float]) -> Chats:
    """Each conversation's rows, oldest first. A row without a time stays by its neighbour."""
    times = {chat: _times(own, places) for chat, own in chats.items()}
    trends = {chat: (own[-1] > own[0]) - (own[-1] < own[0]) for chat, own in times.items() if own}
    usual = sum(trends.values())
    ordered = {}
    for chat, own in chats.items():
        # In a newest-first export, messages of the same minute are reversed too.
        step = -1 if (trends.get(chat) or usual) < 0 else 1
        pairs = list(zip(times[chat], own, strict=True))[::step]
        ordered[chat] = [row for _, row in sorted(pairs, key=lambda pair: pair[0])]
    return ordered


def _times(rows: list[int], places: dict[int, float]) -> list[float]:
    last = next((places[row] for row in rows if row in places), 0.0)
    times = [last := places.get(row, last) for row in rows]
    if times and min(times) >= 0 and max(times) < _DAY and max(times) - min(times) > 0.75 * _DAY:
        # Times of day alone, on both sides of midnight.
        return [time + _DAY * (time < _DAY / 2) for time in times]
    return times
