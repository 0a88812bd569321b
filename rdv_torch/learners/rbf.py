"""The RBF kernel exp(−γ‖a − b‖²): summed for scoring, and as cached rows for learning."""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from rdv_torch.compute import Backend, allocate, uses_cpu_kernels
from rdv_torch.learners import rbf_cpu

#: Entries in one tile of kernel values; on a CPU it should stay in the cache.
_TILE = {"cpu": 2**20, "cuda": 2**27}
_ROWS_AT_ONCE = 2**16


def _fused(x: Tensor, backend: Backend) -> bool:
    return uses_cpu_kernels(backend, x.device) and x.dtype == torch.float32


def _left(x: Tensor, gamma: float) -> Tensor:
    """``_left(a) · _right(b)`` is log₂ of the kernel."""
    square = -gamma / math.log(2) * x.square().sum(-1, keepdim=True)
    return torch.cat([x, square, torch.ones_like(square)], -1)


def _right(x: Tensor, gamma: float) -> Tensor:
    *_, square, one = _left(x, gamma).split([x.shape[1], 1, 1], -1)
    return torch.cat([2 * gamma / math.log(2) * x, one, square], -1)


def _values(left: Tensor, right: Tensor) -> Tensor:
    return (left @ right.T).clamp_(min=rbf_cpu.FLOOR).exp2_()


def weighted_sum(
    x: Tensor, centres: Tensor, weights: Tensor, gamma: float, backend: Backend
) -> Tensor:
    """Σⱼ weightsⱼ · k(xᵢ, centresⱼ) for each row of ``x``, in bounded memory."""
    # The kernel is computed from products, which cancel badly far from the origin.
    origin = centres.mean(0)
    right, fused = _right(centres - origin, gamma), _fused(x, backend)
    sums = []
    for rows in x.split(_ROWS_AT_ONCE if fused else max(256, _TILE[x.device.type] // len(right))):
        left = _left(rows - origin, gamma)
        sums.append(
            rbf_cpu.weighted_sum(left, right, weights) if fused else _values(left, right) @ weights
        )
    return torch.cat(sums)


class KernelRows:
    """The kernel matrix of ``x``, computed a row at a time as asked and kept within ``memory``.

    When it is full, the rows that were used longest ago make way. Rows are padded to whole lanes.
    """

    def __init__(self, x: Tensor, memory: int, block: int, backend: Backend) -> None:
        self._x, self._fused = x - x.mean(0), _fused(x, backend)
        capacity = min(len(x), max(block, memory // (len(x) * x.element_size())))
        self._rows = allocate(x, capacity, _padded(len(x)))
        self._block = allocate(x, _padded(min(block, len(x))) ** 2)

    def reset(self, gamma: float) -> None:
        """Start with this γ."""
        device, capacity = self._x.device, len(self._rows)
        self._left, self._right = _left(self._x, gamma), _right(self._x, gamma)
        self._columns = self._prepare(self._right)
        self._slot = torch.full((len(self._x),), -1, device=device)
        self._owner = torch.full((capacity,), -1, device=device)
        self._last_use = torch.zeros_like(self._owner)
        self._clock = 0

    def block(self, indices: Tensor) -> Tensor:
        """K[indices][:, indices] with padded rows, valid until the next call."""
        out = self._block[: len(indices) * _padded(len(indices))].view(len(indices), -1)
        rows = torch.arange(len(indices), device=indices.device)
        self._fill(indices, self._prepare(self._right[indices]), out, rows)
        return out

    def combine(self, indices: Tensor, weights: Tensor) -> Tensor:
        """weights @ K[indices], in float64."""
        slots = self._fetch(indices)
        # Short sums in the rows' own precision, which torch spreads over its threads.
        starts = torch.arange(0, len(slots), 128, device=slots.device)
        shares = weights.to(self._rows.dtype)
        sums = embedding_bag(slots, self._rows, starts, mode="sum", per_sample_weights=shares)
        return sums[:, : len(self._x)].sum(0, dtype=torch.float64)

    def _fetch(self, indices: Tensor) -> Tensor:
        self._clock += 1
        slots = self._slot[indices]
        self._last_use[slots[slots >= 0]] = self._clock
        if len(missing := indices[slots < 0]):
            stale = self._last_use.argsort(stable=True)[: len(missing)]
            evicted = self._owner[stale]
            self._slot[evicted[evicted >= 0]] = -1
            self._fill(missing, self._columns, self._rows, stale)
            self._slot[missing], self._owner[stale], self._last_use[stale] = (
                stale,
                missing,
                self._clock,
            )
        return self._slot[indices]

    def _prepare(self, right: Tensor) -> Tensor:
        return rbf_cpu.pack(right) if self._fused else pad(right, (0, 0, 0, -len(right) % 16))

    def _fill(self, indices: Tensor, columns: Tensor, out: Tensor, rows: Tensor) -> None:
        if self._fused:
            rbf_cpu.fill_rows(self._left[indices], columns, out, rows)
            return
        height = max(64, _TILE[out.device.type] // len(columns))
        for some, places in zip(indices.split(height), rows.split(height), strict=True):
            out[places] = _values(self._left[some], columns)


def _padded(count: int) -> int:
    return count + -count % 16
