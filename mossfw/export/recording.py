"""Back ends that stand in front of another, for export's replays."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from mossfw.inference.backend import Backend, Decoded, Request
from mossfw.inference.featurizer import FEATURES, Tensors

T = TypeVar("T")
Call = tuple[Request, Decoded]

_POSITIONS = 5000
"""In a batch, with its padding. More would not stay in the processor's cache."""


class Recorder:
    """Notes what the encoder and each decoder were given, and what they wrote."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.encoded: list[tuple[Tensors, np.ndarray]] = []
        self.decoded: dict[str, list[Call]] = defaultdict(list)

    def encode(self, turns: Sequence[Tensors]) -> list[np.ndarray]:
        results = self._backend.encode(turns)
        self.encoded += zip(turns, results, strict=True)
        return results

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        results = self._backend.decode(module, requests)
        self.decoded[module] += zip(requests, results, strict=True)
        return results


class ByLength:
    """Runs turns in batches of like length, which need little padding."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def encode(self, turns: Sequence[Tensors]) -> list[np.ndarray]:
        return _in_batches(self._backend.encode, turns, [len(turn[FEATURES]) for turn in turns])

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        lengths = [len(request.source) for request in requests]
        return _in_batches(partial(self._backend.decode, module), requests, lengths)


def _in_batches(run: Callable[[list], list[T]], items: Sequence, lengths: list[int]) -> list[T]:
    batches: list[list[int]] = []
    for at in sorted(range(len(items)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[at] > _POSITIONS:
            batches.append([])
        batches[-1].append(at)
    results: dict[int, T] = {}
    for batch in batches:
        results.update(zip(batch, run([items[at] for at in batch]), strict=True))
    return [results[at] for at in range(len(items))]
