"""What the executor needs from a network. PyTorch and onnxruntime both provide it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mossfw.inference.featurizer import Tensors


class Request(NamedTuple):
    """One decoder's input for one turn. S is the memory's length and H the hidden size."""

    memory: np.ndarray
    """[S, H]"""
    source: np.ndarray
    """[S], the id that copying each position gives."""
    start: np.ndarray
    """[H]"""
    condition: np.ndarray
    draft: np.ndarray
    """`<start>` and a hint at the output. It changes when the result comes, never the result."""
    forced: bool
    """Take the draft as the output, and only compute its hidden states."""


class Decoded(NamedTuple):
    tokens: np.ndarray
    """[N], `<start>` and the output."""
    hidden: np.ndarray
    """[N, H], after each of those."""
    probabilities: np.ndarray
    """[N], of the token that follows each. The last is that of `<end>`."""


class Backend(Protocol):
    def encode(self, turns: Sequence[Tensors]) -> list[np.ndarray]:
        """The hidden states [S, H] of each turn."""

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        """Greedy decoding, for each turn."""
