"""Patches a model with corrections or more dialogs."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from attrs import evolve
from cattrs import structure

from mossfw.data.derive import label_dialog
from mossfw.data.targets import LabelledDialog
from mossfw.errors import DataError
from mossfw.runtime.bot import Bot
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.stored import check_target, read_verified
from mossfw.schema.dialog import Corpus, Dialog
from mossfw.training import run
from mossfw.training.checks import warn_of_unlearned
from mossfw.training.recipe import Recipe, with_settings
from mossfw.training.train import dataset, learn


def patch(
    base: Path,
    dialogs: Sequence[Dialog],
    out: Path,
    settings: Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
    progress: run.Progress = lambda line: None,
) -> Path:
    """Go on training a run with more dialogs. Its old ones are rehearsed, so it forgets nothing."""
    stored = run.read_run(base)
    plan = stored.manifest.plan
    if not plan.decoders and all(step.name != "linker" for step in plan.steps):
        raise DataError(f"{base} has no decoder to patch. Train anew, with one in --plugins.")
    old = structure(stored.manifest.settings, Recipe)
    recipe = with_settings(evolve(old, epochs=0), settings)
    shape = ("embedding", "encoder", "hidden", "heads", "marks", "edits")
    if fixed := next((name for name in shape if getattr(recipe, name) != getattr(old, name)), None):
        raise DataError(f"A patch cannot change {fixed}. Train anew instead.")
    new = [evolve(d, split="train") for d in dialogs if d.split in (None, "train") and d.turns]
    if not new:
        raise DataError("--data holds no training dialogs to patch the run with.")
    tables = LiveKnowledge(stored).latest.tables
    held = (*run.read_dialogs(base, stored), *(d for d in dialogs if d.split == "dev"))
    corpus = Corpus(held, stored.domain, {name: table.rows for name, table in tables.items()})
    data = dataset(corpus, plan, recipe, seed, stored)
    data.dialogs["patch"] = new
    weights = read_verified(base, stored.manifest, run.WEIGHTS) if plan.decoders else b""
    check_target(out, "run")
    began = perf_counter()
    patched, files = learn(data, device, progress, weights)
    if not plan.decoders:
        labelled = [LabelledDialog(d, label_dialog(d, data.knowledge, data.pipeline)) for d in new]
        warn_of_unlearned(Bot(patched), labelled, progress)
    return run.write_run(out, patched, files, perf_counter() - began)
