"""Exports a run's network, and refuses unless both back ends agree."""

import json
from pathlib import Path

from onnx import ModelProto

from mossfw.export.graphs import export_encoder, export_passes
from mossfw.export.joined import joined_graphs
from mossfw.export.loop import with_loop
from mossfw.export.parity import check_parity
from mossfw.export.recording import ByLength, Recorder
from mossfw.export.speculation import learn_guesses
from mossfw.inference.drafts import DRAFTS, Drafts
from mossfw.inference.executor import NetworkExecutor
from mossfw.inference.stages import is_drafted
from mossfw.model.forking import meanwhile
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.runtime.stored import Stored
from mossfw.training import run


def export_network(source: Path, stored: Stored) -> tuple[dict[str, bytes], dict[str, float]]:
    """The bundle's graphs and drafts by file name, and what the parity check found.

    Speculative decoding learns its guesses from replaying the run's sample dialogs.
    """
    backend = run.load_backend(source, stored)
    bot, samples = Bot(stored, backend), run.read_dialogs(source, stored, run.SAMPLES)
    network, featurizer = backend.network, bot.featurizer
    vocabulary, decoders, size = stored.vocabulary, bot.plan.decoders, network.sizes.hidden
    recorder = Recorder(ByLength(backend))
    executor = NetworkExecutor(bot.pipeline, featurizer, recorder)
    # Dialogs of like length end together, which keeps each batch full.
    by_length = sorted(samples, key=lambda dialog: len(dialog.turns))

    def trace() -> dict[str, ModelProto]:
        return dict(export_passes(network), encoder=export_encoder(network.encoder, featurizer))

    with meanwhile(trace) as traced:
        replayed = replay(executor, bot.knowledge.latest, by_length, live=True)
        guesses = {s.name: learn_guesses(s, recorder.decoded[s.name], vocabulary) for s in decoders}
        graphs = traced()
    frames = [frame for dialog in replayed for frame in dialog]
    files = {"encoder.onnx": graphs["encoder"].SerializeToString()}
    for step in decoders:
        model = with_loop(graphs[step.name], guesses[step.name], size, vocabulary.limits[step.name])
        files[f"{step.name}.onnx"] = model.SerializeToString()
    files |= dict(joined_graphs(bot.plan, files))
    drafts = Drafts.learn(filter(is_drafted, decoders), frames, vocabulary)
    parity = check_parity(bot, backend, files, drafts, samples)
    return files | {DRAFTS: json.dumps(drafts.table, separators=(",", ":")).encode()}, parity
