"""Trains and scores one cell, in a process that runs no other cell meanwhile."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
import threading
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mossfw.errors import MossError
from mossfw.evaluation.scores import evaluate
from mossfw.experiment.studies import Cell
from mossfw.export.bundle import export_bundle
from mossfw.pipeline.registry import installed
from mossfw.runtime.bot import load
from mossfw.schema.dialog import Corpus
from mossfw.text.language import load_language
from mossfw.training.dataset import take_fraction
from mossfw.training.recipe import Recipe, preset, with_settings
from mossfw.training.run import read_run
from mossfw.training.train import train

Scores = dict[str, Any]
Setup = dict[str, str]
"""What a cell's scores depend on besides its arguments: packages' versions and the language."""


def recipe_of(cell: Cell) -> Recipe:
    return with_settings(preset(cell.preset), cell.settings)


def setup_for(corpus: Corpus) -> Setup:
    """This machine's setup. Of the plugins, it holds those that can add a score."""
    assert corpus.domain is not None
    packages = {"mossfw", "torch"} | {
        entry.package
        for entry in installed().entries
        if entry.kind == "metric" and entry.declaration.domain in (None, "", corpus.name)
    }
    # A label such as "+cpu" names a build of the same release.
    setup = {name: metadata.version(name).partition("+")[0] for name in sorted(packages)}
    language = json.dumps(load_language(corpus.domain.language))
    return setup | {"the language": hashlib.sha256(language.encode()).hexdigest()[:16]}


def run_cell(cell: Cell, corpus: Corpus, setup: Setup) -> Scores:
    """A cell's scores, on any machine that has the given setup.

    PyTorch's random numbers and its exporter's state belong to a process, so two cells in threads
    of one would spoil each other. A thread, as in a Dask worker, hands its cell to a new process.
    """
    own = setup_for(corpus)
    if differences := [name for name in setup | own if setup.get(name) != own.get(name)]:
        told = (
            f"{n} is {own.get(n, 'missing')}, not {setup.get(n, 'missing')}" for n in differences
        )
        raise MossError(f"A worker would give other scores: {'; '.join(told)}. Make them alike.")
    if threading.current_thread() is threading.main_thread():
        return _scores(cell, corpus)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "cell.pickle")).write_bytes(pickle.dumps((cell, corpus)))
        # Not multiprocessing: Dask's workers are daemons, which it forbids to have children.
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, file],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if child.returncode:
            raise MossError(f"{cell} ended with status {child.returncode}.\n{child.stderr[-4000:]}")
        outcome = pickle.loads(file.read_bytes())
    if isinstance(outcome, MossError):
        raise outcome
    return outcome


def _scores(cell: Cell, corpus: Corpus) -> Scores:
    dialogs = [dialog for dialog in corpus.dialogs if dialog.split == cell.split]
    kept = take_fraction(corpus, cell.fraction, cell.rest, cell.seed)
    with TemporaryDirectory() as folder:
        model = train(kept, Path(folder, "run"), cell.modules, recipe_of(cell), cell.seed)
        report = read_run(model).manifest.report
        if report.get("interrupted"):
            # Training answers Ctrl-C with its best model so far, which is not this cell's.
            raise KeyboardInterrupt
        if cell.exported:
            export_bundle(model, model := Path(folder, "bundle"))
        bot = load(model)
    scores = evaluate(bot, dialogs).to_dict() | {"seconds": report["seconds"]}
    if cell.exported:
        scores |= {f"live_{k}": v for k, v in evaluate(bot, dialogs, "live").to_dict().items()}
    return scores


def _answer(file: Path) -> None:
    """Replace a pickled cell and corpus with their scores, or with the user's error."""
    outcome: Scores | MossError
    try:
        outcome = _scores(*pickle.loads(file.read_bytes()))
    except MossError as error:
        outcome = error
    file.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
