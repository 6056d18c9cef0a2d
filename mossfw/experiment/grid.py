"""Runs cells through joblib. Each result is a file, so a stopped grid resumes where it was."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import asdict, evolve
from joblib import Parallel, delayed

from mossfw.errors import DataError
from mossfw.evaluation.scores import evaluate
from mossfw.experiment.studies import Cell
from mossfw.export.bundle import export_bundle
from mossfw.files import write_text
from mossfw.runtime.bot import load
from mossfw.schema.dialog import Corpus
from mossfw.training.dataset import take_fraction
from mossfw.training.recipe import Recipe, preset, with_settings
from mossfw.training.train import train

Scores = dict[str, Any]


def _recipe(cell: Cell) -> Recipe:
    return with_settings(preset(cell.preset), cell.settings)


def run_cell(cell: Cell, corpus: Corpus) -> Scores:
    """A cell's scores. It needs nothing but its arguments, so it can run on another machine."""
    dialogs = [dialog for dialog in corpus.dialogs if dialog.split == cell.split]
    kept = take_fraction(corpus, cell.fraction, cell.rest, cell.seed)
    with TemporaryDirectory() as folder:
        model = train(kept, Path(folder, "run"), cell.modules, _recipe(cell), cell.seed)
        if cell.exported:
            export_bundle(model, model := Path(folder, "bundle"))
        bot = load(model)
    scores = evaluate(bot, dialogs).to_dict() | {"seconds": bot.stored.manifest.report["seconds"]}
    if cell.exported:
        scores |= {f"live_{k}": v for k, v in evaluate(bot, dialogs, "live").to_dict().items()}
    return scores


def _files(cells: Iterable[Cell], corpus: Corpus, folder: Path) -> dict[Cell, Path]:
    """Each cell's result file, named by a hash of the data and of every setting."""
    content = [repr(corpus.domain), corpus.tables, [dialog.to_dict() for dialog in corpus.dialogs]]
    data = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    files = {}
    for cell in cells:
        if not any(dialog.split == cell.split for dialog in corpus.dialogs):
            raise DataError(f"The corpus has no {cell.split} dialogs to score an experiment on.")
        identity = json.dumps([data, asdict(evolve(cell, settings=())), asdict(_recipe(cell))])
        files[cell] = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
    return files


def _run_for(file: Path, cell: Cell, corpus: Corpus) -> tuple[Path, dict[str, Any]]:
    return file, {"corpus": corpus.name, "cell": asdict(cell), "scores": run_cell(cell, corpus)}


def run_grid(
    grids: Mapping[str, tuple[Corpus, Iterable[Cell]]],
    folder: Path,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> dict[str, dict[Cell, Scores]]:
    """Runs each named corpus's cells.

    Inside `joblib.parallel_config(backend=...)`, the runs go to that back end, such as Dask or Ray.
    """
    files = {
        name: _files(cells, corpus, folder / "cells") for name, (corpus, cells) in grids.items()
    }
    wanted = {file: (cell, grids[name][0]) for name in grids for cell, file in files[name].items()}
    missing = [file for file in wanted if not file.exists()]
    progress(f"{len(missing)} runs to do, {len(wanted) - len(missing)} done before.")
    tasks = (delayed(_run_for)(file, *wanted[file]) for file in missing)
    for count, (file, record) in enumerate(
        Parallel(jobs, return_as="generator_unordered")(tasks), 1
    ):
        write_text(file, json.dumps(record, indent=1))
        progress(f"Run {count} of {len(missing)} took {record['scores']['seconds']:.0f} s.")
    return {
        name: {cell: json.loads(file.read_bytes())["scores"] for cell, file in held.items()}
        for name, held in files.items()
    }
