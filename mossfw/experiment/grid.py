"""Runs cells through joblib. Each result is a file, so a stopped grid resumes where it was."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import asdict, evolve
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from mossfw.errors import DataError
from mossfw.experiment.cell import Scores as Scores
from mossfw.experiment.cell import Setup, recipe_of, run_cell, setup_for
from mossfw.experiment.studies import Cell
from mossfw.files import write_text
from mossfw.schema.dialog import Corpus


def _files(cells: Iterable[Cell], corpus: Corpus, setup: Setup, folder: Path) -> dict[Cell, Path]:
    """Each cell's result file, named by a hash of the data, the setup and every setting."""
    content = [repr(corpus.domain), corpus.tables, [dialog.to_dict() for dialog in corpus.dialogs]]
    data = hashlib.sha256(json.dumps([setup, content]).encode()).hexdigest()
    files = {}
    for cell in cells:
        if not any(dialog.split == cell.split for dialog in corpus.dialogs):
            raise DataError(f"The corpus has no {cell.split} dialogs to score an experiment on.")
        identity = json.dumps([data, asdict(evolve(cell, settings=())), asdict(recipe_of(cell))])
        files[cell] = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
    return files


def _run_for(file: Path, cell: Cell, corpus: Corpus, setup: Setup) -> tuple[Path, dict[str, Any]]:
    record = {"corpus": corpus.name, "cell": asdict(cell), "setup": setup}
    return file, record | {"scores": run_cell(cell, corpus, setup)}


def _as_completed(tasks: Sequence[Any], jobs: int | None) -> Iterator[Any]:
    """The tasks' results. A back end that returns them only all at once, as Ray's does, gets as
    many at a time as it has workers, so that a stopped grid loses no more than those."""
    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(tasks)
        return
    with Parallel(jobs, batch_size=1) as parallel:
        size = effective_n_jobs(parallel.n_jobs)
        for start in range(0, len(tasks), size):
            yield from parallel(tasks[start : start + size])


def run_grid(
    grids: Mapping[str, tuple[Corpus, Iterable[Cell]]],
    folder: Path,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> dict[str, dict[Cell, Scores]]:
    """Each named corpus's scores, by cell.

    Inside `joblib.parallel_config(backend=...)`, the runs go to that back end, such as Dask or Ray.
    """
    files = {}
    wanted: dict[Path, tuple[Cell, Corpus, Setup]] = {}
    for name, (corpus, cells) in grids.items():
        setup = setup_for(corpus)
        files[name] = _files(cells, corpus, setup, folder / "cells")
        wanted |= {file: (cell, corpus, setup) for cell, file in files[name].items()}
    tasks = [delayed(_run_for)(file, *wanted[file]) for file in wanted if not file.exists()]
    progress(f"{len(tasks)} runs to do, {len(wanted) - len(tasks)} done before.")
    for count, (file, record) in enumerate(_as_completed(tasks, jobs), 1):
        write_text(file, json.dumps(record, indent=1))
        progress(f"Run {count} of {len(tasks)} took {record['scores']['seconds']:.0f} s.")
    return {
        name: {cell: json.loads(file.read_bytes())["scores"] for cell, file in held.items()}
        for name, held in files.items()
    }
