"""Tables in SQL databases. Connections are read-only, and SQLAlchemy quotes every name."""

import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from mossfw import (
    MAX_ROWS,
    DataError,
    Row,
    Sheet,
    TableSource,
    UnavailableError,
    choices,
    fill_variables,
    passwords,
    replace_passwords,
    split_part,
    typed_rows,
)
from mossfw.builtin.databases.files import file_stamp

if TYPE_CHECKING:
    import sqlite3

    from sqlalchemy import URL, Connection, Engine

_TIMEOUT = 5
"""Seconds to wait for a server or a lock."""
_READ_ONLY = {
    "postgresql": "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


class SqlTable:
    def __init__(self, engine: "Engine", table: str, shown: str, secrets: list[str]) -> None:
        self.engine = engine
        self.table = table
        self.shown = shown
        self._secrets = secrets

    def stamp(self) -> Hashable:
        return None

    def read(self) -> list[Row]:
        import sqlalchemy as sql

        with self._connected() as connection:
            source = self._source(connection)
            result = connection.execute(sql.select(source).limit(MAX_ROWS + 1))
            lines = [(number, list(row)) for number, row in enumerate(result, 1)]
        if len(lines) > MAX_ROWS:
            raise DataError(f"{self.shown} is over the limit of {MAX_ROWS:,} rows. Use a view.")
        return typed_rows(Sheet(self.shown, [str(column.name) for column in source.c], lines))

    def _source(self, connection: "Connection") -> Any:
        """The named table or view, or the database's only one."""
        import sqlalchemy as sql

        inspector = sql.inspect(connection)
        known = [*inspector.get_table_names(), *inspector.get_view_names()]
        name, schema = self.table or (known[0] if len(known) == 1 else ""), None
        if name not in known and "." in name:
            schema, name = name.split(".", 1)
        if not name or not inspector.has_table(name, schema):
            problem = f"has no table {self.table!r}" if name else "needs #TABLE at its end"
            raise DataError(f"{self.shown} {problem}. Tables: {choices(known)}.")
        # Only booleans are converted: SQLite lets a DATE column hold what no date parser takes.
        columns = [
            sql.column(c["name"], c["type"] if isinstance(c["type"], sql.Boolean) else None)
            for c in inspector.get_columns(name, schema)
        ]
        return sql.table(name, *columns, schema=schema)

    @contextmanager
    def _connected(self) -> Iterator["Connection"]:
        from sqlalchemy import exc

        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.SQLAlchemyError as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            for secret in self._secrets:
                reason = reason.replace(secret, "***")
            away = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
            # No cause is attached: a logged traceback would show the driver's unmasked message.
            raise (UnavailableError if away else DataError)(
                f"Cannot read {self.shown}: {reason}"
            ) from None


class PostgresTable(SqlTable):
    _seen: tuple[str, Hashable] = ("", None)

    def stamp(self) -> Hashable:
        """The snapshot moves with any write on the server. Only then are the rows summed up."""
        import sqlalchemy as sql

        with self._connected() as connection:
            snapshot = connection.exec_driver_sql("SELECT txid_current_snapshot()::text").scalar()
            seen = self._seen
            if snapshot != seen[0]:
                checksum = sql.text("count(*), sum(hashtext(ROW(t.*)::text))")
                query = sql.select(checksum).select_from(self._source(connection).alias("t"))
                seen = self._seen = (str(snapshot), tuple(connection.execute(query).one()))
        return seen[1]


class SqliteTable(SqlTable):
    def __init__(self, path: Path, table: str) -> None:
        import sqlalchemy as sql

        if not path.is_file():
            raise DataError(f"{path} does not exist.")
        self.path = path.absolute()
        engine = sql.create_engine("sqlite://", creator=self._connect, poolclass=sql.NullPool)
        super().__init__(engine, table, str(path), [])
        self._lock = threading.Lock()
        self._watcher: tuple[Hashable, sqlite3.Connection] | None = None

    def _connect(self) -> "sqlite3.Connection":
        import sqlite3

        uri = f"{self.path.as_uri()}?mode=ro"
        return sqlite3.connect(uri, _TIMEOUT, uri=True, check_same_thread=False)

    def stamp(self) -> Hashable:
        """`data_version` sees commits that are still in the write-ahead log; file times do not."""
        import sqlite3

        status = file_stamp(self.path)
        # A connection stays with a file that was replaced, and must not cross a fork.
        identity = (os.getpid(), status[:1])
        with self._lock:
            try:
                if self._watcher is None or self._watcher[0] != identity:
                    self._watcher = (identity, self._connect())
                return status, self._watcher[1].execute("PRAGMA data_version").fetchone()
            except sqlite3.Error as error:
                raise UnavailableError(f"Cannot read {self.shown}: {error}") from error


def open_sqlite(source: str) -> TableSource:
    path, table = split_part(source)
    return SqliteTable(Path(path), table)


def open_url(source: str) -> TableSource:
    import sqlalchemy as sql

    written, table = split_part(source)
    shown = replace_passwords(written, "***")
    filled = fill_variables(written)
    try:
        url = sql.make_url(filled)
        if url.get_backend_name() == "sqlite":
            return SqliteTable(Path(url.database or ""), table)
        engine = _engine(url.set(drivername="postgresql") if url.drivername == "postgres" else url)
    except ImportError as error:
        raise DataError(f"{shown} needs the database driver {error.name}. Install it.") from None
    except (sql.exc.ArgumentError, ValueError):
        raise DataError(
            f"{shown} is not a database URL that SQLAlchemy knows. "
            "Write it like postgresql://user:${PASSWORD}@host/database#table."
        ) from None
    secrets = [form for secret in passwords(filled) for form in (secret, unquote(secret))]
    kind = PostgresTable if engine.dialect.name == "postgresql" else SqlTable
    return kind(engine, table, shown, secrets)


def _engine(url: "URL") -> "Engine":
    import sqlalchemy as sql

    backend = url.get_backend_name()
    if backend not in _READ_ONLY:
        return sql.create_engine(url, pool_pre_ping=True)
    if url.get_driver_name() != "pg8000" and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_TIMEOUT)})
    engine = sql.create_engine(url, pool_pre_ping=True, isolation_level="AUTOCOMMIT")

    @sql.event.listens_for(engine, "connect")
    def forbid_writes(connection: Any, _record: Any) -> None:
        cursor = connection.cursor()
        cursor.execute(_READ_ONLY[backend])
        cursor.close()

    return engine
