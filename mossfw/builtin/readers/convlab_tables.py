"""The databases of a ConvLab zip: which domain each belongs to, and how a state searches it.

The format leaves both to each corpus's `database.py`, which is not in the zip. The layouts and
bounds here are those of CamRest676, MultiWOZ, CrossWOZ and KVRET.
"""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import frozen

from mossfw import DataError, Row, Value, cell_items, squash
from mossfw.builtin.databases.files import object_rows

_TAXIS = "taxi_db.json"
"""In MultiWOZ and CrossWOZ, one template for made-up cars. MultiWOZ's is not even JSON."""
_TIME_BOUNDS = {"leave at": "min", "arrive by": "max"}
_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d")
_AMOUNT = r"((?:0|[1-9]\d*)(?:\.\d+)?)[元分]?"
_RANGE = re.compile(rf"{_AMOUNT}(?:-{_AMOUNT}|(以上|以下))?")
_FREE: dict[str, Value] = {"免费": "0", "不免费": {"min": 1}}


@frozen
class Column:
    """A table's column that is one of the ontology's slots."""

    header: str
    kind: str = ""
    """`name`, `number` or `time`, if it is one."""
    bound: str = ""
    """For a time, whether the state's is the `min` or the `max`."""
    items: frozenset[str] = frozenset()
    """What its cells hold, if they are lists."""

    def value(self, text: str) -> Value:
        """A state's text as the value that finds the rows which the corpus's own query does."""
        if self.bound and _CLOCK.fullmatch(text):
            return {self.bound: text.zfill(5)}
        if self.kind == "number" and (match := _RANGE.fullmatch(text)):
            number, upper, side = match.groups()
            if not (upper or side):
                return number
            bounds = {
                "max" if side == "以下" else "min": number,
                **({"max": upper} if upper else {}),
            }
            return {clause: json.loads(digits) for clause, digits in bounds.items()}
        if self.kind == "number":
            return _FREE.get(text, text)
        several = text not in self.items and len(self.items.intersection(text.split())) > 0
        return {"all": text.split()} if several else text


def read_tables(
    origin: object, files: Mapping[str, bytes], ontology: Mapping[str, Any]
) -> tuple[dict[str, list[Row]], dict[tuple[str, str], Column]]:
    """The rows by domain, and the columns by domain and slot. A table left out is logged."""
    found = [table for file in files for table in _tables(origin, file, files[file], ontology)]
    tables: dict[str, list[Row]] = {}
    columns: dict[tuple[str, str], Column] = {}
    # A table that names its domain comes before one that only has the same columns.
    for table in sorted(found, key=lambda table: not table.domain):
        rows = object_rows(table.origin, list(enumerate(table.records, 1)))
        headers = {squash(header): header for header in rows[0]}
        shared = {
            domain: [slot for slot in described["slots"] if squash(slot) in headers]
            for domain, described in ontology.items()
        }
        most = max(map(len, shared.values()), default=0)
        best = [table.domain] if table.domain else [d for d in shared if len(shared[d]) == most]
        domain = best[0] if len(best) == 1 else ""
        if not (most and shared.get(domain, True)):
            _leave_out(table, f"none of its columns is a slot{f' of {domain}' * bool(domain)}")
        elif not domain:
            _leave_out(table, f"it fits {' and '.join(best)} alike. Call it DOMAIN_db.json")
        elif domain in tables:
            _leave_out(table, f"it fits the domain {domain} best, which has a table")
        else:
            tables[domain] = rows
            for slot in shared[domain]:
                header, described = headers[squash(slot)], ontology[domain]["slots"][slot]
                is_name = slot == "name" or header == table.name_column
                cells = [row[header] for row in rows]
                columns[domain, slot] = (
                    Column(header, "name") if is_name else _column(header, slot, described, cells)
                )
    return {domain: tables[domain] for domain in ontology if domain in tables}, columns


@frozen
class _Table:
    origin: str
    records: list[Any]
    domain: str
    """The domain that its file, its key or its rows name, if any does."""
    name_column: str


def _leave_out(table: _Table, reason: str) -> None:
    logging.getLogger("mossfw").warning("%s is left out: %s.", table.origin, reason)


def _tables(
    origin: object, file: str, data: bytes, ontology: Mapping[str, Any]
) -> Iterator[_Table]:
    """A file's tables. It holds one, or several by name or by a column that gives the domain."""
    where = f"{origin}: {file}"
    try:
        content = json.loads(data)
    except ValueError as error:
        if file == _TAXIS:
            return
        raise DataError(f"{where} is not valid JSON: {error}.") from error
    several = isinstance(content, dict) and all(isinstance(c, list) for c in content.values())
    parts = content if several else {file.removesuffix("db.json"): content}
    domains = {squash(domain): domain for domain in ontology}
    for name, part in parts.items():
        at = f"{where}#{name}" if several else where
        records, name_column = _records(at, part)
        if not records or (file == _TAXIS and len(records) == 1):
            continue
        domain = domains.get(squash(name), "")
        told = (c for c in records[0] if all(str(row.get(c)) in ontology for row in records))
        if domain or (column := next(told, None)) is None:
            yield _Table(at, records, domain, name_column)
            continue
        for domain in dict.fromkeys(row[column] for row in records):
            yield _Table(at, [r for r in records if r[column] == domain], domain, name_column)


def _records(origin: str, table: Any) -> tuple[list[Row], str]:
    """The rows of a list of objects, of `[name, object]` pairs or of objects by name, and the
    column that repeats those names."""
    items = list(map(list, table.items())) if isinstance(table, dict) else table
    if isinstance(items, list) and all(isinstance(item, dict) for item in items):
        return items, ""
    if not isinstance(items, list) or not all(
        isinstance(item, list) and len(item) == 2 and isinstance(item[1], dict) for item in items
    ):
        raise DataError(f'{origin} is no table. Give a list of rows, like [{{"name": "A"}}].')
    naming = (c for c in items[0][1] if all(row.get(c) == name for name, row in items))
    return [row for _, row in items], next(naming, "")


def _column(header: str, slot: str, described: dict[str, Any], cells: list[Any]) -> Column:
    items = [item for cell in cells for item in cell_items(cell)]
    if slot in _TIME_BOUNDS:
        return Column(header, "time", _TIME_BOUNDS[slot])
    if items and not described["is_categorical"] and not any(isinstance(i, str) for i in items):
        return Column(header, "number")
    return Column(header, items=frozenset(items if list in map(type, cells) else ()))
