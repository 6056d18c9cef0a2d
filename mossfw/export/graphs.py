"""Exports the network's own arithmetic: the encoder, and one pass of each decoder."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from mossfw.errors import ModelError
from mossfw.export.fragments import OPSET, simplified
from mossfw.inference.featurizer import FEATURES, SAMPLE_WORDS, Featurizer, plugin_tensors
from mossfw.model.modules import DecoderNetwork
from mossfw.model.network import encode

STEP_INPUTS = ("block", "state", "memory", "source", "condition")
STEP_OUTPUTS = ("states", "outputs", "best", "shares")


class _Call(nn.Module):
    """A function of a module's weights, with its inputs in one list."""

    def __init__(self, net: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.net, self.call = net, call

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.call(*inputs)


def export_module(
    name: str,
    module: nn.Module,
    inputs: dict[str, tuple[Tensor, Any]],
    outputs: Sequence[str],
    call: Callable[..., Any] | None = None,
) -> onnx.ModelProto:
    """`inputs` holds an example of each, and the dimension that its first axis varies along."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Call(module, call or module.forward).eval(),
                ([example for example, _ in inputs.values()],),
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_shapes=([{0: axis} if axis else None for _, axis in inputs.values()],),
                opset_version=OPSET,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(f"PyTorch cannot export {name!r}: {error.__cause__ or error}") from None
    assert program is not None
    return simplified(program.model)


def export_encoder(encoder: nn.Module, featurizer: Featurizer) -> onnx.ModelProto:
    extra = plugin_tensors(featurizer.plugin, SAMPLE_WORDS)
    features = torch.zeros(len(SAMPLE_WORDS), 4, dtype=torch.long)
    inputs: dict[str, Any] = {FEATURES: (features, torch.export.Dim("S"))}
    inputs |= {name: (torch.from_numpy(a), torch.export.Dim.AUTO) for name, a in extra.items()}

    def call(*tensors: Tensor) -> Tensor:
        return encode(encoder, dict(zip(inputs, tensors, strict=True)), None)

    return export_module("encoder", encoder, inputs, ["hidden"], call)


def export_pass(name: str, decoder: DecoderNetwork, hidden: int) -> onnx.ModelProto:
    """A graph that reads a block of tokens, and gives the likeliest token after each."""

    def call(*inputs: Tensor) -> tuple[Tensor, ...]:
        states, outputs, logits = decoder(*inputs)
        return states, outputs, *decoder.choose(logits, inputs[STEP_INPUTS.index("source")])

    block, positions, conditions = (torch.export.Dim(axis) for axis in "TSC")
    examples = (
        (torch.zeros(5, dtype=torch.long), block),
        (torch.zeros(hidden), None),
        (torch.zeros(7, hidden), positions),
        (torch.zeros(7, dtype=torch.long), positions),
        (torch.zeros(3, dtype=torch.long), conditions),
    )
    return export_module(
        name, decoder, dict(zip(STEP_INPUTS, examples, strict=True)), STEP_OUTPUTS, call
    )
