"""Whole turns on CamRest676's test users, each seen once, by three ways to run the same weights.

    python benchmarks/latency.py DATA_FOLDER WORK_FOLDER

WORK_FOLDER holds runs/camrest and exports/camrest, as commands.py leaves them. The chart goes to
docs/latency.png.
"""

import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measure import CORPORA, show
from onnx import ModelProto
from onnx.shape_inference import infer_shapes
from onnx.utils import Extractor

import mossfw
from mossfw.evaluation.dialogs import held_out
from mossfw.evaluation.timing import time_turns
from mossfw.export.graphs import STEP_INPUTS, STEP_OUTPUTS, export_passes
from mossfw.inference.backend import Backend, Decoded, Request
from mossfw.inference.onnx_backend import open_session
from mossfw.inference.vocabulary import END_ID, START_ID
from mossfw.training.run import load_backend

_ROUNDS = 7


def _one_step(graph: ModelProto) -> bytes:
    """A pass without the nodes that check a guess."""
    graph = Extractor(infer_shapes(graph)).extract_model(STEP_INPUTS[:-1], STEP_OUTPUTS[:-1])
    return graph.SerializeToString()


class Stepped:
    """The same exported arithmetic, called from Python for each token."""

    def __init__(self, run: Path, bundle: Backend) -> None:
        stored = mossfw.load(run).stored
        network, self._limits = load_backend(run, stored).network, stored.vocabulary.limits
        self.encode = bundle.encode
        passes = {name: _one_step(graph) for name, graph in export_passes(network)}
        self._sessions = {name: open_session(name, passes) for name in passes}

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        ((memory, source, state, condition, _, _),) = requests
        tokens, hidden, shares = [np.array([START_ID])], [], []
        while True:
            feed = zip(STEP_INPUTS, (tokens[-1], state, memory, source, condition), strict=False)
            (state,), output, token, share = self._sessions[module].run(None, dict(feed))
            hidden.append(output)
            shares.append(share)
            if token[0] == END_ID or len(tokens) > self._limits[module]:
                return [Decoded(*map(np.concatenate, (tokens, hidden, shares)))]
            tokens.append(token)


def main(data: Path, work: Path) -> None:
    dialogs = held_out("camrest", data / CORPORA["camrest"], "test")
    scripts = [[turn.user for turn in dialog.turns] for dialog in dialogs]
    run, bundle = work / "runs" / "camrest", work / "exports" / "camrest"
    stored, backend = mossfw.load(bundle).stored, Stepped(run, mossfw.load(bundle).executor.backend)
    ways = {
        "Eager PyTorch": lambda: time_turns(mossfw.load(run), scripts),
        "onnxruntime, stepped from Python": lambda: time_turns(
            mossfw.Bot(stored, backend), scripts
        ),
        "mossfw bundle": lambda: time_turns(mossfw.load(bundle), scripts),
        "mossfw bundle, traced": lambda: time_turns(mossfw.load(bundle), scripts, trace=True),
    }
    # A fresh bot each round, and the ways by turns, so that drift in the machine hits them alike.
    rounds = [{way: time() for way, time in ways.items()} for _ in range(_ROUNDS)]
    p50, p99 = (
        {way: statistics.median(r[way][name] for r in rounds) for way in ways}
        for name in ("p50_ms", "p99_ms")
    )
    for way in ways:
        ratio = p50[way] / p50["mossfw bundle"]
        show(
            way, f"{p50[way]:.2f} ms | {p99[way]:.2f} ms | {p99[way] / p50[way]:.1f} | {ratio:.1f}"
        )
    print(rounds[-1]["mossfw bundle, traced"]["modules_p50_ms"])
    figure = Figure(figsize=(7, 1.9), layout="constrained")
    axes, names = figure.subplots(), list(ways)[2::-1]
    bars = axes.barh(names, [p50[way] for way in names], color=["#2f7d4f", "#999", "#999"])
    axes.bar_label(bars, fmt=" %.2f ms")
    axes.set(xlabel="A whole turn on CamRest676, p50, ms", xlim=(0, 1.15 * max(p50.values())))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "latency.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
