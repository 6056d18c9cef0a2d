"""Turns a run into a bundle, and publishes it only if both back ends agree."""

import json
from pathlib import Path

from attrs import evolve

from mossfw.corpus.dialog import Dialog, DialogTurn
from mossfw.export.graphs import export_encoder, export_pass
from mossfw.export.loop import follow_table, with_loop
from mossfw.export.parity import TOLERANCE, Compared
from mossfw.runtime.bot import Bot
from mossfw.runtime.drafts import Drafts
from mossfw.runtime.onnx_backend import OnnxBackend
from mossfw.runtime.replay import replay
from mossfw.runtime.stored import check_target, writing
from mossfw.runtime.vocabulary import PAD_ID
from mossfw.runtime.walker import Walker
from mossfw.training import run

_CHECKED_DIALOGS = 60


def export_bundle(source: Path, out: Path) -> dict[str, float]:
    """Returns what the check of the two back ends found."""
    stored = run.read_run(source)
    check_target(out, "bundle")
    torch_backend = run.load_backend(source, stored)
    bot, vocabulary = Bot(stored, torch_backend), stored.vocabulary
    reader, knowledge, network = bot.walker.reader, bot.knowledge.latest, torch_backend.network
    samples = run.read_dialogs(source, stored, run.SAMPLES)
    frames = [frame for dialog in replay(bot.walker, knowledge, samples) for frame in dialog]
    decoders = bot.plan.decoders
    drafts = Drafts.learn(
        ((s, f, reader.condition(s, f)) for s in decoders for f in frames), vocabulary
    )
    graphs = {"encoder": export_encoder(network.encoder).SerializeToString()}
    for step in decoders:
        outputs = [[vocabulary.index.get(t, PAD_ID) for t in f.tokens[step.writes]] for f in frames]
        size = network.sizes.hidden
        one_pass = export_pass(step.name, network.decoder(step.name), size)
        model = with_loop(one_pass, follow_table(outputs), size, vocabulary.limits[step.name])
        graphs[step.name] = model.SerializeToString()
    compared = Compared(torch_backend, OnnxBackend(graphs, vocabulary.limits))
    checked = samples[:: max(1, len(samples) // _CHECKED_DIALOGS)]
    walker = Walker(reader, vocabulary, compared, drafts)
    turns = sum(
        map(
            len, replay(walker, knowledge, checked) + replay(walker, knowledge, _odd(checked), True)
        )
    )
    parity = {
        "turns": turns,
        "largest_gap": compared.largest_gap,
        "ties": compared.ties,
        "tolerance": TOLERANCE,
    }
    manifest = evolve(
        stored.manifest,
        kind="bundle",
        report=stored.manifest.report
        | {"parity": parity, "weights_sha256": stored.manifest.files[run.WEIGHTS]},
    )
    with writing(out, evolve(stored, manifest=manifest)) as folder:
        (folder / "drafts.json").write_text(json.dumps(drafts.table, separators=(",", ":")))
        for name, graph in graphs.items():
            (folder / f"{name}.onnx").write_bytes(graph)
    return parity


def _odd(dialogs: list[Dialog]) -> list[Dialog]:
    """Unseen words, empty and one-token turns, and a very long one."""
    said = [turn.user for dialog in dialogs[:8] for turn in dialog.turns]
    backwards = [
        " ".join(word[::-1] if i % 3 == 2 else word for i, word in enumerate(s.split()))
        for s in said
    ]
    scripts = (["", "?", said[0], "ß 你好 🙂", ""], [" ".join(said * 3), said[-1]], backwards[:8])
    return [Dialog("odd", tuple(map(DialogTurn, script))) for script in scripts]
