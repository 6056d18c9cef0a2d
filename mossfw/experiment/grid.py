"""Runs cells through joblib. Each result is a file, so a stopped grid resumes where it was."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import asdict, evolve
from joblib import Parallel, delayed

from mossfw.corpus.dialog import Corpus
from mossfw.errors import DataError
from mossfw.evaluation.scores import evaluate
from mossfw.experiment.studies import Cell
from mossfw.files import write_text
from mossfw.runtime.bot import load
from mossfw.training.material import take_fraction
from mossfw.training.recipe import Recipe, preset, with_settings
from mossfw.training.train import train

Scores = dict[str, Any]


def _recipe(cell: Cell) -> Recipe:
    return with_settings(preset(cell.preset), cell.settings)


def run_cell(cell: Cell, corpus: Corpus) -> tuple[Cell, Scores]:
    """Needs nothing but its arguments, so it can run on another machine."""
    dialogs = [dialog for dialog in corpus.dialogs if dialog.split == cell.split]
    kept = tuple(take_fraction(corpus.dialogs, cell.fraction, cell.rest, cell.seed))
    with TemporaryDirectory() as folder:
        model = train(
            evolve(corpus, dialogs=kept),
            Path(folder, "run"),
            cell.modules,
            _recipe(cell),
            cell.seed,
        )
        if cell.exported:
            from mossfw.export.bundle import export_bundle

            export_bundle(model, model := Path(folder, "bundle"))
        bot = load(model)
    scores = evaluate(bot, dialogs).to_dict() | {"seconds": bot.stored.manifest.report["seconds"]}
    if cell.exported:
        scores |= {f"live_{k}": v for k, v in evaluate(bot, dialogs, "live").to_dict().items()}
    return cell, scores


def run_grid(
    cells: Iterable[Cell],
    corpus: Corpus,
    folder: Path,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> dict[Cell, Scores]:
    """Inside `joblib.parallel_config(backend=...)`, the runs go to that back end."""
    content = [repr(corpus.domain), corpus.tables, [dialog.to_dict() for dialog in corpus.dialogs]]
    data = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    files = {}
    for cell in cells:
        if not any(dialog.split == cell.split for dialog in corpus.dialogs):
            raise DataError(f"The corpus has no {cell.split} dialogs to score an experiment on.")
        identity = json.dumps([data, asdict(evolve(cell, settings=())), asdict(_recipe(cell))])
        files[cell] = (
            folder / "cells" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        )
    missing = list({file: cell for cell, file in files.items() if not file.exists()}.values())
    progress(f"{len(missing)} runs to do, {len(set(files.values())) - len(missing)} done before.")
    parallel = Parallel(n_jobs=jobs, return_as="generator_unordered")
    for count, (cell, scores) in enumerate(
        parallel(delayed(run_cell)(c, corpus) for c in missing), 1
    ):
        write_text(files[cell], json.dumps({"cell": asdict(cell), "scores": scores}, indent=1))
        progress(f"Run {count} of {len(missing)} took {scores['seconds']:.0f} s.")
    return {cell: json.loads(file.read_bytes())["scores"] for cell, file in files.items()}
