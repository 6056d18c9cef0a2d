"""Trains a model, or patches one, from a corpus to a run on disk."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from attrs import evolve
from cattrs import structure

from mossfw.data.derive import label_dialog
from mossfw.data.simulation.columns import enrich
from mossfw.data.targets import LabelledDialog
from mossfw.db.knowledge import Knowledge, index_tables
from mossfw.errors import DataError
from mossfw.inference.featurizer import encoder_files
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.plan import Plan
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import default_modules, resolve
from mossfw.runtime.bot import Bot
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.stored import MANIFEST, Stored, check_target, read_verified
from mossfw.schema.dialog import Corpus, Dialog, assign_splits
from mossfw.text.language import load_language
from mossfw.training import run
from mossfw.training.checks import warn_of_unlearned
from mossfw.training.dataset import Dataset, prepare
from mossfw.training.recipe import Recipe, with_settings


def train(
    corpus: Corpus,
    out: Path,
    modules: Sequence[str] | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: run.Progress = lambda line: None,
) -> Path:
    """Returns where the run was written: beside `out`, if it was stopped and `out` holds a run."""
    assert corpus.domain is not None
    recipe = recipe or Recipe()
    modules = modules or default_modules(corpus.domain, corpus.dialogs)
    plan = resolve(modules, corpus.domain, installed(), recipe.edits, corpus.dialogs)
    if recipe != Recipe() and not plan.decoders:
        progress(f"The settings are for decoders, and {', '.join(modules)} are all rules.")
    corpus = evolve(corpus, dialogs=assign_splits(corpus.dialogs))
    return _train(dataset(corpus, plan, recipe, seed), out, device, progress)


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
    return _train(data, out, device, progress, weights)


def dataset(
    corpus: Corpus, plan: Plan, recipe: Recipe, seed: int, base: Stored | None = None
) -> Dataset:
    """A corpus's dataset before any step has run."""
    assert corpus.domain is not None
    language = base.language if base else load_language(corpus.domain.language)
    domain = enrich(corpus.domain, language)
    knowledge = Knowledge(
        domain, language, index_tables(domain, corpus.tables, language), recipe.features
    )
    real, dev = ([d for d in corpus.dialogs if d.split == s and d.turns] for s in ("train", "dev"))
    dialogs = {"real": real, "patch": [], "dev": dev, "played": [], "played_dev": []}
    encoder = plan.encoder_declaration()
    files = base.featurizer_files if base else encoder_files(encoder, domain) if encoder else {}
    return Dataset(knowledge, Pipeline(plan), recipe, seed, dialogs, files, base)


def _train(
    data: Dataset, out: Path, device: str, progress: run.Progress, weights: bytes = b""
) -> Path:
    check_target(out, "run")
    # As they came: the steps add labels and dialogs.
    files = {run.DIALOGS: run.as_lines(d for group in data.dialogs.values() for d in group)}
    began = perf_counter()
    if data.pipeline.plan.decoders:
        from mossfw.training.fit import fit  # It imports torch, which rules alone do not need.

        stored, learned = fit(data, device, progress, weights)
    else:
        stored, learned = prepare(data), {}
        if data.base:
            bot, new = Bot(stored), data.dialogs["patch"]
            labelled = [
                LabelledDialog(d, label_dialog(d, data.knowledge, data.pipeline)) for d in new
            ]
            warn_of_unlearned(bot, labelled, progress)
    report = stored.manifest.report | {"seconds": round(perf_counter() - began, 1)}
    if report.get("interrupted") and (out / MANIFEST).exists():
        out = out.with_name(f"{out.name}-interrupted")
    run.write_model(out, stored, files | learned, report=report)
    return out
