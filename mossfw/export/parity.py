"""Checks, call by call, that onnxruntime computes what PyTorch does."""

from collections.abc import Sequence

import numpy as np

from mossfw.errors import ModelError
from mossfw.runtime.backend import Backend, Decoded, Request
from mossfw.runtime.vocabulary import END_ID
from mossfw.training.torch_backend import TorchBackend

TOLERANCE = 1e-3
"""The most that a hidden state or a probability may differ by."""


class Compared:
    """A back end that runs two, and raises if they disagree. Both get the same inputs."""

    def __init__(self, reference: TorchBackend, candidate: Backend) -> None:
        self._reference, self._candidate = reference, candidate
        self.largest_gap = 0.0
        self.ties = 0

    def _close(self, module: str, expected: np.ndarray | float, actual: np.ndarray | float) -> None:
        same_shape = np.shape(expected) == np.shape(actual)
        gap = float(np.abs(np.subtract(expected, actual)).max()) if same_shape else np.inf
        if not gap <= TOLERANCE:
            raise ModelError(
                f"The ONNX graph of {module!r} differs from PyTorch by {gap:.2g}, and at most "
                f"{TOLERANCE} is allowed. No bundle was written."
            )
        self.largest_gap = max(self.largest_gap, gap)

    def encode(self, features: Sequence[np.ndarray]) -> list[np.ndarray]:
        results = self._candidate.encode(features)
        for expected, actual in zip(self._reference.encode(features), results, strict=True):
            self._close("encoder", expected, actual)
        return results

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        results = self._candidate.decode(module, requests)
        references = self._reference.decode(module, requests)
        for request, expected, actual in zip(requests, references, results, strict=True):
            if expected.ids == actual.ids:
                self._close(module, expected.hidden, actual.hidden)
                self._close(module, expected.probability, actual.probability)
                continue
            # Different tokens are allowed only where PyTorch itself finds them equally likely.
            pairs = enumerate(zip([*expected.ids, END_ID], [*actual.ids, END_ID], strict=False))
            place, tokens = next((place, pair) for place, pair in pairs if pair[0] != pair[1])
            shares = [
                self._reference.share(module, request, [*actual.ids[:place], t]) for t in tokens
            ]
            self._close(module, *shares)
            self.ties += 1
        return results
