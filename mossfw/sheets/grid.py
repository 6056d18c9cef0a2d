"""CSV files and workbooks, as a header and the rows below it."""

import csv
import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve, field, frozen

from mossfw.errors import DataError
from mossfw.sheets.asides import Line, filled, headings, without_footer
from mossfw.sheets.documents import is_as_written, read_text

if TYPE_CHECKING:
    from mossfw.sheets.workbooks import Page

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOK_SUFFIXES)
MAX_ROWS = 1_000_000

_SAMPLE = 50
# A quoted cell may hold tabs or line ends. With both, it is two stray quotes some rows apart.
_TSV_CELL = re.compile(r' *"(?:((?:[^"\t]|"")*+)"|((?:[^"\n]|"")*+)") *(?=[\t\n]|\Z)|[^\t\n]*')
# Spaces after a closing quote. The second form also tells it from a doubled quote inside a cell.
_PADDED = re.compile(r'(") +(?=[,;|\t]|$)', re.MULTILINE)
_PADDED_CELL = re.compile(r'(?<![^,;|\n]) *("(?:[^"]|"")*+") *')
_FIGURE = re.compile(r"(?!(19|20)\d\d$)[-+$£€]?\d[\d., ]*")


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
    hidden: frozenset[str] = frozenset()
    """The columns that the workbook hides."""
    notes: tuple[str, ...] = ()
    """What was left out, for the owner to check."""
    labels: dict[str, str] = field(factory=dict)
    """Of a shop's export, the columns that customers see, and what they call each."""


def cell_text(cell: Any) -> str:
    """A cell as its author saw it: workbooks store 42 as 42.0."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


def read_sheet(path: Path, name: str = "", sections: bool = True) -> Sheet:
    """Read a CSV file, or a workbook's named sheet, else its visible one with the most rows.

    With `sections`, a lone cell that heads the rows below it is no row.
    """
    page, ends_open = None, False
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from mossfw.sheets.workbooks import check_cells, read_page

        page = read_page(path, name)
        columns = sorted(set().union(*page.rows.values()))
        check_cells(len(columns) * len(page.rows))
        separator, raw = ",", _page_lines(page, columns)
    else:
        text = read_text(path)
        separator, ends_open = _separator(text), not text.endswith("\n")
        raw = _tsv_lines(text) if separator == "\t" else _csv_lines(path, text, separator)
    stripped = ((n, [*map(_stripped if page else str.strip, cells)]) for n, cells in raw)
    lines = list(islice((line for line in stripped if _has_cells(line)), MAX_ROWS + _SAMPLE))
    if not lines:
        raise DataError(f"{path} is empty. It needs a header row, with rows below it.")
    start = _header_position(lines[:_SAMPLE])
    if len(lines) - start - 1 > MAX_ROWS:
        raise DataError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it.")
    banners = _fill_merged(page, columns, lines, start) if page else set()
    names = _names(path, lines[start], lines[start + 1 : start + 2])
    below = [line for line in lines[start + 1 :] if line[1] != lines[start][1]]
    prose = is_as_written.get()
    body = below if prose else without_footer(below)
    if _is_named_by_index(names, body):
        names[0] = "name"
    if ends_open and body and body[-1] is lines[-1]:
        _check_last_line(path, body, len(names))
    asides = {number for number, _ in below[len(body) :]}
    if sections:
        asides |= banners if prose else banners | headings(body, len(filled(names)))
    unseen = page.hidden_rows if page else set()
    notes = (*_note("a heading, total or note", below, asides), *_note("hidden", below, unseen))
    dropped = asides | unseen
    sheet = _aligned(path, names, [line for line in body if line[0] not in dropped], separator)
    spans = page.hidden_columns if page else []
    hidden = {n for at, n in enumerate(names) if any(columns[at] in span for span in spans)}
    return evolve(sheet, hidden=frozenset(hidden), notes=notes)


def _stripped(cell: Any) -> Any:
    return cell.strip() if isinstance(cell, str) else cell


def _note(why: str, lines: list[Line], numbers: set[int]) -> list[str]:
    return skipped(why, [line for line in lines if line[0] in numbers] if numbers else [])


def skipped(why: str, found: list[Line]) -> list[str]:
    """A note that names the first few lines, or none if there are no lines."""
    named = [f"{n} ({cell_text(cells[filled(cells)[0]])[:30]})" for n, cells in found[:5]]
    more = f" and {len(found) - 5:,} more" * (len(found) > 5)
    return [f"Skipped as {why}: line {', '.join(named)}{more}"] if found else []


def _check_last_line(path: Path, body: list[Line], width: int) -> None:
    """A short last line without a line end, among full ones, is a file that was cut off."""
    number, cells = body[-1]
    if len(cells) < width and len(body) > 2 and all(len(c) >= width for _, c in body[:-1]):
        raise DataError(
            f"{path}, line {number}: the file stops in the middle of a row. Copy it again, or "
            "end the line if it is whole."
        )


def _has_cells(line: Line) -> bool:
    return line[1].count("") < len(line[1])


def _separator(text: str) -> str:
    """The separator that splits most lines alike. `csv.Sniffer` is misled by titles and prose."""

    def agreement(separator: str) -> tuple[int, int]:
        start = text[:65536]
        rows: Iterator[list[str]] = (cells for _, cells in _tsv_lines(start))
        if separator != "\t":
            rows = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(rows, _SAMPLE) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(",\t;|", key=agreement)


def _csv_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    source = io.StringIO((_PADDED_CELL if is_as_written.get() else _PADDED).sub(r"\1", text))
    rows = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in rows:
            if rows.line_num > number + 1 and _holds_rows(cells, separator):
                raise csv.Error(f"a quote runs over the rows down to line {rows.line_num}")
            if not (number == 1 and "".join(cells).startswith("sep=")):
                yield number, cells
            number = rows.line_num + 1
    except csv.Error as error:
        raise DataError(
            f'{path}, line {number}: {error}. Close the quote, or write a quote in a cell as "".'
        ) from error


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether every line of a record is a full row, so that two stray quotes joined them."""
    bare = re.compile(re.escape(separator) + "(?! )")
    lines = separator.join(cells).split("\n")
    return len(cells) > 2 and all(len(bare.findall(line)) == len(cells) - 1 for line in lines)


