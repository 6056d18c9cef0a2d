"""Patches a model with corrections, which move no weight, or with more dialogs to train on."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from attrs import evolve
from cattrs import structure

from mossfw.authoring.sources import find_corpus
from mossfw.data.corrections import Teacher
from mossfw.data.logs import is_unlabelled
from mossfw.errors import DataError, ModelError
from mossfw.inference.corrections import TAUGHT
from mossfw.runtime.bot import Bot, is_packaged_demo, load
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.stored import Stored, check_target, read_stored, read_verified
from mossfw.schema.dialog import CORRECTED, Corpus, Dialog
from mossfw.training import run
from mossfw.training.changes import probes, show_lessons, show_side_effects
from mossfw.training.recipe import Recipe, with_settings
from mossfw.training.train import dataset, learn, train

_ENOUGH_TO_TRAIN = 20
_REWRITTEN = ("domain.json", "language.json", "vocabulary.json", "tables.json")


def patch(
    base: Path,
    dialogs: Sequence[Dialog],
    out: Path,
    settings: Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
    progress: run.Progress = lambda line: None,
    retrain: bool = False,
) -> Path:
    """Returns where the patched model was written: a run for a run, and a bundle for a bundle.

    Decoders go on training only if `retrain` says so or the dialogs are recorded conversations.
    """
    if is_packaged_demo(base):
        progress("Patching the packaged demo.")
        with TemporaryDirectory() as folder:
            demo = train(find_corpus(None, None), Path(folder, "run"))
            return patch(demo, dialogs, out, settings, seed, device, progress, retrain)
    began, stored = perf_counter(), read_stored(base)
    check_target(out, stored.manifest.kind)
    recipe = _recipe(stored, settings)
    new = [evolve(d, split="train") for d in dialogs if d.split in (None, "train") and d.turns]
    if not new:
        raise DataError("--data holds no training dialogs to patch the model with.")
    trained = (new if retrain else _recorded(new)) if stored.manifest.plan.decoders else []
    is_run = stored.manifest.kind == "run"
    if trained and not is_run:
        raise ModelError(
            f"{base} is a bundle, which takes corrections only. To train on these dialogs, patch "
            "the run that it was exported from."
        )
    if (settings or retrain) and not trained:
        why = "corrections need no training" if stored.manifest.plan.decoders else "it is all rules"
        progress(f"Nothing is trained, since {why}. The settings go unused.")
    before, held = load(base), run.read_dialogs(base, stored) if is_run else []
    with TemporaryDirectory() as folder:
        if trained:
            dev = [dialog for dialog in dialogs if dialog.split == "dev"]
            tables = {n: list(t.rows) for n, t in LiveKnowledge(stored).latest.tables.items()}
            corpus = Corpus((*held, *dev), stored.domain, tables)
            data = dataset(corpus, stored.manifest.plan, recipe, seed, stored)
            data.dialogs["patch"] = trained
            weights = read_verified(base, stored.manifest, run.WEIGHTS)
            base = run.write_run(Path(folder, "run"), *learn(data, device, progress, weights), 0)
        after = load(base) if trained else before
        files = _own_files(base, after.stored)
    learned = set(map(id, trained))
    taught = [dialog for dialog in new if id(dialog) not in learned or _is_correction(dialog)]
    if any(turn.response for d in taught if not _is_correction(d) for turn in d.turns):
        progress('Note: a reply is taught only where its turn has "corrected": ["response"].')
    patched = _corrected(before, after, taught, held, progress, required=not trained)
    report = patched.manifest.report | {"retrained": bool(trained)}
    if not trained:
        report.pop("interrupted", None)
    patched = evolve(patched, manifest=evolve(patched.manifest, report=report))
    return run.write_run(out, patched, files, perf_counter() - began)


def _recipe(stored: Stored, settings: Sequence[str]) -> Recipe:
    old = structure(stored.manifest.settings, Recipe)
    recipe = with_settings(evolve(old, epochs=0), settings)
    shape = ("embedding", "encoder", "hidden", "heads", "marks", "edits")
    if fixed := next((name for name in shape if getattr(recipe, name) != getattr(old, name)), None):
        raise DataError(f"A patch cannot change {fixed}. Train anew instead.")
    return recipe


def _is_correction(dialog: Dialog) -> bool:
    return any(CORRECTED in turn.labels for turn in dialog.turns)


def _recorded(dialogs: Sequence[Dialog]) -> list[Dialog]:
    """The whole conversations, unless they are labelled and so few as to be corrections."""
    whole = [d for d in dialogs if not _is_correction(d) and (d.turns[1:] or d.turns[0].response)]
    return whole if len(whole) >= _ENOUGH_TO_TRAIN or any(map(is_unlabelled, whole)) else []


def _own_files(path: Path, stored: Stored) -> dict[str, bytes]:
    """A model's weights or graphs and its dialogs, which corrections leave as they are."""
    names = (name for name in stored.manifest.files if name not in _REWRITTEN)
    return {name: read_verified(path, stored.manifest, name) for name in names}


def _corrected(
    before: Bot,
    after: Bot,
    dialogs: Sequence[Dialog],
    held: Sequence[Dialog],
    progress: run.Progress,
    required: bool,
) -> Stored:
    """The model of `after` with the dialogs' corrections. It shows what differs from `before`."""
    stored, knowledge = after.stored, after.knowledge.latest
    if dialogs:
        teacher = Teacher(after.executor, knowledge, dialogs)
        if not (lessons := teacher.teach()) and required:
            raise DataError("--data corrects nothing: no turn has a state, an act or `corrected`.")
        show_lessons(lessons, before, progress)
        stored = evolve(stored, language=stored.language | {TAUGHT: teacher.table})
        knowledge = teacher.knowledge
    show_side_effects(probes(before, held), before, after.executor, knowledge, progress)
    return stored
