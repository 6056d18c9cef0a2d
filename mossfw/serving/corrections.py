"""The corrections file. A line's id says which conversation it came from, so it can be erased."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock

from mossfw.errors import UnavailableError
from mossfw.serving.stores.base import PATIENCE


def id_prefix(conversation: str) -> str:
    """How the ids of a conversation's corrections begin. Its own id may be a secret."""
    return f"correction-{sha256(conversation.encode()).hexdigest()[:16]}-"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Otherwise one worker's erasure could lose the line that another has just added."""
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), PATIENCE):
            yield
    except OSError as error:
        raise UnavailableError(f"Cannot write the --corrections file: {error}.") from None


def append(path: Path, line: bytes) -> None:
    with _locked(path):
        path.touch(mode=0o600)
        with path.open("a+b") as file:
            # An editor may have left the last line without its end.
            file.seek(max(file.tell() - 1, 0))
            file.write(b"\n" * (file.read(1) not in b"\n") + line + b"\n")
            file.flush()
            os.fsync(file.fileno())


def remove(path: Path, ids: Collection[str]) -> None:
    """Drop the lines whose id begins with one of `ids`, and leave the others byte for byte."""
    if not ids or not path.exists():
        return
    marks = [f'"{start}'.encode() for start in ids]
    with _locked(path):
        lines = path.read_bytes().splitlines(keepends=True)
        kept = [line for line in lines if not any(mark in line for mark in marks)]
        if kept == lines:
            return
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                draft.writelines(kept)
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
                shutil.copymode(path, draft.name)
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
