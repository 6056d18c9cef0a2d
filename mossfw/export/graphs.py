"""Exports the network's own arithmetic: the encoder, and one pass of each decoder."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import onnx
import torch
from onnxscript import ir
from torch import Tensor, nn

from mossfw.errors import ModelError
from mossfw.export.fragments import OPSET, simplified
from mossfw.inference.featurizer import FEATURES, SAMPLE_WORDS, Featurizer, plugin_tensors
from mossfw.model.modules import DecoderNetwork
from mossfw.model.network import Network, encode

STEP_INPUTS = ("block", "state", "memory", "source", "condition", "hoped")
STEP_OUTPUTS = ("states", "outputs", "best", "shares", "support")

_Weights = dict[str, Tensor]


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
    return simplified(_trace(name, module, inputs, outputs, call or module.forward))


def _trace(
    name: str,
    module: nn.Module,
    inputs: dict[str, tuple[Tensor, Any]],
    outputs: Sequence[str],
    call: Callable[..., Any],
) -> ir.Model:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Call(module, call).eval(),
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
    return program.model


def export_encoder(encoder: nn.Module, featurizer: Featurizer) -> onnx.ModelProto:
    extra = plugin_tensors(featurizer.plugin, SAMPLE_WORDS)
    features = torch.zeros(len(SAMPLE_WORDS), 4, dtype=torch.long)
    inputs: dict[str, Any] = {FEATURES: (features, torch.export.Dim("S"))}
    inputs |= {name: (torch.from_numpy(a), torch.export.Dim.AUTO) for name, a in extra.items()}

    def call(*tensors: Tensor) -> Tensor:
        return encode(encoder, dict(zip(inputs, tensors, strict=True)), None)

    return export_module("encoder", encoder, inputs, ["hidden"], call)


def export_passes(network: Network) -> Iterator[tuple[str, onnx.ModelProto]]:
    """By decoder: a graph that reads a block of tokens, and gives the likeliest token after each.

    It also gives `support`, the probability of each token of `hoped`, which takes fewer nodes.
    """
    steps, hidden = network.plan.decoders, network.sizes.hidden
    built_in = [step.name for step in steps if not step.own_network]
    groups = [built_in, *([step.name] for step in steps if step.own_network)]
    for names in filter(None, groups):
        decoders = [network.decoder(name) for name in names]
        weights = [dict(chain(d.named_parameters(), d.named_buffers())) for d in decoders]
        # Tracing is slow, so decoders of one class share a trace that takes weights as inputs.
        given = weights[0] if len(names) > 1 else {}
        traced = _trace_pass(names[0], decoders[0], hidden, given, weights)
        for name, own in zip(names, weights, strict=True):
            yield name, simplified(_with_weights(traced, [own[key] for key in given]))


def _trace_pass(
    name: str, decoder: DecoderNetwork, hidden: int, given: _Weights, alike: list[_Weights]
) -> ir.Model:
    """The pass, with the `given` weights as further inputs of any length that `alike` have."""
    block, positions, conditions = (torch.export.Dim(axis) for axis in "TSC")
    examples = (
        (torch.zeros(5, dtype=torch.long), block),
        (torch.zeros(hidden), None),
        (torch.zeros(7, hidden), positions),
        (torch.zeros(7, dtype=torch.long), positions),
        (torch.zeros(3, dtype=torch.long), conditions),
        (torch.zeros(5, dtype=torch.long), block),
    )
    inputs: dict[str, Any] = dict(zip(STEP_INPUTS, examples, strict=True))
    for key, weight in given.items():
        varies = any(other[key].shape != weight.shape for other in alike)
        inputs[f"net.{key}"] = (weight.detach(), torch.export.Dim.DYNAMIC if varies else None)
    one_pass, count = _Call(decoder, partial(_pass, decoder)), len(STEP_INPUTS)

    def call(*tensors: Tensor) -> Any:
        weights = dict(zip(list(inputs)[count:], tensors[count:], strict=True))
        return torch.func.functional_call(one_pass, weights, (tensors[:count],))

    return _trace(name, nn.Module() if given else decoder, inputs, STEP_OUTPUTS, call)


def _pass(decoder: DecoderNetwork, *inputs: Tensor) -> tuple[Tensor, ...]:
    *_, source, _, hoped = inputs
    states, outputs, logits = decoder(*inputs[:-1])
    best, shares = decoder.choose(logits, source)
    if type(decoder).choose is DecoderNetwork.choose:
        writes = hoped.unsqueeze(-1) == torch.cat([decoder.ids, source])
        support = (logits.softmax(-1) * writes).sum(-1)
    else:
        support = shares * (best == hoped)
    return states, outputs, best, shares, support


def _with_weights(traced: ir.Model, weights: list[Tensor]) -> ir.Model:
    """A copy in which the inputs that stand for the weights are constants."""
    model = ir.from_proto(ir.to_proto(traced)) if weights else traced
    assert isinstance(model, ir.Model)
    for value, weight in zip(model.graph.inputs[len(STEP_INPUTS) :], weights, strict=True):
        value.const_value = ir.tensor(weight.detach().numpy(), name=value.name)
        value.shape = ir.Shape(weight.shape)
        model.graph.inputs.remove(value)
        model.graph.register_initializer(value)
    return model
