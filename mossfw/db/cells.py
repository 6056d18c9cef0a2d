"""What a table knows about the inside of its cells: their values, words and quantities.

Each index is built, or read from a bundle, when it is first needed. Rows are given by position,
as inside `Table`.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from itertools import count
from typing import Any

import numpy as np

from mossfw.db.packed import Indexes, Parts, narrowed
from mossfw.db.postings import Numbers, bits_of
from mossfw.db.quantities import Quantities, Range, of_moments, of_texts
from mossfw.db.words import WordIndex, index_words
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import EITHER, cell_items
from mossfw.text.language import Language
from mossfw.text.terms import Terms
from mossfw.text.units import Unit, Units

_FEW_ROWS = 40
_LINK = re.compile(r"://|@|^/|^www\.|\.(com|org|net|co\.uk)\b")


class Cells:
    def __init__(
        self,
        table: str,
        slots: Mapping[str, Slot],
        rows: Sequence[Row],
        numbers: Mapping[str, np.ndarray],
        language: Language,
        indexes: Indexes,
    ) -> None:
        """`numbers` has the columns of numbers, with NaN for an empty cell."""
        self._table, self._slots, self._rows, self._numbers = table, slots, rows, numbers
        self._language, self._indexes = language, indexes
        self._title = next((s.name for s in slots.values() if s.kind == "name"), "")
        self.column = cache(self._column)
        self.texts = cache(self._texts)
        self.quantities = cache(self._quantities)
        self._sorted = cache(lambda slot: np.sort(self.quantities(slot).numbers))

    def index(self, name: str, build: Callable[[], Parts]) -> Parts:
        """One of the table's indexes."""
        return self._indexes.get(f"tables/{self._table}/{name}", build)

    def _column(self, slot: str) -> list[Any]:
        header = self._slots[slot].column
        return [row.get(header) for row in self._rows]

    def _texts(self, slot: str) -> dict[str, list[int]]:
        """The rows that hold each text of a column, or each item of its lists."""
        found: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate(self.column(slot)):
            if cell and type(cell) is str:
                found[cell].append(position)
            else:
                for item in cell_items(cell):
                    found[str(item)].append(position)
        return found

    def tally(self, slot: str, positions: Numbers) -> Counter[Any]:
        """How often each of a column's items occurs in some rows, in the order of those."""
        counts: Counter[Any] = Counter()
        if len(positions) < _FEW_ROWS:
            header = self._slots[slot].column
            counts.update([i for at in positions for i in cell_items(self._rows[at].get(header))])
            return counts
        parts = self.coded(slot)
        codes, cells = parts["codes"].take(positions), parts["cells"]
        rows, first = np.bincount(codes), np.zeros(len(cells), np.intp)
        np.maximum.at(first, codes, np.arange(len(codes), 0, -1))
        order = first.nonzero()[0]
        order = order[np.argsort(-first[order])]
        for code, often in zip(order.tolist(), rows[order].tolist(), strict=True):
            for item in cell_items(cells[code]):
                counts[item] = counts.get(item, 0) + often
        return counts

    def coded(self, slot: str) -> Parts:
        """A column's different cells, and the number of each row's."""

        def build() -> Parts:
            numbers: dict[Any, int] = defaultdict(count().__next__)
            codes = [numbers[tuple(c) if type(c) is list else c] for c in self.column(slot)]
            cells = [list(cell) if type(cell) is tuple else cell for cell in numbers]
            return {"cells": cells, "codes": narrowed(codes)}

        return self.index(f"coded/{slot}", build)

    @cached_property
    def words(self) -> WordIndex:
        """Links and email addresses are left out: their words say nothing of the row."""
        terms = Terms(self._language)

        @cache
        def built() -> dict[str, Parts]:
            worded = (s.name for s in self._slots.values() if s.kind in ("name", "choice", "text"))
            columns = {
                slot: {t: r for t, r in self.texts(slot).items() if " " in t or not _LINK.search(t)}
                for slot in worded
            }
            return index_words(columns, terms)

        def index(name: str) -> Parts:
            return self.index(name, lambda: built()[name])

        indexes = {name: index(name) for name in ("words", "cells", "holders", "pairs")}
        return WordIndex(indexes, terms, self._slots)

    def mentioning(self, words: str, slot: str | None) -> int:
        """The rows with the words, or with one of their alternatives, in a column or in any."""
        index, found = self.words, 0
        for text in words.split(EITHER):
            for cells in index.matching(text, slot, "" if slot else self._title):
                found |= bits_of(index.rows.joined(cells), len(self._rows))
        return found

    def _quantities(self, slot: str) -> Quantities:
        if self._slots[slot].kind == "number":
            positions = np.flatnonzero(~np.isnan(self._numbers[slot]))
            return Quantities(positions, self._numbers[slot][positions])
        parts = self.index(f"quantities/{slot}", lambda: self._in_texts(slot)._asdict())
        unit = Unit(*parts["unit"]) if parts["unit"] else None
        return Quantities(parts["positions"], parts["numbers"], unit, parts["opens"])

    def _in_texts(self, slot: str) -> Quantities:
        kind = self._slots[slot].kind
        if kind in ("date", "time"):
            return of_moments(self.texts(slot))
        return of_texts({} if kind in ("name", "flag") else self.texts(slot), self._units)

    @cached_property
    def _units(self) -> Units:
        return Units(self._language)

    def range(self, slot: str) -> Range | None:
        return self.quantities(slot).range(self._sorted(slot))

    def has_quantity(self, slot: str, number: float) -> bool:
        numbers = self._sorted(slot).data
        return (at := bisect_left(numbers, number)) < len(numbers) and numbers[at] == number

    @cached_property
    def _summary(self) -> Parts:
        def build() -> Parts:
            texts = {
                slot: () if slot in self._numbers else self.texts(slot) for slot in self._slots
            }
            return {
                "variety": {slot: len(own) for slot, own in texts.items()},
                "words": {s: len(own) + "".join(own).count(" ") for s, own in texts.items()},
                "lists": {slot: list in map(type, self.column(slot)) for slot in self._slots},
            }

        return self.index("summary", build)

    def variety(self, slot: str) -> int:
        """How many different texts a column has."""
        return self._summary["variety"][slot]

    def mean_words(self, slot: str) -> float:
        return self._summary["words"][slot] / max(1, self.variety(slot))

    def has_lists(self, slot: str) -> bool:
        return self._summary["lists"][slot]
