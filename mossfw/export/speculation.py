"""Speculative decoding: the graph parts that guess an output. A wrong guess costs time only.

They are learned from what the model writes on its sample dialogs. The only tokens that they hold
are the vocabulary's, so no rare word of those dialogs is stored.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from onnx import GraphProto

from mossfw.export.fragments import fragment
from mossfw.export.recording import Call
from mossfw.inference.backend import Decoded, Request
from mossfw.inference.stages import echoes, is_drafted
from mossfw.inference.vocabulary import END_ID, PAD_ID, SPECIAL, START_ID, Vocabulary
from mossfw.pipeline.plan import Step

_MOST_CANDIDATES = 256
# After a miss: how many ways to go on are kept for each token, and how far they go.
_MOST_OPTIONS, _LONGEST_GUESS = 256, 24
_STEPS, _RATE, _DECAY = 40, 0.2, 4e-5

Tokens = tuple[int, ...]
_Option = tuple[Tokens, list[np.ndarray]]

# The draft, less the markers that this decoder never writes. A rule's tokens have no `<start>`.
_ECHO = """
ids = Max(draft, zero)
stays = Gather(writable, ids)
echoed = Compress(draft, stays)
whole = Concat<axis = 0>(opening, echoed)
guessed = Slice(whole, zero, longest)
"""


class Sample(NamedTuple):
    start: np.ndarray
    condition: list[int]
    tokens: Tokens
    """`<start>` and the output, with `<pad>` for any token outside the vocabulary."""
    hidden: np.ndarray


class Guesses(NamedTuple):
    first: GraphProto
    """Makes `guessed`: `<start>` and a whole output."""
    following: GraphProto
    """Makes `block`: the token `last`, which the hidden state `seen` chose, and what may follow."""


def learn_guesses(step: Step, calls: Sequence[Call], vocabulary: Vocabulary) -> Guesses:
    size, samples = len(vocabulary.tokens), [_sample(*call) for call in calls]
    if is_drafted(step):
        first = fragment("guessed = Identity(draft)")
    elif echoes(step):
        writable = np.array([vocabulary.can_write(step.name, token) for token in vocabulary.tokens])
        writable[[START_ID, END_ID]] = False
        first = fragment(_ECHO, writable=writable, opening=[START_ID])
    else:
        first = _choice(samples, size)
    return Guesses(first, _follow(samples, vocabulary.outputs[step.name], size))


def _sample(request: Request, decoded: Decoded) -> Sample:
    tokens = tuple(np.maximum(decoded.tokens, PAD_ID).tolist())
    return Sample(request.start, request.condition.tolist(), tokens, decoded.hidden)


def _numbered(ids: list[int], size: int) -> np.ndarray:
    """By vocabulary id: its place among `ids`, counted from 1, or 0 for any other."""
    places = np.zeros(size, np.int32)
    places[ids] = range(1, len(ids) + 1)
    return places


def _choice(samples: Sequence[Sample], size: int) -> GraphProto:
    """One of the commonest outputs, picked by a linear model of the first state and condition."""
    counts = Counter(sample.tokens for sample in samples)
    candidates = [tokens for tokens, _ in counts.most_common(_MOST_CANDIDATES)]
    conditions = sorted({id for sample in samples for id in sample.condition})
    rows = _numbered(conditions, size)  # Row 0, for conditions that no sample had, stays zero.
    held = [np.bincount(rows[s.condition], minlength=len(conditions) + 1) for s in samples]
    starts = np.stack([sample.start for sample in samples])
    place = {tokens: index for index, tokens in enumerate(candidates)}
    labels = [place.get(sample.tokens, -1) for sample in samples]
    weights = _fit(np.hstack([starts, held], dtype=np.float32), labels, len(candidates))
    edges = [0, *accumulate(map(len, candidates))]
    return fragment(
        """
        by_start = MatMul(start, start_weights)
        rows = Gather(condition_rows, condition)
        each = Gather(condition_weights, rows)
        by_condition = ReduceSum<keepdims = 0>(each, zero)
        scores = Add(by_start, by_condition)
        choice = ArgMax(scores)
        first = Gather(candidate_starts, choice)
        stop = Gather(candidate_ends, choice)
        guessed = Slice(candidates, first, stop)
        """,
        start_weights=weights[: starts.shape[1]],
        condition_weights=weights[starts.shape[1] :],
        condition_rows=rows,
        candidate_starts=edges[:-1],
        candidate_ends=edges[1:],
        candidates=[id for tokens in candidates for id in tokens],
    )


def _fit(features: np.ndarray, labels: list[int], classes: int) -> np.ndarray:
    """Multinomial logistic regression. A label of -1 is left out."""
    inputs, targets = torch.from_numpy(features), torch.tensor(labels)
    weights = torch.zeros(inputs.shape[1], classes, requires_grad=True)
    optimizer = torch.optim.Adam([weights], _RATE, weight_decay=_DECAY)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(inputs @ weights, targets, ignore_index=-1).backward()
        optimizer.step()
    return weights.detach().numpy()


def _follow(samples: Sequence[Sample], outputs: list[int], size: int) -> GraphProto:
    """Guesses what follows a token, from the samples that wrote it from the nearest state."""
    # Tokens that can only be copied share group 0, and end a guess.
    own = outputs[len(SPECIAL) :]
    groups = _numbered(own, size)
    options = _options(samples, groups.tolist(), len(own) + 1)
    flat = [option for group in options for option in group]
    centres = np.stack([np.mean(states, 0) for _, states in flat])
    # The log posterior of each, for states that scatter alike around their centres.
    offsets = np.log([len(states) for _, states in flat]) - (centres**2).sum(1) / 2
    scale = max(np.abs(centres).max(), 1e-6) / 127
    by_group = [0, *accumulate(map(len, options))]
    by_option = [0, *accumulate(len(rest) for rest, _ in flat)]
    return fragment(
        """
        id = Max(last, zero)
        group = Gather(groups, id)
        low = Gather(group_starts, group)
        high = Gather(group_ends, group)
        stored = Slice(centres, low, high)
        near = Cast<to = 1>(stored)
        prior = Slice(offsets, low, high)
        scores = Gemm<transB = 1>(seen, near, prior)
        nearest = ArgMax<axis = 1, keepdims = 0>(scores)
        option = Add(low, nearest)
        first = Gather(option_starts, option)
        stop = Gather(option_ends, option)
        packed = Slice(rests, first, stop)
        rest = Cast<to = 7>(packed)
        block = Concat<axis = 0>(last, rest)
        """,
        groups=groups,
        group_starts=by_group[:-1],
        group_ends=by_group[1:],
        centres=(centres / scale).round().astype(np.int8),
        offsets=(offsets / scale).astype(np.float32),
        option_starts=np.array(by_option[:-1], np.int32),
        option_ends=np.array(by_option[1:], np.int32),
        rests=np.array([id for rest, _ in flat for id in rest], np.min_scalar_type(size)),
    )


def _options(samples: Sequence[Sample], groups: list[int], count: int) -> list[list[_Option]]:
    """For each group of tokens: what followed one, each with the states that had chosen it."""
    found: list[dict[Tokens, list[np.ndarray]]] = [defaultdict(list) for _ in range(count)]
    for _, _, tokens, hidden in samples:
        rest: Tokens = ()
        for token, state in zip(tokens[:0:-1], hidden[-2::-1], strict=True):
            found[groups[token]][rest].append(state)
            rest = (token, *rest[: _LONGEST_GUESS - 1]) if groups[token] else ()
    nothing: list[_Option] = [((), [np.zeros_like(samples[0].start)])]
    commonest = (sorted(group.items(), key=lambda option: -len(option[1])) for group in found)
    return [options[:_MOST_OPTIONS] or nothing for options in commonest]
