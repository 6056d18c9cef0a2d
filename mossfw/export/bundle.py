"""Turns a run into a bundle, and publishes it only if both back ends agree."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from mossfw.export.graphs import export_encoder, export_pass
from mossfw.export.guesses import Recorder, learn_guesses
from mossfw.export.joined import joined_graphs
from mossfw.export.loop import with_loop
from mossfw.export.parity import check_parity
from mossfw.inference.drafts import DRAFTS, Drafts
from mossfw.inference.executor import Executor
from mossfw.inference.stages import is_drafted
from mossfw.model.network import Network
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.runtime.stored import check_target, writing
from mossfw.schema.dialog import Dialog
from mossfw.training import run


def export_bundle(source: Path, out: Path) -> dict[str, float]:
    """Returns what the check of the two back ends found."""
    stored = run.read_run(source)
    check_target(out, "bundle")
    backend = run.load_backend(source, stored)
    bot, samples = Bot(stored, backend), run.read_dialogs(source, stored, run.SAMPLES)
    files, drafts = _graphs(bot, backend.network, samples)
    parity = check_parity(bot, backend, files, drafts, samples)
    report = {"parity": parity, "weights_sha256": stored.manifest.files[run.WEIGHTS]}
    manifest = evolve(stored.manifest, kind="bundle", report=stored.manifest.report | report)
    with writing(out, evolve(stored, manifest=manifest)) as folder:
        (folder / DRAFTS).write_text(json.dumps(drafts.table, separators=(",", ":")))
        for name, content in files.items():
            (folder / name).write_bytes(content)
    return parity


def _graphs(
    bot: Bot, network: Network, samples: Sequence[Dialog]
) -> tuple[dict[str, bytes], Drafts]:
    """The ONNX files by name, and the drafts. Guesses are learned from replaying the samples."""
    vocabulary, decoders, size = bot.stored.vocabulary, bot.plan.decoders, network.sizes.hidden
    recorder = Recorder(bot.executor.backend)
    executor = Executor(bot.executor.reader, vocabulary, recorder)
    replayed = replay(executor, bot.knowledge.latest, [*samples, *_reshuffled(samples)], live=True)
    frames = [frame for dialog in replayed for frame in dialog]
    files = {"encoder.onnx": export_encoder(network.encoder).SerializeToString()}
    for step in decoders:
        one_pass = export_pass(step.name, network.decoder(step.name), size)
        guesses = learn_guesses(step, recorder.samples[step.name], vocabulary)
        model = with_loop(one_pass, guesses, size, vocabulary.limits[step.name])
        files[f"{step.name}.onnx"] = model.SerializeToString()
    files |= dict(joined_graphs(bot.plan, files))
    return files, Drafts.learn(filter(is_drafted, decoders), frames, vocabulary)


def _reshuffled(samples: Sequence[Dialog]) -> list[Dialog]:
    """The same turns in other company, which draws out replies that the samples do not."""
    rng = random.Random(0)
    pool = [turn for dialog in samples for turn in dialog.turns[1:]]
    rng.shuffle(pool)
    return [evolve(d, turns=(d.turns[0], *(pool.pop() for _ in d.turns[1:]))) for d in samples]
