"""The built-in database back ends."""

from pathlib import Path

from mossfw import JSON_SUFFIXES, SHEET_SUFFIXES, Database, hookimpl, is_url, split_part
from mossfw.builtin.databases.files import JsonTable, SheetTable
from mossfw.builtin.databases.sql import open_sqlite, open_url

_SQLITE_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")


def _is_file(source: str, suffixes: tuple[str, ...]) -> bool:
    return not is_url(source) and Path(split_part(source)[0]).suffix.lower() in suffixes


@hookimpl
def mossfw_databases() -> list[Database]:
    return [
        Database("sheet", lambda source: _is_file(source, SHEET_SUFFIXES), SheetTable),
        Database("json", lambda source: _is_file(source, JSON_SUFFIXES), JsonTable),
        Database("sqlite", lambda source: _is_file(source, _SQLITE_SUFFIXES), open_sqlite),
        Database("sql", is_url, open_url),
    ]
