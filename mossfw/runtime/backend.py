"""What the walker needs from a network. PyTorch and onnxruntime both provide it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Request(NamedTuple):
    """One decoder's input for one turn. S is the memory's length and H the hidden size."""

    memory: np.ndarray
    """[S, H]"""
    source: list[int]
    """[S], the id that copying each position gives."""
    start: np.ndarray
    """[H]"""
    condition: list[int]
    draft: list[int]
    """A guess at the output. It changes how soon the result comes, never the result."""
    forced: bool
    """Take the draft as the output, and only compute its hidden states."""


class Decoded(NamedTuple):
    ids: list[int]
    hidden: np.ndarray
    """[len(ids) + 1, H]"""
    probability: float


class Backend(Protocol):
    def encode(self, features: Sequence[np.ndarray]) -> list[np.ndarray]:
        """[S, 4] to [S, H], for each turn."""

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        """Greedy decoding, for each turn."""
