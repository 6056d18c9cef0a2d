"""Finds the dialogs to score a model on."""

from pathlib import Path

from mossfw.authoring.sources import find_dialogs
from mossfw.errors import DataError, choices
from mossfw.schema.dialog import SPLITS, Dialog, assign_splits


def held_out(domain: str, data: Path | None, split: str) -> list[Dialog]:
    """`data` is a corpus or a domain folder. Without it, the domain is found by name."""
    if split not in (*SPLITS, "all"):
        raise DataError(f"Unknown split {split!r}. Choose: {choices([*SPLITS, 'all'])}.")
    dialogs = assign_splits(find_dialogs(domain, data))
    if not dialogs:
        where = f"{data} holds no dialogs" if data else f"There are no dialogs of {domain!r}"
        raise DataError(f"{where} to score. Give some as --data, or use --simulate N.")
    chosen = [dialog for dialog in dialogs if split in (dialog.split, "all") and dialog.turns]
    if not chosen:
        present = choices({dialog.split or "" for dialog in dialogs})
        raise DataError(f"The dialogs have no {split} split, only {present}. Try --split all.")
    return chosen
