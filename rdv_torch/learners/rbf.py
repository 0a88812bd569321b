"""The RBF kernel exp(−γ‖a − b‖²): in tiles for scoring, and as cached rows for learning."""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

#: Entries in one tile of kernel values; on a CPU it should stay in the cache.
_TILE = {"cpu": 2**20, "cuda": 2**27}


def factors(x: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """Two widenings of ``x`` such that left(a) · right(b) is log₂ of the kernel."""
    rate = gamma / math.log(2)
    square = -rate * x.square().sum(-1, keepdim=True)
    one = torch.ones_like(square)
    return torch.cat([x, square, one], -1), torch.cat([2 * rate * x, one, square], -1)


def kernel_values(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """The kernel between each row of ``left`` and each of ``right``."""
    # The floor keeps far-apart pairs out of the subnormal range, where arithmetic is slow.
    return torch.mm(left, right.T, out=out).clamp_(min=-80).exp2_()


def weighted_sum(x: Tensor, centres: Tensor, weights: Tensor, gamma: float) -> Tensor:
    """Σⱼ weightsⱼ · k(xᵢ, centresⱼ) for each row of ``x``, in bounded memory."""
    right = factors(centres, gamma)[1]
    height = max(256, _TILE[x.device.type] // len(centres))
    tile, sums = x.new_empty(min(height, len(x)), len(centres)), x.new_empty(len(x))
    for rows, out in zip(x.split(height), sums.split(height), strict=True):
        values = kernel_values(factors(rows, gamma)[0], right, tile[: len(rows)])
        torch.mv(values, weights, out=out)
    return sums


class KernelRows:
    """The kernel matrix of ``x``, computed a row at a time as asked and kept within ``memory``.

    When it is full, the rows that were used longest ago make way.
    """

    def __init__(self, x: Tensor, gamma: float, memory: int, least_rows: int) -> None:
        capacity = min(len(x), max(least_rows, memory // (len(x) * x.element_size())))
        self._x = x
        self._rows = x.new_empty(capacity, len(x))
        self.reset(gamma)

    def reset(self, gamma: float) -> None:
        """Start again with another γ, in the same memory."""
        device, capacity = self._x.device, len(self._rows)
        self._left, self._right = factors(self._x, gamma)
        self._slot = torch.full((len(self._x),), -1, device=device)
        self._owner = torch.zeros(capacity, dtype=torch.long, device=device)
        self._last_use = torch.zeros_like(self._owner)
        self._clock = self._filled = 0

    def block(self, indices: Tensor) -> Tensor:
        """K[indices][:, indices]."""
        return kernel_values(self._left[indices], self._right[indices])

    def combine(self, indices: Tensor, weights: Tensor) -> Tensor:
        """weights @ K[indices], in float64."""
        slots = self._fetch(indices)
        # Short sums in the rows' own precision, which torch spreads over its threads.
        starts = torch.arange(0, len(slots), 64, device=slots.device)
        shares = weights.to(self._rows.dtype)
        sums = embedding_bag(slots, self._rows, starts, mode="sum", per_sample_weights=shares)
        return sums.sum(0, dtype=torch.float64)

    def _fetch(self, indices: Tensor) -> Tensor:
        self._clock += 1
        slots = self._slot[indices]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = indices[slots < 0]
        room = len(self._rows) - self._filled
        fresh, evicting = missing[:room], missing[room:]
        if len(fresh):
            start, self._filled = self._filled, self._filled + len(fresh)
            kernel_values(self._left[fresh], self._right, self._rows[start : self._filled])
            self._assign(fresh, torch.arange(start, self._filled, device=indices.device))
        if len(evicting):
            stale = self._last_use.argsort(stable=True)[: len(evicting)]
            self._slot[self._owner[stale]] = -1
            for rows, places in zip(evicting.split(128), stale.split(128), strict=True):
                self._rows[places] = kernel_values(self._left[rows], self._right)
            self._assign(evicting, stale)
        return self._slot[indices]

    def _assign(self, indices: Tensor, slots: Tensor) -> None:
        self._slot[indices], self._owner[slots], self._last_use[slots] = slots, indices, self._clock
