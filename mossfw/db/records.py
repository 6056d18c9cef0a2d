"""A table of people's records: read live from its source, and reached by key alone."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from mossfw.db.attempts import Attempts
from mossfw.db.key_shapes import KeyShapes, squashed
from mossfw.errors import DataError, UnavailableError, choices
from mossfw.schema.domain import RecordSpec, Row
from mossfw.text.tokens import key

SAMPLE = 2000
"""How many rows of a database tell what its columns and keys look like."""


def rows_as_written(source: Any) -> list[Row]:
    """A database's first rows, or all of a file's, with no cell converted: a key is no number."""
    if hasattr(source, "find"):
        return source.head(SAMPLE)
    return source.as_written() if hasattr(source, "as_written") else source.read()


def as_text(cell: Any) -> str:
    """A key or a second factor as its author saw it: workbooks store 42 as 42.0."""
    is_whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else str(int(cell) if is_whole else cell).strip()


def header_named(name: str, headers: Sequence[str]) -> str | None:
    """The header that a name gives, in any letter case."""
    return name if name in headers else next((h for h in headers if key(h) == key(name)), None)


def _outline(factor: str) -> tuple[bool, int]:
    """Whether it has a digit, and its length if it has nothing else."""
    plain = squashed(factor)
    return any(map(str.isdigit, plain)), len(plain) * plain.isdigit()


class Records:
    """It has no way to search, list or count. A source that can `find` is asked for each record;
    any other is held in memory, and read again when it changes."""

    def __init__(
        self, spec: RecordSpec, source: Any, reading: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        """`reading` gives the context in which the source is read, for its code page."""
        self.spec, self.attempts = spec, Attempts()
        self._source, self._reading = source, reading
        self._lock = threading.Lock()
        self._by_key: dict[str, list[Row]] = {}
        self._headers: dict[str, str] = {}
        self._read(self._stamp())

    def _stamp(self) -> Hashable:
        return None if hasattr(self._source, "find") else self._source.stamp()

    def _read(self, stamp: Hashable) -> None:
        with self._reading():
            rows = rows_as_written(self._source)
        spec, present = self.spec, list(dict.fromkeys(h for row in rows[:SAMPLE] for h in row))
        headers = {}
        for name in spec.headers if rows else ():
            if (header := header_named(name, present)) is None:
                raise DataError(
                    f"Table {spec.name!r} has no column {name!r}. It has: {choices(present)}."
                )
            headers[name] = header
        by_key: dict[str, list[Row]] = {}
        for row in rows:
            by_key.setdefault(as_text(row.get(headers[spec.key])), []).append(row)
        by_key.pop("", None)
        self.shapes = KeyShapes(list(by_key)[:: 1 + len(by_key) // SAMPLE])
        verify = headers.get(spec.verify, "")
        factors = filter(None, (as_text(row.get(verify)) for row in rows[:SAMPLE]))
        self._outlines = set(map(_outline, factors))
        self._headers, self._read_at = headers, stamp
        self._by_key = {} if hasattr(self._source, "find") else by_key

    @property
    def has_numbers_for_factors(self) -> bool:
        return {bool(length) for _, length in self._outlines} == {True}

    def may_be_factor(self, typed: str) -> bool:
        """Whether the table has second factors that look like it."""
        return _outline(typed) in self._outlines

    def find(self, typed: str) -> list[Row]:
        """The rows of the one key that was typed, with the domain's columns only."""
        with self._failing_quietly():
            self._refresh()
            headers, spellings = self._headers, self.shapes.spellings(typed)
            by_key = self._by_key
            if headers and hasattr(self._source, "find"):
                by_key = {}
                # A server may compare without regard to case, so its answer is sorted again here.
                for row in self._source.find(headers[self.spec.key], spellings):
                    by_key.setdefault(as_text(row[headers[self.spec.key]]), []).append(row)
        rows = next((by_key[spelling] for spelling in spellings if spelling in by_key), [])
        return [{name: row.get(header) for name, header in headers.items()} for row in rows]

    def _refresh(self) -> None:
        if self._headers and hasattr(self._source, "find"):
            return
        with self._lock:
            if (stamp := self._stamp()) is None or stamp != self._read_at:
                self._read(stamp)

    @contextmanager
    def _failing_quietly(self) -> Iterator[None]:
        """The cause is for the log alone: it may quote a cell, and an error reaches the user."""
        try:
            yield
        except (DataError, UnavailableError) as error:
            logging.getLogger("mossfw").error("Table %r: %s", self.spec.name, error)
            raise UnavailableError(
                f"The {self.spec.plural} cannot be looked up now. The log has the cause."
            ) from None
