"""What a table knows about the inside of its cells: their words, and the quantities in them.

Each index is built when it is first needed. Rows are given by position, as inside `Table`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from mossfw.db.quantities import Quantities, Range, of_moments, of_texts
from mossfw.db.words import WordIndex
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import EITHER, cell_items
from mossfw.text.language import Language
from mossfw.text.terms import Terms
from mossfw.text.units import Units

_LINK = re.compile(r"://|@|^/|^www\.|\.(com|org|net|co\.uk)\b")


class Cells:
    def __init__(
        self,
        slots: Mapping[str, Slot],
        rows: Sequence[Row],
        numbers: Mapping[str, np.ndarray],
        language: Language,
        key_of: Callable[[int], str],
    ) -> None:
        """`numbers` has the columns of numbers, with NaN for an empty cell."""
        self._slots, self._rows, self._numbers = slots, rows, numbers
        self._language, self._key_of = language, key_of
        self.texts = cache(self._texts)
        self.quantities = cache(self._quantities)
        self.has_lists = cache(self._has_lists)

    def _texts(self, slot: str) -> dict[str, list[int]]:
        """The rows that hold each text of a column, or each item of its lists."""
        found: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate([row.get(self._slots[slot].column) for row in self._rows]):
            for item in (cell,) if cell and type(cell) is str else cell_items(cell):
                found[str(item)].append(position)
        return found

    @cached_property
    def words(self) -> WordIndex:
        """Links and email addresses are left out: their words say nothing of the row."""
        worded = (s.name for s in self._slots.values() if s.kind in ("name", "choice", "text"))
        columns = {
            slot: {
                text: rows
                for text, rows in self.texts(slot).items()
                if " " in text or not _LINK.search(text)
            }
            for slot in worded
        }
        return WordIndex(columns, Terms(self._language), self._key_of)

    def mentioning(self, words: str, slot: str | None) -> list[int]:
        """The rows with the words, or with one of their alternatives, in a column or in any."""
        title = next((s.name for s in self._slots.values() if s.kind == "name" and not slot), "")
        cells = (c for text in words.split(EITHER) for c in self.words.matching(text, slot, title))
        return [row for cell in cells for row in cell.rows]

    def _quantities(self, slot: str) -> Quantities:
        kind = self._slots[slot].kind
        if kind == "number":
            positions = np.flatnonzero(~np.isnan(self._numbers[slot]))
            return Quantities(positions, self._numbers[slot][positions])
        if kind in ("date", "time"):
            return of_moments(self.texts(slot))
        return of_texts({} if kind in ("name", "flag") else self.texts(slot), Units(self._language))

    def range(self, slot: str) -> Range | None:
        return self.quantities(slot).range()

    def mean_words(self, slot: str) -> float:
        texts = () if slot in self._numbers else self.texts(slot)
        return sum(text.count(" ") + 1 for text in texts) / max(1, len(texts))

    def _has_lists(self, slot: str) -> bool:
        return any(type(row.get(self._slots[slot].column)) is list for row in self._rows)
