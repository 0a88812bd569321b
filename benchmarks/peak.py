"""The share of the machine's multiply-add peak that the logarithm's kernel reaches."""

from functools import partial

import numpy as np
import torch

from benchmarks.harness import race
from benchmarks.inputs import matrix_pairs
from rdv_torch import rdv
from rdv_torch.compute import split_across_threads
from rdv_torch.compute.blocks import BLOCK_BYTES, pile
from rdv_torch.compute.kernels import kernel
from rdv_torch.geometry.poles import fractions

_PAIRS, _SIZE = 100_000, 10
_CHAINS, _STEPS, _TASKS = 6, 500_000, 32


@kernel
def _multiply_add(memory: np.ndarray) -> None:
    """Six independent chains of two registers each, which keep two units of latency 4 busy."""
    values = pile(memory, _CHAINS + 1)[0, 0]
    a, b, c = values[0], values[1], values[2]
    d, e, f = values[3], values[4], values[5]
    x = values[6]
    for _ in range(_STEPS):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
    values[0] = a + b + c + d + e + f


def multiply_adds(size: int, poles: int) -> int:
    """Of one logarithm. A lone product counts as one; divisions and lone sums do not count."""
    entries = size * (size + 1) // 2
    one_way = sum(2 * m * m + 4 * m for m in range(2, size))
    outer_rows = sum(2 * m * (size - m) for m in range(2, size))
    return 2 * one_way + outer_rows + 2 * poles * size + (size**3 - size) // 6 + 11 * entries


def _share(dtype: torch.dtype) -> dict[str, float]:
    width = BLOCK_BYTES // dtype.itemsize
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
