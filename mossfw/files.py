"""Atomic writes: a reader sees the old file or folder, or the new one, never half of either."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# A write takes seconds. After this long, a process that has the writer's id is another one.
_ABANDONED_SECONDS = 3600

Replaceable = Callable[[Path], Sequence[str]]
"""Names the files of a folder that mossfw wrote, in the order in which to delete them."""


def _beside(path: Path, purpose: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{purpose}-{os.urandom(4).hex()}-{os.getpid()}")


def _abandoned(path: Path, purpose: str) -> Iterator[Path]:
    """What writers that were killed left beside `path`."""
    pattern = re.compile(rf"\.{re.escape(path.name)}\.{purpose}-[0-9a-f]{{8}}(?:-(\d{{1,9}}))?")
    for left in sorted(path.parent.iterdir()):
        if (match := pattern.fullmatch(left.name)) and not left.is_symlink():
            import psutil

            with suppress(FileNotFoundError):  # Its writer has just finished.
                is_recent = time.time() - left.stat().st_ctime < _ABANDONED_SECONDS
                if not (match[1] and is_recent and psutil.pid_exists(int(match[1]))):
                    yield left


def write_text(path: Path, text: str) -> None:
    """Replace a UTF-8 file in one step."""
    draft = _beside(path, "new")
    for left in filter(Path.is_file, _abandoned(path, "new")):
        left.unlink(missing_ok=True)
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path, replaceable: Replaceable = lambda folder: ()) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` if the block ends without an error.

    Whatever else `path` holds, such as `.git`, moves into the new folder.
    """
    path = path.resolve()
    draft, old = _beside(path, "new"), _beside(path, "old")
    for left in _abandoned(path, "new"):
        shutil.rmtree(left, ignore_errors=True)
    for left in filter(Path.is_dir, _abandoned(path, "old")):
        _retire(left, path, replaceable)
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            own = replaceable(path)
            for name in (file.name for file in draft.iterdir()):
                if name not in own and os.path.lexists(path / name):
                    raise FileExistsError(f"mossfw did not write {path / name}. Move it first.")
            shutil.copymode(path, draft)
            path.rename(old)
        draft.rename(path)
    finally:
        if old.exists():
            _retire(old, path, replaceable)
        shutil.rmtree(draft, ignore_errors=True)


def _retire(old: Path, path: Path, replaceable: Replaceable) -> None:
    """Put a folder back if nothing replaced it. Else delete its own files and hand on the rest."""
    if not path.exists():
        old.rename(path)
        return
    own = replaceable(old)
    for entry in list(old.iterdir()):
        if entry.name not in own and not os.path.lexists(path / entry.name):
            entry.rename(path / entry.name)
    for name in own:
        (old / name).unlink()
    with suppress(OSError):  # It stays if it holds a file that has no place to go.
        old.rmdir()


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
