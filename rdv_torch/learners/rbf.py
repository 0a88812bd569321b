"""The RBF kernel exp(−γ‖a − b‖²), as 2 to the power of one matrix product."""

import math
from types import ModuleType

import torch
from torch import Tensor

from rdv_torch.compute import Backend, items_at_once, uses_cpu_kernels, uses_cuda_kernels
from rdv_torch.learners import rbf_cpu

#: Entries in one tile of kernel values on a CPU, where it should stay in the cache.
_TILE = 2**20
_ROWS_AT_ONCE = 2**16


def fused_kernels(x: Tensor, backend: Backend) -> ModuleType | None:
    """The module with the hand-written kernels for ``x``, if there is one."""
    if x.dtype != torch.float32:
        return None
    if uses_cuda_kernels(backend, x.device):
        from rdv_torch.learners import rbf_cuda

        return rbf_cuda
    return rbf_cpu if uses_cpu_kernels(backend, x.device) else None


def left_factor(x: Tensor, origin: Tensor, gamma: float) -> Tensor:
    """``left_factor(a) · right_factor(b)`` is log₂ of the kernel.

    Products cancel badly far from zero, so ``origin`` should lie among the vectors.
    """
    factor = x.new_empty(len(x), x.shape[1] + 2)
    centred = torch.sub(x, origin, out=factor[:, :-2])
    factor[:, -2] = -gamma / math.log(2) * torch.linalg.vector_norm(centred, dim=-1).square()
    factor[:, -1] = 1
    return factor


def right_factor(x: Tensor, origin: Tensor, gamma: float) -> Tensor:
    centred, square, one = left_factor(x, origin, gamma).split([x.shape[1], 1, 1], -1)
    return torch.cat([2 * gamma / math.log(2) * centred, one, square], -1)


def values(left: Tensor, right: Tensor) -> Tensor:
    """The kernel of each row of ``left`` with each row of ``right``."""
    return (left @ right.T).clamp_(min=rbf_cpu.FLOOR).exp2_()


def tile_height(right: Tensor) -> int:
    """How many rows of kernel values against ``right`` to compute at once."""
    return max(256, items_at_once(right.device, right.element_size(), _TILE) // len(right))


def weighted_sum(
    x: Tensor, centres: Tensor, weights: Tensor, gamma: float, backend: Backend
) -> Tensor:
    """Σⱼ weightsⱼ · k(xᵢ, centresⱼ) for each row of ``x``, in bounded memory."""
    origin = centres.mean(0)
    fused = fused_kernels(x, backend)
    right = right_factor(centres, origin, gamma)
    height = _ROWS_AT_ONCE if fused else tile_height(right)
    sums = []
    for rows in x.split(height):
        left = left_factor(rows, origin, gamma)
        sums.append(
            fused.weighted_sum(left, right, weights) if fused else values(left, right) @ weights
        )
    return torch.cat(sums)
