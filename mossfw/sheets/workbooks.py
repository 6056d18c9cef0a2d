"""The sheets of xlsx, xls and ods files, as their owner sees them.

Only cells that hold something are kept, so a stray cell in a far corner costs nothing.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from attrs import define, field

from mossfw.errors import DataError, choices
from mossfw.sheets.documents import check_size, read_bytes
from mossfw.sheets.formats import shown, with_affixes

MAX_CELLS = 20_000_000
# Real workbooks unpack to 5 to 50 times their size.
_SMALL, _MAX_RATIO = 16 * 2**20, 100
_MAX_REPEATS = 1_000_000
"""An ods file can ask in a few bytes for a cell to be repeated without end."""
_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
_AFFIXES = re.compile(r"[-−(]?([^-−\d]*)[-−]?\d(?:[\d.,\s'’]*\d)?([^\d)]*)\)?")


@define
class Page:
    """One sheet. Rows and columns count from 1."""

    rows: dict[int, dict[int, Any]] = field(factory=dict)
    hidden_rows: set[int] = field(factory=set)
    hidden_columns: list[range] = field(factory=list)
    merged: list[tuple[range, range]] = field(factory=list)
    """The rows and columns of each merged cell."""
    size: int = 0

    def add(self, number: int, cells: dict[int, Any]) -> None:
        if filled := {at: _plain(c) for at, c in cells.items() if c is not None and c != ""}:
            self.rows[number] = filled
            self.size += len(filled)
            check_cells(self.size)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise DataError(f"The sheet is over the limit of {MAX_CELLS:,} cells. Split it.")


def _plain(cell: Any) -> Any:
    return cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell


def read_page(path: Path, name: str) -> Page:
    """The named sheet, else the visible one with the most rows."""
    if not (data := read_bytes(path)):
        raise DataError(f"{path} is empty. Save it again.")
    try:
        with warnings.catch_warnings():
            # openpyxl warns of each feature that it would lose on saving.
            warnings.simplefilter("ignore")
            sheets = _opened(path, data)
            if name and name not in sheets:
                raise DataError(f"{path} has no sheet {name!r}. It has: {choices(sheets)}.")
            visible = [title for title, (is_visible, _) in sheets.items() if is_visible]
            pages = (sheets[title][1]() for title in ([name] if name else visible or sheets))
            return max(pages, key=lambda page: len(page.rows))
    except DataError:
        raise
    except Exception as error:  # The readers raise many kinds on a damaged file.
        raise DataError(f"{path} is not a readable workbook: {error}. Save it again.") from error


Sheets = dict[str, tuple[bool, Any]]
"""By title, whether a sheet is visible, and the function that reads its `Page`."""


def _opened(path: Path, data: bytes) -> Sheets:
    if not data.startswith(b"PK"):
        return _xls(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    check_size(f"{path}, unpacked,", sum(member.file_size for member in members))
    swollen = (m.file_size for m in members if m.file_size > _MAX_RATIO * m.compress_size)
    if (size := sum(swollen)) > _SMALL:
        raise DataError(
            f"{path} unpacks to {size >> 20} MiB, over the limit of {_MAX_RATIO} times its size. "
            "Save the sheet as CSV."
        )
    return _ods(archive) if "content.xml" in archive.namelist() else _xlsx(data, archive)


def _xlsx(data: bytes, archive: zipfile.ZipFile) -> Sheets:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import WorkSheetParser

    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    tables = (name for name in archive.namelist() if name.startswith("xl/tables/"))
    table_is_filtered = any(b"filterColumn" in archive.read(name) for name in tables)

    def read(sheet: Any) -> Page:
        # The public readers either fill the whole rectangle or leave out what is hidden and merged.
        parser = WorkSheetParser(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        page, codes = Page(), {0: "General"}

        def seen(cell: dict[str, Any]) -> Any:
            value, style = cell["value"], cell["style_id"]
            if type(value) not in (int, float):
                return unescape(value) if isinstance(value, str) else value
            if style not in codes:
                codes[style] = ReadOnlyCell(sheet, **cell).number_format
            return shown(value, codes[style])

        for number, cells in parser.parse():
            page.add(number, {cell["column"]: seen(cell) for cell in cells})
            if _is_hidden(parser.row_dimensions.pop(str(number), {})):
                page.hidden_rows.add(number)
        # A filter is a way of looking at the sheet for a moment, and takes no row out of it.
        own_filter = getattr(parser, "auto_filter", None)
        if table_is_filtered or (own_filter and own_filter.filterColumn):
            page.hidden_rows.clear()
        for column in filter(_is_hidden, parser.column_dimensions.values()):
            page.hidden_columns.append(range(int(column["min"]), int(column["max"]) + 1))
        for m in parser.merged_cells.mergeCell if parser.merged_cells else ():
            page.merged.append((range(m.min_row, m.max_row + 1), range(m.min_col, m.max_col + 1)))
        return page

    return {s.title: (s.sheet_state == "visible", lambda s=s: read(s)) for s in book.worksheets}


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("hidden") in ("1", "true")


def _xls(data: bytes) -> Sheets:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def seen(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            form = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return shown(cell.value, (form and form.format_str) or "")
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return cell.value if cell.ctype == xlrd.XL_CELL_TEXT else None

    def read(sheet: Any) -> Page:
        page = Page()
        for number, cells in enumerate(sheet.get_rows(), 1):
            page.add(number, dict(enumerate(map(seen, cells), 1)))
        page.hidden_rows = {at + 1 for at, row in sheet.rowinfo_map.items() if row.hidden}
        page.hidden_columns = [
            range(at + 1, at + 2) for at, column in sheet.colinfo_map.items() if column.hidden
        ]
        for top, bottom, left, right in sheet.merged_cells:
            page.merged.append((range(top + 1, bottom + 1), range(left + 1, right + 1)))
        return page

    return {s.name: (not s.visibility, lambda s=s: read(s)) for s in book.sheets()}


def _ods(archive: zipfile.ZipFile) -> Sheets:
    """An ods file stores the text of each cell beside its value, so no format is applied."""
    from xml.etree.ElementTree import iterparse

    sheets: Sheets = {}
    hidden_styles, repeats = set(), 0
    page, row, column = Page(), 1, 1
    for _, element in iterparse(archive.open("content.xml")):
        is_hidden = element.get(f"{_TABLE}visibility") == "collapse"
        if element.tag == f"{_TABLE}table-column":
            columns = _span(element, column, "columns-repeated")
            page.hidden_columns += [columns] * is_hidden
            column = columns.stop
        elif element.tag == f"{_TABLE}table-row":
            rows = _span(element, row, "rows-repeated")
            cells = dict(_ods_cells(element, row, page))
            repeats += max(0, len(cells) * len(rows) - len(element))
            if repeats > _MAX_REPEATS:
                raise ValueError(f"it repeats more than {_MAX_REPEATS:,} filled cells")
            for number in rows if cells else ():
                page.add(number, cells)
                page.hidden_rows.update([number] * is_hidden)
            row = rows.stop
            element.clear()
        elif element.tag == f"{_TABLE}table":
            is_visible = element.get(f"{_TABLE}style-name") not in hidden_styles
            sheets[element.get(f"{_TABLE}name", "")] = (is_visible, lambda page=page: page)
            page, row, column = Page(), 1, 1
        elif element.tag.endswith("}style") and any(
            part.get(f"{_TABLE}display") == "false" for part in element
        ):
            hidden_styles |= {name for key, name in element.items() if key.endswith("}name")}
    return sheets


def _span(element: Any, start: int, attribute: str) -> range:
    return range(start, start + int(element.get(f"{_TABLE}number-{attribute}", 1)))


def _ods_cells(row: Any, number: int, page: Page) -> Iterator[tuple[int, Any]]:
    column = 1
    for cell in row:
        columns = _span(cell, column, "columns-repeated")
        if cell.tag == f"{_TABLE}table-cell" and (value := _ods_value(cell)) != "":
            if columns.stop > 2**14 + 1:
                raise ValueError("a row has more cells than a sheet can")
            yield from ((at, value) for at in columns)
            merged = (_span(cell, number, "rows-spanned"), _span(cell, column, "columns-spanned"))
            page.merged += [merged] * (len(merged[0]) * len(merged[1]) > 1)
        column = columns.stop


def _ods_value(cell: Any) -> Any:
    for gap in cell.iter():
        if gap.tag in (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
            gap.text = " "
    text = "\n".join("".join(part.itertext()) for part in cell.findall(f"{_TEXT}p"))
    kind, value = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_OFFICE}value")
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value") == "true"
    if kind == "date":
        return datetime.fromisoformat(cell.get(f"{_OFFICE}date-value"))
    if value is None or kind == "string" or re.fullmatch(r"0\d+|\(?\d+\)?[ -]\d+-[\d-]+", text):
        return text
    if not (affixes := _AFFIXES.fullmatch(text)):
        return float(value)
    number = Decimal(f"{float(value):.15g}") * (100 if "%" in text else 1)
    return with_affixes(number.normalize(), affixes[1], affixes[2])
