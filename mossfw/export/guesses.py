"""The parts of a decoder's graph that guess its output. A wrong guess costs time only.

They are learned from what the model writes on its sample dialogs, and hold only ids of the
vocabulary, so nothing rare in those dialogs is stored.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch
from onnx import GraphProto

from mossfw.export.fragments import fragment
from mossfw.pipeline.plan import Step
from mossfw.runtime.inference.backend import Backend, Decoded, Request
from mossfw.runtime.inference.stages import echoes, is_drafted
from mossfw.runtime.inference.vocabulary import END_ID, PAD_ID, START_ID, Vocabulary

_MOST_CANDIDATES = 384
# After a miss: how many ways to go on are kept for a pair of tokens, how far, and the pair's hash.
_OPTIONS, _LONGEST_GUESS, _MULTIPLIER = 12, 16, 7919
_STEPS, _RATE, _DECAY = 80, 0.1, 4e-5

Tokens = tuple[int, ...]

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


class Recorder:
    """A back end that notes what each decoder of another was given, and what it wrote."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.samples: dict[str, list[Sample]] = defaultdict(list)

    def encode(self, features: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._backend.encode(features)

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        results = self._backend.decode(module, requests)
        for request, decoded in zip(requests, results, strict=True):
            tokens = tuple(decoded.tokens.clip(min=PAD_ID).tolist())
            self.samples[module].append(Sample(request.start, request.condition.tolist(), tokens))
        return results


class Guesses(NamedTuple):
    first: GraphProto
    """Makes `guessed`, `<start>` and a whole output, and `ranked`, a score for each candidate."""
    following: GraphProto
    """Makes `block`: the token `last`, and what may follow it and the one `before` it."""


def learn_guesses(step: Step, samples: Sequence[Sample], vocabulary: Vocabulary) -> Guesses:
    counts = Counter(sample.tokens for sample in samples)
    candidates = [tokens for tokens, _ in counts.most_common(_MOST_CANDIDATES)]
    if not is_drafted(step) and not echoes(step):
        return Guesses(_choice(samples, candidates, len(vocabulary.tokens)), _follow(candidates))
    first = fragment("guessed = Identity(draft)")
    if echoes(step):
        writable = np.array([vocabulary.can_write(step.name, token) for token in vocabulary.tokens])
        writable[[START_ID, END_ID]] = False
        first = fragment(_ECHO, writable=writable, opening=[START_ID])
    often = np.array([counts[tokens] for tokens in candidates], np.float32)
    first.MergeFrom(fragment("ranked = Identity(often)", often=often))
    return Guesses(first, _follow(candidates))


def _choice(samples: Sequence[Sample], candidates: list[Tokens], size: int) -> GraphProto:
    """The candidate that a linear model of the first state and the condition scores highest."""
    conditions = sorted({id for sample in samples for id in sample.condition})
    # Row 0 is for conditions that no sample had. It stays zero.
    rows = np.zeros(size, np.int32)
    rows[conditions] = range(1, len(conditions) + 1)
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
        ranked = Add(by_start, by_condition)
        choice = ArgMax(ranked)
        first = Gather(candidate_starts, choice)
        stop = Gather(candidate_ends, choice)
        guessed = Slice(candidates, first, stop)
        """,
        start_weights=weights[: starts.shape[1]],
        condition_weights=weights[starts.shape[1] :],
        condition_rows=rows,
        candidate_starts=edges[:-1],
        candidate_ends=edges[1:],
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


def _follow(candidates: list[Tokens]) -> GraphProto:
    """Goes on as does the best-ranked candidate that holds the same two tokens in a row."""
    buckets = 2 * len({pair for tokens in candidates for pair in pairwise(tokens)}) | 1
    found: dict[int, dict[Tokens, tuple[int, int, int]]] = defaultdict(dict)
    offsets = accumulate(map(len, candidates), initial=0)
    for owner, (tokens, offset) in enumerate(zip(candidates, offsets, strict=False)):
        for place, (before, last) in enumerate(pairwise(tokens), 2):
            rest, first = tokens[place : place + _LONGEST_GUESS], offset + place
            options = found[(before * _MULTIPLIER + last) % buckets]
            options.setdefault(rest, (owner, first, first + len(rest)))
    # For each pair's hash, some options: a candidate, and a slice of `candidates`.
    table = np.zeros((buckets, _OPTIONS, 3), np.int32)
    for bucket, options in found.items():
        table[bucket] = np.resize(list(options.values()), (_OPTIONS, 3))
    return fragment(
        """
        scaled = Mul(before, multiplier)
        pair = Add(scaled, last)
        hashed = Mod(pair, buckets)
        bucket = Squeeze(hashed)
        row = Gather(follow_table, bucket)
        options = Cast<to = 7>(row)
        owners = Gather<axis = 1>(options, owner_column)
        scores = Gather(ranks, owners)
        option = ArgMax<keepdims = 0>(scores)
        chosen = Gather(options, option)
        owner, first, stop = Split<num_outputs = 3>(chosen)
        rest = Slice(candidates, first, stop)
        block = Concat<axis = 0>(last, rest)
        """,
        multiplier=[_MULTIPLIER],
        buckets=[buckets],
        follow_table=table.astype(np.min_scalar_type(table.max())),
        owner_column=np.array(0),
        candidates=[id for tokens in candidates for id in tokens],
    )
