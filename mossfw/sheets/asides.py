"""Rows that are about a table rather than in it: totals, notes and section headings."""

import math
import re
from functools import cache
from itertools import pairwise
from typing import Any

from mossfw.sheets.headers import pattern
from mossfw.sheets.numbers import parse_amount

Line = tuple[int, list[Any]]
"""A line's number in its file, and its cells."""


def filled(cells: list[Any]) -> list[int]:
    return [position for position, cell in enumerate(cells) if cell != ""]


def _label(cells: list[Any]) -> str:
    return str(cells[0] or next(cell for cell in cells if cell != ""))


@cache
def _pattern(what: str) -> re.Pattern[str]:
    return re.compile(pattern(what), re.IGNORECASE)


def _is_called(what: str, cells: list[Any]) -> bool:
    return _pattern(what).fullmatch(_label(cells)) is not None


def without_footer(lines: list[Line]) -> list[Line]:
    """Drop a closing total, and one-cell notes that an empty row sets apart from the table."""
    end = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        number, cells = lines[index]
        apart = number > lines[index - 1][0] + 1
        if _is_called("total", cells) and _is_total(cells, lines[:index], apart):
            end = index
        elif len(filled(cells)) > 1:
            break
        elif apart and any(len(filled(above)) > 1 for _, above in lines[:3]):
            end = index
    return lines[:end]


def _is_total(cells: list[Any], above: list[Line], apart: bool) -> bool:
    """Whether a row that is called a total is one: Total is also a yoghurt and a toothpaste."""
    if not _is_called("bare_total", cells):
        return True
    others = filled(cells)[1:]
    rows = [row for _, row in above if not _is_called("total", row)]
    if any(not re.search(r"\d", str(cells[at])) and len(str(cells[at])) > 1 for at in others):
        return False
    for at in others:
        for mark in ".,":
            parts = [n for row in rows if at < len(row) and (n := _number(row[at], mark))]
            total = _number(cells[at], mark)
            if total and len(parts) > 1 and math.isclose(sum(parts), total, rel_tol=1e-3):
                return True
    always = set.intersection(*(set(filled(row)) for row in rows[-50:])) if rows else set()
    return apart or not always <= set(filled(cells))


def _number(cell: Any, mark: str) -> float | None:
    if isinstance(cell, int | float):
        return cell
    amount = parse_amount(str(cell))
    return amount.value(mark) if amount else None


def _totals_among(lines: list[Line]) -> set[int]:
    """The lines that sum up the rows above them, though more rows have been added below."""
    called = [at for at, (_, cells) in enumerate(lines) if _is_called("total", cells)]
    return {
        lines[at][0]
        for start, at in pairwise([-1, *called])
        if at > start + 1 and _is_total(lines[at][1], lines[start + 1 : at], apart=False)
    }


def headings(lines: list[Line], width: int) -> set[int]:
    """The numbers of the lines that head a section, such as `STARTERS,,`, or sum one up.

    A lone cell may also be a row of which only the name is known. A heading is in capitals among
    names that are not, or is decorated, or follows an empty row, or the table opens with one.
    """
    found = {n for n, cells in lines if _is_called("subtotal", cells)}
    found |= _totals_among(lines)
    lone = [at for at, (_, cells) in enumerate(lines) if len(cells) - cells.count("") == 1]
    if not lone or 2 * len(lone) > len(lines) + 1:
        return found
    alone = set(lone)
    full = [cells for at, (_, cells) in enumerate(lines[:200]) if at not in alone]
    shouted = 2 * sum(_label(cells).isupper() for cells in full) > len(full)
    for at in lone:
        number, label = lines[at][0], _label(lines[at][1])
        marked = (label.isupper() and not shouted) or re.search(r":$|^[-=*#~—]", label)
        placed = lone[0] == 0 or number > lines[at - 1][0] + 1
        leads = at + 1 < len(lines) and at + 1 not in alone
        if at + 1 < len(lines) and full and (marked or (placed and leads and width > 2)):
            found.add(number)
    return found
