"""Conversations in SQLite: a file that workers share, or a database private to the process.

Statements run on the event loop, since each takes less time than a hop to a thread would.
Waiting for another process's lock does not block the loop. A transaction costs more than a turn's
statements, so turns that arrive together share one. None is answered before it has committed.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import monotonic, time
from typing import Any, TypeVar

from mossfw.errors import DataError, UnavailableError
from mossfw.serving.stores.base import FORMAT, PATIENCE, Entry, Head, Marks, Place, Topic, Unfiled
from mossfw.serving.stores.rounds import Together

T = TypeVar("T")

_BATCH = 200
_APPLICATION = int.from_bytes(b"moss")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS conversations (
    id TEXT PRIMARY KEY, expires REAL, version INTEGER, turns INTEGER, context BLOB, claim BLOB,
    format INTEGER
);
CREATE TABLE IF NOT EXISTS turns (
    conversation TEXT, number INTEGER, key TEXT, record BLOB, UNIQUE (conversation, number)
);
CREATE TABLE IF NOT EXISTS unfiled (ticket INTEGER PRIMARY KEY, conversation TEXT, number INTEGER);
CREATE TABLE IF NOT EXISTS marks (
    conversation TEXT, number INTEGER, listing TEXT, topic TEXT, score REAL,
    PRIMARY KEY (conversation, number, listing, topic)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS topics (
    listing TEXT, topic TEXT, turns INTEGER, score REAL, PRIMARY KEY (listing, topic)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS members (
    name TEXT, member TEXT, expires REAL, UNIQUE (name, member)
);
CREATE INDEX IF NOT EXISTS by_group ON members (name, expires);
CREATE INDEX IF NOT EXISTS members_by_expiry ON members (expires);
CREATE INDEX IF NOT EXISTS by_expiry ON conversations (expires);
CREATE INDEX IF NOT EXISTS by_key ON turns (conversation, key) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_topic ON marks (listing, topic, score);
CREATE INDEX IF NOT EXISTS by_rank ON topics (listing, score - turns);
DROP INDEX IF EXISTS by_confidence;
DROP TRIGGER IF EXISTS erase;
CREATE TRIGGER erase AFTER DELETE ON conversations BEGIN
    DELETE FROM turns WHERE conversation = OLD.id;
    DELETE FROM marks WHERE conversation = OLD.id;
END;
CREATE TRIGGER IF NOT EXISTS mark AFTER INSERT ON marks BEGIN
    INSERT INTO topics VALUES (NEW.listing, NEW.topic, 1, NEW.score)
        ON CONFLICT (listing, topic) DO UPDATE SET turns = turns + 1, score = min(score, NEW.score);
END;
CREATE TRIGGER IF NOT EXISTS unmark AFTER DELETE ON marks BEGIN
    UPDATE topics SET turns = turns - 1,
        score = (SELECT min(score) FROM marks WHERE listing = OLD.listing AND topic = OLD.topic)
        WHERE listing = OLD.listing AND topic = OLD.topic;
    DELETE FROM topics WHERE listing = OLD.listing AND topic = OLD.topic AND turns = 0;
END;
INSERT INTO unfiled (conversation, number) SELECT conversation, number FROM turns ORDER BY rowid;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_LIVE_TURNS = "FROM turns CROSS JOIN conversations ON id = conversation WHERE expires > ?"
_HEAD = """
SELECT version, turns, context, claim, format,
    (SELECT record FROM turns WHERE conversation = id AND key = ?)
