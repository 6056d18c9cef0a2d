"""Exports a run's network, and refuses unless both back ends agree."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from mossfw.export.graphs import export_encoder, export_pass
from mossfw.export.joined import joined_graphs
from mossfw.export.loop import with_loop
from mossfw.export.parity import check_parity
from mossfw.export.speculation import Recorder, learn_guesses
from mossfw.inference.drafts import DRAFTS, Drafts
from mossfw.inference.executor import NetworkExecutor
from mossfw.inference.stages import is_drafted
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.runtime.stored import Stored
from mossfw.schema.dialog import Dialog
from mossfw.training import run


def export_network(source: Path, stored: Stored) -> tuple[dict[str, bytes], dict[str, float]]:
    """The bundle's graphs and drafts by file name, and what the parity check found.

    Speculative decoding learns its guesses from replaying the run's sample dialogs.
    """
    backend = run.load_backend(source, stored)
    bot, samples = Bot(stored, backend), run.read_dialogs(source, stored, run.SAMPLES)
    network, featurizer, recorder = backend.network, bot.featurizer, Recorder(backend)
    vocabulary, decoders, size = stored.vocabulary, bot.plan.decoders, network.sizes.hidden
    executor = NetworkExecutor(bot.pipeline, featurizer, recorder)
    replayed = replay(executor, bot.knowledge.latest, [*samples, *_reshuffled(samples)], live=True)
    frames = [frame for dialog in replayed for frame in dialog]
    files = {"encoder.onnx": export_encoder(network.encoder, featurizer).SerializeToString()}
    for step in decoders:
        one_pass = export_pass(step.name, network.decoder(step.name), size)
        guesses = learn_guesses(step, recorder.samples[step.name], vocabulary)
        model = with_loop(one_pass, guesses, size, vocabulary.limits[step.name])
        files[f"{step.name}.onnx"] = model.SerializeToString()
    files |= dict(joined_graphs(bot.plan, files))
    drafts = Drafts.learn(filter(is_drafted, decoders), frames, vocabulary)
    parity = check_parity(bot, backend, files, drafts, samples)
    return files | {DRAFTS: json.dumps(drafts.table, separators=(",", ":")).encode()}, parity


def _reshuffled(samples: Sequence[Dialog]) -> list[Dialog]:
    """The same turns in other company, which draws out replies that the samples do not."""
    rng = random.Random(0)
    pool = [turn for dialog in samples for turn in dialog.turns[1:]]
    rng.shuffle(pool)
    return [evolve(d, turns=(d.turns[0], *(pool.pop() for _ in d.turns[1:]))) for d in samples]
