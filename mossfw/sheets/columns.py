"""Gives each column of a sheet its type: numbers, dates, times, yes or no, lists or text."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import Any

from attrs import evolve

from mossfw.errors import DataError
from mossfw.schema.domain import Domain, Kind, Row, Slot
from mossfw.sheets import moments
from mossfw.sheets.derived import add_full_name, join_numbered
from mossfw.sheets.documents import is_as_written
from mossfw.sheets.grid import Sheet, cell_text
from mossfw.sheets.headers import attribute_of, header_words, is_verbatim, listed
from mossfw.sheets.lists import bracketed, joins_its_own_cells, splitter
from mossfw.sheets.markup import without_markup
from mossfw.sheets.numbers import (
    Amount,
    customary_mark,
    is_code,
    parse_amount,
    parse_shortened,
    proven_marks,
)
from mossfw.sheets.shops import as_products
from mossfw.sheets.units import (
    BARE,
    column_display,
    factor,
    rated_alike,
    says_unit,
    unit_display,
    unit_in_header,
    unit_of,
    unit_unknown,
)
from mossfw.text.tokens import key, parse_number

# Programs keep a code's leading zero from Excel as ="0123" or '0123; data frames write 1234.0.
_GUARDED = re.compile(r'="(.+)"|\'([+\d][\d ()-]*)|(\d{3,})\.0')


_SAMPLE = 1000
_NO_UNIT = "(unit not given)"


class Rows(list[dict[str, Any]]):
    """A table's rows, which remember how the source showed them. Each attribute is by column."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        super().__init__(rows)
        self.displays: dict[str, str] = {}
        """For a column of numbers, such as "${value}"."""
        self.hidden: dict[str, list[Any]] = {}
        """The cells of columns that a workbook hides, which are not in the rows."""
        self.as_written: dict[str, tuple[Kind, list[Any]]] = {}
        """For a column that was converted or split, the kind it was taken for and its cells."""
        self.date_orders: dict[str, str] = {}
        """For dates such as 3/2/2024, the order that the table proves, or else ""."""
        self.labels: dict[str, str] = {}
        """As `Sheet.labels`."""
        self.joined: dict[str, str] = {}
        """For a column such as `Genre 2`, the added one that lists it with `Genre 1`."""
        self.notes: tuple[str, ...] = ()


