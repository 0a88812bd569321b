"""CPU kernels for ``rbf`` in float32: the product and the exponential in one pass.

Six rows of ``left`` meet one panel of ``right``, a lanes value wide, entirely in registers.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rdv_torch.compute import split_across_threads
from rdv_torch.compute.lanes import (
    LANE_BYTES,
    inlined,
    kernel,
    load,
    power_of_two,
    splat,
    store,
    where,
    work_array,
)

Array = np.ndarray

#: Kernel values stop at 2 to this power, short of the subnormal range where arithmetic is slow.
FLOOR = -80.0

#: Columns in one panel.
WIDTH = LANE_BYTES // 4

_HEIGHT = 6
_BAND = 16 * _HEIGHT  # rows that stay in the cache while all panels pass
_ROUNDER = 1.5 * 2**23  # adding it rounds a float32 to a whole number
_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(7, -1, -1))


def pack(right: Tensor) -> Tensor:
    """``(n, features)`` as zero-padded panels ``(⌈n / 16⌉, features, 16)``."""
    padded = pad(right, (0, 0, 0, -len(right) % WIDTH))
    return padded.view(-1, WIDTH, right.shape[1]).mT.contiguous()


def fill_rows(left: Tensor, panels: Tensor, out: Tensor, rows: Tensor) -> None:
    """Write the kernel values of each row of ``left`` into ``out[rows]``, padded to panels."""
    source = left.numpy()
    target = out.view(len(out), -1, WIDTH).numpy()
    packed = panels.numpy()
    places = rows.numpy()
    split_across_threads(
        lambda part: _fill(source[part], packed, target, places[part]), len(left), _BAND
    )


def weighted_sum(left: Tensor, right: Tensor, weights: Tensor) -> Tensor:
    """The kernel matrix times ``weights``, without ever storing the matrix."""
    source = left.numpy()
    panels = pack(right).numpy()
    shares = pack(weights[:, None])[:, 0].numpy()
    sums = np.empty(len(left), np.float32)
    split_across_threads(
        lambda part: _sum(source[part], panels, shares, sums[part]), len(left), _BAND
    )
    return torch.from_numpy(sums)


@inlined
def _exp2(exponent: Any) -> Any:
    exponent = where(exponent > FLOOR, exponent, FLOOR)
    whole = (exponent + _ROUNDER) - _ROUNDER
    rest = exponent - whole
    series = rest * _SERIES[0] + _SERIES[1]
    for k in range(2, len(_SERIES)):
        series = series * rest + _SERIES[k]
    return series * power_of_two(whole)


@inlined
def _tile(left: Array, first: int, panels: Array, panel: int, tile: Array) -> None:
    """The exponents of six rows from ``first`` on; rows past the end repeat the last."""
    last = np.uint64(len(left) - 1)
    r0, r1, r2 = np.uint64(first), min(np.uint64(first + 1), last), min(np.uint64(first + 2), last)
    r3, r4 = min(np.uint64(first + 3), last), min(np.uint64(first + 4), last)
    r5 = min(np.uint64(first + 5), last)
    s0 = s1 = s2 = s3 = s4 = s5 = splat(tile, 0.0)
    for k in range(left.shape[1]):
        column = load(panels, (panel, k))
        s0, s1, s2 = s0 + column * left[r0, k], s1 + column * left[r1, k], s2 + column * left[r2, k]
        s3, s4, s5 = s3 + column * left[r3, k], s4 + column * left[r4, k], s5 + column * left[r5, k]
    store(tile, 0, s0)
    store(tile, 1, s1)
    store(tile, 2, s2)
    store(tile, 3, s3)
    store(tile, 4, s4)
    store(tile, 5, s5)


@kernel
def _fill(left: Array, panels: Array, out: Array, rows: Array) -> None:
    tile = work_array(left, (_HEIGHT,))
    # Panels go in groups that stay in the cache, so that each row is written in long runs.
    group = max(1, 2**17 // panels[0].nbytes)
    for start in range(0, len(panels), group):
        for first in range(0, len(left), _HEIGHT):
            for panel in range(start, min(start + group, len(panels))):
                _tile(left, first, panels, panel, tile)
                for k in range(min(_HEIGHT, len(left) - first)):
                    store(out, (rows[first + k], panel), _exp2(load(tile, k)))


@kernel
def _sum(left: Array, panels: Array, weights: Array, sums: Array) -> None:
    tile = work_array(left, (_HEIGHT,))
    totals = work_array(left, (_BAND,))
    for band in range(0, len(left), _BAND):
        totals[:] = 0
        count = min(_BAND, len(left) - band)
        for panel in range(len(panels)):
            for first in range(0, count, _HEIGHT):
                _tile(left, band + first, panels, panel, tile)
                for k in range(_HEIGHT):
                    value = _exp2(load(tile, k)) * load(weights, panel)
                    store(totals, first + k, load(totals, first + k) + value)
        for k in range(count):
            sums[band + k] = totals[k].sum()
