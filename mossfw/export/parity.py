"""Checks, call by call, that onnxruntime computes what PyTorch does."""

from collections.abc import Mapping, Sequence

import numpy as np

from mossfw.errors import ModelError
from mossfw.export.recording import ByLength, Call, Recorder
from mossfw.inference.drafts import Drafts
from mossfw.inference.executor import NetworkExecutor
from mossfw.inference.onnx_backend import OnnxBackend, open_stages
from mossfw.inference.stages import Joined
from mossfw.inference.vocabulary import END_ID
from mossfw.model.torch_backend import TorchBackend
from mossfw.pipeline.frame import Frame
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.schema.dialog import Dialog, DialogTurn

_CHECKED_DIALOGS = 60
TOLERANCE = 1e-3
"""The most that a hidden state or a probability may differ by."""


def check_parity(
    bot: Bot,
    reference: TorchBackend,
    files: Mapping[str, bytes],
    drafts: Drafts,
    samples: Sequence[Dialog],
) -> dict[str, float]:
    """Each module's graph must match PyTorch, and the joined graphs must match those."""
    knowledge = bot.knowledge.latest
    usual = samples[:: max(1, len(samples) // _CHECKED_DIALOGS)]
    compared, recorder = _Compared(reference), Recorder(OnnxBackend(files))

    def frames(joined: Sequence[Joined]) -> list[Frame]:
        executor = NetworkExecutor(bot.pipeline, bot.featurizer, recorder, drafts, joined)
        dialogs = replay(executor, knowledge, usual)
        dialogs += replay(executor, knowledge, _odd(usual), True)
        return [frame for dialog in dialogs for frame in dialog]

    apart = frames(())
    compared.check(recorder)
    for expected, actual in zip(apart, frames(open_stages(bot.plan, files)), strict=True):
        for step in bot.plan.decoders:
            same = expected.tokens[step.writes] == actual.tokens[step.writes]
            score = actual.scores[step.writes] if same else np.inf
            compared.close(step.name, expected.scores[step.writes], score)
    gaps = {"largest_gap": compared.largest_gap, "ties": compared.ties}
    return {"turns": len(apart), **gaps, "tolerance": TOLERANCE}


def _odd(dialogs: Sequence[Dialog]) -> list[Dialog]:
    """Unseen words, empty and one-token turns, and a very long one."""
    said = [turn.user for dialog in dialogs[:8] for turn in dialog.turns]
    backwards = [
        " ".join(word[::-1] if i % 3 == 2 else word for i, word in enumerate(s.split()))
        for s in said
    ]
    scripts = (["", "?", said[0], "ß 你好 🙂", ""], [" ".join(said * 3), said[-1]], backwards[:8])
    return [Dialog("odd", tuple(map(DialogTurn, script))) for script in scripts]


class _Compared:
    """Gives PyTorch the inputs that onnxruntime had, and raises if they disagree."""

    def __init__(self, reference: TorchBackend) -> None:
        self._reference, self._batched = reference, ByLength(reference)
        self.largest_gap = 0.0
        self.ties = 0

    def close(self, module: str, expected: np.ndarray | float, actual: np.ndarray | float) -> None:
        same_shape = np.shape(expected) == np.shape(actual)
        gap = float(np.abs(np.subtract(expected, actual)).max()) if same_shape else np.inf
        if not gap <= TOLERANCE:
            raise ModelError(
                f"The ONNX graph of {module!r} differs from PyTorch by {gap:.2g}, and at most "
                f"{TOLERANCE} is allowed. No bundle was written."
            )
        self.largest_gap = max(self.largest_gap, gap)

    def check(self, recorder: Recorder) -> None:
        turns, results = zip(*recorder.encoded, strict=True)
        for expected, actual in zip(self._batched.encode(turns), results, strict=True):
            self.close("encoder", expected, actual)
        for module, calls in recorder.decoded.items():
            self._check_decoder(module, calls)

    def _check_decoder(self, module: str, calls: Sequence[Call]) -> None:
        references = self._batched.decode(module, [request for request, _ in calls])
        for (request, actual), expected in zip(calls, references, strict=True):
            wanted, written = ([*r.tokens.tolist()[1:], END_ID] for r in (expected, actual))
            if wanted == written:
                self.close(module, expected.hidden, actual.hidden)
                self.close(module, expected.probabilities, actual.probabilities)
                continue
            # Different tokens are allowed only where PyTorch itself finds them equally likely.
            pairs = enumerate(zip(wanted, written, strict=False))
            place, tokens = next((place, pair) for place, pair in pairs if pair[0] != pair[1])
            shares = [self._reference.share(module, request, [*written[:place], t]) for t in tokens]
            self.close(module, *shares)
            self.ties += 1
