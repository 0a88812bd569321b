"""Muon (Jordan et al. 2024) for convolutions. ``torch.optim.Muon`` takes only matrices."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW

_MOMENTUM, _BETAS, _WEIGHT_DECAY = 0.92, (0.9, 0.98), 0.05
#: The size of a step's typical entry, which is about that of AdamW's.
_TYPICAL_STEP = 0.2
#: A few rounds of the polynomial with these coefficients bring every singular value near to 1.
_ROUNDS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315
#: A filter bank with fewer inputs or outputs than this is a first, last or depthwise layer.
_NARROW = 16


class Muon(AdamW):
    """Wide filter banks move equally far in every direction. AdamW moves all other weights.

    >>> weights = nn.Parameter(torch.zeros(16, 32, 1, 1))
    >>> weights.grad = torch.eye(16, 32)[..., None, None] * torch.arange(1, 17).view(16, 1, 1, 1)
    >>> Muon([weights], 0.1).step()
    >>> moved = torch.linalg.svdvals(weights.flatten(1))
    >>> bool(moved.max() < 2 * moved.min())
    True
    """

    def __init__(self, weights: Iterable[nn.Parameter], learning_rate: float) -> None:
        wide, narrow, others = [], [], []
        for each in weights:
            if each.ndim < 4:
                others.append(each)
            elif min(each.shape[:2]) < _NARROW:
                narrow.append(each)
            else:
                wide.append(each)
        groups: list[dict[str, Any]] = [
            {"params": wide},
            {"params": narrow},
            {"params": others, "weight_decay": 0},
        ]
        super().__init__(groups, learning_rate, _BETAS, weight_decay=_WEIGHT_DECAY)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        wide = self.param_groups[0]
        for weights in wide["params"]:
            if weights.grad is not None:
                self._move(weights, weights.grad, wide["lr"])
                weights.grad = None  # so that AdamW leaves them alone
        super().step()
        return loss

    @torch.no_grad()
    def _move(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        if not self.state[weights]:  # AdamW restores no state that lacks a step
            self.state[weights] = {"step": torch.zeros(()), "momentum": torch.zeros_like(weights)}
        momentum = self.state[weights]["momentum"]
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        direction = _orthogonal(gradient.lerp(momentum, _MOMENTUM).flatten(1))
        size = rate * _TYPICAL_STEP * max(direction.shape) ** 0.5
        weights.mul_(1 - rate * _WEIGHT_DECAY).sub_(direction.reshape(weights.shape), alpha=size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1 (Newton-Schulz iteration)."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = _LINEAR * matrix + (_CUBIC * gram + _QUINTIC * gram @ gram) @ matrix
    return matrix
