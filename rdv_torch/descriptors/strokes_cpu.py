"""CPU kernels for ``strokes`` and ``neighbourhoods``, which skip the points that are far away."""

import math

import numpy as np

from rdv_torch.compute.lanes import kernel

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

    Positions are in cells. ``sums`` is ``(images, centres, side, side, BINS)``.
    """
    side = sums.shape[2]
    half, one = np.float32((side + 1) / 2), np.float32(1)
    framed = np.empty((side + 3, side + 3, BINS), np.float32)
    inside = np.empty(points.shape[1] + 1, np.uint32)
    for image in range(len(points)):
        x, y, bins = points[image, :, 0].copy(), points[image, :, 1].copy(), directions[image]
        for centre in range(centres.shape[1]):
            centre_x, centre_y, count = centres[image, centre, 0], centres[image, centre, 1], 0
            for k in range(len(x)):
                inside[np.uint64(count)] = k
                count += max(abs(x[k] - centre_x), abs(y[k] - centre_y)) < half
            framed[:] = 0
            for k in inside[:count]:
                across, down = x[k] - centre_x + half, y[k] - centre_y + half
                left, top = np.uint32(across), np.uint32(down)
                right, bottom = left + np.uint32(1), top + np.uint32(1)
                u, v = across - np.float32(left), down - np.float32(top)
                for b in range(BINS):
                    upper, lower = bins[k, b] * (one - v), bins[k, b] * v
                    framed[top, left, b] += upper * (one - u)
                    framed[top, right, b] += upper * u
                    framed[bottom, left, b] += lower * (one - u)
                    framed[bottom, right, b] += lower * u
            for row in range(side):
                for column in range(side):
                    for b in range(BINS):
                        sums[image, centre, row, column, b] = framed[row + 1, column + 1, b]
