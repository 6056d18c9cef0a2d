"""Tables in CSV files, workbooks and JSON files."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from mossfw import DataError, Row, Sheet, choices, read_records, read_sheet, split_part, typed_rows


def file_stamp(path: Path) -> tuple[int, ...]:
    """Empty while the file is missing, as it is for a moment when an editor saves it."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def object_rows(origin: str, records: list[tuple[int, Any]]) -> list[Row]:
    """Typed rows from numbered JSON objects, which need not all have the same keys."""
    for line, record in records:
        if not isinstance(record, dict):
            raise DataError(
                f'{origin}, line {line}: a row must be an object, like {{"name": "A"}}.'
            )
    header = list(dict.fromkeys(name for _, record in records for name in record))
    lines = [(line, [record.get(name) for name in header]) for line, record in records]
    return typed_rows(Sheet(origin, header, lines))


class _FileTable:
    def __init__(self, source: str) -> None:
        path, self.part = split_part(source)
        self.path = Path(path).absolute()

    def stamp(self) -> Hashable:
        return file_stamp(self.path)


class SheetTable(_FileTable):
    def read(self) -> list[Row]:
        return typed_rows(read_sheet(self.path, self.part))


class JsonTable(_FileTable):
    def read(self) -> list[Row]:
        records = list(read_records(self.path))
        if len(records) == 1 and isinstance(records[0][1], dict):
            records = self._unwrapped(*records[0])
        return object_rows(str(self.path), records)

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
