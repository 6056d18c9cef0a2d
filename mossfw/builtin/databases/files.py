"""Tables in CSV files, workbooks and JSON files."""

import re
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from mossfw import (
    WORKBOOK_SUFFIXES,
    DataError,
    Row,
    Sheet,
    choices,
    read_records,
    read_sheet,
    split_part,
    typed_rows,
)

_STILL, _SETTLED = 0.05, 5.0
"""Seconds without a write before a changed file is read, and before one that looks cut off is."""


def file_stamp(path: Path) -> tuple[int, ...]:
    """Empty while the file is missing, as it is for a moment when an editor saves it."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def untyped_rows(sheet: Sheet) -> list[Row]:
    return [dict(zip(sheet.header, cells, strict=True)) for _, cells in sheet.lines]


def object_rows(origin: str, records: list[tuple[int, Any]]) -> list[Row]:
    return typed_rows(_of_objects(origin, records))


def _of_objects(origin: str, records: list[tuple[int, Any]]) -> Sheet:
    """A sheet from numbered JSON objects, which need not all have the same keys."""
    for line, record in records:
        if not isinstance(record, dict):
            raise DataError(
                f'{origin}, line {line}: a row must be an object, like {{"name": "A"}}.'
            )
    header = list(dict.fromkeys(name for _, record in records for name in record))
    lines = [(line, [record.get(name) for name in header]) for line, record in records]
    return Sheet(origin, header, lines)


class _FileTable:
    def __init__(self, source: str) -> None:
        path, self.part = split_part(source)
        self.path = Path(path).absolute()
        self._read_at: tuple[int, ...] | None = None
        self._judged: tuple[tuple[int, ...], float] = ((), 0.0)
        """The last version that was seen, and when it may be read."""

    def stamp(self) -> Hashable:
        """While a new version seems to be half written, the stamp stays that of the last one."""
        now = file_stamp(self.path)
        if self._read_at in (None, now):
            return now
        if now != self._judged[0]:
            time.sleep(_STILL)
            if now != file_stamp(self.path):
                return self._read_at
            unfinished = not now or not now[1] or self._is_unfinished()
            self._judged = (now, time.monotonic() + _SETTLED * unfinished)
        return now if time.monotonic() >= self._judged[1] else self._read_at

    def read(self) -> list[Row]:
        return self._read(typed_rows)

    def as_written(self) -> list[Row]:
        """The rows with no cell converted."""
        return self._read(untyped_rows)

    def _read(self, convert: Callable[[Sheet], list[Row]]) -> list[Row]:
        stamp = file_stamp(self.path)
        rows = convert(self._sheet())
        if file_stamp(self.path) != stamp:
            raise DataError(f"{self.path} changed while it was read. Try again.")
        self._read_at = stamp
        return rows

    def _sheet(self) -> Sheet:
        raise NotImplementedError

    def _is_unfinished(self) -> bool:
        return False


class SheetTable(_FileTable):
    """A CSV file is valid wherever it is cut, so a new version is held against the last one."""

    _last = b""

    def _sheet(self) -> Sheet:
        sheet = read_sheet(self.path, self.part)
        data = self._bytes()
        if self._last.endswith(b"\n") and self._is_cut(data):
            raise DataError(
                f"{self.path} stops in the middle of its last row. Write it again, or end the "
                "line if it is whole."
            )
        self._last = data
        return sheet

    def _bytes(self) -> bytes:
        """The text with plain line ends. Without its zero bytes, UTF-16 has the same ones."""
        try:
            data = b"" if self.path.suffix.lower() in WORKBOOK_SUFFIXES else self.path.read_bytes()
        except OSError:
            return b""
        return data.translate(bytes.maketrans(b"\r", b"\n"), b"\0")

    def _is_unfinished(self) -> bool:
        data = self._bytes()
        line = data.rpartition(b"\n")[2]
        is_new = b"\n%b\n" % line not in self._last + b"\n"
        return bool(line) and is_new and (self._last.endswith(b"\n") or self._is_cut(data))

    def _is_cut(self, data: bytes) -> bool:
        """Whether the last line has no end, and stops where the same row used to go on."""
        line, old = data.rpartition(b"\n")[2], self._last + b"\n"
        if not line or b"\n%b\n" % line in old:
            return False
        first, *others = map(re.escape, re.split(rb"([,;|\t])", line))
        ending = b"".join(others[-2:]) if others and others[-1] else b"(?!)"
        return b"\n" + line in old or bool(
            re.search(rb"\n%b(?=[,;|\t]).*%b[^,;|\t\n]" % (first, ending), old)
        )


class JsonTable(_FileTable):
    def _sheet(self) -> Sheet:
        records = list(read_records(self.path))
        if len(records) == 1 and isinstance(records[0][1], dict):
            records = self._unwrapped(*records[0])
        return _of_objects(str(self.path), records)

    def _unwrapped(self, line: int, record: dict[str, Any]) -> list[tuple[int, Any]]:
        """The rows of `{"products": [...]}`, or else the object itself as the only row."""
        tables = [
            name
            for name, value in record.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if not tables and not self.part:
            return [(line, record)]
        name = self.part or (tables[0] if len(tables) == 1 else "")
        if name not in tables:
            raise DataError(f"Name a table, as {self.path}#TABLE. It has: {choices(tables)}.")
        return [(line, row) for row in record[name]]
