"""A GRU whose backward pass is written out.

On a CPU, `nn.GRU` records a dozen small operations a step and replays them. Here everything that
does not depend on the recurrence is one large operation, which leaves three small ones a step.
T is the length, D the number of directions, B the batch and H the hidden size.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, start: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """inputs [T, D, B, 3H], start [D, B, H], weight [D, 3H, H], bias [D, 1, 3H]."""
        size = start.shape[-1]
        states = inputs.new_empty((len(inputs) + 1, *start.shape))
        states[0] = start
        # Gates r and z sum both products. The third part holds W_hn h + b_hn alone.
        sums = inputs + bias
        sums[..., 2 * size :] = bias[..., 2 * size :]
        gates, new = inputs.new_empty((*inputs.shape[:-1], 2 * size)), torch.empty_like(states[1:])
        recurrent = weight.mT.contiguous()
        steps = zip(
            *(sums, sums[..., : 2 * size], sums[..., 2 * size :], inputs[..., 2 * size :]),
            *(gates, gates[..., :size], gates[..., size:], new, states[:-1], states[1:]),
            strict=True,
        )
        for total, both, hidden_n, input_n, gate, reset, keep, n, before, after in steps:
            total.baddbmm_(before, recurrent)
            gate.copy_(both).sigmoid_()
            torch.addcmul(input_n, reset, hidden_n, out=n).tanh_()
            torch.lerp(n, before, keep, out=after)
        ctx.save_for_backward(states, gates, new, sums, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        states, gates, new, sums, weight = ctx.saved_tensors
        length, directions, batch, size = new.shape
        reset, keep, before = gates[..., :size], gates[..., size:], states[:-1]
        # How each gate's sum moves the new state.
        fresh = 1 - keep
        by_new = torch.addcmul(fresh, fresh * new, new, value=-1)
        slopes = new.new_empty((length, directions, batch, 3, size))
        by_hidden = torch.mul(by_new, reset, out=slopes[..., 2, :])
        torch.mul(by_hidden * sums[..., 2 * size :], 1 - reset, out=slopes[..., 0, :])
        torch.mul((before - new).mul_(fresh), keep, out=slopes[..., 1, :])
        flows = torch.cat([torch.zeros_like(grad[:1]), grad])
        flat = slopes.flatten(-2)
        steps = zip(slopes, flat, keep, flows[:-1], flows[1:], flows[1:, ..., None, :], strict=True)
        for slope, slope_flat, kept, earlier, flow, flow_wide in reversed(list(steps)):
            slope.mul_(flow_wide)
            earlier.addcmul_(flow, kept).baddbmm_(slope_flat, weight)
        by_direction = flat.transpose(0, 1).reshape(directions, -1, 3 * size)
        grad_weight = by_direction.mT @ before.transpose(0, 1).reshape(directions, -1, size)
        grad_bias = by_direction.sum(1, keepdim=True)
        torch.mul(flows[1:], by_new, out=slopes[..., 2, :])
        return flat, flows[0], grad_weight, grad_bias


class GRU(nn.Module):
    """One GRU layer that trains quickly and exports as ONNX's own operator."""

    def __init__(self, inputs: int, size: int, bidirectional: bool = False) -> None:
        super().__init__()
        self.plain = nn.GRU(inputs, size, bidirectional=bidirectional, batch_first=True)
        self.size, self.directions = size, 1 + bidirectional

    def _stacked(self, name: str) -> Tensor:
        suffixes = ("", "_reverse")[: self.directions]
        return torch.stack([getattr(self.plain, f"{name}_l0{suffix}") for suffix in suffixes])

    def forward(
        self, inputs: Tensor, start: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """inputs [B, T, I], start [B, H] and mask [B, T], padded on the right, give [B, T, D * H].

        The batch dimension is absent during export.
        """
        if torch.compiler.is_exporting():
            return self._exported(inputs, start)
        if mask is None and not torch.is_grad_enabled():
            return self.plain(inputs, None if start is None else start[None])[0]
        batch, length, _ = inputs.shape
        both = inputs.transpose(0, 1).reshape(1, length * batch, -1)
        if self.directions == 2:
            mirror = _mirror(mask, length, batch, inputs.device)
            both = torch.cat([both, both[0].index_select(0, mirror)[None]])
        sums = torch.baddbmm(self._stacked("bias_ih")[:, None], both, self._stacked("weight_ih").mT)
        first = (
            inputs.new_zeros(self.directions, batch, self.size) if start is None else start[None]
        )
        states = _Recurrence.apply(
            sums.unflatten(1, (length, batch)).transpose(0, 1),
            first,
            self._stacked("weight_hh"),
            self._stacked("bias_hh")[:, None],
        )
        if self.directions == 1:
            return states.squeeze(1).transpose(0, 1)
        ahead, back = states.unbind(1)
        back = back.flatten(0, 1).index_select(0, mirror).unflatten(0, (length, batch))
        return torch.cat([ahead.transpose(0, 1), back.transpose(0, 1)], -1)

    def _exported(self, inputs: Tensor, start: Tensor | None) -> Tensor:
        # PyTorch's gates are r, z, n; ONNX's are z, r, h.
        size = self.size
        order = torch.tensor([*range(size, 2 * size), *range(size), *range(2 * size, 3 * size)])

        def reordered(name: str) -> Tensor:
            return self._stacked(name).index_select(1, order)

        bias = torch.cat([reordered("bias_ih"), reordered("bias_hh")], 1)
        arguments = [inputs[:, None], reordered("weight_ih"), reordered("weight_hh"), bias]
        states = torch.onnx.ops.symbolic(
            "GRU",
            arguments if start is None else [*arguments, None, start.reshape(1, 1, self.size)],
            {
                "hidden_size": self.size,
                "linear_before_reset": 1,
                "direction": "bidirectional" if self.directions == 2 else "forward",
            },
            dtype=inputs.dtype,
            shape=(inputs.shape[0], self.directions, 1, self.size),
        )
        return states.reshape(-1, self.directions * self.size)


def _mirror(mask: Tensor | None, length: int, batch: int, device: torch.device) -> Tensor:
    """Indices into [T * B] that reverse each sequence and leave its padding at the end."""
    time = torch.arange(length, device=device)[:, None]
    lengths = length if mask is None else mask.sum(1)
    mirrored = torch.where(time < lengths, lengths - 1 - time, time)
    return (mirrored * batch + torch.arange(batch, device=device)).flatten()
