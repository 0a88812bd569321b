"""The share of the machine's multiply-add peak that the logarithm's kernel reaches."""

from functools import partial

import numpy as np
import torch

from benchmarks.harness import race
from benchmarks.inputs import matrix_pairs
from rdv_torch import rdv
from rdv_torch.compute import split_across_threads
from rdv_torch.compute.lanes import LANE_BYTES, kernel, load, store
from rdv_torch.geometry.poles import fractions

_PAIRS, _SIZE = 100_000, 10
_CHAINS, _STEPS, _TASKS = 12, 500_000, 32


@kernel
def _multiply_add(values: np.ndarray) -> None:
    """Twelve independent chains in registers, which keep two units of latency 4 busy."""
    a, b, c, d = load(values, 0), load(values, 1), load(values, 2), load(values, 3)
    e, f, g, h = load(values, 4), load(values, 5), load(values, 6), load(values, 7)
    i, j, k, m = load(values, 8), load(values, 9), load(values, 10), load(values, 11)
    x = load(values, 12)
    for _ in range(_STEPS):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    store(values, 0, a + b + c + d + e + f + g + h + i + j + k + m)


def multiply_adds(size: int, poles: int) -> int:
    """Of one logarithm. A lone product counts as one; divisions and lone sums do not count."""
    entries = size * (size + 1) // 2
    one_way = sum(2 * m * m + 4 * m for m in range(2, size))
    outer_rows = sum(2 * m * (size - m) for m in range(2, size))
    return 2 * one_way + outer_rows + poles * (entries + 4 * size) + 6 * entries


def _share(dtype: torch.dtype) -> dict[str, float]:
    width = LANE_BYTES // dtype.itemsize
    values = torch.full((_TASKS, _CHAINS + 1, width), 0.5, dtype=dtype).numpy()

    def spin(tasks: slice) -> None:
        for task in values[tasks]:
            _multiply_add(task)

    works = {
        "peak": partial(split_across_threads, spin, _TASKS, 1),
        "ours": partial(rdv, *matrix_pairs(_PAIRS, dtype)),
    }
    spinning, ours = race(works, 3).values()
    peak = _TASKS * _STEPS * _CHAINS * width / spinning.seconds
    each = multiply_adds(_SIZE, fractions(dtype, _SIZE).table.shape[1])
    reached = 2 * _PAIRS * each / ours.seconds
    return {"a_matrix": each, "peak_a_second": peak, "share": reached / peak}


def shares() -> dict[str, dict[str, float]]:
    """For common-pole AIRM vectors, from memory to memory, on all threads."""
    return {str(dtype): _share(dtype) for dtype in (torch.float64, torch.float32)}
