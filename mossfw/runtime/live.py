"""Keeps a bot's knowledge in step with its tables."""

import re
import threading
from collections.abc import Hashable, Mapping
from functools import partial
from time import monotonic

from mossfw.db.knowledge import Knowledge
from mossfw.db.packed import Indexes
from mossfw.db.records import Records
from mossfw.errors import DataError, UnavailableError, choices
from mossfw.pipeline.registry import installed
from mossfw.runtime.indexes import build_knowledge, prepare
from mossfw.runtime.stored import Stored
from mossfw.schema.domain import FAQ, TableSpec
from mossfw.sheets.documents import AS_IN_FORMAT_1, decoding
from mossfw.sheets.sources import is_url

# Each reading earns a pause of this many times as long, unless no one would notice it.
_PATIENCE, _QUICK_SECONDS = 20, 0.05
_CREDIT_SECONDS = 60
"""How much pause a table that reports its changes may owe, so that only a busy one goes stale."""
_ONCE_GUESSED = "[\u0400-\u04ff\u3040-\u9fff]"
"""The scripts whose code pages format 1 detected: Cyrillic, Japanese and Chinese."""
_WAIT_SECONDS = 5
"""How long a turn waits for another thread to read the tables."""


class LiveKnowledge:
    def __init__(
        self,
        stored: Stored,
        table: str | Mapping[str, str] | None = None,
        indexes: Indexes | None = None,
    ) -> None:
        """`table` replaces the only table, or tables and the FAQ by name, with a path or URL.

        `indexes` are those of the stored rows, and so of no use once a table is replaced.
        """
        self._stored = stored
        domain = stored.domain
        names = [spec.name for spec in domain.tables] + [spec.name for spec in domain.records]
        if isinstance(table, str):
            if len(only := names or [FAQ] * bool(domain.faq)) != 1:
                raise DataError(f"Say which table to replace, as NAME=SOURCE: {choices(names)}.")
            table = {only[0]: table}
        self._faq = None
        if faq := domain.faq:
            from mossfw.faq.live import LiveFaq  # Other bots start sooner without it.

            names, table = [*names, FAQ], dict(table or {})
            source = table.pop(FAQ, faq.source if is_url(faq.source) else "")
            self._faq = LiveFaq(faq, stored.faq_files, source)
        if unknown := next((name for name in table or () if name not in names), None):
            raise DataError(f"The model has no table {unknown!r}. It has: {choices(names)}.")
        urls = {spec.name: spec.url for spec in stored.domain.tables if spec.url}
        urls |= {spec.name: spec.source for spec in stored.domain.records}
        self._sources = {
            name: installed().open_table(source)
            for name, source in {**urls, **(table or {})}.items()
        }
        self._records = {
            spec.name: Records(spec, self._sources.pop(spec.name), partial(decoding, spec.encoding))
            for spec in stored.domain.records
        }
        self._indexes = None if self._sources else indexes
        self._lock = threading.Lock()
        self._not_before = self._owed_until = 0.0
        self._readings = 0
        self._polled: object = None
        self._encodings = {s.name: self._encoding(s) for s in stored.domain.tables}
        self._load(self._stamp(), first=True)

    def _encoding(self, spec: TableSpec) -> str:
        """Format 1 recorded none. It is detected only for a table that was in such a script."""
        stored = self._stored
        if spec.encoding or stored.manifest.format > 1 or spec.name not in self._sources:
            return spec.encoding
        return AS_IN_FORMAT_1 if re.search(_ONCE_GUESSED, str(stored.rows.get(spec.name))) else ""

    def _stamp(self) -> list[Hashable]:
        return [source.stamp() for source in self._sources.values()]

    def _load(self, stamps: list[Hashable], first: bool = False) -> None:
        began, stored = monotonic(), self._stored
        rows = dict(stored.rows)
        for spec in stored.domain.tables:
            if spec.name in self._sources:
                with decoding(self._encodings[spec.name]):
                    rows[spec.name] = self._sources[spec.name].read()
        domain = stored.domain
        if self._sources:
            from mossfw.sheets.columns import fitted  # A snapshot starts sooner without it.

            domain = fitted(domain, rows)
        # A table that cannot report its changes is mostly read for nothing.
        if (domain, rows) != self._polled:
            knowledge = build_knowledge(
                stored, domain, rows, self._indexes, self._records, self._faq
            )
            if not first:  # Here they are built once, and count as part of the reading.
                prepare(knowledge, stored.manifest.plan)
            self.latest, self._polled = knowledge, (domain, rows) if None in stamps else None
        self._stamps, self._readings = stamps, self._readings + 1
        now = monotonic()
        if None in stamps:
            self._not_before = now + _PATIENCE * (now - began)
        elif not first and now - began > _QUICK_SECONDS:
            self._owed_until = max(self._owed_until, now) + _PATIENCE * (now - began)
            self._not_before = self._owed_until - _CREDIT_SECONDS

    def _reload(self, stamps: list[Hashable]) -> None:
        before = self._readings
        if not self._lock.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError("The table is still being read. Try again shortly.")
        try:
            if stamps != self._stamps or (None in stamps and self._readings == before):
                self._load(stamps)
        finally:
            self._lock.release()

    def current(self) -> Knowledge:
        if self._sources:
            try:
                stamps = self._stamp()
                if (stamps != self._stamps or None in stamps) and monotonic() >= self._not_before:
                    self._reload(stamps)
            except DataError as error:
                raise UnavailableError(f"The table cannot be read now. {error}") from error
        return self.latest
