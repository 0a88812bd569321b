"""The kernel matrix of the training vectors, which is too large to hold whole."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from rdv_torch.compute import Backend, allocate, items_at_once, send, serial_device
from rdv_torch.learners import rbf, rbf_cpu


class Gram:
    """K for one γ at a time, in blocks of up to ``block`` rows and as sums of rows.

    Beside one block it keeps rows within ``memory`` bytes, where those used longest ago make way.
    The CUDA kernel keeps none, and computes them again.
    """

    def __init__(self, x: Tensor, memory: int, block: int, backend: Backend) -> None:
        self._x = x
        self.device = x.device
        self._fused = rbf.fused_kernels(x, backend)
        self._block = allocate(x, _padded(min(block, len(x))) ** 2)
        self._keeps_rows = not (self._fused and x.is_cuda)
        row_bytes = _padded(len(x)) * x.element_size()
        wanted = min(len(x), max(1, memory // row_bytes))
        capacity = min(wanted, items_at_once(x.device, row_bytes, wanted))
        self._rows = allocate(x, capacity if self._keeps_rows else 0, _padded(len(x)))

    def reset(self, gamma: float) -> None:
        """Start with this γ."""
        x = self._x
        origin = self._x.mean(0)
        self._left = rbf.left_factor(x, origin, gamma)
        self._right = rbf.right_factor(x, origin, gamma)
        self._columns = self._prepare(self._right)
        self._slot = torch.full((len(x),), -1, device=x.device)
        self._owner = torch.full((len(self._rows),), -1, device=x.device)
        self._last_use = torch.zeros_like(self._owner)
        self._clock = 0

    def block(self, indices: Tensor) -> Tensor:
        """K[indices][:, indices] with rows padded to whole lanes, valid until the next call."""
        out = self._block[: len(indices) * _padded(len(indices))].view(len(indices), -1)
        rows = torch.arange(len(indices), device=indices.device)
        self._fill(indices, self._prepare(self._right[indices]), out, rows)
        return out

    def combine(self, indices: Tensor, weights: Tensor) -> Tensor:
        """weights @ K[indices]."""
        shares = weights.to(self._x.dtype)
        if self._fused and not self._keeps_rows:
            return self._fused.weighted_sum(self._left, self._right[indices], shares)
        parts = shares.nonzero()[:, 0].split(len(self._rows))
        return reduce(torch.add, (self._sum(self._fetch(indices[p]), shares[p]) for p in parts))

    def _sum(self, slots: Tensor, weights: Tensor) -> Tensor:
        # Short sums in the rows' own precision, which torch spreads over its threads.
        starts = torch.arange(0, len(slots), 128, device=slots.device)
        sums = embedding_bag(slots, self._rows, starts, mode="sum", per_sample_weights=weights)
        return sums[:, : len(self._x)].sum(0, dtype=torch.float64)

    def _fetch(self, indices: Tensor) -> Tensor:
        self._clock += 1
        slots = self._slot[indices]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = indices[slots < 0]
        if len(missing):
            stale = self._last_use.argsort(stable=True)[: len(missing)]
            evicted = self._owner[stale]
            self._slot[evicted[evicted >= 0]] = -1
            self._fill(missing, self._columns, self._rows, stale)
            self._slot[missing] = stale
            self._owner[stale] = missing
            self._last_use[stale] = self._clock
        return self._slot[indices]

    def _prepare(self, right: Tensor) -> Tensor:
        if self._fused is rbf_cpu:
            return rbf_cpu.pack(right)
        return pad(right, (0, 0, 0, _padded(len(right)) - len(right)))

    def _fill(self, indices: Tensor, columns: Tensor, out: Tensor, rows: Tensor) -> None:
        if self._fused is rbf_cpu:
            rbf_cpu.fill_rows(self._left[indices], columns, out, rows)
            return
        height = rbf.tile_height(columns)
        for some, places in zip(indices.split(height), rows.split(height), strict=True):
            out[places] = rbf.values(self._left[some], columns)


class _SharedGram(Gram):
    """The host keeps no rows. It asks the device that ``x`` is on for their sums."""

    def __init__(self, x: Tensor, block: int, backend: Backend) -> None:
        super().__init__(x.cpu(), 0, block, backend)
        self._far = x.device

    def reset(self, gamma: float) -> None:
        super().reset(gamma)
        self._far_left = send(self._left, self._far)

    def combine(self, indices: Tensor, weights: Tensor) -> Tensor:
        moved = weights.nonzero()[:, 0]
        if not len(moved):
            return weights.new_zeros(len(self._x))
        right = send(self._right[indices[moved]], self._far)
        shares = send(weights[moved].to(right.dtype), self._far)
        tiles = self._far_left.split(rbf.tile_height(right))
        return torch.cat([rbf.values(left, right) @ shares for left in tiles]).cpu().double()


def gram_for(x: Tensor, memory: int, block: int, backend: Backend) -> Gram:
    """K for a solver on the ``serial_device``. If that can keep every row, it needs no other."""
    place = serial_device(backend, x.device)
    if place != x.device and len(x) * _padded(len(x)) * x.element_size() > memory:
        return _SharedGram(x, block, backend)
    return Gram(x.to(place), memory, block, backend)


def _padded(count: int) -> int:
    return count + -count % rbf_cpu.WIDTH
