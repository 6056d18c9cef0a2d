"""What a run leaves beside itself while it trains: each epoch's figures, and a checkpoint."""

import csv
import hashlib
import io
import json
import pickle
from pathlib import Path
from time import monotonic
from typing import Any

import torch

from mossfw.files import write_text
from mossfw.runtime.stored import Stored
from mossfw.training.run import CHECKPOINT, EPOCHS, Progress

_SECONDS_BETWEEN_WRITES = 5


def as_csv(rows: list[dict[str, Any]]) -> str:
    """A row an epoch. A figure that was not taken in one is an empty cell."""
    text = io.StringIO()
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def identity_of(stored: Stored) -> str:
    """A digest of all that decides a training's course: its data, modules, settings and seed."""
    manifest = stored.manifest
    facts = [manifest.plan, stored.domain, manifest.settings, manifest.seed, manifest.data]
    return hashlib.sha256(
        json.dumps([*map(repr, facts), stored.vocabulary.tokens]).encode()
    ).hexdigest()


class Journal:
    def __init__(self, folder: Path | None = None, identity: str = "") -> None:
        """With no folder, nothing is written."""
        self._folder, self._identity = folder, identity
        self._unwritten: dict[str, Any] | None = None
        self._written_at = monotonic()

    def checkpoint(self, progress: Progress) -> dict[str, Any] | None:
        """The state in which a training of this identity was stopped, if one was."""
        if self._folder is None:
            return None
        try:
            saved = torch.load(self._folder / CHECKPOINT, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None
        if saved.get("identity") != self._identity:
            progress("A stopped run had other data or settings, so this one starts afresh.")
            return None
        return saved["state"]

    def note(self, state: dict[str, Any]) -> None:
        """Keep the state at the end of an epoch. Of quick epochs, only some are written."""
        self._unwritten = state
        if monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self.write()

    def write(self) -> None:
        if self._folder is None or self._unwritten is None:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        write_text(self._folder / EPOCHS, as_csv(self._unwritten["figures"]))
        draft = self._folder / f"{CHECKPOINT}.new"
        torch.save({"identity": self._identity, "state": self._unwritten}, draft)
        draft.replace(self._folder / CHECKPOINT)
        self._unwritten, self._written_at = None, monotonic()
