"""Guesses what each column of a table is, from its name and its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from mossfw.db.table import cell_items
from mossfw.schema.domain import Kind, Row
from mossfw.sheets.headers import header_words, is_verbatim, listed

_POSITION = re.compile(r"[(\[]?-?\d{1,3}\.\d{3,}, ?-?\d{1,3}\.\d{3,}[)\]]?")
_TOLD = re.compile(r"https?://.*|www\..*|\S+@\S+|\+?[\d ().-]{7,}|.*\d(:\d\d|[/-]\d+[/-]\d).*")


class Column:
    def __init__(self, header: str, rows: Sequence[Row]) -> None:
        self.header = header
        self.words = header_words(header)
        self.height = len(rows)
        self.display: str | None = getattr(rows, "displays", {}).get(header)
        """How the source showed the column, if it holds numbers."""
        cells = [row.get(header) for row in rows]
        self.has_lists = any(type(cell) is list for cell in cells)
        self.items = [item for cell in cells for item in cell_items(cell)]
        self._counts = Counter(self.items)
        self.distinct = self._counts.keys()

    def _mostly(self, test: Callable[[Any], object]) -> bool:
        """Whether four items in five pass."""
        spare = len(self.items) // 5
        for item, count in self._counts.items():
            if not test(item) and (spare := spare - count) < 0:
                return False
        return True

    def why_left_out(self) -> str:
        if not self.items:
            return "empty"
        counts_rows = self.height > 5 and self.items == list(range(1, self.height + 1))
        if not self.words or listed("ids") & {self.words[0], self.words[-1]} or counts_rows:
            return "an id"
        if listed("coordinates") & {*self.words} or self._mostly(
            lambda i: _POSITION.fullmatch(str(i))
        ):
            return "coordinates"
        if self.words[-1] in listed("pictures") or (
            self.words[0] in listed("pictures") and is_verbatim(self.header)
        ):
            return "pictures"
        # In a few rows, equal cells may be chance.
        if len(self.distinct) == 1 and len(self.items) == self.height > 4:
            return "the same in every row"
        return ""

    def kind(self) -> Kind:
        if is_verbatim(self.header) and not self.distinct <= {"yes", "no"}:
            return "text"
        if self.distinct <= {"yes", "no"} or self.distinct == {0, 1}:
            return "flag"
        if self._mostly(lambda item: str(item).lower() in ("yes", "no", "true", "false")):
            return "flag"
        if self.display or self._mostly(lambda item: not isinstance(item, str)):
            return "number"
        if self._mostly(lambda item: _TOLD.fullmatch(str(item))):
            return "text"
        if not self._mostly(lambda item: len(str(item).split()) <= 4 and len(str(item)) <= 40):
            return "text"
        repeats = len(self.distinct) <= 0.9 * len(self.items) or self.height < 10
        return "choice" if repeats or self.has_lists or listed("facets") & {*self.words} else "text"

    def name_likeness(self, noun: str) -> tuple[float, ...]:
        """Higher for a better name column: one called so, else text that tells rows apart."""
        words, share = set(self.words), len(self.distinct) / self.height
        plain = not is_verbatim(self.header) and not self.has_lists
        called = words - listed("names") <= listed("things") | {*noun.split()}
        return (
            plain and called and bool(words & listed("names")),
            plain
            and share > 0.5
            and (called or bool(words & listed("names")))
            and not words & listed("facets"),
            plain and self._mostly(lambda item: isinstance(item, str) and len(item) <= 60),
            min(share, 0.9),
        )
