"""Builds ONNX graphs out of pieces that refer to each other's values by name, and tidies them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, numpy_helper
from onnx_ir.passes.common import IdentityEliminationPass
from onnxscript import ir
from onnxscript.optimizer import optimize, remove_unused_nodes
from onnxscript.rewriter import RewriteRule, rewrite

OPSET, IR_VERSION = 18, 9
# Whole weight matrices are to be folded, which the optimiser's own limits do not allow.
_FOLDED_SIZE = 1 << 24


def _have_rank(rank: int, *values: ir.Value) -> bool:
    return all(value.shape is not None and len(value.shape) == rank for value in values)


_RULES = [
    # Indexing exports with reshapes that change nothing.
    RewriteRule(
        lambda op, x, shape: op.Reshape(x, shape, _outputs=["y"]),
        lambda op, x, **_: op.Identity(x),
        lambda _, x, y, **__: _have_rank(1, x, y),
    ),
    # Broadcasting adds a leading axis by itself.
    RewriteRule(
        lambda op, x, y: op.Equal(x, op.Unsqueeze(y, [-2])),
        lambda op, x, y: op.Equal(x, y),
        lambda _, x, y: _have_rank(2, x) and _have_rank(1, y),
        remove_nodes=False,
    ),
    # Gemm transposes and adds by itself, and starts sooner than MatMul.
    RewriteRule(
        lambda op, x, y, z: op.Add(op.Gemm(x, y, transB=1, _allow_other_attributes=False), z),
        lambda op, x, y, z: op.Gemm(x, y, z, transB=1),
        lambda _, x, y, z: _have_rank(2, z),
    ),
    RewriteRule(
        lambda op, x, y: op.MatMul(x, op.Transpose(y, perm=[1, 0])),
        lambda op, x, y: op.Gemm(x, y, transB=1),
        lambda _, x, y: _have_rank(2, x, y),
        remove_nodes=False,
    ),
    RewriteRule(
        lambda op, x, y: op.MatMul(x, y),
        lambda op, x, y: op.Gemm(x, y),
        lambda _, x, y: _have_rank(2, x, y),
    ),
]


def fragment(nodes: str, **constants: np.ndarray | list[int]) -> GraphProto:
    """Nodes in ONNX's text syntax, with the constants that they use. A list is of int64."""
    graph = onnx.parser.parse_graph(f"fragment () => () {{ {nodes} }}")
    for name, value in constants.items():
        array = np.array(value, np.int64) if isinstance(value, list) else value
        graph.initializer.append(numpy_helper.from_array(array, name))
    return graph


def assemble(signature: str, *fragments: GraphProto) -> ModelProto:
    """`signature` is the graph's name, inputs and outputs, in the text syntax."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>'
    model = onnx.parser.parse_model(f"{header} {signature} {{ }}")
    for part in fragments:
        model.graph.node.extend(part.node)
        model.graph.initializer.extend(part.initializer)
    onnx.checker.check_model(model)
    return model


def subgraphs(graph: GraphProto) -> Iterator[GraphProto]:
    """The graph itself, and every loop body and branch within it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from subgraphs(attribute.g)


def needed(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> list[NodeProto]:
    """Those of the nodes, in order, that the outputs depend on."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            kept.append(node)
            inner = subgraphs(GraphProto(node=[node]))
            wanted.update(name for graph in inner for part in graph.node for name in part.input)
    return kept[::-1]


def set_nodes(graph: GraphProto, nodes: Iterable[NodeProto]) -> None:
    copies = GraphProto(node=nodes).node
    del graph.node[:]
    graph.node.extend(copies)


def renamed(graph: GraphProto, rename: Callable[[str], str]) -> GraphProto:
    copy = GraphProto()
    copy.CopyFrom(graph)
    for part in subgraphs(copy):
        for value in (*part.input, *part.output, *part.initializer):
            value.name = rename(value.name)
        for node in part.node:
            node.ClearField("name")
            for names in (node.input, node.output):
                names[:] = [name and rename(name) for name in names]
    return copy


def simplified(model: ir.Model, traced: bool = True) -> ModelProto:
    """The graph with fewer nodes. At these sizes a node's overhead outweighs its arithmetic.

    A graph that is not freshly `traced` is made of simplified ones, and has only constants to fold.
    """
    optimize(model, 1, input_size_limit=_FOLDED_SIZE, output_size_limit=_FOLDED_SIZE)
    rewrite(model, _RULES if traced else [])
    IdentityEliminationPass()(model)
    remove_unused_nodes(model)
    proto = ir.to_proto(model)
    proto.ir_version = IR_VERSION
    # PyTorch and the optimiser note source paths and stack traces on everything.
    del proto.metadata_props[:]
    for graph in subgraphs(proto.graph):
        del graph.value_info[:]
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
            del part.metadata_props[:]
    return proto
