"""Tokens to ids. A token outside the vocabulary gets a negative id for the length of a turn."""

import zlib
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from attrs import field, frozen

from mossfw.pipeline.frame import END, PAD, START, UNKNOWN, InputToken

SPECIAL = (UNKNOWN, PAD, START, END)
UNKNOWN_ID, PAD_ID, START_ID, END_ID = range(len(SPECIAL))


def disguise(word: str) -> str:
    """A stand-in under which a rare word can be learned without being stored."""
    return f"<#{zlib.crc32(word.encode(errors='replace')) & 0xFFFFFF:06x}>"


def segment(name: str) -> str:
    return f"<in:{name}>"


@frozen(slots=False)
class Vocabulary:
    tokens: list[str]
    words: list[str]
    """The ordinary words among the tokens."""
    outputs: dict[str, list[int]]
    """For each decoder, the ids that it can generate or be conditioned on. It copies the rest."""
    limits: dict[str, int]
    """The most tokens that each decoder writes."""
    spelling: dict[str, str] = field(factory=dict)
    trigrams: list[int] = field(factory=list)
    """Checksums of the word sequences that a reply may be made of. If empty, of any."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {token: position for position, token in enumerate(self.tokens)}

    @cached_property
    def _own(self) -> dict[str, set[str]]:
        return {name: {self.tokens[id] for id in ids} for name, ids in self.outputs.items()}

    def can_write(self, module: str, token: str) -> bool:
        """A decoder can copy any word, but writes only its own markers."""
        return token[0] != "<" or token in self._own[module]

    @cached_property
    def has_disguised(self) -> bool:
        return any(token.startswith("<#") for token in self.tokens)


class TurnIds:
    """One turn's ids: the vocabulary, and the unknown tokens met so far."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._get = vocabulary.index.get
        self._extra: dict[str, int] = {}

    def of(self, tokens: Iterable[str]) -> list[int]:
        get, extra = self._get, self._extra
        return [get(token) or extra.setdefault(token, ~len(extra)) for token in tokens]

    def known(self, tokens: Iterable[str]) -> list[int]:
        return [self._get(token, PAD_ID) for token in tokens]

    def tokens(self, ids: Iterable[int]) -> list[str]:
        known, extra = self._vocabulary.tokens, list(self._extra)
        return [known[i] if i >= 0 else extra[~i] if ~i < len(extra) else UNKNOWN for i in ids]

    def read(
        self, segments: Iterable[tuple[str, list[InputToken]]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each position's id [S], and the ids of its word, match features and segment [S, 4]."""
        get, extra, hidden = self._get, self._extra, self._vocabulary.has_disguised
        source: list[int] = []
        features: list[int] = []
        for name, inputs in segments:
            place = get(segment(name), PAD_ID)
            for token, word, first, second in inputs:
                source.append(get(token) or extra.setdefault(token, ~len(extra)))
                known = get(word) or (get(disguise(token), UNKNOWN_ID) if hidden else UNKNOWN_ID)
                features += (known, get(first, PAD_ID), get(second, PAD_ID), place)
        return np.array(source, np.int64), np.array(features, np.int64).reshape(-1, 4)
