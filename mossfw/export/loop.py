"""Wraps a decoder's exported pass in ONNX's Loop, to decode greedily inside the graph.

Each round reads a block: the last accepted token and a guess at the next ones. It keeps the guess
as far as the decoder agrees with it, and the decoder's own token after that, which is exactly what
decoding a token at a time gives. The caller supplies the first guess. Later ones come from a table
of what usually follows the last two tokens.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import onnx
from onnx import numpy_helper

from mossfw.export.graphs import IR_VERSION, OPSET
from mossfw.runtime.vocabulary import END_ID, PAD_ID, START_ID

_MULTIPLIER = 7919
_GUESS_RANGE = (2, 12)

_GRAPH = """
<ir_version: {ir}, opset_import: ["" : {opset}]>
decoder (
    float[S, {H}] memory, int64[S] source, float[{H}] start, int64[C] condition,
    int64[D] draft, bool[1] forced
) => (int64[N] tokens, float[N, {H}] hidden, float[N] probabilities)
<int64[1] single = {{1}}, int64[1] most = {{{rounds}}}, bool go = {{1}}, int64[1] none = {{0}},
 int64[1] everything = {{1000000}}>
{{
    rounds = Where(forced, single, most)
    least = Where(forced, everything, none)
    last_block, last_state, tokens, hidden, probabilities = Loop(
        rounds, go, draft, start, no_tokens, no_hidden, no_shares
    ) <body = round (
        int64 number, bool going, int64[T] block, float[{H}] state,
        int64[A] kept_tokens, float[A, {H}] kept_hidden, float[A] kept_shares
    ) => (
        bool more, int64[U] next_block, float[{H}] next_state,
        int64[B] all_tokens, float[B, {H}] all_hidden, float[B] all_shares
    )
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] far = {{1000000}},
     int64[1] never = {{-1000000}}, int64 end = {{{end}}}, int64 multiplier = {{{multiplier}}},
     int64 buckets = {{{buckets}}}>
    {{
        guessed = Slice(block, one, far)
        expected = Concat<axis = 0>(guessed, never)
        agrees = Equal(best, expected)
        agreement = Cast<to = 6>(agrees)
        place = ArgMin<keepdims = 0>(agreement)
        agreed = Add(place, one)
        count = Max(agreed, least)
        new_tokens = Slice(best, zero, count)
        new_hidden = Slice(outputs, zero, count)
        new_shares = Slice(shares, zero, count)
        all_tokens = Concat<axis = 0>(kept_tokens, new_tokens)
        all_hidden = Concat<axis = 0>(kept_hidden, new_hidden)
        all_shares = Concat<axis = 0>(kept_shares, new_shares)
        next_state = Gather(states, place)
        last = Gather(best, place)
        before = Gather(block, place)
        ended = Equal(last, end)
        more = Not(ended)
        scaled = Mul(before, multiplier)
        pair = Add(scaled, last)
        bucket = Mod(pair, buckets)
        stored = Gather(follow, bucket)
        guess = Cast<to = 7>(stored)
        head = Unsqueeze(last, zero)
        next_block = Concat<axis = 0>(head, guess)
    }}>
}}
"""


def follow_table(outputs: Sequence[Sequence[int]]) -> np.ndarray:
    """[buckets, K]: the commonest continuation after each pair of tokens, by the pair's hash."""
    usual = round(float(np.mean([len(output) for output in outputs] or [0])) * 0.6)
    width = min(max(usual, _GUESS_RANGE[0]), _GUESS_RANGE[1])
    pairs = {pair for output in outputs for pair in pairwise([START_ID, *output])}
    buckets = min(2 * len(pairs), 8000) | 1
    seen: dict[int, Counter[tuple[int, ...]]] = {}
    for output in outputs:
        padded = [*output, *[PAD_ID] * width]
        for place, (before, last) in enumerate(pairwise([START_ID, *output])):
            bucket = (before * _MULTIPLIER + last) % buckets
            seen.setdefault(bucket, Counter())[tuple(padded[place + 1 : place + 1 + width])] += 1
    table = np.full((buckets, width), PAD_ID, dtype=np.int32)
    for bucket, continuations in seen.items():
        table[bucket] = continuations.most_common(1)[0][0]
    return table


def with_loop(
    step: onnx.ModelProto, follow: np.ndarray, hidden: int, limit: int
) -> onnx.ModelProto:
    text = _GRAPH.format(
        ir=IR_VERSION,
        opset=OPSET,
        H=hidden,
        rounds=limit + 1,
        end=END_ID,
        multiplier=_MULTIPLIER,
        buckets=len(follow),
    )
    model = onnx.parser.parse_model(text)
    for name, empty in (
        ("no_tokens", np.zeros(0, np.int64)),
        ("no_hidden", np.zeros((0, hidden), np.float32)),
        ("no_shares", np.zeros(0, np.float32)),
    ):
        model.graph.initializer.append(numpy_helper.from_array(empty, name))
    body = model.graph.node[-1].attribute[0].g
    # The text above uses the pass's inputs and outputs by name. Its other names must not clash.
    inner = onnx.compose.add_prefix_graph(
        step.graph, "pass/", rename_inputs=False, rename_outputs=False
    )
    control = list(body.node)
    del body.node[:]
    body.node.extend([*inner.node, *control])
    body.initializer.extend([*inner.initializer, numpy_helper.from_array(follow, "follow")])
    onnx.checker.check_model(model)
    return model
