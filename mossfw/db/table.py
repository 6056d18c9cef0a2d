"""A table indexed for search. A set of rows is one integer, with a bit for each row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mossfw.errors import DataError, choices
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import DONTCARE, Value
from mossfw.text.tokens import key, parse_number

# A value in fewer rows than this keeps a list of them: its bit set would mostly hold zeros.
# In a small table that costs nothing.
_DENSE, _SMALL_TABLE = 64, 2000
_YES = frozenset(["yes", "y", "true", "t", "1", "x"])


def cell_items(cell: Any) -> list[Any]:
    """A cell's values: none for an empty cell, several for a list."""
    if isinstance(cell, list):
        return cell
    return [] if cell is None or cell == "" else [cell]


def as_flag(cell: Any) -> str:
    return "yes" if str(cell).strip().lower() in _YES else "no"


def _as_number(cell: Any) -> float:
    number = cell if isinstance(cell, int | float) else parse_number(str(cell))
    return np.nan if number is None else number


def _pack(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


class Table:
    def __init__(self, name: str, slots: Sequence[Slot], rows: Sequence[Row]) -> None:
        self.name = name
        self.slots = {slot.name: slot for slot in slots}
        self.rows = _under_own_names(name, slots, rows)
        self.everything = (1 << len(self.rows)) - 1
        self.values: dict[str, dict[str, str]] = {}
        """For each slot that is matched by value, the table's spelling by key."""
        self._rows_with: dict[str, dict[str, int | list[int]]] = {}
        self._numbers: dict[str, np.ndarray] = {}
        self._filled: dict[str, int] = {}
        self._meanings = {
            (slot.name, key(synonym)): key(value)
            for slot in slots
            for value, synonyms in slot.synonyms.items()
            for synonym in synonyms
        }
        for slot in slots:
            if slot.kind == "number":
                numbers = [_as_number(row.get(slot.column)) for row in self.rows]
                self._numbers[slot.name] = np.array(numbers, dtype=float)
                self._check_numbers(slot)
            elif slot.kind != "text":
                self._index(slot)

    def _check_numbers(self, slot: Slot) -> None:
        """A column that can no longer be compared would make every search on it find nothing."""
        numbers = self._numbers[slot.name]
        cells = (self.rows[place].get(slot.column) for place in np.flatnonzero(np.isnan(numbers)))
        odd = [cell for cell in cells if cell_items(cell)]
        if len(odd) > np.isfinite(numbers).sum():
            raise DataError(
                f"Column {slot.column!r} of table {self.name!r} must hold numbers in one unit, but "
                f"has {choices(map(repr, set(map(str, odd[:50]))))[:200]}."
            )

    def _index(self, slot: Slot) -> None:
        by_spelling: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate([row.get(slot.column) for row in self.rows]):
            for item in (cell,) if cell and type(cell) is str else cell_items(cell):
                by_spelling[str(item)].append(position)
        self._filled[slot.name] = self._bits([p for held in by_spelling.values() for p in held])
        by_key: dict[str, list[int]] = {}
        spellings = self.values[slot.name] = {}
        for text, positions in by_spelling.items():
            text = as_flag(text) if slot.kind == "flag" else text
            folded = key(text)
            spellings.setdefault(folded, text)
            by_key.setdefault(folded, []).extend(positions)
        fewest = _DENSE if len(self.rows) > _SMALL_TABLE else 0
        self._rows_with[slot.name] = {
            folded: self._bits(positions) if len(positions) >= fewest else positions
            for folded, positions in by_key.items()
        }

    def _bits(self, positions: list[int]) -> int:
        if len(positions) < _DENSE:
            return sum(1 << position for position in set(positions))
        mask = np.zeros(len(self.rows), dtype=bool)
        mask[positions] = True
        return _pack(mask)

    def having(self, slot: str, values: Iterable[str]) -> int:
        """The rows in which a slot has any of the values."""
        found = 0
        for value in values:
            if slot in self._numbers:
                found |= _pack(self._numbers[slot] == _as_number(value))
            else:
                index = self._rows_with.get(slot, {})
                rows = index.get(value) or index.get(key(value))
                rows = rows or index.get(self._meanings.get((slot, key(value)), ""), 0)
                found |= rows if isinstance(rows, int) else self._bits(rows)
        return found

    def constraints(self, state: Mapping[str, Value]) -> dict[str, Value]:
        """The part of a state that narrows this table."""
        return {s: value for s, value in state.items() if s in self.slots and value != DONTCARE}

    def search(self, state: Mapping[str, Value]) -> int:
        """The rows that fit a state. A row that lacks a column fits no constraint on it."""
        found = self.everything
        for slot, value in self.constraints(state).items():
            if isinstance(value, dict):
                found &= self._meeting(slot, value)
            else:
                found &= self.having(slot, [value] if isinstance(value, str) else value)
        return found

    def _meeting(self, slot: str, condition: Mapping[str, Any]) -> int:
        found = self._filled.get(slot, self.everything)
        found &= ~self.having(slot, condition.get("not", ()))
        for value in condition.get("all", ()):
            found &= self.having(slot, [value])
        if slot in self._numbers:
            numbers = self._numbers[slot]
            low, high = condition.get("min", -np.inf), condition.get("max", np.inf)
            found &= _pack((numbers >= low) & (numbers <= high))
        return found

    def first(self, found: int, state: Mapping[str, Value]) -> int:
        """The position of the row to offer: the one the state picks, else the table's first."""
        for slot, value in reversed(list(state.items())):
            if isinstance(value, dict) and "pick" in value and slot in self._numbers:
                positions = self._positions(found)
                numbers = self._numbers[slot][positions]
                best = numbers.argmin() if value["pick"] == "lowest" else numbers.argmax()
                return int(positions[best])
        return (found & -found).bit_length() - 1

    def _positions(self, found: int) -> np.ndarray:
        raw = np.frombuffer(found.to_bytes(len(self.rows) // 8 + 1, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(raw, bitorder="little").view(bool))

    def each(self, found: int) -> Iterator[Row]:
        return map(self.rows.__getitem__, self._positions(found))


def _under_own_names(table: str, slots: Sequence[Slot], rows: Sequence[Row]) -> list[Row]:
    """Keep the domain's columns only, whatever the letter case of the file's header."""
    headers = {key(header): header for header in set().union(*rows)}
    missing = [slot.column for slot in slots if key(slot.column) not in headers]
    if rows and missing:
        raise DataError(
            f"Table {table!r} has no column {missing[0]!r}. It has: {choices(headers.values())}."
        )
    pairs = [(slot.column, headers.get(key(slot.column))) for slot in slots]
    return [{column: row[header] for column, header in pairs if header in row} for row in rows]
