"""Keys that find a row again after its table has changed, though it has no id column.

A key is the row's name and a digest of each cell: `Jade Heron#03fa91c2...`. Inserting, reordering
or editing other rows leaves it as it is. Once the row itself is edited, the key leads to the row
of that name which it is most like.
"""

import struct
from collections.abc import Sequence
from zlib import crc32

from mossfw.schema.domain import Row

_PARTS, _WIDTH = 16, 4
"""Wider tables share digests between columns, which bounds a key's length."""
ANY_MARGIN = _PARTS + 1


class Namesakes:
    """The rows of a table that have one name."""

    def __init__(self, rows: dict[int, Row], columns: Sequence[str]) -> None:
        """`rows` are by position."""
        groups = [columns[start::_PARTS] for start in range(_PARTS)] if columns[_PARTS:] else []
        seen: dict[str, int] = {}
        self.prints: dict[int, str] = {}
        for position, row in rows.items():
            cells = ["\0".join(map(str, map(row.get, group))) for group in groups]
            sums = [
                crc32(cell.encode("utf-8", "replace")) & 0xFFFF
                for cell in cells or map(str, map(row.get, columns))
            ]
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
        near = sorted((_distance(digest, own), at) for at, own in self.prints.items())[:2]
        tied = len(near) == 2 and near[0][0] == near[1][0]
        return near[0][1] if near and near[0][0] < margin and not tied else None

    def margin(self, digest: str) -> int:
        """In how many cells the nearest other row differs."""
        if digest not in self._margins:
            distances = [_distance(digest, other) for other in self._positions if other != digest]
            self._margins[digest] = min(filter(None, distances), default=ANY_MARGIN)
        return self._margins[digest]


def _distance(first: str, second: str) -> int:
    first, second = first.partition(".")[0], second.partition(".")[0]
    starts = range(0, max(len(first), len(second)), _WIDTH)
    return sum(first[at : at + _WIDTH] != second[at : at + _WIDTH] for at in starts)
