"""Turns input tokens into the encoder's named tensors."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mossfw.errors import PluginError
from mossfw.inference.vocabulary import TurnIds, Vocabulary
from mossfw.pipeline.declarations import Encoder
from mossfw.pipeline.frame import InputToken
from mossfw.pipeline.plan import Plan
from mossfw.schema.domain import Domain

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
    made = plugin(words) if plugin else {}
    if not isinstance(made, Mapping):
        raise PluginError(
            f"The encoder's featurizer must return arrays by name, not {made!r:.200}."
        )
    arrays = {name: np.asarray(array) for name, array in made.items()}
    return {
        f"{FEATURES}.{name}": array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        for name, array in arrays.items()
    }


def encoder_files(encoder: Encoder, domain: Domain) -> dict[str, bytes]:
    """The encoder's files, tried out now: a fault found after training would lose the run."""
    files, who = encoder.files(domain), f"The encoder {encoder.name!r}"
    if not isinstance(files, Mapping):
        raise PluginError(f"{who} must give its files as bytes by name, not {files!r:.200}.")
    for name, content in files.items():
        if not (isinstance(name, str) and re.fullmatch(r'[^\0-\37/\\:*?"<>|]{1,80}', name)):
            raise PluginError(f"{who} cannot name a file {name!r}. Use a short name, no folder.")
        if not isinstance(content, bytes | bytearray):
            raise PluginError(f"{who} must give {name!r} as bytes, not {type(content).__name__}.")
    try:
        plugin_tensors(encoder.featurizer and encoder.featurizer(files), SAMPLE_WORDS)
    except (PluginError, ValueError, TypeError) as error:
        raise PluginError(f"{who} failed on sample words. {error}") from error
    return dict(files)


def words_of(segments: Segments) -> list[str]:
    """Each position's text, known or not. A slot's word copies as `[slot]`, and reads as itself."""
    inputs = (position for _, segment in segments for position in segment)
    return [word if token[0] == "[" else token for token, word, _, _ in inputs]
