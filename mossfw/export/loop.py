"""Wraps a decoder's exported pass in ONNX's Loop, to decode greedily inside the graph.

One pass reads a guess at the whole output. If each of its tokens has over half of the probability,
no other can be likelier, and that is all. Otherwise the guess is kept as far as the decoder agrees,
and each round of the loop reads the decoder's own next token with a new guess at what follows. The
result is exactly that of decoding a token at a time.
"""

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto

from mossfw.export.fragments import assemble, fragment, needed, renamed, set_nodes, subgraphs
from mossfw.export.graphs import STEP_INPUTS, STEP_OUTPUTS
from mossfw.export.speculation import Guesses
from mossfw.inference.vocabulary import END_ID

_SIGNATURE = """decoder (
    float[S, {H}] memory, int64[S] source, float[{H}] start, int64[C] condition,
    int64[D] draft, bool[1] forced
) => (int64[N] tokens, float[N, {H}] hidden, float[N] probabilities)"""

# Guess, Follow, Pass and Keep are not operators: each marks where a fragment goes. The outer Loop
# makes one round or none. An If in its place would run a branch either way, which costs more.
_DECODE = """
guess = If(forced) <
    then_branch = given () => (taken) { taken = Identity(draft) },
    else_branch = free () => (guessed) { guessed = Guess() }
>
tail = Slice(guess, one, far)
hoped = Concat<axis = 0>(tail, end)
states, outputs, best, shares, support = Pass(guess, start, hoped)
least = ReduceMin(support)
unsure = Less(least, majority)
tokens, hidden, probabilities = Loop(one, unsure, guess, outputs, support) <body = repair (
    int64 once, bool[1] needed, int64[?] read0, float[?, ?] outputs0, float[?] support0
) => (bool[1] still, int64[?] cut_tokens, float[?, ?] cut_hidden, float[?] cut_shares) {
    still = Identity(needed)
    chosen = Where(forced, hoped, best)
    more1, last1, seen1, state1, tokens1, hidden1, shares1 = Keep(
        read0, states, outputs0, chosen, shares
    )
    last5, seen5, state5, tokens5, hidden5, shares5 = Loop(
        longest, more1, last1, seen1, state1, tokens1, hidden1, shares1
    ) <body = round (
        int64 number, bool[1] going, int64[1] last, float[1, ?] seen, float[?] state,
        int64[?] tokens2, float[?, ?] hidden2, float[?] shares2
    ) => (
        bool[1] more3, int64[1] last3, float[1, ?] seen3, float[?] state3,
        int64[?] tokens4, float[?, ?] hidden4, float[?] shares4
    ) {
        block = Follow(last, seen)
        new_states, new_outputs, new_best, new_shares, unused = Pass(block, state, block)
        more3, last3, seen3, state3, tokens3, hidden3, shares3 = Keep(
            block, new_states, new_outputs, new_best, new_shares
        )
        tokens4 = Concat<axis = 0>(tokens2, tokens3)
        hidden4 = Concat<axis = 0>(hidden2, hidden3)
        shares4 = Concat<axis = 0>(shares2, shares3)
    }>
    cut_tokens = Slice(tokens5, zero, longest)
    cut_hidden = Slice(hidden5, zero, longest)
    cut_shares = Slice(shares5, zero, longest)
}>
"""

# The part of a block that the decoder agrees with, and where to go on from.
_KEEP = """
tail = Slice(block, one, far)
expected = Concat<axis = 0>(tail, far)
agrees = Equal(best, expected)
agreement = Cast<to = 6>(agrees)
place = ArgMin(agreement)
count = Add(place, one)
kept_block = Slice(block, zero, count)
kept_outputs = Slice(outputs, zero, count)
kept_shares = Slice(shares, zero, count)
last = Gather(best, place)
seen = Gather(outputs, place)
reached = Gather(states, place)
state = Squeeze(reached, zero)
ended = Equal(last, end)
more = Not(ended)
"""
_KEEP_NAMES = (
    *("block", "states", "outputs", "best", "shares"),
    *("more", "last", "seen", "state", "kept_block", "kept_outputs", "kept_shares"),
)

_VARYING = ("block", "state", "hoped")
_MAJORITY = np.array(0.501, np.float32)


def with_loop(step: ModelProto, guesses: Guesses, hidden: int, limit: int) -> ModelProto:
    """`step` is the exported pass. The guesses may use the constants that are named here."""
    constants = {"zero": [0], "one": [1], "far": [1 << 40], "end": [END_ID]}
    decode = fragment(_DECODE, **constants, longest=[limit + 1], majority=_MAJORITY)
    shared, varying = _split(step.graph)
    fragments = {
        "Guess": (guesses.first, ("guessed",)),
        "Follow": (guesses.following, ("last", "seen", "block")),
        "Pass": (varying, (*_VARYING, *STEP_OUTPUTS)),
        "Keep": (fragment(_KEEP), _KEEP_NAMES),
    }
    # Inner graphs first, since replacing a graph's nodes copies the graphs that they hold.
    for index, graph in reversed(list(enumerate(subgraphs(decode)))):
        nodes: list[NodeProto] = []
        for node in graph.node:
            piece = fragments.get(node.op_type)
            nodes += _instance(*piece, node, f"{node.op_type}{index}/") if piece else [node]
        set_nodes(graph, nodes)
    decode.initializer.extend([*guesses.first.initializer, *guesses.following.initializer])
    decode.initializer.extend(shared.initializer)
    ahead, loop = [*shared.node, *decode.node[:-1]], decode.node[-1]
    repair = loop.attribute[0].g
    for graph in subgraphs(repair):
        if graph is not repair:
            set_nodes(graph, needed(graph.node, [value.name for value in graph.output]))
    # What only a repair reads is computed only there.
    always = needed(ahead, loop.input)
    set_nodes(repair, [*(node for node in ahead if node not in always), *repair.node])
    set_nodes(decode, [*always, loop])
    return assemble(_SIGNATURE.format(H=hidden), decode)


def _split(step: GraphProto) -> tuple[GraphProto, GraphProto]:
    """The weights and what the memory alone decides, which all rounds share; and the rest."""
    public = {*STEP_INPUTS, *STEP_OUTPUTS}
    step = renamed(step, lambda name: name if name in public else f"net/{name}")
    shared, varying = GraphProto(initializer=step.initializer), GraphProto()
    changing = set(_VARYING)
    for node in step.node:
        varies = not changing.isdisjoint(node.input)
        changing.update(node.output if varies else ())
        (varying if varies else shared).node.append(node)
    return shared, varying


def _instance(
    piece: GraphProto, formal: tuple[str, ...], call: NodeProto, prefix: str
) -> list[NodeProto]:
    """A fragment's nodes, with the call's inputs and outputs in place of the `formal` names."""
    names = {name: prefix + name for node in piece.node for name in node.output}
    names |= zip(formal, (*call.input, *call.output), strict=True)
    return list(renamed(piece, lambda name: names.get(name, name)).node)
