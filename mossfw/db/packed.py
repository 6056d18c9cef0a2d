"""Indexes that a bundle keeps, so that a bot with a large table need not build them to start.

They are stored as arrays of numbers and as JSON, so reading them runs no code. A long list or a
large mapping is decoded one entry at a time, when that entry is asked for.
"""

import json
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any
from zlib import crc32

import numpy as np

Parts = Mapping[str, Any]
"""One index: arrays, lists, mappings by string and plain values, by name. None is ever changed."""

LONG = 20_000
"""From this many entries on, a list or mapping takes too long to decode whole."""
_ALIGNMENT = 8


def lay_out(items: Iterable[Any]) -> tuple[bytes, np.ndarray]:
    """The items as a JSON list, and the places of the brackets and commas around them."""
    # One call for all is several times as quick. No item holds the random text between them.
    mark = os.urandom(16).hex()
    marked = json.dumps([*chain.from_iterable(zip(items, repeat(mark))), 0], separators=(",", ":"))
    texts = marked[1:].split(f',"{mark}",')[:-1]
    marks = np.cumsum([0, *(len(text) + 1 for text in texts)])
    return f"[{','.join(texts)}]".encode(), marks


def narrowed(numbers: Any) -> np.ndarray:
    """Numbers from 0 up, in the smallest type that holds them."""
    array = np.asarray(numbers)
    return array.astype(np.min_scalar_type(int(array.max(initial=0))))


class PackedList(Sequence[Any]):
    """What `lay_out` wrote. An item is decoded once, so it is the same object each time."""

    def __init__(self, content: memoryview, marks: np.ndarray) -> None:
        self._content, self._marks = content, marks.data
        self._places = range(len(marks) - 1)
        self._decoded: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[at] for at in self._places[place]]
        at = self._places[place]
        if at in self._decoded:
            return self._decoded[at]
        text = str(self._content[self._marks[at] + 1 : self._marks[at + 1]], "ascii")
        return self._decoded.setdefault(at, json.loads(text))

    def __iter__(self) -> Iterator[Any]:
        if len(self._decoded) < len(self):
            items = json.loads(str(self._content[self._marks[0] : self._marks[-1] + 1], "ascii"))
            return iter([self._decoded.setdefault(at, item) for at, item in enumerate(items)])
        return map(self._decoded.__getitem__, self._places)


class _PackedMapping(Mapping[str, Any]):
    def __init__(self, pairs: PackedList, hashes: np.ndarray, places: np.ndarray) -> None:
        """`hashes` are those of the keys, sorted, and `places` says whose each is."""
        self._pairs, self._hashes, self._places = pairs, hashes.data, places.data

    def get(self, key: str, default: Any = None) -> Any:
        hashes, wanted = self._hashes, _hash(key)
        at = bisect_left(hashes, wanted)
        while at < len(hashes) and hashes[at] == wanted:
            own, value = self._pairs[self._places[at]]
            if own == key:
                return _with_tuples(value)
            at += 1
        return default

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self.get(key, self) is not self

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key, self)) is self:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return (self._pairs[at][0] for at in range(len(self)))

    def __len__(self) -> int:
        return len(self._pairs)


def _hash(key: str) -> int:
    return crc32(key.encode(errors="surrogatepass"))


def _with_tuples(value: Any) -> Any:
    if type(value) is not list:
        return value
    return tuple([_with_tuples(item) if type(item) is list else item for item in value])


def _pieces(part: Any) -> tuple[str, list[Any]]:
    """How a part is stored, and the arrays or bytes that it is stored as."""
    if isinstance(part, np.ndarray):
        return "array", [part]
    if not isinstance(part, list | dict) or len(part) < LONG:
        return "json", [json.dumps(part, separators=(",", ":")).encode()]
    content, marks = lay_out(part.items() if isinstance(part, dict) else part)
    if isinstance(part, list):
        return "list", [content, narrowed(marks)]
    hashes = np.fromiter(map(_hash, part), np.uint32, len(part))
    order = hashes.argsort(kind="stable")
    return "mapping", [content, narrowed(marks), hashes[order], narrowed(order)]


class _StoredParts(dict[str, Any]):
    """Each part is read when it is first asked for."""

    def __init__(self, content: memoryview, layout: Mapping[str, Any]) -> None:
        self._content, self._layout = content, layout

    def __missing__(self, name: str) -> Any:
        kind, spans = self._layout[name]
        first, *rest = (np.frombuffer(self._content, *span) for span in spans)
        part: Any = first
        if kind == "json":
            part = json.loads(first.tobytes())
            if isinstance(part, dict) and list in map(type, part.values()):
                part = dict(zip(part, map(_with_tuples, part.values()), strict=True))
        elif kind != "array":
            part = PackedList(first.data, rest[0])
            part = _PackedMapping(part, *rest[1:]) if kind == "mapping" else part
        return self.setdefault(name, part)


class Indexes:
    """Indexes by name: those of a file that `pack` wrote, and any that have been built since."""

    def __init__(self, content: bytes = b"") -> None:
        end = content.find(b"\n") + 1
        layouts, body = json.loads(content[:end] or "{}"), memoryview(content)[end:]
        self._held: dict[str, Parts] = {n: _StoredParts(body, own) for n, own in layouts.items()}

    def get(self, name: str, build: Callable[[], Parts]) -> Parts:
        """The index of that name. It is built only if it is not held."""
        held = self._held.get(name)
        return self._held.setdefault(name, build()) if held is None else held

    def pack(self) -> bytes:
        """A line of JSON that says where the parts of the built indexes lie, and then the parts."""
        layouts: dict[str, dict[str, Any]] = {}
        body = bytearray()
        for index, parts in self._held.items():
            layouts[index] = {}
            for name, part in parts.items():
                kind, pieces = _pieces(part)
                spans = []
                for piece in pieces:
                    array = np.frombuffer(piece, np.uint8) if isinstance(piece, bytes) else piece
                    spans.append((array.dtype.str, len(array), len(body)))
                    body += array.tobytes() + bytes(-array.nbytes % _ALIGNMENT)
                layouts[index][name] = (kind, spans)
        head = json.dumps(layouts).encode()
        return head + b" " * (-(len(head) + 1) % _ALIGNMENT) + b"\n" + body
