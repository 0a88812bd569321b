"""CPU kernels for ``strokes`` and ``neighbourhoods``, which skip the points that are far away."""

import math

import numpy as np

from rdv_torch.compute.lanes import kernel, load, store, work_array

Array = np.ndarray

#: A point's position and direction come from a Gaussian window of this σ, cut off at ``REACH``.
SMOOTHING, REACH = 2.0, 6
BINS = 8

_WINDOW = np.exp(-np.arange(REACH**2 + 1) / (2 * SMOOTHING**2))


@kernel
def spread(pixels: Array, count: int) -> Array:
    """As ``strokes.spread``. The pixels are in reading order."""
    x, y = pixels[:, 0].copy(), pixels[:, 1].copy()
    nearest, owner = np.full(len(x), 2**30, np.int32), np.zeros(len(x), np.int32)
    points = np.zeros((count, 4))
    chosen = int(np.argmin(x))
    for index in range(count):
        own_x, own_y, farthest = x[chosen], y[chosen], np.int32(0)
        for k in range(len(x)):
            dx, dy = np.int32(x[k] - own_x), np.int32(y[k] - own_y)
            squared = np.int32(dx * dx + dy * dy)
            owner[k] = index if squared < nearest[k] else owner[k]
            nearest[k] = min(squared, nearest[k])
            farthest = max(farthest, nearest[k])
        _smooth(x, y, own_x, own_y, points[index])
        chosen = 0
        while nearest[np.uint64(chosen)] != farthest:
            chosen += 1
    for own in owner:
        points[own, 3] += 1
    return points


@kernel
def _smooth(x: Array, y: Array, own_x: int, own_y: int, point: Array) -> None:
    total = mean_x = mean_y = sine = cosine = 0.0
    for k in range(np.searchsorted(y, own_y - REACH), np.searchsorted(y, own_y + REACH + 1)):
        dx, dy = x[k] - own_x, y[k] - own_y
        if dx * dx + dy * dy <= REACH**2:
            weight = _WINDOW[dx * dx + dy * dy]
            total, mean_x, mean_y = total + weight, mean_x + weight * dx, mean_y + weight * dy
            sine, cosine = sine + weight * 2 * dx * dy, cosine + weight * (dx * dx - dy * dy)
    sine -= 2 * mean_x * mean_y / total
    cosine -= (mean_x * mean_x - mean_y * mean_y) / total
    point[0], point[1] = own_x + mean_x / total, own_y + mean_y / total
    point[2] = math.atan2(sine, cosine) / 2


@kernel
def add_to_cells(points: Array, directions: Array, centres: Array, sums: Array) -> None:
    """Add each point's ``directions`` to the four nearest cells of each centre's grid.

    Positions are in cells. ``sums`` is ``(images, centres, side, side, BINS)``. One lanes value in
    single precision holds the bins of two cells, a left one and its right neighbour.
    """
    side, total = sums.shape[2], points.shape[1]
    half, one = np.float32((side + 1) / 2), np.float32(1)
    single = np.empty(0, np.float32)
    pairs = work_array(single, (side + 3, side + 3))
    at_left, rightward = work_array(single, (total,)), work_array(single, (total,))
    inside = np.empty(total + 1, np.intp)
    for image in range(len(points)):
        # In the order of x, the points that a grid spans are one run.
        order = np.argsort(points[image, :, 0])
        x, y = points[image, :, 0][order], points[image, :, 1][order]
        for k in range(total):
            for b in range(BINS):
                share = directions[image, order[k], b]
                at_left[k, b], rightward[k, b], rightward[k, BINS + b] = share, -share, share
        for centre in range(centres.shape[1]):
            centre_x, centre_y, count = centres[image, centre, 0], centres[image, centre, 1], 0
            first, last = np.searchsorted(x, centre_x - half), np.searchsorted(x, centre_x + half)
            for k in range(np.uint64(first), np.uint64(last)):
                inside[np.uint64(count)] = k
                count += max(abs(x[k] - centre_x), abs(y[k] - centre_y)) < half
            pairs[:] = 0
            for k in inside[:count]:
                across, down = x[k] - centre_x + half, y[k] - centre_y + half
                left, top = int(across), int(down)
                u, v = across - np.float32(left), down - np.float32(top)
                both = load(at_left, k) + u * load(rightward, k)
                store(pairs, (top, left), load(pairs, (top, left)) + both * (one - v))
                store(pairs, (top + 1, left), load(pairs, (top + 1, left)) + both * v)
            for row in range(side):
                for column in range(side):
                    for b in range(BINS):
                        as_left = pairs[row + 1, column + 1, b]
                        as_right = pairs[row + 1, column, BINS + b]
                        sums[image, centre, row, column, b] = as_left + as_right
