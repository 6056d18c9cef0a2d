"""Lists of numbers, such as the rows that hold a value, and sets of rows as the bits of an integer.

A short list is walked in Python, where a call to numpy would take longer than the walk.
"""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np

from mossfw.db.packed import Parts, narrowed

Numbers = Sequence[int]
"""A list, or a view of an array."""

_SHORT, _FEW_BITS = 48, 12


class Groups:
    """Many lists of numbers, end to end."""

    def __init__(self, parts: Parts) -> None:
        """`parts` has what `grouped` returned."""
        self._items, self._starts, self._sizes = parts["items"], parts["starts"], parts["sizes"]
        self._item, self._start, self._size = self._items.data, self._starts.data, self._sizes.data

    def __getitem__(self, group: int) -> Numbers:
        return self._item[self._start[group] : self._start[group + 1]]

    def total(self, groups: Numbers) -> int:
        """How many numbers some groups have between them."""
        if len(groups) < _SHORT:
            return sum(map(self._size.__getitem__, groups))
        return int(self._sizes.take(groups).sum())

    def joined(self, groups: Numbers) -> Numbers:
        """The numbers of some groups, none of them empty, in no order."""
        if len(groups) == 1:
            return self[groups[0]]
        if len(groups) < _SHORT and self.total(groups) < 4 * _SHORT:
            return [*chain.from_iterable(map(self.__getitem__, groups))]
        chosen = np.asarray(groups, np.intp)
        places, sizes = self._starts.take(chosen), self._sizes.take(chosen)
        if len(several := (sizes > 1).nonzero()[0]):
            more = sizes[several].astype(np.intp) - 1
            ends = more.cumsum()
            rest = np.arange(ends[-1]) + (places[several] - ends + more + 1).repeat(more)
            places = np.concatenate([places, rest])
        return self._items.take(places).data


def grouped(lists: Collection[Numbers]) -> dict[str, Any]:
    """The parts of `Groups`."""
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    return in_groups(np.fromiter(chain.from_iterable(lists), np.intp), sizes)


def in_groups(items: np.ndarray, sizes: np.ndarray) -> dict[str, Any]:
    """The parts of `Groups`, for numbers that are end to end already."""
    starts = narrowed(np.concatenate([[0], sizes.cumsum()]))
    return {"items": narrowed(items), "starts": starts, "sizes": narrowed(sizes)}


def between(numbers: Numbers, span: range) -> Numbers:
    """Those of some sorted numbers that lie in a span."""
    return numbers[bisect_left(numbers, span.start) : bisect_left(numbers, span.stop)]


def common(few: Numbers, many: Numbers) -> Numbers:
    """The numbers that two sorted lists share. The first is no longer than the second."""
    if len(many) < 2 * _SHORT:
        return sorted({*few}.intersection(many))
    if len(few) < _SHORT // 2:
        size = len(many)
        return [n for n in few if (at := bisect_left(many, n)) < size and many[at] == n]
    held, own = np.zeros(max(few[-1], many[-1]) + 1, bool), np.asarray(few)
    held[np.asarray(many, np.intp)] = True
    return own[held.take(own)].data


def distinct(numbers: Numbers) -> Numbers:
    """Sorted numbers, each once."""
    if len(numbers) < _SHORT:
        return list(dict.fromkeys(numbers))
    array = np.asarray(numbers)
    return array[firsts(array)].data


def firsts(array: np.ndarray) -> np.ndarray:
    """Whether each number differs from the one before it."""
    mask = np.ones(len(array), bool)
    np.not_equal(array[1:], array[:-1], out=mask[1:])
    return mask


def bits_of(positions: Numbers, size: int) -> int:
    """The integer in which those bits are set. All lie below `size`."""
    if len(positions) < _SHORT:
        bits = 0
        for position in positions:
            bits |= 1 << position
        return bits
    mask = np.zeros(size, bool)
    mask[np.asarray(positions, np.intp)] = True
    return bits_where(mask)


def bits_where(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def positions_in(bits: int, most: int | None = None) -> Numbers:
    """The bits that are set, from the lowest. With `most`, only the first so many."""
    if (count := bits.bit_count() if most is None else most) <= _FEW_BITS:
        found: list[int] = []
        while bits and len(found) < count:
            # Among many rows the first is near the start, and is found without a pass over all.
            low = bits & 0xFFFFFFFFFFFFFFFF or bits
            found.append((low & -low).bit_length() - 1)
            bits ^= 1 << found[-1] if len(found) < count else bits
        return found
    raw = np.frombuffer(bits.to_bytes(bits.bit_length() // 8 + 1, "little"), np.uint8)
    return np.unpackbits(raw, bitorder="little").view(bool).nonzero()[0][:most].data
