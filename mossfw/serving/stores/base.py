"""What a conversation store does. It keeps bytes, and its one write is a compare-and-swap."""

from collections.abc import Sequence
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
    confidence: float
    record: bytes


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

    async def least_confident(self, count: int) -> list[bytes]: ...

    async def erase(self, conversation: str) -> None: ...

    async def join(self, groups: Sequence[str], member: str, lifetime: float) -> None:
        """Put a name in some groups, for some seconds."""

    async def members(self, group: str, limit: int = -1) -> list[str]:
        """The names in a group, the newest first. A limit of -1 is none."""

    async def sweep(self) -> None:
        """Free what has expired. Reads do not rely on it."""

    async def close(self) -> None: ...
