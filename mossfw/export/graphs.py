"""Exports the network's own arithmetic: the encoder, and one pass of each decoder."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from mossfw.errors import ModelError
from mossfw.export.fragments import OPSET
from mossfw.export.simplify import simplified
from mossfw.model.modules import DecoderNetwork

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
    return simplified(program.model)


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