FROM conversations WHERE id = ? AND expires > ?
"""

_Swap = tuple[str, int, Head, Entry | None, float]
"""The arguments of a `write`."""


class SqliteStore:
    def __init__(self, path: Path | None) -> None:
        """With no path, pages beyond the cache go to a nameless file that ends with the process.

        That keeps every turn and still bounds the memory in use.
        """
        self._path, self._shown = path, str(path or "memory")
        self._reads = Together(partial(self._run, self._read))
        self._writes = Together(partial(self._run, self._write))
        try:
            if path and not path.exists():
                path.touch(mode=0o600)  # It will hold what users said.
            self._connect()
        except (OSError, sqlite3.Error) as error:
            raise DataError(
                f"Cannot keep conversations in {self._shown}: {error}. Choose another --store."
            ) from None

    def _connect(self) -> None:
        inode = self._path.stat().st_ino if self._path else 0
        db = sqlite3.connect(self._path or "", PATIENCE, isolation_level=None)
        names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        owner, format_ = db.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if names and owner != _APPLICATION:
            raise sqlite3.DatabaseError("it is another program's database")
        if format_ > FORMAT:
            raise sqlite3.DatabaseError(f"it has format {format_}, which needs a newer mossfw")
        if self._path:
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
            )
        else:
            db.executescript("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -8192")
        if format_ < FORMAT or "topics" not in names:
            db.executescript(_SCHEMA)
        db.execute("PRAGMA busy_timeout = 0")
        self._db, self._inode = db, inode

    async def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        deadline, pause = 0.0, 0.001
        while True:
            try:
                # SQLite would go on writing to a file that was moved or deleted.
                if self._path and self._path.stat().st_ino != self._inode:
                    self._empty_log()  # Or it would be played into the new file.
                    old = self._db
                    self._connect()
                    old.close()
                return work(*arguments)
            except (OSError, sqlite3.Error) as error:
                deadline = deadline or monotonic() + PATIENCE
                is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or monotonic() > deadline:
                    raise UnavailableError(f"The store {self._shown} failed: {error}.") from None
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.02)

    async def _query(self, statement: str, *values: Any) -> list[Any]:
        return await self._run(lambda: self._db.execute(statement, values).fetchall())

    async def read(self, conversation: str, key: str | None = None) -> tuple[Head, bytes | None]:
        return await self._reads((conversation, key))

    def _read(self, asked: Sequence[tuple[str, str | None]]) -> list[tuple[Head, bytes | None]]:
        db, now = self._db, time()
        if len(asked) > 1:
            db.execute("BEGIN")
        with db:
            found = [db.execute(_HEAD, (key, name, now)).fetchone() for name, key in asked]
        return [(Head(*row[:5]), row[5]) if row else (Head(), None) for row in found]

    async def write(
        self, conversation: str, seen: int, head: Head, entry: Entry | None, lifetime: float
    ) -> bool:
        swap = (conversation, seen, head, entry, lifetime)
        return await (self._run(self._write_through, swap) if head.claim else self._writes(swap))

    def _write_through(self, swap: _Swap) -> bool:
        """A claim must outlast a power cut too, or its action could run again."""
        self._db.execute("PRAGMA synchronous = FULL")
        try:
            return self._write([swap])[0]
        finally:
            self._db.execute("PRAGMA synchronous = NORMAL")

    def _write(self, swaps: Sequence[_Swap]) -> list[bool]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            return [self._swap(*swap) for swap in swaps]

    def _swap(
        self, conversation: str, seen: int, head: Head, entry: Entry | None, lifetime: float
    ) -> bool:
        db, now = self._db, time()
        if seen:
            written = db.execute(
                "UPDATE conversations SET expires = ?, version = ?, turns = ?, context = ?,"
                " claim = ?, format = ? WHERE id = ? AND version = ?",
                (now + lifetime, *head, conversation, seen),
            )
        else:
            db.execute(
                "DELETE FROM conversations WHERE id = ? AND expires <= ?", (conversation, now)
            )
            written = db.execute(
                "INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?)",
                (conversation, now + lifetime, *head),
            )
        if written.rowcount and entry:
            db.execute(
                "REPLACE INTO turns (conversation, number, key, record) VALUES (?, ?, ?, ?)",
                (conversation, *entry),
            )
            db.execute("INSERT INTO unfiled VALUES (NULL, ?, ?)", (conversation, entry.number))
        return bool(written.rowcount)

    async def records(self, conversation: str) -> list[bytes]:
        rows = await self._query(
            f"SELECT record {_LIVE_TURNS} AND conversation = ? ORDER BY number",
            *(time(), conversation),
        )
        return [record for (record,) in rows]

    async def unfiled(self, count: int) -> list[Unfiled]:
        record = (
            "SELECT record FROM turns WHERE conversation = u.conversation AND number = u.number"
        )
        rows = await self._query(
            f"SELECT *, ({record}), ({record} - 1) FROM unfiled u ORDER BY ticket LIMIT ?", count
        )
        return [Unfiled(row[0], Place(*row[1:3]), *row[3:]) for row in rows]

    async def file(self, filings: Sequence[tuple[Unfiled, Marks]]) -> None:
        await self._run(self._file, filings)

    def _file(self, filings: Sequence[tuple[Unfiled, Marks]]) -> None:
        db, at = self._db, "WHERE conversation = ? AND number = ?"
        db.execute("BEGIN IMMEDIATE")
        with db:
            for turn, marks in filings:
                dequeue = f"DELETE FROM unfiled {at} AND ticket = ?"
                for place in (
                    marks if db.execute(dequeue, (*turn.place, turn.ticket)).rowcount else ()
                ):
                    db.execute(f"DELETE FROM marks {at}", place)
                    db.executemany(
                        f"INSERT INTO marks SELECT conversation, number, ?, ?, ? FROM turns {at}",
                        [(*mark, *place) for mark in marks[place]],
                    )

    async def topics(self, listing: str, start: int, count: int) -> list[Topic]:
        rows = await self._query(
            f"SELECT topic, t.turns, (SELECT record {_LIVE_TURNS} AND (conversation, number) ="
            "  (SELECT conversation, number FROM marks WHERE listing = t.listing"
            "   AND topic = t.topic ORDER BY score LIMIT 1)) "
            "FROM topics t WHERE listing = ? ORDER BY score - t.turns, topic LIMIT ? OFFSET ?",
            *(time(), listing, count, start),
        )
        return list(map(Topic._make, rows))

    async def erase(self, conversation: str) -> None:
        await self._query("DELETE FROM conversations WHERE id = ?", conversation)

    async def join(self, groups: Sequence[str], member: str, lifetime: float) -> None:
        rows = ", ".join(["(?, ?, ?)"] * len(groups))
        values = (value for group in groups for value in (group, member, time() + lifetime))
        await self._query(f"REPLACE INTO members VALUES {rows}", *values)

    async def members(self, group: str, limit: int = -1) -> list[str]:
        rows = await self._query(
            "SELECT member FROM members WHERE name = ? AND expires > ? "
            "ORDER BY expires DESC LIMIT ?",
            *(group, time(), limit),
        )
        return [member for (member,) in rows]

    def _drop_expired(self, table: str) -> int:
        expired = f"SELECT rowid FROM {table} WHERE expires <= ? LIMIT {_BATCH}"
        return self._db.execute(
            f"DELETE FROM {table} WHERE rowid IN ({expired})", (time(),)
        ).rowcount

    async def sweep(self) -> None:
        for table in ("conversations", "members"):
            while await self._run(self._drop_expired, table) == _BATCH:
                await asyncio.sleep(0.01)
        await self._run(self._empty_log)  # Erased text stays in the log until then.

    def _empty_log(self) -> None:
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    async def close(self) -> None:
        self._db.close()
