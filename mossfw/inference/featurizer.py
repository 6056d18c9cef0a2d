"""Turns input tokens into the encoder's named tensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mossfw.inference.vocabulary import TurnIds, Vocabulary
from mossfw.pipeline.frame import InputToken
from mossfw.pipeline.plan import Plan

FEATURES = "features"
"""[S, 4]: the ids of each position's word, two match features and segment."""
SAMPLE_WORDS = ["i", "would", "like", "something", "unpronounceable", "[food]", "<end>"]

Segments = Sequence[tuple[str, list[InputToken]]]
Tensors = dict[str, np.ndarray]
"""`features`, and each of a plugin's own arrays as `features.NAME`."""


class Featurizer:
    def __init__(self, plan: Plan, vocabulary: Vocabulary, files: Mapping[str, bytes]) -> None:
        self.vocabulary = vocabulary
        encoder = plan.encoder_declaration() if plan.featurized else None
        self.plugin = encoder.featurizer(files) if encoder and encoder.featurizer else None

    def __call__(self, segments: Segments, ids: TurnIds) -> tuple[np.ndarray, Tensors]:
        """The id that copying each position gives [S], and the encoder's input."""
        tokens, features = ids.read(segments)
        extra = plugin_tensors(self.plugin, words_of(segments)) if self.plugin else {}
        return tokens, {FEATURES: features, **extra}


def plugin_tensors(plugin: Callable[[list[str]], Any] | None, words: list[str]) -> Tensors:
    """What a plugin's featurizer makes of the words, as int64 or float32."""
    arrays = {name: np.asarray(array) for name, array in plugin(words).items()} if plugin else {}
    return {
        f"{FEATURES}.{name}": array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        for name, array in arrays.items()
    }


def words_of(segments: Segments) -> list[str]:
    """Each position's text, known or not. A slot's word copies as `[slot]`, and reads as itself."""
    inputs = (position for _, segment in segments for position in segment)
    return [word if token[0] == "[" else token for token, word, _, _ in inputs]
