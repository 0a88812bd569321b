"""The Triton kernel for one block of the SVM's dual: the steps of ``smo_cpu``, in one program.

Each step waits for the last, so latency is what counts. A search therefore packs each value and its
index into one integer, whose maximum a GPU finds far faster than an argmax. The bits that the value
loses only make a step slightly short; the gradient follows the step that was taken.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from rdv_torch.learners.smo_cpu import MIN_CURVATURE, OVERSHOOT, STEPS_A_VARIABLE

_MIN_WIDTH = 1024
_VARIABLES_A_WARP = 256
_MAX_WARPS = 16


def constants(size: int) -> dict[str, float]:
    """The arguments that select one compiled variant of ``steps``."""
    width = max(_MIN_WIDTH, triton.next_power_of_2(size))
    return {
        "width": width,
        "max_steps": STEPS_A_VARIABLE * width,
        "min_curvature": MIN_CURVATURE,
        "overshoot": OVERSHOOT,
    }


def solve_block(
    matrix: Tensor, gradient: Tensor, beta: Tensor, low: Tensor, high: Tensor, target: float
) -> Tensor:
    """The block's β with its violation brought towards ``target``."""
    beta, static = beta.clone(), constants(len(beta))
    with torch.cuda.device_of(beta):
        steps[(1,)](
            *(matrix, gradient, beta, low, high, len(beta), matrix.shape[1], target),
            **static,
            num_warps=min(_MAX_WARPS, static["width"] // _VARIABLES_A_WARP),
        )
    return beta


@triton.jit(do_not_specialize=["size"])
def steps(
    matrix: tl.tensor,
    gradient: tl.tensor,
    beta: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    size: tl.tensor,
    pitch: tl.tensor,
    target: tl.tensor,
    width: tl.constexpr,
    max_steps: tl.constexpr,
    min_curvature: tl.constexpr,
    overshoot: tl.constexpr,
) -> None:
    index = tl.arange(0, width)
    real, stored = index < size, index < pitch
    start = tl.load(beta + index, real, 0.0)
    can_rise = start < tl.load(high + index, real, 0.0)
    can_fall = start > tl.load(low + index, real, 0.0)
    exact = tl.load(gradient + index, real, 0.0)
    # Only differences matter, and these keep most of their bits near zero.
    slopes = (exact - tl.max(tl.where(can_rise, exact, -1e30))).to(matrix.dtype.element_ty)
    taken, unsolved = 0, size > 0
    while unsolved & (taken < max_steps):
        for _ in range(8):
            top, i = _greatest(tl.where(can_rise, slopes, -1e30), index, width)
            first = tl.load(matrix + i * pitch + index, stored, 0.0)
            beta_i, low_i, high_i = tl.load(beta + i), tl.load(low + i), tl.load(high + i)
            gap = tl.where(can_fall, top - slopes, 0.0)
            gains = gap * tl.abs(gap) / tl.maximum(2.0 - 2.0 * first, min_curvature)
            gain, j = _greatest(gains, index, width)
            j = tl.where(gain > 0, j, i)
            second = tl.load(matrix + j * pitch + index, stored, 0.0)
            beta_j, low_j, high_j = tl.load(beta + j), tl.load(low + j), tl.load(high + j)
            curvature = tl.maximum(2.0 - 2.0 * tl.load(matrix + i * pitch + j), min_curvature)
            newton = tl.sqrt(tl.maximum(gain, 0.0) / curvature)
            up_room, down_room = high_i - beta_i, beta_j - low_j
            move = tl.minimum((overshoot * newton).to(tl.float64), tl.minimum(up_room, down_room))
            beta_i = tl.where(move == up_room, high_i, beta_i + move)
            beta_j = tl.where(move == down_room, low_j, beta_j - move)
            slopes -= (first - second) * move.to(slopes.dtype)
            can_rise = tl.where(index == i, beta_i < high_i, can_rise)
            can_rise = tl.where(index == j, beta_j < high_j, can_rise)
            can_fall = tl.where(index == i, beta_i > low_i, can_fall)
            can_fall = tl.where(index == j, beta_j > low_j, can_fall)
            # Every thread reads β and one writes it.
            tl.debug_barrier()
            tl.store(beta + i, beta_i)
            tl.store(beta + j, beta_j)
            tl.debug_barrier()
        highest = tl.max(tl.where(can_rise, slopes, -1e30))
        unsolved = highest - tl.min(tl.where(can_fall, slopes, 1e30)) >= target
        taken += 8


@triton.jit
def _greatest(
    values: tl.tensor, index: tl.tensor, width: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The greatest value, rounded down by the bits that an index takes, and its index."""
    key = tl.max(_reorder(values.to(tl.float32).to(tl.int32, bitcast=True)) & -width | index)
    return _reorder(key & -width).to(tl.float32, bitcast=True), key & (width - 1)


@triton.jit
def _reorder(bits: tl.tensor) -> tl.tensor:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)
