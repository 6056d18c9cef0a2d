"""Labelled dialogs as batches. Where a label is missing, the model's prediction stands in."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from attrs import evolve

from mossfw.data.derive import Labelled
from mossfw.data.targets import REPLY_FIELDS, LabelledDialog, field_tokens, turns_of
from mossfw.inference.executor import NetworkExecutor
from mossfw.inference.featurizer import FEATURES, Featurizer
from mossfw.inference.vocabulary import PAD_ID, TurnIds
from mossfw.model.network import Batch, Network
from mossfw.model.torch_backend import TorchBackend
from mossfw.pipeline.declarations import INPUTS
from mossfw.runtime.replay import replay
from mossfw.training.dataset import Dataset

# Longer inputs are cut for training, so that one pasted page does not slow a whole batch.
_LONGEST_SEGMENT = 250
_APART = 10_000
_ids = partial(np.array, dtype=np.int32)


class _Columns:
    """Each named array of many turns, end to end, so that one indexing cuts out a batch."""

    def __init__(self, turns: Sequence[dict[str, np.ndarray]]) -> None:
        self.lengths = {name: np.array([len(turn[name]) for turn in turns]) for name in turns[0]}
        self._starts = {name: n.cumsum() - n for name, n in self.lengths.items()}
        self._flat = {}
        for name, first in turns[0].items():
            is_a_plugins = f"/{FEATURES}." in name
            padding = np.full((1, *first.shape[1:]), 0 if is_a_plugins else PAD_ID, first.dtype)
            self._flat[name] = np.concatenate([*(turn[name] for turn in turns), padding])

    def padded(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        batch = {}
        for name, flat in self._flat.items():
            lengths, starts = self.lengths[name][rows, None], self._starts[name][rows, None]
            steps = np.arange(lengths.max())
            cut = flat[np.where(steps < lengths, starts + steps, -1)]
            batch[name] = cut if cut.dtype.kind == "f" else cut.astype(np.int64)
        return batch


class Loader:
    def __init__(
        self, dialogs: Sequence[LabelledDialog], data: Dataset, featurizer: Featurizer
    ) -> None:
        self._data, self._plan, self._featurizer = data, data.pipeline.plan, featurizer
        self._partial = [dialog for dialog in dialogs if not self._is_complete(dialog)]
        self._complete = [self._example(i) for i in turns_of(filter(self._is_complete, dialogs))]
        self.count = sum(len(dialog.turns) for dialog in dialogs)
        if self.count and not self._partial:
            self._store(self._complete)
            self._complete = []

    def _is_complete(self, dialog: LabelledDialog) -> bool:
        """Whether no label is missing that a labelled field or a later turn reads."""
        conditions = (name for step in self._plan.decoders for name in step.conditioned_on)
        read = {*self._plan.encoded_rules, *conditions}
        for item in dialog.turns:
            steps, values, is_last = (
                self._plan.decoders,
                item.frame.values,
                item is dialog.turns[-1],
            )
            while steps and steps[-1].writes not in values and (is_last or not steps[-1].carried):
                steps.pop()
            if not read.union(step.writes for step in steps) <= values.keys():
                return False
        return True

    def _example(self, item: Labelled) -> Batch[np.ndarray]:
        """One turn, without the batch dimension."""
        pipeline, vocabulary = self._data.pipeline, self._data.vocabulary
        ids, example = TurnIds(vocabulary), Batch[np.ndarray]({}, {}, {})
        read = {"encoder": pipeline.inputs(item.frame)}
        for name in self._plan.encoded_rules:
            read[name] = [(name, pipeline.rule_input(field_tokens(item, name, pipeline)))]
        for name, whole in read.items():
            segments = [(segment, inputs[-_LONGEST_SEGMENT:]) for segment, inputs in whole]
            tokens, tensors = self._featurizer(segments, ids)
            parts = [INPUTS.index(n) if n in INPUTS else 0 for n, s in segments for _ in s]
            arrays = {"tokens": _ids(tokens), "parts": _ids(parts), **tensors}
            arrays[FEATURES] = _ids(tensors[FEATURES])
            example.inputs.update({f"{name}/{key}": array for key, array in arrays.items()})
        for step in self._plan.decoders:
            given = [t for name in step.conditioned_on for t in field_tokens(item, name, pipeline)]
            example.inputs[f"{step.name}/condition"] = _ids(ids.known(given) or [PAD_ID])
            written = field_tokens(item, step.writes, pipeline)[: vocabulary.limits[step.name]]
            example.targets[step.name] = _ids(ids.of(written))
            example.loss_mask[step.name] = _ids([step.writes in item.targets])
        return example

    def _store(self, examples: Sequence[Batch[np.ndarray]]) -> None:
        self._columns = [_Columns(part) for part in zip(*examples, strict=True)]

    def predict_missing(self, network: Network) -> None:
        """Replay the partly labelled dialogs, so that summaries and query results are real."""
        if not self._partial:
            return
        data = self._data
        backend = TorchBackend(network, data.vocabulary.limits)
        executor = NetworkExecutor(data.pipeline, self._featurizer, backend)
        given = [[item.frame.values | item.targets for item in d.turns] for d in self._partial]
        replayed = replay(executor, data.knowledge, [d.dialog for d in self._partial], given=given)
        frames = (frame for dialog in replayed for frame in dialog)
        pairs = zip(turns_of(self._partial), frames, strict=True)
        self._store(self._complete + [self._example(evolve(i, frame=f)) for i, f in pairs])

    def groups(self, size: int, rng: np.random.Generator, count: int) -> list[np.ndarray]:
        """The rows of `count` random turns, in groups of like length so that little is padding."""
        if not count:
            return []
        rows = np.resize(rng.permutation(self.count), count)
        noisy = self._columns[0].lengths["encoder/tokens"][rows] * rng.uniform(0.85, 1.15, count)
        if self._data.recipe.reply_turns:
            # Turns that teach no reply go together, so that their batches skip its decoders.
            replying = (s.name for s in self._plan.decoders if s.writes in REPLY_FIELDS)
            masks = self._columns[2].padded(rows)
            noisy += _APART * np.any([masks[name][:, 0] for name in replying], 0)
        return np.array_split(rows[noisy.argsort()], -(-count // size))

    def batch(self, rows: np.ndarray) -> Batch[np.ndarray]:
        return Batch(*(columns.padded(rows) for columns in self._columns))


def tensors_of(batch: Batch[np.ndarray], device: torch.device) -> Batch[torch.Tensor]:
    inputs, targets, loss_mask = (
        {name: torch.from_numpy(array).to(device) for name, array in part.items()} for part in batch
    )
    return Batch(inputs, targets, {name: mask.bool() for name, mask in loss_mask.items()})
