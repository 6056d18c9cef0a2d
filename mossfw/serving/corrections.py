"""The corrections file. A line's id says which conversation it came from, so it can be erased."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mossfw.errors import UnavailableError
from mossfw.serving.stores.base import PATIENCE
from mossfw.serving.wire import encode
from mossfw.text.tokens import tokenize

_BOM = b"\xef\xbb\xbf"


class _Turn(BaseModel):
    model_config = ConfigDict(extra="allow")
    user: str
    corrected: list[str] = []


class _Dialog(BaseModel):
    turns: list[_Turn] = Field(min_length=1)


class Saved(NamedTuple):
    """A line whose last turn is corrected."""

    handle: str
    """A digest of the line, which need have no id."""
    said: tuple[str, ...]
    """The `wording` of each of the user's messages."""
    turn: dict[str, Any]


def id_prefix(conversation: str) -> str:
    """How the ids of a conversation's corrections begin. Its own id may be a secret."""
    return f"correction-{_digest(conversation.encode())}-"


def wording(text: str) -> str:
    """A digest that is the same for a message in any letter case and punctuation."""
    words = " ".join(word for word in tokenize(text) if word[0].isalnum())
    return _digest((words or text.strip()).encode(errors="replace"))


def wordings(turns: Iterable[dict[str, Any]]) -> tuple[str, ...]:
    return tuple(wording(turn["user"]) for turn in turns)


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


class CorrectionsFile:
    """Lines that a change does not concern stay byte for byte, even those that are not JSON."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._parsed: dict[bytes, Saved | None] = {}

    def saved(self) -> list[Saved]:
        """The corrections in the file as it is now, the oldest first."""
        try:
            lines = self._lines()
        except OSError as error:
            raise UnavailableError(f"Cannot read the --corrections file: {error}.") from None
        self._parsed = parsed = {line: self._read(line) for line in lines}
        return list(filter(None, parsed.values()))

    def save(self, dialog: dict[str, Any]) -> None:
        """Add a dialog in place of any with the same messages, which it would contradict."""
        said = wordings(dialog["turns"])
        self._rewrite(lambda line: self._has(line, "said", said), encode(dialog) + b"\n")

    def undo(self, handle: str) -> None:
        if self._path.exists():
            self._rewrite(lambda line: self._has(line, "handle", handle))

    def erase(self, ids: Collection[str]) -> None:
        """Drop the lines whose id begins with one of `ids`."""
        if ids and self._path.exists():
            marks = [f'"{start}'.encode() for start in ids]
            self._rewrite(lambda line: any(mark in line for mark in marks))

    def _lines(self) -> list[bytes]:
        return self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []

    def _has(self, line: bytes, attribute: str, value: Any) -> bool:
        return getattr(self._read(line), attribute, None) == value

    def _read(self, line: bytes) -> Saved | None:
        if known := self._parsed.get(line):
            return known
        line = line.removeprefix(_BOM).strip()
        try:
            turns = _Dialog.model_validate_json(line).model_dump()["turns"]
        except ValidationError:
            return None
        return Saved(_digest(line), wordings(turns), turns[-1]) if turns[-1]["corrected"] else None

    def _rewrite(self, drops: Callable[[bytes], bool], added: bytes = b"") -> None:
        try:
            # Otherwise one worker could lose the line that another has just added.
            with FileLock(self._path.with_name(f".{self._path.name}.lock"), PATIENCE):
                lines = self._lines()
                kept = [line for line in lines if not drops(line)]
                if added and kept and not kept[-1].endswith(b"\n"):
                    added = b"\n" + added  # An editor left the last line without its end.
                if added or kept != lines:
                    self._replace([*kept, added])
        except OSError as error:
            raise UnavailableError(f"Cannot write the --corrections file: {error}.") from None

    def _replace(self, lines: list[bytes]) -> None:
        path = self._path
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                draft.writelines(lines)
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
                if path.exists():  # A new file is its owner's alone, like the draft.
                    shutil.copymode(path, draft.name)
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
