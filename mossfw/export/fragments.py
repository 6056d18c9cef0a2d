"""Builds ONNX graphs out of pieces that refer to each other's values by name."""

from collections.abc import Callable, Iterator

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, numpy_helper

OPSET, IR_VERSION = 18, 9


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
