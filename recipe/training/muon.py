"""Muon (Jordan et al., 2024) for an adapter's matrices: momentum, made orthogonal before each step.

PyTorch's own works in bf16, one matrix at a time, which on most CPUs takes longer than the rest of the step.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from tablehand.recipe.training.sharding import shared_like, whole

_MOMENTUM = 0.9
# Five rounds of this polynomial bring every singular value near 1.
_ROUNDS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315
# About that of AdamW's updates, so that the two take like learning rates.
_UPDATE_RMS = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[torch.Size, list[Any]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for shape, weights in alike.items():
                gradients = torch.stack([weight.grad for weight in weights])
                # Nesterov's look ahead. A share of a matrix cannot be made orthogonal alone.
                directions = gradients.add(torch.stack(list(map(self._momentum, weights))), alpha=_MOMENTUM)
                for weight, update in zip(weights, _orthogonal(whole(directions)), strict=True):
                    if group["weight_decay"]:
                        weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(shared_like(update, weight), alpha=-group["lr"] * _UPDATE_RMS * math.sqrt(max(shape)))

    def _momentum(self, weight: Any) -> Tensor:
        """Add a weight's gradient to its momentum, and return that."""
        state = self.state[weight]
        state["momentum"] = weight.grad.add(state["momentum"], alpha=_MOMENTUM) if state else weight.grad.clone()
        momentum: Tensor = state["momentum"]
        return momentum


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, _CUBIC * gram + _QUINTIC * gram @ gram, matrices, beta=_LINEAR)
    return matrices
