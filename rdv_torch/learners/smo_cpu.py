"""The CPU kernel for one block of the SVM's dual: SMO with second-order pair selection.

The rule is that of Fan, Chen and Lin (2005). Vectors are padded to whole lanes.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rdv_torch.compute.lanes import (
    LANE_BYTES,
    inlined,
    kernel,
    load,
    splat,
    store,
    where,
    work_array,
)

Array = np.ndarray

#: Stands in for the curvature between two equal vectors, which is zero.
MIN_CURVATURE = 1e-7
#: Each step goes this far past its optimum: over-relaxation, which needs fewer steps.
OVERSHOOT = 1.6
STEPS_A_VARIABLE = 100


def solve_block(
    matrix: Tensor, gradient: Tensor, beta: Tensor, low: Tensor, high: Tensor, target: float
) -> Tensor:
    """The block's β with its violation brought towards ``target``."""
    width = LANE_BYTES // matrix.element_size()
    rows = matrix.view(len(beta), -1, width)
    slopes = pad(gradient.to(matrix.dtype), (0, matrix.shape[1] - len(beta))).view(-1, width)
    result = beta.numpy().copy()
    _smo(rows.numpy(), slopes.numpy(), result, low.numpy(), high.numpy(), target)
    return torch.from_numpy(result)


@kernel
def _smo(rows: Array, slopes: Array, beta: Array, low: Array, high: Array, target: float) -> None:
    groups, width = slopes.shape
    # Added to the gradient, these put a variable that cannot move last in a search.
    no_rise = work_array(slopes, (groups,))
    no_fall = work_array(slopes, (groups,))
    no_rise[:] = -np.inf
    no_fall[:] = np.inf
    gradient = slopes.ravel()
    rise = no_rise.ravel()
    fall = no_fall.ravel()
    for k in range(len(beta)):
        rise[k] = 0.0 if beta[k] < high[k] else -np.inf
        fall[k] = 0.0 if beta[k] > low[k] else np.inf
    spill = work_array(slopes, (2,))
    i = 0
    j = 0
    move = 0.0
    for _ in range(STEPS_A_VARIABLE * len(beta)):
        best = splat(slopes, -np.inf)
        at = splat(slopes, 0.0)
        least = splat(slopes, np.inf)
        group = splat(slopes, 0.0)
        for k in range(groups):
            slope = load(slopes, k) - (load(rows, (i, k)) - load(rows, (j, k))) * move
            store(slopes, k, slope)
            rising = slope + load(no_rise, k)
            falling = slope + load(no_fall, k)
            at = where(rising > best, group, at)
            best = where(rising > best, rising, best)
            least = where(falling < least, falling, least)
            group += 1.0
        i = _position(best, at, spill)
        top = gradient[i] + rise[i]
        store(spill, 0, least)
        if not top - spill[0].min() >= target:
            return

        best = splat(slopes, 0.0)
        group = splat(slopes, 0.0)
        for k in range(groups):
            gap = top - (load(slopes, k) + load(no_fall, k))
            bend = 2.0 - 2.0 * load(rows, (i, k))
            gain = gap * abs(gap) / where(bend > MIN_CURVATURE, bend, MIN_CURVATURE)
            at = where(gain > best, group, at)
            best = where(gain > best, gain, best)
            group += 1.0
        j = _position(best, at, spill)

        curvature = max(2.0 - 2.0 * rows[i, j // width, j % width], MIN_CURVATURE)
        up_room = high[i] - beta[i]
        down_room = beta[j] - low[j]
        move = min(OVERSHOOT * (top - gradient[j]) / curvature, up_room, down_room)
        beta[i] = high[i] if move == up_room else beta[i] + move
        beta[j] = low[j] if move == down_room else beta[j] - move
        rise[i] = 0.0 if beta[i] < high[i] else -np.inf
        fall[i] = 0.0
        rise[j] = 0.0
        fall[j] = 0.0 if beta[j] > low[j] else np.inf


@inlined
def _position(best: Any, at: Any, spill: Array) -> int:
    """The variable that has the greatest of ``best``, given the group each lane found it in."""
    store(spill, 0, best)
    store(spill, 1, at)
    lane = 0
    for other in range(1, spill.shape[1]):
        lane = other if spill[0, other] > spill[0, lane] else lane
    return int(spill[1, lane]) * spill.shape[1] + lane
