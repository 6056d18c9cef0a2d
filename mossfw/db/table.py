"""The query interface, `Table` and `Selection`, over rows in memory.

Inside, a set of rows is one integer with a bit for each row's position. Callers get rows and keys.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import compress, islice
from typing import Any

import numpy as np
from attrs import define

from mossfw.db.cells import Cells
from mossfw.db.keys import ANY_MARGIN, Namesakes
from mossfw.db.packed import LONG, Indexes, PackedList, Parts
from mossfw.db.postings import Groups, Numbers, bits_of, bits_where, grouped, positions_in
from mossfw.db.quantities import as_quantity
from mossfw.errors import DataError, PluginError, choices
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import DONTCARE, Value, cell_items, is_value
from mossfw.text.language import Language
from mossfw.text.tokens import key, parse_number

_CACHED = 1024
"""How many sets of rows of each kind a table remembers."""
_FEW_TO_SORT, _WARM_ROWS, _WARM_VALUES = 300, 2000, 60
_YES = "yes|true|ja|oui|sí|si|sì|sim|да|是|有|はい"
_NO = "no|false|nein|nee|non|não|нет|否|无|没有|いいえ"
# "Yes, at weekends" is a yes, but "no minimum order" is not a no.
_FLAG = re.compile(
    rf"(?P<yes>(?:{_YES})\b.*|[yt1x✓✔✅]|1\.0)|(?:{_NO})(?:\s*[-–—(,;:.!].*)?|[nf0✗✘❌]|0\.0|none"
)
_CLAUSES: dict[str, tuple[type, ...]] = {"min": (int, float), "max": (int, float), "pick": (str,)}
_CLAUSES |= dict.fromkeys(("not", "all", "has", "lacks", "about", "not_about"), (list,))


def as_flag(cell: Any) -> str:
    """`yes` or `no`, or nothing for a cell such as "free", which only a person can judge."""
    match = _FLAG.fullmatch(str(cell).strip().lower())
    return "" if match is None else "yes" if match["yes"] else "no"


def _as_number(cell: Any) -> float:
    number = cell if isinstance(cell, int | float) else parse_number(str(cell))
    return np.nan if number is None else number


def _as_texts(slot: str, values: Any) -> list[str]:
    """One value or several, as the list of strings that a state would hold."""
    items = values if isinstance(values, list | tuple | set | frozenset) else [values]
    if not all(isinstance(item, str | int | float) for item in items):
        raise PluginError(f"{slot!r} cannot be {values!r}. Give strings or numbers.")
    return [as_flag(item) if isinstance(item, bool) else str(item) for item in items]


def _as_clause(slot: str, clause: str, part: Any) -> Any:
    """A clause that is not of its usual type, as a state would hold it."""
    if clause not in _CLAUSES:
        raise PluginError(f"{slot!r} has no condition {clause!r}. Choose: {choices(_CLAUSES)}.")
    if clause not in ("min", "max"):
        return _as_texts(slot, part)
    if is_value({clause: part}) or (isinstance(part, str) and not np.isnan(as_quantity(part))):
        return part
    if np.isnan(number := _as_number(part)):
        raise PluginError(f"The {clause} of {slot!r} must be a number, date or time, not {part!r}.")
    return number


class Table:
    def __init__(
        self,
        name: str,
        slots: Sequence[Slot],
        rows: Sequence[Row],
        language: Language | None = None,
        others: Collection[str] = (),
        indexes: Indexes | None = None,
    ) -> None:
        """The language is needed to search by words, or by the quantities in a text.

        `others` are the domain's slots, which a state may hold besides this table's. `indexes`
        may hold what was built from these very rows before.
        """
        self.name, self._others = name, others
        self.slots = {slot.name: slot for slot in slots}
        stored = isinstance(rows, PackedList)
        self.rows: Sequence[Row] = rows if stored else _under_own_names(name, slots, rows)
        self._everything = (1 << len(self.rows)) - 1
        self.values: dict[str, Mapping[str, str]] = {}
        """For each slot that is matched by value, the table's spelling by key."""
        self._groups: dict[str, tuple[Mapping[str, int], Groups]] = {}
        self._numbers: dict[str, np.ndarray] = {}
        self._filled: dict[str, int] = {}
        self._name = next((slot for slot in slots if slot.kind == "name"), None)
        self._details = sorted(slot.column for slot in slots if slot is not self._name)
        self._namesakes: dict[str, Namesakes] = {}
        self._meanings = {
            (slot.name, key(synonym)): key(value)
            for slot in slots
            for value, synonyms in slot.synonyms.items()
            for synonym in synonyms
        }
        self.cells = Cells(
            name, self.slots, self.rows, self._numbers, language or {}, indexes or Indexes()
        )
        self._mentioning = lru_cache(_CACHED)(self.cells.mentioning)
        self._having = lru_cache(_CACHED)(self._rows_having)
        self._between = lru_cache(_CACHED)(self._rows_between)
        self._ranks = cache(self._ranks_of)
        for slot in slots:
            if slot.kind == "number":
                parts = self.cells.index(f"numbers/{slot.name}", partial(self._read_numbers, slot))
                self._numbers[slot.name] = parts["numbers"]
            elif slot.kind != "text":
                parts = self.cells.index(f"values/{slot.name}", partial(self._read_values, slot))
                self.values[slot.name] = parts["spellings"]
                self._groups[slot.name] = parts["groups"], Groups(parts)
                self._filled[slot.name] = bits_of(parts["items"].data, len(self.rows))

    def _read_numbers(self, slot: Slot) -> Parts:
        """A column that can no longer be compared would make every search on it find nothing."""
        numbers = np.array(list(map(_as_number, self.cells.column(slot.name))), dtype=float)
        cells = compress(self.cells.column(slot.name), np.isnan(numbers).tolist())
        odd = [cell for cell in cells if cell_items(cell)]
        if len(odd) > np.isfinite(numbers).sum():
            raise DataError(
                f"Column {slot.column!r} of table {self.name!r} must hold numbers in one unit, but "
                f"has {choices(map(repr, set(map(str, odd[:50]))))[:200]}."
            )
        return {"numbers": numbers}

    def _read_values(self, slot: Slot) -> Parts:
        """The rows that hold each value of a column, whatever its spelling."""
        by_key: dict[str, list[int]] = {}
        spellings: dict[str, str] = {}
        for text, positions in self.cells.texts(slot.name).items():
            if text := as_flag(text) if slot.kind == "flag" else text:
                spellings.setdefault(folded := key(text), text)
                by_key.setdefault(folded, []).extend(positions)
        groups = {folded: number for number, folded in enumerate(by_key)}
        return {"spellings": spellings, "groups": groups} | grouped(by_key.values())

    def warm_up(self) -> None:
        """Work out now the first rows' keys, and the rows that have or mention the first values."""
        self.filter().limit(_WARM_ROWS).keys()
        for slot, known in self.values.items():
            if self.slots[slot].kind != "name":
                self.cells.coded(slot)
            for text in islice(known.values(), _WARM_VALUES) if len(known) < LONG else ():
                self.search({slot: text})
                self.search({slot: {"about": [text]}})

    def having(self, slot: str, values: Iterable[str]) -> int:
        """The rows in which a slot has any of the values."""
        found = 0
        for value in values:
            found |= self._having(slot, str(value))
        return found

    def _rows_having(self, slot: str, value: str) -> int:
        if slot in self._numbers:
            return bits_where(self._numbers[slot] == _as_number(value))
        return bits_of(self._holders(slot, value), len(self.rows))

    def _holders(self, slot: str, value: str) -> Numbers:
        if slot not in self._groups:
            return ()
        numbers, groups = self._groups[slot]
        if (group := numbers.get(value)) is None and (
            group := numbers.get(folded := key(value))
        ) is None:
            group = numbers.get(self._meanings.get((slot, folded), ""))
        return () if group is None else groups[group]

    def constraints(self, state: Mapping[str, Value]) -> dict[str, Value]:
        """The part of a state that narrows this table."""
        return {s: value for s, value in state.items() if s in self.slots and value != DONTCARE}

    def filter(self, constraints: Mapping[str, Value] | None = None) -> "Selection":
        """The rows that fit. Other tables' slots and `dontcare` constrain nothing."""
        return Selection(self, self.search(constraints or {}))

    def get(self, row_key: str) -> Row | None:
        """The row with a key, even if it was edited since. None if it is gone or in doubt."""
        position = self.position_of(row_key)
        return None if position is None else self.rows[position]

    def bookmark(self, row_key: str) -> dict[str, Any]:
        """JSON by which `follow` finds a row again after the table has changed."""
        name, _, digest = row_key.rpartition("#")
        return {"key": row_key, "margin": self._called(name).margin(digest), "name": name or None}

    def follow(self, bookmark: Mapping[str, Any]) -> str | None:
        """The row's present key, or None once it is deleted: a namesake is not taken for it."""
        position = self.position_of(bookmark["key"], bookmark["margin"])
        return None if position is None else self.key_of(position)

    def search(self, state: Mapping[str, Value]) -> int:
        found = self._everything
        for slot, value in state.items():
            if slot in self.slots:
                if value != DONTCARE:
                    found &= self._meeting(slot, value)
            elif slot not in self._others:
                raise self._no_such(slot)
        return found

    def _no_such(self, slot: str) -> PluginError:
        return PluginError(
            f"Table {self.name!r} has no slot {slot!r}. Choose: {choices(self.slots)}."
        )

    def _meeting(self, slot: str, condition: Value) -> int:
        """The rows that meet one constraint. A row that lacks the column meets none."""
        if isinstance(condition, str):
            return self.having(slot, [condition])
        if not isinstance(condition, dict):
            return self.having(slot, _as_texts(slot, condition))
        worded = not condition.keys().isdisjoint(("about", "not_about"))
        found = self._everything if worded else self._filled.get(slot, self._everything)
        for clause, part in condition.items():
            if type(part) not in _CLAUSES.get(clause, ()):
                part = _as_clause(slot, clause, part)
                condition = condition | {clause: part}
            if clause == "not":
                found &= ~self.having(slot, part)
            for text in part if clause not in ("not", "min", "max", "pick") else ():
                if clause == "all":
                    found &= self.having(slot, [text])
                else:
                    rows = self._mentioning(str(text), slot if clause in ("has", "lacks") else None)
                    found &= rows if clause in ("has", "about") else ~rows
        if slot in self._numbers or not condition.keys().isdisjoint(("min", "max")):
            found &= self._within(slot, condition)
        return found

    def _within(self, slot: str, condition: Mapping[str, Any]) -> int:
        """The rows with a quantity between the bounds, and not one that is ruled out."""
        low, high = condition.get("min", -np.inf), condition.get("max", np.inf)
        if slot in self._numbers and not isinstance(low, str) and not isinstance(high, str):
            return self._between(slot, low, high)
        positions, numbers, *_ = self.cells.quantities(slot)
        fitting = (numbers >= as_quantity(low)) & (numbers <= as_quantity(high))
        for text in condition.get("not", ()):
            fitting &= numbers != _as_number(text)
        return bits_of(positions[fitting].data, len(self.rows))

    def _rows_between(self, slot: str, low: float, high: float) -> int:
        numbers = self._numbers[slot]
        if low == -np.inf or high == np.inf:
            return bits_where(numbers <= high if low == -np.inf else numbers >= low)
        return bits_where(numbers == low if low == high else (numbers >= low) & (numbers <= high))

    def _ranks_of(self, slot: str, descending: bool) -> np.ndarray:
        """For each row, a number that sorts as its cell does, with an empty one last."""
        holders, numbers, *_ = self.cells.quantities(slot)
        if slot in self._numbers:
            ranks = self._numbers[slot]
        elif len(numbers):
            ranks = np.full(len(self.rows), np.nan)
            (np.fmax if descending else np.fmin).at(ranks, holders, numbers)
        else:
            cells = map(cell_items, self.cells.column(slot))
            texts = np.array([str(cell[0]).casefold() if cell else "" for cell in cells], object)
            ranks = np.where(texts == "", np.nan, np.unique(texts, return_inverse=True)[1])
        return np.where(np.isnan(ranks), np.inf, -ranks if descending else ranks)

    def name_of(self, position: int) -> str:
        cell = self.rows[position].get(self._name.column) if self._name else None
        return "" if cell is None else str(cell)

    def key_of(self, position: int) -> str:
        """The row's key, which other rows' coming, going or changing leaves as it is."""
        name = self.name_of(position)
        return f"{name}#{self._called(name).prints[position]}"

    def key_of_row(self, row: Row) -> str | None:
        """The key of the table's row that has these cells, if there is one."""
        if not isinstance(row, dict):
            return None
        cell = row.get(self._name.column) if self._name else None
        namesakes = self._called("" if cell is None else str(cell)).prints
        same = [at for at in namesakes if self.rows[at].items() <= row.items()]
        return self.key_of(min(same, key=lambda at: self.rows[at] is not row)) if same else None

    def position_of(self, row_key: str, margin: int = ANY_MARGIN) -> int | None:
        name, _, digest = row_key.rpartition("#")
        return self._called(name).find(digest, margin)

    def _called(self, name: str) -> Namesakes:
        if name in self._namesakes:
            return self._namesakes[name]
        if self._name is None:
            positions: Iterable[int] = range(len(self.rows))
        elif name[:1] not in ("", "["):  # The index has no empty cells, and lists by item.
            positions = sorted(self._holders(self._name.name, name))
        else:
            positions = [at for at in range(len(self.rows)) if self.name_of(at) == name]
        found = Namesakes({at: self.rows[at] for at in positions}, self._details)
        if found.prints:
            self._namesakes[name] = found
        return found