def _tsv_lines(text: str) -> Iterator[Line]:
    """Tab-separated exports often quote nothing, so a quote counts only if it closes its cell."""
    at, number = 0, 1
    while at < len(text):
        end = text.find("\n", at)
        end = len(text) if end < 0 else end
        cells = text[at:end].split("\t")
        if text.find('"', at, end) >= 0:
            cells, end = [], at - 1
            while not cells or text[end : end + 1] == "\t":
                cell = _TSV_CELL.match(text, end + 1)
                assert cell is not None
                quoted = cell[1] if cell[2] is None else cell[2]
                cells.append(cell[0] if quoted is None else quoted.replace('""', '"'))
                end = cell.end()
        if not (number == 1 and cells[0].startswith("sep=")):
            yield number, cells
        number, at = number + 1 + text.count("\n", at, end), end + 1


def _page_lines(page: "Page", columns: list[int]) -> Iterator[Line]:
    for number in sorted(page.rows):
        yield number, [page.rows[number].get(column, "") for column in columns]


def _fill_merged(page: "Page", columns: list[int], lines: list[Line], header: int) -> set[int]:
    """Give each row the merged cells that cover it. Returns the rows that are one wide cell."""
    numbers, banners = [number for number, _ in lines], set()
    for rows, across in page.merged:
        value = page.rows.get(rows.start, {}).get(across.start)
        if value is None:
            continue
        first, left = bisect_left(numbers, rows.start), bisect_left(columns, across.start)
        right = bisect_left(columns, across.stop)
        if first <= header:
            if numbers[header] in rows:
                lines[header][1][left] = value
        elif right - left > 1 and len(page.rows[rows.start]) == 1:
            banners.add(rows.start)
        else:
            for _, cells in lines[first : bisect_left(numbers, rows.stop)]:
                cells[left:right] = [value] * (right - left)
    return banners


def _header_position(sample: list[Line]) -> int:
    """The first line that spans the columns in use. Titles and notes above it are narrower."""
    rows = [set(filled(cells)) for _, cells in sample]
    wide = [row for row in rows if len(row) > 1] or rows
    uses = Counter(position for row in wide for position in row)
    often = max(2, len(wide) / 3)
    core = {position for position, count in uses.items() if count >= often} or set(uses)
    for index, row in enumerate(rows):
        after = index + 1
        if after < len(sample) and sample[after][0] > sample[index][0] + 1 and row < rows[after]:
            continue  # An empty row, then a wider one: this was a title of several cells.
        # A data frame's index column has no name.
        if 3 * len(row & core) > 2 * len(core) or (len(row) > 1 and core - row == {min(core)}):
            return index
    return 0


def _names(path: Path, line: Line, below: list[Line]) -> list[str]:
    number, cells = line
    names = [" ".join(cell_text(cell).split()) for cell in cells]
    figures = [cell for _, row in below for cell in row[1:] if _FIGURE.fullmatch(cell_text(cell))]
    if names[0] == "0" and figures:
        names[0] = ""  # A data frame's index, above whose numbers the other cells are names.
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


def _is_named_by_index(names: list[str], body: list[Line]) -> bool:
    """Whether a first column without a header holds the rows' names, as a data frame's may."""
    cells = [str(cells[0]) for _, cells in body[:_SAMPLE]]
    worded = {cell for cell in cells if any(map(str.isalpha, cell))}
    return not names[0] and "name" not in map(str.lower, names) and 2 * len(worded) > len(cells)


def _aligned(path: Path, names: list[str], body: list[Line], separator: str) -> Sheet:
    """Keep the named columns, and pad short rows."""
    kept = filled(names)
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
        units = {
            name: str(unit).strip("()[]-") for name, unit in zip(header, body[0][1], strict=True)
        }
        return Sheet(str(path), header, body[1:], separator, units)
    return Sheet(str(path), header, body, separator)


def _is_units(cells: list[Any], below: list[Any]) -> bool:
    """Whether a row has nothing but short words that stand above numbers."""
    return all(
        re.fullmatch(r"\D{1,10}", str(cells[at])) and re.fullmatch(r"[-\d., ]+", str(below[at]))
        for at in filled(cells)
    )
