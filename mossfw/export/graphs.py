"""Exports the network's own arithmetic: the encoder, and one pass of each decoder."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from mossfw.errors import ModelError
from mossfw.training.modules import DecoderNetwork

OPSET, IR_VERSION = 18, 9
STEP_INPUTS = ("block", "state", "memory", "source", "condition")
STEP_OUTPUTS = ("states", "outputs", "best", "shares")


class _Pass(nn.Module):
    """Reads a block of tokens, and gives the likeliest token after each."""

    def __init__(self, decoder: DecoderNetwork) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self, block: Tensor, state: Tensor, memory: Tensor, source: Tensor, condition: Tensor
    ) -> tuple[Tensor, ...]:
        states, outputs, logits = self.decoder(block, state, memory, source, condition)
        return states, outputs, *self.decoder.choose(logits, source)


def _export(
    name: str,
    module: nn.Module,
    inputs: dict[str, tuple[Tensor, Any]],
    outputs: Sequence[str],
) -> onnx.ModelProto:
    """`inputs` holds an example of each, and the dimension that its first axis varies along."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module.eval(),
                tuple(example for example, _ in inputs.values()),
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_shapes=tuple({0: axis} if axis else None for _, axis in inputs.values()),
                opset_version=OPSET,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(f"PyTorch cannot export {name!r}: {error.__cause__ or error}") from None
    assert program is not None
    # The limits let whole weight matrices be folded, which the defaults do not.
    onnxscript.optimizer.optimize(
        program.model, input_size_limit=1 << 24, output_size_limit=1 << 24
    )
    for node in list(program.model.graph):
        # Indexing exports with reshapes that change nothing, and each node costs a microsecond.
        source, result = node.inputs[0] if node.inputs else None, node.outputs[0]
        flat = source is not None and all(
            v.shape is not None and len(v.shape) == 1 for v in (source, result)
        )
        if node.op_type == "Reshape" and source and flat and not result.is_graph_output():
            result.replace_all_uses_with(source)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    # The exporter notes source paths and stack traces on everything.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    model.ir_version = IR_VERSION
    return model


def export_encoder(encoder: nn.Module) -> onnx.ModelProto:
    features = torch.zeros(7, 4, dtype=torch.long)
    return _export("encoder", encoder, {"features": (features, torch.export.Dim("S"))}, ["hidden"])


def export_pass(name: str, decoder: DecoderNetwork, hidden: int) -> onnx.ModelProto:
    block, positions, conditions = (torch.export.Dim(axis) for axis in "TSC")
    examples = (
        (torch.zeros(5, dtype=torch.long), block),
        (torch.zeros(hidden), None),
        (torch.zeros(7, hidden), positions),
        (torch.zeros(7, dtype=torch.long), positions),
        (torch.zeros(3, dtype=torch.long), conditions),
    )
    return _export(
        name, _Pass(decoder), dict(zip(STEP_INPUTS, examples, strict=True)), STEP_OUTPUTS
    )
