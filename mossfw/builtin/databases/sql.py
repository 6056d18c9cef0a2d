"""Tables in SQL databases. Connections are read-only, and SQLAlchemy quotes every name."""

import os
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote
from uuid import UUID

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
from mossfw.builtin.databases.files import file_stamp, untyped_rows

if TYPE_CHECKING:
    import sqlite3

    from sqlalchemy import URL, Connection, Engine

T = TypeVar("T")

_TIMEOUT, _LOCK_TIMEOUT, _READ_TIMEOUT = 5, 2, 30
"""Seconds to wait for a server, for a lock, and for a whole table."""
# Summing up a view takes at most a twentieth of the time, unless no one would notice it.
_PATIENCE, _QUICK_SECONDS = 20, 0.02
_MOST_LINES = 1000
"""Of one record."""
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_READS_CLOCK = re.compile(r"now|current_|\(\s*\)", re.IGNORECASE)


class SqlTable:
    def __init__(self, engine: "Engine", table: str, shown: str, secrets: list[str]) -> None:
        self.engine = engine
        self.table = table
        self.shown = shown
        self._secrets = secrets
        self._known: Any = None
        """The table's columns as they were last read, so that a lookup is one query."""

    @property
    def table_name(self) -> str:
        """The name of the table that was read. A database's only table need not be named."""
        return str(getattr(self._known, "name", ""))

    def stamp(self) -> Hashable:
        return None

    def read(self) -> list[Row]:
        sheet = self._within(_READ_TIMEOUT + _TIMEOUT, partial(self._fetch, MAX_ROWS + 1))
        if len(sheet.lines) > MAX_ROWS:
            raise DataError(f"{self.shown} is over the limit of {MAX_ROWS:,} rows. Use a view.")
        return typed_rows(sheet)

    def head(self, count: int) -> list[Row]:
        """Some rows, with no cell converted."""
        return untyped_rows(self._within(_READ_TIMEOUT + _TIMEOUT, partial(self._fetch, count)))

    def find(self, column: str, keys: Sequence[str]) -> list[Row]:
        """The rows whose cell is one of the keys, by one query that has the keys as parameters."""
        try:
            fetch = partial(self._fetch, _MOST_LINES, (column, keys))
            return untyped_rows(self._within(2 * _TIMEOUT, fetch))
        except (DataError, UnavailableError):
            self._known = None  # The table may have lost a column.
            raise

    def _fetch(self, limit: int, where: tuple[str, Sequence[str]] | None = None) -> Sheet:
        import sqlalchemy as sql

        with self._reading() as connection:
            if (source := self._known) is None or not where:
                source = self._known = self._source(connection)
            query = sql.select(*map(self._selected, source.c)).limit(limit)
            if where and where[0] not in source.c:
                raise DataError(f"{self.shown} has no column {where[0]!r}.")
            if where:
                query = query.where(self._among(source.c[where[0]], where[1]))
            lines = [(number, list(row)) for number, row in enumerate(connection.execute(query), 1)]
        return Sheet(self.shown, [str(column.name) for column in source.c], lines)

    def _among(self, column: Any, keys: Sequence[str]) -> Any:
        """The keys take the column's type: an index serves no comparison that converts the cell."""
        import sqlalchemy as sql

        numbers = [int(key) for key in keys if _WHOLE_NUMBER.fullmatch(key)]
        kind = getattr(column.type, "data_type", column.type)  # That of a PostgreSQL domain.
        if isinstance(kind, sql.Integer | sql.Numeric | sql.Float):
            return sql.type_coerce(column, sql.BigInteger).in_(numbers)
        values: list[Any] = list(keys)
        if isinstance(kind, sql.Uuid):
            values = []
            for key in keys:
                with suppress(ValueError):
                    values.append(str(UUID(key)))
        elif self.engine.dialect.name == "sqlite":  # Any of its columns may hold numbers.
            values += numbers
        untyped = sql.types.NullType()
        return sql.type_coerce(column, untyped).in_([sql.literal(v, untyped) for v in values])

    def _selected(self, column: Any) -> Any:
        """Only booleans are converted: SQLite lets a DATE column hold what no date parser takes."""
        import sqlalchemy as sql

        is_flag = isinstance(column.type, sql.Boolean)
        return column if is_flag else sql.type_coerce(column, sql.types.NullType())

    def _within(self, seconds: float, work: Callable[[], T]) -> T:
        """A server's own time limits do not hold if it hangs, or a pooler queues the query."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(seconds)
        except TimeoutError:
            raise UnavailableError(f"{self.shown} gave no answer in {seconds} seconds.") from None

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
        columns = [sql.column(c["name"], c["type"]) for c in inspector.get_columns(name, schema)]
        return sql.table(name, *columns, schema=schema)

    @contextmanager
    def _reading(self) -> Iterator["Connection"]:
        """A connection that cannot write and does not wait long, where the database allows it."""
        with self._connected() as connection:
            yield connection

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
    """Leaves nothing on a connection, which a pooler hands to other programs next."""

    _seen: tuple[str, Hashable] = ("", None)
    _expires = float("inf")

    @contextmanager
    def _reading(self) -> Iterator["Connection"]:
        with self._connected() as connection:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}s'")
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{_READ_TIMEOUT}s'")
            yield connection

    def _selected(self, column: Any) -> Any:
        """The server words what drivers refuse or garble, such as `infinity` and enum arrays."""
        import sqlalchemy as sql
        from sqlalchemy.dialects.postgresql import DOMAIN, HSTORE

        plain = (sql.Boolean, sql.Integer, sql.Numeric, sql.Float, sql.JSON, sql.LargeBinary)
        if isinstance(column.type, plain):
            return super()._selected(column)
        if isinstance(column.type, sql.ARRAY | DOMAIN | HSTORE | sql.types.NullType):
            return sql.func.to_json(column)
        return sql.cast(column, sql.Text)

    def stamp(self) -> Hashable:
        """The snapshot moves with any write on the server. Only then are the rows summed up.

        A view's rows may also change with the clock, so its sum is only good for a moment.
        """
        snapshot, seen = self._within(_TIMEOUT, self._snapshot), self._seen
        if snapshot != seen[0] or time.monotonic() >= self._expires:
            seen = self._seen = (snapshot, self._within(_READ_TIMEOUT + _TIMEOUT, self._checksum))
        return seen[1]

    def _snapshot(self) -> str:
        with self._connected() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            return str(connection.exec_driver_sql("SELECT txid_current_snapshot()::text").scalar())

    def _checksum(self) -> Hashable:
        import sqlalchemy as sql

        with self._reading() as connection:
            source = self._source(connection)
            name = connection.dialect.identifier_preparer.format_table(source)
            computed = sql.text(
                "SELECT relkind IN ('v', 'f') OR relrowsecurity FROM pg_class "
                "WHERE oid = to_regclass(:name)"
            )
            is_computed = connection.execute(computed, {"name": name}).scalar()
            began, checksum = time.monotonic(), sql.text("count(*), sum(hashtext(ROW(t.*)::text))")
            found = connection.execute(sql.select(checksum).select_from(source.alias("t"))).one()
        took = time.monotonic() - began
        rest = _PATIENCE * took if took > _QUICK_SECONDS else 0
        self._expires = float("inf") if is_computed is False else began + rest
        return tuple(found)


class MysqlTable(SqlTable):
    @contextmanager
    def _reading(self) -> Iterator["Connection"]:
        with self._connected() as connection:
            # MySQL has no lock timeout for one transaction, so this one is put back.
            connection.exec_driver_sql(f"SET SESSION lock_wait_timeout = {_LOCK_TIMEOUT}")
            try:
                connection.exec_driver_sql("START TRANSACTION READ ONLY")
                yield connection
            finally:
                if not connection.invalidated:
                    connection.exec_driver_sql("SET SESSION lock_wait_timeout = DEFAULT")

    def _selected(self, column: Any) -> Any:
        """Drivers give `BIT` as bytes, and `JSON` and `SET` as text."""
        import sqlalchemy as sql
        from sqlalchemy.dialects.mysql import BIT, SET

        is_packed = isinstance(column.type, BIT | SET | sql.JSON)
        return column if is_packed else super()._selected(column)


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
        """`data_version` sees commits that are still in the write-ahead log; file times do not.

        A view that reads the clock changes with no commit, so it is read again each second.
        """
        import sqlite3

        status = file_stamp(self.path)
        # A connection stays with a file that was replaced, and must not cross a fork.
        identity = (os.getpid(), status[:1])
        if not self._lock.acquire(timeout=_TIMEOUT):
            raise UnavailableError(f"Cannot read {self.shown}: database is locked")
        try:
            if self._watcher is None or self._watcher[0] != identity:
                self._watcher = (identity, self._connect())
            run = self._watcher[1].execute
            schema = run("SELECT name, sql FROM sqlite_master WHERE type = 'view'")
            views = {name.lower(): text for name, text in schema}
            is_view = not self.table or self.table.lower() in views
            ticks = is_view and any(map(_READS_CLOCK.search, views.values()))
            return status, run("PRAGMA data_version").fetchone(), ticks and int(time.time())
        except sqlite3.Error as error:
            raise UnavailableError(f"Cannot read {self.shown}: {error}") from error
        finally:
            self._lock.release()


_SERVERS: dict[str, type[SqlTable]] = {
    "postgresql": PostgresTable,
    "mysql": MysqlTable,
    "mariadb": MysqlTable,
}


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
    return _SERVERS.get(engine.dialect.name, SqlTable)(engine, table, shown, secrets)


def _engine(url: "URL") -> "Engine":
    import sqlalchemy as sql

    if url.get_backend_name() not in _SERVERS:
        return sql.create_engine(url, pool_pre_ping=True)
    driver = url.get_driver_name()
    if driver != "pg8000" and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_TIMEOUT)})
    # A prepared statement would stay on a pooler's connection, and clash with the next client's.
    options = {"prepare_threshold": None} if driver == "psycopg" else {}
    return sql.create_engine(url, pool_pre_ping=True, pool_timeout=_TIMEOUT, connect_args=options)
