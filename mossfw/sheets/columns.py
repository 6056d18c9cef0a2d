"""Gives each column of a sheet its type: numbers, yes or no, lists or text."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from attrs import evolve

from mossfw.errors import DataError
from mossfw.schema.domain import Domain, Row, Slot
from mossfw.sheets.grid import Sheet, cell_text
from mossfw.sheets.headers import header_words, is_verbatim, listed
from mossfw.sheets.numbers import Amount, customary_mark, is_code, parse_amount, proven_marks
from mossfw.sheets.units import (
    BARE,
    column_display,
    factor,
    says_unit,
    unit_display,
    unit_in_header,
    unit_of,
)
from mossfw.text.tokens import key

# Programs keep a code's leading zero from Excel as ="0123" or '0123; data frames write 1234.0.
_GUARDED = re.compile(r'="(.+)"|\'([+\d][\d ()-]*)|(\d{3,})\.0')


class Rows(list[dict[str, Any]]):
    """A table's rows, which remember how the source showed its numbers."""

    displays: dict[str, str]
    """Such as "${value}", by column."""
    hidden: dict[str, list[Any]]
    """The cells of columns that a workbook hides, which are not in the rows."""
    as_written: dict[str, list[Any]]
    """The cells of numeric columns with several units, before they were converted."""
    notes: tuple[str, ...]


