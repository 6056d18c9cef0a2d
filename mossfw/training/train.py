"""Trains a model, or patches one, from a corpus to a run on disk."""

import random
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

import torch
from attrs import define, evolve, field

from mossfw.errors import DataError
from mossfw.inference.vocabulary import Vocabulary
from mossfw.model.torch_backend import TorchBackend
from mossfw.pipeline.binding import action_packages
from mossfw.pipeline.plan import Plan
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import DEFAULT_MODULES, resolve
from mossfw.runtime.bot import Bot
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.stored import MANIFEST, Manifest, Stored, check_target
from mossfw.schema.dialog import Corpus, Dialog, assign_splits
from mossfw.schema.domain import Domain
from mossfw.text.language import Language, load_language
from mossfw.training import run
from mossfw.training.calibration import calibrate
from mossfw.training.material import Material, prepare
from mossfw.training.recipe import Recipe, from_settings, to_settings, with_settings
from mossfw.training.trainer import Progress, Trainer
from mossfw.training.unlearned import unlearned

_SAMPLE_TURNS = 1500


def train(
    corpus: Corpus,
    out: Path,
    modules: Sequence[str] = DEFAULT_MODULES,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = lambda news: None,
) -> Path:
    """Returns where the run was written: beside `out`, if it was stopped and `out` holds a run."""
    assert corpus.domain is not None
    recipe = recipe or Recipe()
    plan = resolve(modules, corpus.domain, installed(), recipe.edits)
    language = load_language(corpus.domain.language)
    corpus = evolve(corpus, dialogs=assign_splits(corpus.dialogs))
    return _Job(corpus, language, plan, recipe, seed).run(out, device, progress)


def patch(
    base: Path,
    dialogs: Sequence[Dialog],
    out: Path,
    settings: Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = lambda news: None,
) -> Path:
    """Go on training a run with more dialogs. Its old ones are rehearsed, so it forgets nothing."""
    stored = run.read_run(base)
    old = from_settings(stored.manifest.settings)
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
    plan, weights = stored.manifest.plan, run.read_weights(base, stored)
    job = _Job(corpus, stored.language, plan, recipe, seed, new, stored.vocabulary, weights)
    return job.run(out, device, progress)


@define
class _Job:
    corpus: Corpus
    language: Language
    plan: Plan
    recipe: Recipe
    seed: int
    patch: Sequence[Dialog] = ()
    base: Vocabulary | None = None
    """The vocabulary of the run that is patched."""
    weights: dict[str, torch.Tensor] = field(factory=dict)

    def run(self, out: Path, device: str, progress: Progress) -> Path:
        began = perf_counter()
        check_target(out, "run")
        place = _device(device)
        # One thread is as quick at these sizes, and gives the same weights on any core count.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        torch.manual_seed(self.seed)
        material = prepare(
            self.corpus, self.language, self.plan, self.recipe, self.seed, self.patch, self.base
        )
        stored = self._describe(material)
        network = run.new_network(stored)
        with torch.no_grad():
            for name, fresh in network.state_dict().items():
                if name in self.weights:  # New tokens add rows at the end.
                    fresh[: len(self.weights[name])] = self.weights[name]
        trainer = Trainer(network.to(place), material, self.recipe, self.seed)
        progress({"prepared": material.record, "epochs": trainer.epochs})
        if material.privacy:
            progress({"withheld": material.privacy.frequent_withheld()})
        try:
            trainer.fit(progress)
        except KeyboardInterrupt:
            trainer.report["interrupted"] = True
            if (out / MANIFEST).exists():
                out = out.with_name(f"{out.name}-interrupted")
        network.load_state_dict(trainer.best)
        tables = {name: table.rows for name, table in material.knowledge.tables.items()}
        offline = evolve(stored, rows=tables, domain=_without_urls(stored.domain))
        bot = Bot(offline, TorchBackend(network, stored.vocabulary.limits))
        calibration, fit = calibrate(bot, material.dev)
        report = trainer.report | fit | {"seconds": round(perf_counter() - began, 1)}
        if self.patch:
            progress({"unlearned": unlearned(bot, material.patch)})
        stored = evolve(
            stored, manifest=evolve(stored.manifest, calibration=calibration, report=report)
        )
        kept = [dialog for dialog in (*self.corpus.dialogs, *self.patch) if dialog.split != "test"]
        run.write_run(out, stored, network, kept, self._samples(material))
        return out

    def _describe(self, material: Material) -> Stored:
        domain, tables = material.knowledge.domain, material.knowledge.tables
        recipe = evolve(self.recipe, hidden=self.recipe.hidden or _hidden_size(material.vocabulary))
        rows = {spec.name: tables[spec.name].rows for spec in domain.tables if not spec.url}
        packages = action_packages(domain, rows)
        manifest = Manifest(
            "run",
            self.plan,
            recipe.reading,
            to_settings(recipe),
            self.seed,
            material.record,
            requires=sorted({*self.plan.requires, *packages.values()}),
            action_packages=packages,
        )
        return Stored(manifest, domain, material.knowledge.language, material.vocabulary, rows)

    def _samples(self, material: Material) -> list[Dialog]:
        samples: list[Dialog] = []
        recorded = material.real + material.patch
        for lessons, privacy in ((recorded, material.privacy), (material.simulated, None)):
            turns = 0
            for lesson in random.Random(0).sample(lessons, len(lessons)):
                if (turns := turns + len(lesson.turns)) > _SAMPLE_TURNS and samples:
                    break
                # Export learns drafts from these, and a name may be made of known words.
                samples.append(privacy.masked(lesson.dialog) if privacy else lesson.dialog)
        return samples


def _hidden_size(vocabulary: Vocabulary) -> int:
    """The more that a decoder must tell apart, the wider they all are."""
    outputs = sum(map(len, vocabulary.outputs.values()))
    return 64 if outputs < 800 else 96


def _without_urls(domain: Domain) -> Domain:
    return evolve(domain, tables=tuple(evolve(spec, url="") for spec in domain.tables))


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise DataError(f"PyTorch cannot use the device {name!r}: {error}") from None
