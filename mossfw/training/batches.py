"""Turns as arrays. They are stored end to end once, and a batch is cut out with one indexing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mossfw.inference.reader import Reader
from mossfw.inference.vocabulary import PAD_ID, TurnIds, Vocabulary
from mossfw.model.network import Batch
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.frame import Frame

# Longer inputs are cut for training, so that one pasted page does not slow a whole batch.
_LONGEST_SEGMENT = 250


class Example(NamedTuple):
    encoded: dict[str, np.ndarray]
    """[S, 6] for the encoder's input and each rule it reads: id, four features, index in INPUTS."""
    tokens: dict[str, list[int]]
    conditions: dict[str, list[int]]
    labelled: dict[str, bool]


def example(
    frame: Frame, labelled: Iterable[str], reader: Reader, vocabulary: Vocabulary
) -> Example:
    """`labelled` names the fields whose tokens are to be learned."""
    ids, plan = TurnIds(vocabulary), reader.plan
    inputs = {"encoder": reader.inputs(frame)}
    for name in plan.encoded_rules:
        inputs[name] = [(name, reader.rule_input(name, frame))]
    encoded = {}
    for key, segments in inputs.items():
        source: list[int] = []
        features: list[int] = []
        parts: list[int] = []
        for name, pieces in segments:
            ids.read(pieces[-_LONGEST_SEGMENT:], name, source, features)
            parts += [INPUTS.index(name) if name in INPUTS else 0] * (len(source) - len(parts))
        table = encoded[key] = np.empty((len(source), 6), dtype=np.int32)
        table[:, 0], table[:, 5] = source, parts
        table[:, 1:5] = np.array(features, dtype=np.int32).reshape(-1, 4)
    decoders = plan.decoders
    return Example(
        encoded,
        {
            s.name: ids.of(reader.tokens(s.writes, frame)[: vocabulary.limits[s.name]])
            for s in decoders
        },
        {s.name: ids.known(reader.condition(s, frame)) or [PAD_ID] for s in decoders},
        {s.name: s.writes in labelled for s in decoders},
    )


class _Ragged:
    def __init__(self, items: Sequence[np.ndarray | list[int]]) -> None:
        self.lengths = np.array([len(item) for item in items])
        self._starts = self.lengths.cumsum() - self.lengths
        arrays = [np.asarray(item, dtype=np.int32) for item in items]
        self._flat = np.concatenate([*arrays, np.full((1, *arrays[0].shape[1:]), PAD_ID, np.int32)])

    def padded(self, rows: np.ndarray) -> np.ndarray:
        lengths = self.lengths[rows, None]
        steps = np.arange(lengths.max())
        return self._flat[np.where(steps < lengths, self._starts[rows, None] + steps, -1)]


class Arrays(NamedTuple):
    """A batch while it is still numpy, which augmentation changes in place."""

    encoded: dict[str, np.ndarray]
    tokens: dict[str, np.ndarray]
    conditions: dict[str, np.ndarray]
    labelled: dict[str, np.ndarray]

    def to(self, device: torch.device) -> Batch:
        def move(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
            return {name: torch.from_numpy(a).to(device, torch.long) for name, a in arrays.items()}

        encoded = move(self.encoded)
        return Batch(
            {name: (table[..., 0], table[..., 1:5]) for name, table in encoded.items()},
            encoded["encoder"][..., 5],
            move(self.tokens),
            move(self.conditions),
            {name: flags.bool() for name, flags in move(self.labelled).items()},
        )


class Examples:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.count = len(examples)
        self._encoded, self._tokens, self._conditions = (
            {name: _Ragged([item[part][name] for item in examples]) for name in examples[0][part]}  # type: ignore[misc]
            for part in range(3)
        )
        self._labelled = {n: np.array([e.labelled[n] for e in examples]) for n in self._tokens}
        self.lengths = self._encoded["encoder"].lengths

    def arrays(self, rows: np.ndarray) -> Arrays:
        encoded, tokens, conditions = (
            {name: ragged.padded(rows) for name, ragged in part.items()}
            for part in (self._encoded, self._tokens, self._conditions)
        )
        return Arrays(encoded, tokens, conditions, {n: f[rows] for n, f in self._labelled.items()})

    def groups(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Turns of like length share a batch, so that little of it is padding."""
        noisy = self.lengths[rows] * rng.uniform(0.85, 1.15, len(rows))
        return np.array_split(rows[noisy.argsort()], -(-len(rows) // size))