@define
class Selection:
    """Some rows of a table. As in SQL, filters apply first, then the order, then the limit."""

    table: Table
    _bits: int
    _order: tuple[str, bool] | None = None
    _limit: int | None = None

    def filter(self, constraints: Mapping[str, Value]) -> "Selection":
        return self._within(self.table.search(constraints))

    def only(self, keys: Iterable[str]) -> "Selection":
        return self._within(self._bits_of(keys))

    def without(self, keys: Iterable[str]) -> "Selection":
        return self._within(~self._bits_of(keys))

    def failing(self, constraints: Mapping[str, Value]) -> "Selection":
        """The rows that `filter` leaves out."""
        return self._within(~self.table.search(constraints))

    def order(self, slot: str, descending: bool = False) -> "Selection":
        """Ties keep the table's order, and empty cells come last."""
        if slot not in self.table.slots:
            raise self.table._no_such(slot)
        return Selection(self.table, self._bits, (slot, descending), self._limit)

    def limit(self, most: int) -> "Selection":
        if most < 0:
            raise PluginError(f"A limit cannot be negative, as {most} is.")
        return Selection(self.table, self._bits, self._order, most)

    def count(self) -> int:
        count = self._bits.bit_count()
        return count if self._limit is None else min(count, self._limit)

    def keys(self) -> list[str]:
        return list(map(self.table.key_of, self._positions()))

    def distinct(self, slot: str) -> list[Any]:
        """The slot's values in the order of the rows, each once. A list cell gives its items."""
        return list(self.tally(slot))

    def tally(self, slot: str) -> Counter[Any]:
        """The same, each with how many of the rows have it."""
        if slot not in self.table.slots:
            raise self.table._no_such(slot)
        return self.table.cells.tally(slot, self._positions())

    def __iter__(self) -> Iterator[Row]:
        return map(self.table.rows.__getitem__, self._positions())

    def __bool__(self) -> bool:
        return bool(self._bits) and self._limit != 0

    def _within(self, bits: int) -> "Selection":
        return Selection(self.table, self._bits & bits, self._order, self._limit)

    def _bits_of(self, keys: Iterable[str]) -> int:
        bits = 0
        for row_key in [keys] if isinstance(keys, str) else keys:
            if not isinstance(row_key, str) or "#" not in row_key:
                raise PluginError(f"{row_key!r:.200} is not a row's key. Take it from keys().")
            if (at := self.table.position_of(row_key)) is not None:
                bits |= 1 << at
        return bits

    def _positions(self) -> Numbers:
        bits, most = self._bits, self._limit
        if not (self._order and bits & (bits - 1)):
            return positions_in(bits, most)
        positions = np.asarray(positions_in(bits))
        ranks = self.table._ranks(*self._order).take(positions)
        if most == 1:
            return [positions.item(ranks.argmin())]
        if most and len(ranks) > _FEW_TO_SORT > most:
            leading = (ranks <= np.partition(ranks, most)[most]).nonzero()[0]
            positions, ranks = positions[leading], ranks[leading]
        return positions[ranks.argsort(kind="stable")[:most]].data


def _under_own_names(table: str, slots: Sequence[Slot], rows: Sequence[Row]) -> list[Row]:
    """Keep the domain's columns only, whatever the letter case of the file's header."""
    headers = {key(header): header for header in set().union(*rows)}
    missing = [slot.column for slot in slots if key(slot.column) not in headers]
    if rows and missing:
        raise DataError(
            f"Table {table!r} has no column {missing[0]!r}. It has: {choices(headers.values())}."
        )
    pairs = [(slot.column, headers.get(key(slot.column))) for slot in slots]
    if all(column == header for column, header in pairs):
        own = tuple(column for column, _ in pairs)
        if all(tuple(row) == own for row in rows):
            return list(map(dict, rows))
    return [{column: row[header] for column, header in pairs if header in row} for row in rows]
