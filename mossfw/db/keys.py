"""Keys that find a row again after its table has changed, though it has no id column.

A key is the row's name and a digest of each cell: `Jade Heron#03fa91c2...`. Inserting, reordering
or editing other rows leaves it as it is. Once the row itself is edited, the key leads to the row
of that name which it is most like.
"""

import re
import struct
from collections.abc import Sequence
from operator import ne
from zlib import crc32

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
        near = sorted(zip(self._distances(digest), self.prints, strict=True))[:2]
        tied = len(near) == 2 and near[0][0] == near[1][0]
        return near[0][1] if near and near[0][0] < margin and not tied else None

    def margin(self, digest: str) -> int:
        """In how many cells the nearest other row differs."""
        if digest not in self._margins:
            alone = len(self.prints) == 1 and digest in self._positions
            distances = [] if alone else self._distances(digest)
            self._margins[digest] = min(filter(None, distances), default=ANY_MARGIN)
        return self._margins[digest]

    def _distances(self, digest: str) -> list[int]:
        """In how many cells each row differs from a digest."""
        digest = digest.partition(".")[0]
        parts = [digest[at : at + _WIDTH] for at in range(0, len(digest), _WIDTH)]
        own = [int(part, 16) if _PART.fullmatch(part) else -1 for part in parts]
        return [sum(map(ne, own, sums)) + abs(len(own) - len(sums)) for sums in self._sums]
