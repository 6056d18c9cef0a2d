"""The encoder and the Plan's decoders, chained by hidden states, with the summed loss."""

from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn

from mossfw.inference.featurizer import FEATURES
from mossfw.inference.vocabulary import END_ID, PAD_ID, START_ID, Vocabulary
from mossfw.model.modules import DecoderNetwork, EncoderNetwork, Sizes
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.plan import Plan

_FLOOR = 1e-12
Array = TypeVar("Array")


def penalty(mask: Tensor) -> Tensor:
    """[B, S] to [B, 1, S]: what to add to scores so that masked positions get no weight."""
    return torch.where(mask, 0.0, -1e4).unsqueeze(1)


class Batch(NamedTuple, Generic[Array]):
    """Numpy arrays while it is augmented, and then tensors."""

    inputs: dict[str, Array]
    """Under `encoder/`, and under each rule's field that the encoder reads: `tokens` [B, S],
    `parts` [B, S] (indices in INPUTS) and the featurizer's tensors. `DECODER/condition` [B, C]."""
    targets: dict[str, Array]
    """By decoder: the tokens [B, T] that it is forced to write."""
    loss_mask: dict[str, Array]
    """By decoder: whether it learns them [B, 1]."""


def encode(encoder: nn.Module, tensors: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
    """The hidden states for a featurizer's tensors. A plugin's own are passed as keywords."""
    extra = {name.partition(".")[2]: t for name, t in tensors.items() if name != FEATURES}
    return encoder(tensors[FEATURES], mask, **extra)


class Network(nn.Module):
    def __init__(
        self, plan: Plan, vocabulary: Vocabulary, sizes: Sizes, files: Mapping[str, bytes]
    ) -> None:
        super().__init__()
        self.plan, self.sizes = plan, sizes
        own = plan.encoder_declaration()
        arguments = (sizes, files) if plan.featurized else (sizes,)
        self.encoder = own.network(*arguments) if own else EncoderNetwork(sizes)
        self.decoders = nn.ModuleDict()
        for step in plan.decoders:
            build = step.declaration().network if step.own_network else DecoderNetwork
            # The prefix keeps a module called "train" or "eval" apart from torch's methods.
            self.decoders[f"_{step.name}"] = build(sizes, vocabulary.outputs[step.name])

    def decoder(self, name: str) -> DecoderNetwork:
        return cast(DecoderNetwork, self.decoders[f"_{name}"])

    def forward(self, batch: Batch[Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
        """For each decoder, the target tokens' log probabilities [B, T] and which of them count.

        A field without a label holds the decoder's own prediction. It adds no loss, but later
        decoders read its hidden states, so gradients flow through it.
        """
        hidden, sources, masks, last = {}, {}, {}, {}
        inputs, part = batch.inputs, batch.inputs["encoder/parts"]
        rows = torch.arange(len(part), device=part.device)
        for name in ("encoder", *self.plan.encoded_rules):
            sources[name] = inputs[f"{name}/tokens"]
            masks[name] = sources[name] != PAD_ID
            own = (key for key in inputs if key.startswith(f"{name}/{FEATURES}"))
            tensors = {key.partition("/")[2]: inputs[key] for key in own}
            hidden[name] = encode(self.encoder, tensors, masks[name])
            last[name] = hidden[name][rows, masks[name].sum(1) - 1]
        results = {}
        steps = self.plan.decoders
        while len(steps) > 1 and not batch.loss_mask[steps[-1].name].any():
            steps.pop()
        for step in steps:
            decoder, tokens = self.decoder(step.name), batch.targets[step.name]
            fields = [name for name in step.attends if name not in INPUTS]
            parts = torch.tensor([name in step.attends for name in INPUTS], device=rows.device)
            seen = [masks["encoder"] & parts[part], *(masks[name] for name in fields)]
            memory = torch.cat([hidden[name] for name in ("encoder", *fields)], 1)
            source = torch.cat([sources[name] for name in ("encoder", *fields)], 1)
            visible = torch.cat(seen, 1)
            source = source.where(visible, PAD_ID)
            previous = nn.functional.pad(tokens, (1, 0), value=START_ID)
            mask = previous != PAD_ID
            ends = mask.sum(1) - 1
            target = nn.functional.pad(tokens, (0, 1), value=PAD_ID)
            target[rows, ends] = END_ID
            condition = inputs[f"{step.name}/condition"]
            _, states, logits = decoder(
                previous, last[step.starts_from], memory, source, condition, penalty(visible)
            )
            name = step.writes
            hidden[name], sources[name], masks[name] = states, previous, mask
            last[name] = states[rows, ends]
            likelihood = decoder.likelihood(logits, source, target)
            # A token that can be neither generated nor copied teaches nothing.
            reachable = (decoder.own(target) > 0) | (target[..., None] == source[:, None]).any(-1)
            counted = mask & reachable & batch.loss_mask[step.name]
            results[step.name] = ((likelihood + _FLOOR).log(), counted)
        return results


def summed_loss(results: dict[str, tuple[Tensor, Tensor]]) -> Tensor:
    """L = L_NLU + L_DST + L_DPL + L_NLG, each the mean negative log likelihood of its tokens."""
    means = [(scores * mask).sum() / mask.sum().clamp(min=1) for scores, mask in results.values()]
    return -torch.stack(means).sum()
