"""Joins the graphs of a stage's modules into one, so that a turn makes fewer calls.

A joined graph holds no weights of its own. It points into the modules' files. A value named
`field/part` passes between modules, and one named `module:name` is that module's own.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import onnx
from onnx import GraphProto, external_data_helper
from onnxscript import ir

from mossfw.export.fragments import assemble, fragment, renamed, simplified, subgraphs
from mossfw.inference.backend import Decoded
from mossfw.inference.stages import NO_CONDITION, NO_DRAFT, Wiring, stage_files, stages
from mossfw.inference.vocabulary import PAD_ID, START_ID
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.plan import Plan

# Shapes and indices must stay in the graph, where onnxruntime's shape inference reads them.
_INLINE_BYTES = 256
_TYPES = {"bounds": "int64[?, 1]", "hidden": "float[?, ?]", "probabilities": "float[?]"}


def joined_graphs(plan: Plan, files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Each stage's file name and graph, from the files of the encoder and the decoders."""
    runs, types = stages(plan), dict(_TYPES)
    for value in onnx.load_from_string(files["encoder.onnx"]).graph.input:
        tensor = value.type.tensor_type
        axes = ", ".join(["?", *(str(axis.dim_value) for axis in tensor.shape.dim[1:])])
        types[value.name] = f"{onnx.TensorProto.DataType.Name(tensor.elem_type).lower()}[{axes}]"
    for index, (file, stage) in enumerate(zip(stage_files(plan), runs, strict=True)):
        parts = [fragment("", **{NO_CONDITION: [PAD_ID], NO_DRAFT: [START_ID]})]
        if not index:
            names = {name: name for name in types.keys() - _TYPES} | {"hidden": "encoder/hidden"}
            parts.append(_module("encoder", files, names))
        for wired in stage:
            names = dict(zip(Decoded._fields, wired.outputs, strict=True))
            names |= {"condition": wired.condition, "draft": wired.draft}
            parts += [_inputs(wired), _module(wired.step.name, files, names)]
        later = [wired for run in runs[index + 1 :] for wired in run]
        whole = assemble(_signature(parts, later, types), *parts)
        model = simplified(ir.from_proto(whole), traced=False)
        _point_to_files(model.graph, files)
        yield file, model.SerializeToString()


def _module(name: str, files: Mapping[str, bytes], names: Mapping[str, str]) -> GraphProto:
    graph = onnx.load_from_string(files[f"{name}.onnx"]).graph
    return renamed(graph, lambda value: names.get(value, f"{name}:{value}"))


def _inputs(wired: Wiring) -> GraphProto:
    """What the executor does between calls: cut and join the memory, and take the last state."""
    lines, parts = [], []
    for first, last in wired.spans:
        if (first, last) == (0, len(INPUTS)):
            parts.append(("encoder/hidden", "encoder/tokens"))
            continue
        lines += [
            f"from{first} = Gather(bounds, place{first})",
            f"to{last} = Gather(bounds, place{last})",
            f'memory{first} = Slice("encoder/hidden", from{first}, to{last})',
            f'source{first} = Slice("encoder/tokens", from{first}, to{last})',
        ]
        parts.append((f"memory{first}", f"source{first}"))
    memory, source = map(_quoted, zip(*parts, *wired.fields, strict=True))
    lines += [f"memory = Concat<axis = 0>({memory})", f"source = Concat<axis = 0>({source})"]
    lines.append(f'start = Gather("{wired.start}", last_row)')
    places = {f"place{place}": np.array(place) for span in wired.spans for place in span}
    graph = fragment("\n".join(lines), forced=np.array([False]), last_row=np.array(-1), **places)
    return renamed(graph, lambda v: v if "/" in v or v == "bounds" else f"{wired.step.name}:{v}")


def _signature(parts: list[GraphProto], later: list[Wiring], types: Mapping[str, str]) -> str:
    """It takes what it reads and does not make. Hidden states go out only for `later` use."""
    nodes = [node for part in parts for node in part.node]
    made = [name for node in nodes for name in node.output]
    own = {*made, *(weight.name for part in parts for weight in part.initializer)}
    inner = [node for part in parts for graph in subgraphs(part) for node in graph.node]
    read = dict.fromkeys(name for node in inner for name in node.input if name and ":" not in name)
    inputs = [name for name in read if name not in own]
    wanted = {wired.start for wired in later} | {h for wired in later for h, _ in wired.fields}
    wanted |= {"encoder/hidden"} if later else set()
    public = [name for name in made if ":" not in name]
    outputs = [name for name in public if name in wanted or not name.endswith("/hidden")]
    return f"stage ({_typed(inputs, types)}) => ({_typed(outputs, types)})"


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _typed(names: list[str], types: Mapping[str, str]) -> str:
    return ", ".join(f'{types.get(n.rpartition("/")[2], "int64[?]")} "{n}"' for n in names)


def _point_to_files(graph: GraphProto, files: Mapping[str, bytes]) -> None:
    for weight in graph.initializer:
        data = weight.raw_data
        holders = (name for name, content in files.items() if data in content)
        if len(data) > _INLINE_BYTES and (name := next(holders, None)):
            external_data_helper.set_external_data(weight, name, files[name].index(data), len(data))
            weight.ClearField("raw_data")
