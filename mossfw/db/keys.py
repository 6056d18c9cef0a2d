"""Keys that find a row again after its table has changed, though it has no id column.

A key is the row's name and a digest of each cell: `Jade Heron#03fa91c2...`. Inserting, reordering
or editing other rows leaves it as it is. Once the row itself is edited, the key leads to the row
of that name which it is most like.
"""

import re
import struct
from collections.abc import Sequence
from functools import cached_property
from zlib import crc32

import numpy as np

from mossfw.schema.domain import Row

_PARTS, _WIDTH = 16, 4
"""Wider tables share digests between columns, which bounds a key's length."""
_PART = re.compile("[0-9a-f]{4}")
ANY_MARGIN = _PARTS + 1


class Namesakes:
    """The rows of a table that have one name."""

    def __init__(self, rows: dict[int, Row], columns: Sequence[str]) -> None:
        """`rows` are by position."""
        groups = [columns[start::_PARTS] for start in range(_PARTS)] if columns[_PARTS:] else []
        seen: dict[str, int] = {}
        self._sums: list[list[int]] = []
        self.prints: dict[int, str] = {}
        for position, row in rows.items():
            cells = ["\0".join(map(str, map(row.get, group))) for group in groups]
            sums = [
                crc32(cell.encode("utf-8", "replace")) & 0xFFFF
                for cell in cells or map(str, map(row.get, columns))
            ]
            self._sums.append(sums)
            digest = struct.pack(f">{len(sums)}H", *sums).hex()
            # Rows that are alike in every cell are told apart by their order.
            before = seen[digest] = seen.get(digest, -1) + 1
            self.prints[position] = f"{digest}.{before}" if before else digest
        self._positions = {digest: position for position, digest in self.prints.items()}
        self._margins: dict[str, int] = {}

    def find(self, digest: str, margin: int) -> int | None:
        """The row with the digest, else the nearest if it differs in under `margin` cells."""
        if digest in self._positions:
            return self._positions[digest]
        if not self.prints:
            return None
        distances = self._distances(digest)
        nearest = (distances == distances.min()).nonzero()[0]
        found = len(nearest) == 1 and distances[nearest[0]] < margin
        return list(self.prints)[nearest[0]] if found else None

    def margin(self, digest: str) -> int:
        """In how many cells the nearest other row differs."""
        if digest not in self._margins:
            alone = len(self.prints) == (digest in self._positions)
            distances = [] if alone else np.bincount(self._distances(digest)).nonzero()[0].tolist()
            self._margins[digest] = min(filter(None, distances), default=ANY_MARGIN)
        return self._margins[digest]

    def _distances(self, digest: str) -> np.ndarray:
        """In how many cells each row differs from a digest."""
        digest = digest.partition(".")[0]
        parts = [digest[at : at + _WIDTH] for at in range(0, len(digest), _WIDTH)]
        own = [int(part, 16) if _PART.fullmatch(part) else -1 for part in parts]
        shared = min(len(own), width := len(self._sums[0]))
        differing = self._matrix[:shared] != np.array(own[:shared], np.int32)[:, None]
        return differing.sum(0) + abs(len(own) - width)

    @cached_property
    def _matrix(self) -> np.ndarray:
        """[cells, rows]"""
        return np.array(self._sums, np.int32).T.copy()
