"""Trains a model, from a corpus to a run on disk."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from attrs import evolve

from mossfw.authoring.wording import with_labels_of
from mossfw.data.simulation.columns import enrich
from mossfw.db.knowledge import Knowledge, index_tables
from mossfw.inference.featurizer import encoder_files
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.plan import Plan
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import default_modules, resolve
from mossfw.runtime.stored import Stored, check_target
from mossfw.schema.dialog import Corpus, assign_splits
from mossfw.text.language import load_language
from mossfw.training import run
from mossfw.training.dataset import Dataset, prepare
from mossfw.training.recipe import Recipe, preset, usual_preset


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
    usual = preset(usual_preset(corpus.dialogs))
    recipe = recipe or usual
    modules = modules or default_modules(corpus.domain, corpus.dialogs)
    plan = resolve(modules, corpus.domain, installed(), recipe.edits, corpus.dialogs)
    if recipe != usual and not plan.decoders:
        progress(f"The settings are for decoders, and {', '.join(modules)} are all rules.")
    corpus = evolve(corpus, dialogs=assign_splits(corpus.dialogs))
    data = dataset(corpus, plan, recipe, seed)
    check_target(out, "run")
    began, workspace = perf_counter(), run.workspace(out)
    stored, files = learn(data, device, progress, workspace=workspace)
    written = run.write_run(out, stored, files, perf_counter() - began)
    if not stored.manifest.report.get("interrupted"):
        run.clear_workspace(workspace)
    return written


def dataset(
    corpus: Corpus, plan: Plan, recipe: Recipe, seed: int, base: Stored | None = None
) -> Dataset:
    """A corpus's dataset before any step has run."""
    assert corpus.domain is not None
    language = base.language if base else load_language(corpus.domain.language)
    domain = enrich(corpus.domain, language)
    if any(step.name == "linker" for step in plan.steps):
        domain = with_labels_of(domain, corpus.domain)
    if domain.is_only_a_faq:
        language = language | {"replies": _without_a_search(language["replies"])}
    knowledge = Knowledge(
        domain, language, index_tables(domain, corpus.tables, language), recipe.features
    )
    real, dev = ([d for d in corpus.dialogs if d.split == s and d.turns] for s in ("train", "dev"))
    dialogs = {"real": real, "patch": [], "dev": dev, "played": [], "played_dev": []}
    encoder = plan.encoder_declaration()
    files = base.featurizer_files if base else encoder_files(encoder, domain) if encoder else {}
    data = Dataset(knowledge, Pipeline(plan), recipe, seed, dialogs, files, base)
    if domain.faq:
        from mossfw.faq.live import faq_files  # It imports the tokenizer's library.

        data.faq_files = base.faq_files if base else faq_files(domain.faq)
    return data


def _without_a_search(replies: dict[str, Any]) -> dict[str, Any]:
    """The replies, with `faq_greet` in place of `greet`, and so on."""
    own = (name for name in replies if name.startswith("faq_"))
    return replies | {name.removeprefix("faq_"): replies[name] for name in own}


def learn(
    data: Dataset,
    device: str,
    progress: run.Progress,
    weights: bytes = b"",
    workspace: Path | None = None,
) -> run.Learned:
    """The model that a dataset teaches, and its run's files. Training starts from `weights`."""
    # As they came: the steps add labels and dialogs.
    files = {run.DIALOGS: run.as_lines(d for group in data.dialogs.values() for d in group)}
    if not data.pipeline.plan.decoders:
        return prepare(data), files
    from mossfw.training.fit import fit  # It imports torch, which rules alone do not need.

    with run.seldom_collecting():
        stored, learned = fit(data, device, progress, weights, workspace)
    return stored, files | learned
