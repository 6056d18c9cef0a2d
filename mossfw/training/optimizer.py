"""AdamW, with Muon (Jordan et al. 2024) for the inner weight matrices.

Muon orthogonalises each matrix's momentum, and here reaches in one epoch what Adam does in two.
`torch.optim.Muon` treats one matrix at a time, which at these sizes costs more than the backward
pass; this one stacks the matrices that share a shape.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mossfw.training.recipe import Recipe

_MOMENTUM = 0.9
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.7750, 2.0315), 4


def _orthogonal(matrices: Tensor) -> Tensor:
    """[N, rows, columns], with singular values pushed towards one."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    a, b, c = _NEWTON_SCHULZ
    # Rough products will do, and take half the time on a processor that has bfloat16.
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        for _ in range(_ITERATIONS):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    finally:
        torch.set_float32_matmul_precision(precision)
    return x.mT if tall else x


class Optimizer:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self._recipe, self._scale = recipe, 1.0
        self._matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in network.named_parameters():
            inner = weight.dim() == 2 and "embed" not in name and "generate" not in name
            (self._matrices if inner and recipe.matrix_rate else others).append(weight)
        self._momenta = [torch.zeros_like(weight) for weight in self._matrices]
        self._adam = torch.optim.AdamW(
            others, recipe.learning_rate, (0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
        )

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)

    def scale_rate(self, scale: float) -> None:
        self._scale = scale
        self._adam.param_groups[0]["lr"] = self._recipe.learning_rate * scale

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        rate = self._recipe.matrix_rate * self._scale
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for weight, momentum in zip(self._matrices, self._momenta, strict=True):
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                ahead = weight.grad.lerp(momentum, _MOMENTUM)
                by_shape.setdefault(weight.shape, []).append((weight, ahead))
        for (rows, columns), pairs in by_shape.items():
            weights = [weight for weight, _ in pairs]
            updates = _orthogonal(torch.stack([ahead for _, ahead in pairs]))
            torch._foreach_mul_(weights, 1 - rate * self._recipe.weight_decay)
            torch._foreach_add_(
                weights, updates.unbind(), alpha=-rate * max(1, rows / columns) ** 0.5
            )
