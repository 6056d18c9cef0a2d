"""CSV files and workbooks, as a header and the rows below it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attrs import field, frozen

from mossfw.errors import DataError, choices
from mossfw.sheets.documents import read_bytes, read_text

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOK_SUFFIXES)
MAX_ROWS = 1_000_000

_SAMPLE = 50
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_FIGURE = re.compile(r"(?!(19|20)\d\d$)[-+$£€]?\d[\d., ]*")

Line = tuple[int, list[Any]]
"""A line's number in its file, and its cells."""


@frozen
class Sheet:
    origin: str
    """What to call it in a message."""
    header: list[str]
    lines: list[Line]
    """Each has one cell for each name in the header."""
    separator: str = ","
    units: dict[str, str] = field(factory=dict)
    """What a row of units under the header says, by column."""


def cell_text(cell: Any) -> str:
    """A cell as its author saw it: workbooks store 42 as 42.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


def read_sheet(path: Path, name: str = "") -> Sheet:
    """Read a CSV file, or a workbook's named sheet, else its visible one with the most rows."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        separator, raw = ",", _workbook_lines(path, name)
    else:
        text = read_text(path)
        separator = _separator(text)
        raw = _csv_lines(path, text, separator)
    stripped = ((n, [c.strip() if isinstance(c, str) else c for c in cells]) for n, cells in raw)
    lines = list(islice((line for line in stripped if _has_cells(line)), MAX_ROWS + _SAMPLE))
    if not lines:
        raise DataError(f"{path} is empty. It needs a header row, with rows below it.")
    start = _header_position(lines[:_SAMPLE])
    if len(lines) - start - 1 > MAX_ROWS:
        raise DataError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it.")
    names = _names(path, lines[start])
    body = _without_footer([line for line in lines[start + 1 :] if line[1] != lines[start][1]])
    return _aligned(path, names, body, separator)


def _has_cells(line: Line) -> bool:
    return line[1].count("") < len(line[1])


def _filled(cells: list[Any]) -> list[int]:
    return [position for position, cell in enumerate(cells) if cell != ""]


def _separator(text: str) -> str:
    """The separator that splits most lines alike. `csv.Sniffer` is misled by titles and prose."""

    def agreement(separator: str) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(text[:65536]), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(rows, _SAMPLE) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(",\t;|", key=agreement)


def _csv_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    def reader(strict: bool) -> Any:
        source = io.StringIO(re.sub(r'(?m)" +(?=[,;|\t]|$)', '"', text) if strict else text)
        return csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)

    # Tab-separated exports often quote nothing, so a quote that opens a cell may be its text.
    rows, number = reader(strict=separator != "\t"), 1
    try:
        for cells in rows:
            if not (number == 1 and "".join(cells).startswith("sep=")):
                yield number, cells
            number = rows.line_num + 1
    except csv.Error as error:
        raise DataError(
            f'{path}, line {number}: {error}. Close the quote, or write a quote in a cell as "".'
        ) from error


def _workbook_lines(path: Path, name: str) -> Iterator[Line]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        if name and name not in book.sheet_names:
            raise DataError(f"{path} has no sheet {name!r}. It has: {choices(book.sheet_names)}.")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = [name] if name else shown or book.sheet_names
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        rows = max(sheets, key=lambda sheet: sheet.height).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise DataError(f"{path} is not a readable workbook: {error}. Save it again.") from error
    return enumerate(rows, 1)


def _header_position(sample: list[Line]) -> int:
    """The first line that spans the columns in use. Titles and notes above it are narrower."""
    filled = [set(_filled(cells)) for _, cells in sample]
    wide = [row for row in filled if len(row) > 1] or filled
    uses = Counter(position for row in wide for position in row)
    often = max(2, len(wide) / 3)
    core = {position for position, count in uses.items() if count >= often} or set(uses)
    for index, row in enumerate(filled):
        after = index + 1
        if after < len(sample) and sample[after][0] > sample[index][0] + 1 and row < filled[after]:
            continue  # An empty row, then a wider one: this was a title of several cells.
        # A data frame's index column has no name.
        if 3 * len(row & core) > 2 * len(core) or (len(row) > 1 and core - row == {min(core)}):
            return index
    return 0


def _names(path: Path, line: Line) -> list[str]:
    number, cells = line
    names = [" ".join(cell_text(cell).split()) for cell in cells]
    counts = Counter(name.lower() for name in names if name)
    for name in filter(None, names):
        if _FIGURE.fullmatch(name):
            raise DataError(
                f"{path}, line {number}: {name!r} is a value, not a column's name. "
                "Add a header row that names every column."
            )
        if counts[name.lower()] > 1:
            raise DataError(f"{path}, line {number}: two columns are named {name!r}. Rename one.")
    return names


def _without_footer(lines: list[Line]) -> list[Line]:
    """Drop a closing total, and one-cell notes that an empty row sets apart from the table."""
    end = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        number, cells = lines[index]
        filled = _filled(cells)
        first = cell_text(cells[filled[0]])
        if _TOTAL.fullmatch(first):
            end = index
        elif len(filled) > 1:
            break
        elif number > lines[index - 1][0] + 1 and len(_filled(lines[0][1])) > 1:
            end = index
    return lines[:end]


def _aligned(path: Path, names: list[str], body: list[Line], separator: str) -> Sheet:
    """Keep the named columns, and pad short rows."""
    kept = _filled(names)
    for number, cells in body:
        if any(cells[len(names) :]):
            raise DataError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} column names. "
                f"Put quotes around a cell that holds {separator!r}."
            )
        cells.extend([""] * (len(names) - len(cells)))
        if len(kept) < len(cells):
            cells[:] = [cells[position] for position in kept]
    header = [names[position] for position in kept]
    body = list(filter(_has_cells, body))
    if len(body) > 1 and _is_units(body[0][1], body[1][1]):
        units = {name: unit.strip("()[]-") for name, unit in zip(header, body[0][1], strict=True)}
        return Sheet(str(path), header, body[1:], separator, units)
    return Sheet(str(path), header, body, separator)


def _is_units(cells: list[Any], below: list[Any]) -> bool:
    """Whether a row has nothing but short words that stand above numbers."""
    return all(
        re.fullmatch(r"\D{1,10}", str(cells[at])) and re.fullmatch(r"[-\d., ]+", str(below[at]))
        for at in _filled(cells)
    )