def typed_rows(sheet: Sheet) -> Rows:
    """Cells become strings, numbers, lists of strings or None. Each column is judged whole."""
    if is_as_written.get():
        return _as_written(sheet)
    sheet, rows = as_products(sheet), Rows()
    lines = [cells for _, cells in sheet.lines]
    raw = {name: [*map(itemgetter(at), lines)] for at, name in enumerate(sheet.header)}
    try:
        columns = {name: _each(_plain, cells) for name, cells in raw.items()}
    except RecursionError:
        raise DataError(f"{sheet.origin} has a cell that is nested too deeply.") from None
    _blank_na(columns)
    add_full_name(columns)
    _read_moments(columns, rows)
    numeric = {
        name: amounts
        for name, cells in columns.items()
        if name not in rows.as_written
        and (amounts := _amounts(name, cells)) is not None
        and not joins_its_own_cells(_sample(cells))
    }
    marks = proven_marks(amount for amounts in numeric.values() for amount in amounts.values())
    for name, cells in columns.items():
        if name in numeric and (found := _numbers(sheet, name, cells, numeric[name], marks)):
            columns[name], rows.displays[name] = found
            units = {unit_of(shown) for shown in {a.display for a in numeric[name].values()}}
            if len(units - {""}) > 1 or not all(a.is_all_of(t) for t, a in numeric[name].items()):
                rows.as_written[name] = ("number", _texts(cells))
        elif name not in rows.as_written:
            texts = _texts(cells)
            columns[name] = _flags(texts, raw.get(name, texts)) or _spelled_out(name, texts)
            if split := splitter(name, _sample(columns[name])):
                rows.as_written[name] = ("choice", texts)
                columns[name] = _each(lambda c: split(c) or None if type(c) is str else c, texts)
    rows.joined = join_numbered(columns, sheet.hidden)
    rows.hidden = {name: columns.pop(name) for name in sheet.header if name in sheet.hidden}
    rows.extend(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    rows.notes, rows.labels = sheet.notes, sheet.labels
    return rows


def _as_written(sheet: Sheet) -> Rows:
    rows = Rows()
    for _, cells in sheet.lines:
        texts = (list(map(cell_text, c)) if isinstance(c, list) else cell_text(c) for c in cells)
        named = zip(sheet.header, texts, strict=True)
        rows.append({name: text for name, text in named if name not in sheet.hidden})
    rows.notes = sheet.notes
    return rows


def fitted(domain: Domain, tables: Mapping[str, Sequence[Row]]) -> Domain:
    """The domain with the units that its tables have now, which may have changed since `init`.

    The rows gain, in place, the hidden columns that the domain lists, dates in its order, and the
    cells as written of a column to which it gives another kind than they were taken for.
    """
    slots = (_fitted(s, tables.get(s.table or ""), domain.date_order) for s in domain.slots)
    return evolve(domain, slots=tuple(slots))


def _fitted(slot: Slot, rows: Sequence[Row] | None, date_order: str) -> Slot:
    if not isinstance(rows, Rows) or not rows:
        return slot
    header = next((name for name in (*rows.hidden, *rows[0]) if key(name) == key(slot.column)), "")
    kind, written = rows.as_written.get(header, (slot.kind, []))
    cells = rows.hidden.get(header, []) if kind == slot.kind else written
    if kind == slot.kind and rows.date_orders.get(header) == "":
        cells = _converted(written, moments.read_date, date_order)
    if slot.kind == "number" and header and header not in rows.displays:  # Such as ZIP codes.
        cells = _each(_number_or_text, cells or [row[header] for row in rows])
    if rows.labels and not header:  # An option's column goes with the last product that has it.
        header, cells = slot.column, [None] * len(rows) * (slot.kind == "choice")
    for row, cell in zip(rows, cells, strict=False):
        row[header] = cell
    shown = rows.displays.get(header, BARE)
    if kind != slot.kind or shown == BARE or says_unit(slot.display, unit_of(shown)):
        return slot
    return evolve(slot, display=shown)


def _number_or_text(cell: Any) -> Any:
    number = parse_number(cell) if isinstance(cell, str) and not is_code(cell) else None
    return cell if number is None else number


def _sample(cells: list[Any]) -> list[str]:
    """Distinct texts from all over a column, few enough to try each reading on."""
    texts = list(dict.fromkeys([cell for cell in cells if type(cell) is str]))
    return texts[:: 1 + len(texts) // _SAMPLE]


def _blank_na(columns: dict[str, list[Any]]) -> None:
    """In one column "NA" may be North America. In several it is how the file writes a blank."""
    holders = [name for name, cells in columns.items() if "NA" in cells]
    for name in holders if holders[1:] else ():
        columns[name] = [None if cell == "NA" else cell for cell in columns[name]]


def _read_moments(columns: dict[str, list[Any]], rows: Rows) -> None:
    """Respell dates and times. A column that does not prove its order takes the others'."""
    readers = {
        name: read
        for name, cells in columns.items()
        if (read := moments.reader(name, _sample(cells[:: 1 + len(cells) // (20 * _SAMPLE)])))
    }
    orders = {
        name: moments.proven_order({cell for cell in columns[name] if type(cell) is str})
        for name in readers
    }
    proven = set(filter(None, orders.values()))
    for name, read in readers.items():
        if (order := orders[name]) is not None:
            rows.date_orders[name] = order or (min(proven) if len(proven) == 1 else "")
        rows.as_written[name] = ("date" if read is moments.read_date else "time", columns[name])
        columns[name] = _converted(columns[name], read, rows.date_orders.get(name, ""))


def _converted(cells: list[Any], read: Callable[[str, str], str | None], order: str) -> list[Any]:
    return _each(lambda cell: cell and (read(str(cell), order) or str(cell)), cells)


def _each(read: Callable[[Any], Any], cells: list[Any]) -> list[Any]:
    """Reads each distinct text once. Other cells cannot be keys: 1 and True are equal."""
    if {*map(type, cells)} == {str}:
        texts = {cell: read(cell) for cell in dict.fromkeys(cells)}
        return list(map(texts.__getitem__, cells))
    texts = {cell: read(cell) for cell in {cell for cell in cells if type(cell) is str}}
    return [texts[cell] if type(cell) is str else read(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        # Of all that separates words, only the space is printable.
        spaced = cell.strip() if cell.isprintable() and "  " not in cell else " ".join(cell.split())
        text = without_markup(spaced)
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


def _amounts(name: str, cells: list[Any]) -> dict[str, Amount] | None:
    """The number in each distinct text, or None if this is not a column of numbers.

    A few other cells, such as "on request", do not stop it being one.
    """
    named = is_verbatim(name) or header_words(name)[-1:] in (["name"], ["title"])
    if named or list in set(map(type, cells)) or are_zip_codes(name, cells):
        return None
    measure = attribute_of(name, True).measure
    is_price, parse = measure == "money", parse_amount
    # "4K" is a resolution, "10k" a race and "18k" gold, unless the column counts something.
    short = [text for text in _sample(cells) if re.fullmatch(r"[\d.,]+ ?[kK]", text)]
    if short and (measure in ("money", "count") or (not measure and any("." in t for t in short))):
        parse = parse_shortened
    amounts: dict[str, Amount] = {}
    free: dict[str, int] = {}
    numbers = words = 0
    for cell, count in Counter(cells).items():
        if not isinstance(cell, str):
            numbers += count * (cell is not None)
        elif is_code(cell) and not (measure and cell[0] not in "0+"):
            return None
        elif amount := parse(cell):
            amounts[cell] = amount
            numbers += count
        elif is_price and cell.lower() in _zeros(name):
            free[cell] = count
        elif cell.lower() not in _blanks(name) and not cell.endswith("infinity"):
            words += count
            if 5 * words > len(cells):
                return None
    if not numbers or numbers + sum(free.values()) < 4 * words:
        return None
    usual = next(iter(amounts.values()), None)
    zero = Amount("0", False, "", usual.display if usual else BARE, frozenset(".,"))
    return amounts | dict.fromkeys(free, zero)


@lru_cache(maxsize=256)
def _zeros(name: str) -> frozenset[str]:
    """What stands for a sum of nothing."""
    is_a_charge = not listed("charges").isdisjoint(header_words(name))
    return listed("free") | ({"none", "nil"} if is_a_charge else set())


@lru_cache(maxsize=256)
def _blanks(name: str) -> frozenset[str]:
    """What stands for no number in a column, such as "No old price" under `old_price`."""
    return (listed("no_number") | {" ".join(["no", *header_words(name)])}) - _zeros(name)


def are_zip_codes(name: str, cells: Iterable[Any]) -> bool:
    """Whether a place is given in five digits throughout."""
    is_place = attribute_of(name).name in listed("places") and not attribute_of(name, True).measure
    return is_place and all(re.fullmatch(r"\d{5}(-\d{4}|\.0)?", str(c)) for c in cells if c)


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
    if len(by_display) > 1 and (same := rated_alike(by_display)):
        amounts = {t: evolve(a, display=same.get(a.display, a.display)) for t, a in amounts.items()}
        for shown in same.keys() - same.values():
            by_display[same[shown]] += by_display.pop(shown)
    in_row = unit_display(sheet.units[name]) if sheet.units.get(name) else ""
    declared = in_row or (unit_in_header(name) or ("", ""))[1]
    display = column_display(by_display, declared)
    if display not in (BARE, declared) and (unknown := unit_unknown(by_display, display)):
        bare = {text: values[text] for text, amount in amounts.items() if amount.display == BARE}
        cells = [f"{c} {_NO_UNIT}" if bare.get(c, c) in unknown else c for c in cells]
    factors = {shown: factor(unit_of(shown), unit_of(display)) for shown in by_display} | {BARE: 1}
    balance = sum(len(own) * (1 if factors[shown] else -1) for shown, own in by_display.items())
    if balance < 0:
        return None
    for text, amount in amounts.items():
        if (times := factors[amount.display]) is None:
            del values[text]
        elif times != 1:
            values[text] = _plain(float(f"{values[text] * times:.6g}"))
    blank = _blanks(name)
    numbers = _each(
        lambda cell: None if str(cell).lower() in blank else values.get(cell, cell), cells
    )
    if 2 * sum(isinstance(cell, str) for cell in numbers) > len(numbers) - numbers.count(None):
        return None  # Such as course numbers, whose letters only looked like units.
    return numbers, in_row if in_row and display == BARE else display


def _texts(cells: list[Any]) -> list[Any]:
    cells = _each(_unguarded, cells)
    # MariaDB, SQLite and exports from any database give an array as text.
    if all(cell is None or cell[:1] in ("[", "{") for cell in cells):
        return _each(lambda text: text and _plain(bracketed(text)), cells)
    return cells


def _flags(cells: list[Any], raw: list[Any]) -> list[Any] | None:
    """A column of yes and no. Where only the yeses are written, a blank is a no; a null is not."""
    if list in set(map(type, cells)) or len(distinct := set(cells) - {None}) > 12:
        return None
    words = {text: text.lower() for text in distinct}
    if set(words.values()) == {"t", "f"}:
        words = {text: "true" if word == "t" else "false" for text, word in words.items()}
    if not words or not listed("yes", "no").issuperset(words.values()):
        return None
    if {"x", "y"} <= set(words.values()):  # Two letters, not two ways to say yes.
        return None
    flags = {text: "yes" if word in listed("yes") else "no" for text, word in words.items()}
    blank = None if "no" in flags.values() else "no"
    return [flags.get(c, blank if was == "" else None) for c, was in zip(cells, raw, strict=True)]


def _spelled_out(name: str, cells: list[Any]) -> list[Any]:
    """Under "Full-time/Part-time", F and P stand for the header's words."""
    found = re.search(r"(\w[\w-]+(?: time)?) ?/ ?(\w[\w-]+(?: time)?)", name, re.IGNORECASE)
    meant = {word[0].upper(): word for word in found.groups()} if found else {}
    if len(meant) == 2 and all(cell is None or str(cell) in meant for cell in cells):
        return [meant.get(cell) for cell in cells]
    return cells


def _unguarded(cell: Any) -> Any:
    if cell is None or isinstance(cell, list):
        return cell
    match = _GUARDED.fullmatch(text := str(cell))
    return match[match.lastindex or 0] if match else text
