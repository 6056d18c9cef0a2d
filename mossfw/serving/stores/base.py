"""What a conversation store does. It keeps bytes, and a turn's one write is a compare-and-swap.

That write also queues the turn to be filed in the inspector's listings, which is done later so that
no user waits for it. A listing is made of topics, and a topic of the turns that are marked with it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

FORMAT = 2
PATIENCE = 3.0
"""Seconds to wait for a lock or a server before a store counts as gone."""


class Head(NamedTuple):
    """All that the next turn reads, so that a turn's cost does not depend on those before it."""

    version: int = 0
    """0 for no conversation. Random, so that an id erased and used again cannot repeat one."""
    turns: int = 0
    context: bytes = b""
    claim: bytes = b""
    """The turn whose action has been started and has not been answered yet."""
    format: int = FORMAT


class Entry(NamedTuple):
    """One turn to keep."""

    number: int
    key: str | None
    record: bytes


class Place(NamedTuple):
    conversation: str
    number: int


class Unfiled(NamedTuple):
    """A turn in the queue."""

    ticket: int
    place: Place
    record: bytes | None
    """None if the turn has been erased since."""
    previous: bytes | None
    """The record of the turn before it."""


class Mark(NamedTuple):
    """A turn's entry in a listing. Its topic may outlive the turn by a sweep, so holds no text."""

    listing: str
    topic: str
    score: float


Marks = Mapping[Place, Sequence[Mark]]


class Topic(NamedTuple):
    name: str
    turns: int
    example: bytes | None
    """The record with the lowest score, or None if that has expired."""


class Store(Protocol):
    """Each method raises UnavailableError while the store is away, and reconnects by itself."""

    async def read(self, conversation: str, key: str | None = None) -> tuple[Head, bytes | None]:
        """The head, and the record that was kept under an idempotency key."""

    async def write(
        self, conversation: str, seen: int, head: Head, entry: Entry | None, lifetime: float
    ) -> bool:
        """Replace the head and keep the entry, both or neither, if the version is still `seen`."""

    async def records(self, conversation: str) -> list[bytes]:
        """In the order of the turns."""

    async def unfiled(self, count: int) -> list[Unfiled]:
        """The oldest turns in the queue. Those of a format 1 store are all in it at first."""

    async def file(self, filings: Sequence[tuple[Unfiled, Marks]]) -> None:
        """Take each turn off the queue and, unless another server has, replace those marks."""

    async def topics(self, listing: str, start: int, count: int) -> list[Topic]:
        """Part of a listing, which is in the order of each topic's lowest score less its turns."""

    async def erase(self, conversation: str) -> None:
        """With its turns and their marks."""

    async def join(self, groups: Sequence[str], member: str, lifetime: float) -> None:
        """Put a name in some groups, for some seconds."""

    async def members(self, group: str, limit: int = -1) -> list[str]:
        """The names in a group, the newest first. A limit of -1 is none."""

    async def sweep(self) -> None:
        """Free what has expired. Reads do not rely on it."""

    async def close(self) -> None: ...