def typed_rows(sheet: Sheet) -> Rows:
    """Cells become strings, numbers, lists of strings or None. Each column is judged whole."""
    try:
        columns = {
            name: _each(_plain, [cells[position] for _, cells in sheet.lines])
            for position, name in enumerate(sheet.header)
        }
    except RecursionError:
        raise DataError(f"{sheet.origin} has a cell that is nested too deeply.") from None
    numeric = {
        name: amounts
        for name, cells in columns.items()
        if not is_verbatim(name)
        and header_words(name)[-1:] not in (["name"], ["title"])
        and (amounts := _amounts(cells)) is not None
    }
    marks = proven_marks(amount for amounts in numeric.values() for amount in amounts.values())
    displays, as_written = {}, {}
    for name, cells in columns.items():
        found = _numbers(sheet, name, cells, numeric[name], marks) if name in numeric else None
        if found is None:
            columns[name] = _texts(name, cells)
            continue
        columns[name], displays[name] = found
        if (
            len({unit_of(shown) for shown in {a.display for a in numeric[name].values()}} - {""})
            > 1
        ):
            as_written[name] = _texts(name, cells)
    hidden = {name: columns.pop(name) for name in sheet.header if name in sheet.hidden}
    rows = Rows(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    rows.displays, rows.hidden, rows.as_written = displays, hidden, as_written
    rows.notes = sheet.notes
    return rows


def fitted(domain: Domain, tables: Mapping[str, list[Row]]) -> Domain:
    """The domain with the units that its tables have now, which may have changed since `init`.

    The rows gain, in place, the hidden columns that the domain lists, and the cells as written
    of those that it does not take as numbers.
    """
    return evolve(domain, slots=tuple(_fitted(s, tables.get(s.table or "")) for s in domain.slots))


def _fitted(slot: Slot, rows: list[Row] | None) -> Slot:
    if not isinstance(rows, Rows):
        return slot
    known = (*getattr(rows, "hidden", ()), *rows.displays)
    header = next((name for name in known if key(name) == key(slot.column)), "")
    written = getattr(rows, "as_written", {}).get(header) if slot.kind != "number" else None
    for row, cell in zip(
        rows, written or getattr(rows, "hidden", {}).get(header, ()), strict=False
    ):
        row[header] = cell
    shown = rows.displays.get(header, BARE)
    if written or shown == BARE or says_unit(slot.display, unit_of(shown)):
        return slot
    return evolve(slot, display=shown)


def _each(read: Callable[[Any], Any], cells: list[Any]) -> list[Any]:
    """Reads each distinct text once. Other cells cannot be keys: 1 and True are equal."""
    texts = {cell: read(cell) for cell in {cell for cell in cells if type(cell) is str}}
    return [texts[cell] if type(cell) is str else read(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        text = " ".join(cell.split())
        return None if not text or text.lower() in listed("missing") else text
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return cell
    if isinstance(cell, float | Decimal):
        # Fifteen digits are what a spreadsheet shows of a formula's result.
        number = float(f"{cell:.15g}")
        if math.isinf(number):
            return "infinity" if number > 0 else "-infinity"
        return None if math.isnan(number) else int(number) if number.is_integer() else number
    if isinstance(cell, dict):
        return ", ".join(f"{name}: {cell_text(part)}" for name, part in cell.items()) or None
    if isinstance(cell, set):
        return _plain(sorted(cell))
    if isinstance(cell, list | tuple):
        return [str(item) for item in map(_plain, cell) if item is not None] or None
    if cell is None or isinstance(cell, bytes | memoryview):
        return None
    return _plain(str(cell))


def _amounts(cells: list[Any]) -> dict[str, Amount] | None:
    """The number in each distinct text, or None if this is not a column of numbers.

    A few other cells, such as "on request", do not stop it being one.
    """
    if any(type(cell) is list for cell in cells):
        return None
    amounts: dict[str, Amount] = {}
    numbers = words = 0
    for cell, count in Counter(cells).items():
        if not isinstance(cell, str):
            numbers += count * (cell is not None)
        elif is_code(cell):
            return None
        elif amount := parse_amount(cell):
            amounts[cell] = amount
            numbers += count
        elif cell.lower() not in listed("no_number") and not cell.endswith("infinity"):
            words += count
            if 5 * words > len(cells):
                return None
    return amounts if numbers >= max(1, 4 * words) else None


def _numbers(
    sheet: Sheet, name: str, cells: list[Any], amounts: dict[str, Amount], file_marks: set[str]
) -> tuple[list[Any], str] | None:
    """A column's cells in one unit, and its display. None if too few of them share a unit.

    A cell that does not convert to that unit keeps its text.
    """
    mark: str | None = "."
    if doubtful := next((text for text, amount in amounts.items() if amount.ambiguous), None):
        marks = proven_marks(amounts.values()) or file_marks
        custom = None if marks else customary_mark(list(amounts.values()), sheet.separator)
        mark = next(iter(marks)) if len(marks) == 1 else custom
    if mark is None:
        digits = amounts[str(doubtful)].digits
        raise DataError(
            f"{sheet.origin}, line {sheet.lines[cells.index(doubtful)][0]}: {doubtful!r} in column "
            f"{name!r} could be a whole number or a fraction. Write it as "
            f"{re.sub('[.,]', '', digits)} throughout, or as {digits}0 if it is a fraction."
        )
    values = {text: amount.value(mark) for text, amount in amounts.items()}
    by_display: dict[str, list[float]] = defaultdict(list)
    for cell in cells:
        if cell in amounts:
            by_display[amounts[cell].display].append(values[cell])
        elif isinstance(cell, int | float):
            by_display[BARE].append(cell)
    in_row = unit_display(sheet.units[name]) if sheet.units.get(name) else ""
    display = column_display(by_display, in_row or (unit_in_header(name) or ("", ""))[1])
    factors = {shown: factor(unit_of(shown), unit_of(display)) for shown in by_display} | {BARE: 1}
    balance = sum(len(own) * (1 if factors[shown] else -1) for shown, own in by_display.items())
    if balance < 0:
        return None
    for text, amount in amounts.items():
        if (times := factors[amount.display]) is None:
            del values[text]
        elif times != 1:
            values[text] = _plain(float(f"{values[text] * times:.6g}"))
    blank = listed("no_number")
    numbers = _each(
        lambda cell: None if str(cell).lower() in blank else values.get(cell, cell), cells
    )
    return numbers, in_row if in_row and display == BARE else display


def _texts(name: str, cells: list[Any]) -> list[Any]:
    cells = _each(_unguarded, cells)
    if all(cell is None or cell[:1] == "[" for cell in cells):
        cells = _each(_json_list, cells)
    if any(type(cell) is list for cell in cells):
        return cells
    distinct = set(cells) - {None}
    if distinct and all(text.lower() in listed("yes", "no") for text in distinct):
        ticks = {text.lower() for text in distinct} <= {"x", "✓"}
        flags = {text: "yes" if text.lower() in listed("yes") else "no" for text in distinct}
        return [flags.get(cell, "no" if ticks else None) for cell in cells]
    if not is_verbatim(name) and {"name", "title"}.isdisjoint(header_words(name)):
        for separator in ";|,、":
            if lists := _as_lists(distinct, separator):
                return [cell and list(lists[cell]) for cell in cells]
    return cells


def _json_list(text: str | None) -> Any:
    """MariaDB, SQLite and exports from any database give a JSON array as text."""
    try:
        return text and _plain(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _unguarded(cell: Any) -> Any:
    if cell is None or isinstance(cell, list):
        return cell
    match = _GUARDED.fullmatch(text := str(cell))
    return match[match.lastindex or 0] if match else text


def _as_lists(texts: set[str], separator: str) -> dict[str, list[str]] | None:
    """Split cells whose short parts recur in different places. "Portland, OR" has fixed places."""
    if not any(separator in text for text in texts):
        return None
    lists = {text: [p.strip() for p in text.split(separator) if p.strip()] for text in texts}
    places = defaultdict(set)
    for items in lists.values():
        for position, item in enumerate(items):
            places[item.lower()].add(position if len(items) > 1 else -1)
    moving = sum(len(found) > 1 for found in places.values())
    short = all(len(item.split()) <= 4 and not item.isdigit() for item in places)
    return lists if short and 3 * moving >= len(places) else None
