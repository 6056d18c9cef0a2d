"""Feeds the trainer. Where a label is missing, the model's own prediction stands in for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mossfw.data.derive import Labelled
from mossfw.data.lessons import Lesson
from mossfw.inference.executor import Executor
from mossfw.model.network import Network
from mossfw.model.torch_backend import TorchBackend
from mossfw.runtime.replay import replay
from mossfw.training.batches import Example, Examples, example
from mossfw.training.material import Material
from mossfw.training.tokens import target_tokens


class Feed:
    """The turns of some lessons, as batches."""

    def __init__(self, lessons: Sequence[Lesson], material: Material) -> None:
        self._material = material
        plan = material.reader.plan
        self._fields = [step.writes for step in plan.decoders]
        needed = {*self._fields, *plan.encoded_rules}
        needed |= {name for step in plan.decoders for name in step.conditioned_on}
        # A last turn often has no response. No input depends on what it lacks.
        self._partial: list[Lesson] = []
        complete = []
        for lesson in lessons:
            for item in lesson.turns:
                self._blank_trailing(item, lesson)
            if all(needed <= item.frame.values.keys() for item in lesson.turns):
                complete += [self._example(item) for item in lesson.turns]
            else:
                self._partial.append(lesson)
        self._parts = [Examples(complete)] if complete else []
        self._fixed = len(self._parts)
        self.count = sum(len(lesson.turns) for lesson in lessons)

    def _blank_trailing(self, item: Labelled, lesson: Lesson) -> None:
        """Fields that nothing labelled reads need no prediction: they stay empty and untaught."""
        values = item.frame.values
        for step in reversed(self._material.reader.plan.decoders):
            if step.writes in values or (step.carried and item is not lesson.turns[-1]):
                return
            item.taught[step.writes], item.frame.tokens[step.writes] = None, []
            values[step.writes] = self._material.reader.codecs[step.writes].decode([], item.frame)

    def _taught(self, item: Labelled) -> list[str]:
        values = item.frame.values
        return [n for n in self._fields if n in values and item.taught.get(n, True) is not None]

    def _example(self, item: Labelled) -> Example:
        reader = self._material.reader
        for name in (*self._fields, *reader.plan.encoded_rules):
            target_tokens(item, name, reader)
        return example(item.frame, self._taught(item), reader, self._material.vocabulary)

    def predict_missing(self, network: Network) -> None:
        """Replay the partly labelled dialogs, so that summaries and database results are real."""
        if not self._partial:
            return
        material, was_training = self._material, network.training
        reader, vocabulary = material.reader, material.vocabulary
        executor = Executor(reader, vocabulary, TorchBackend(network, vocabulary.limits))
        given = [[self._given(item) for item in lesson.turns] for lesson in self._partial]
        dialogs = [lesson.dialog for lesson in self._partial]
        replayed = replay(executor, material.knowledge, dialogs, given=given)
        examples = [
            example(frame, self._taught(item), reader, vocabulary)
            for lesson, frames in zip(self._partial, replayed, strict=True)
            for item, frame in zip(lesson.turns, frames, strict=True)
        ]
        self._parts[self._fixed :] = [Examples(examples)]
        network.train(was_training)

    def _given(self, item: Labelled) -> dict[str, Any]:
        return item.frame.values | {n: v for n, v in item.taught.items() if v is not None}

    def batches(
        self, size: int, rng: np.random.Generator, share: float = 1.0
    ) -> list[tuple[Examples, np.ndarray]]:
        """A random share of the turns, which may be more than all of them, in groups of rows."""
        groups = []
        for part in self._parts:
            wanted = max(1, round(share * part.count))
            rows = np.resize(rng.permutation(part.count), wanted)
            groups += [(part, group) for group in part.groups(rows, size, rng)]
        return groups
