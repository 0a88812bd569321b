"""CPU kernels for ``strokes`` and ``neighbourhoods``, which skip the points that are far away."""

import math

import numpy as np

from rdv_torch.compute.kernels import inlined
from rdv_torch.compute.lanes import kernel, load, store, work_array

Array = np.ndarray

#: A point's position and direction come from a Gaussian window of this σ, cut off at ``REACH``.
SMOOTHING, REACH = 2.0, 6
BINS = 8
#: A direction counts towards the four bins around it, because a tenth of each bin's weight goes to
#: either neighbour. These are their shares at the second bin, and the change up to the third.
BIN_SHARES = ((0.1, -0.1), (0.8, -0.7), (0.1, 0.7), (0.0, 0.1))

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
def neighbourhoods(strokes: Array, centres: Array, cells: Array, found: Array) -> None:
    """As ``neighbourhoods.neighbourhoods``, into ``found``: ``(images, centres, side, side, BINS)``.

    One lanes value in single precision holds the bins of two cells, a left one and its right
    neighbour. A point is added to two such pairs, one above the other.
    """
    side, total = found.shape[2], strokes.shape[1]
    half, one, width = np.float32((side + 1) / 2), np.float32(1), side + 3
    pairs = work_array(cells, (width * width,))
    at_left, rightward = work_array(cells, (total,)), work_array(cells, (total,))
    x, y = np.empty(total, np.float32), np.empty(total, np.float32)
    inside = np.empty(total + 1, np.uint32)
    # In the order of x, the points that a grid spans are one run. One grid is not worth sorting for.
    sorts = centres.shape[1] > 1
    for image in range(len(strokes)):
        order = np.argsort(strokes[image, :, 0]) if sorts else np.arange(total)
        for k in range(total):
            point = strokes[image, order[k]]
            x[k], y[k] = point[0] / cells[image], point[1] / cells[image]
            _split_over_bins(point[2], point[3], at_left, rightward, k)
        for centre in range(centres.shape[1]):
            centre_x = centres[image, centre, 0] / cells[image]
            centre_y = centres[image, centre, 1] / cells[image]
            first = np.searchsorted(x, centre_x - half) if sorts else 0
            last = np.searchsorted(x, centre_x + half) if sorts else total
            count = 0
            for k in range(np.uint64(first), np.uint64(last)):
                inside[np.uint64(count)] = k
                count += max(abs(x[k] - centre_x), abs(y[k] - centre_y)) < half
            for pair in range(width * width):
                store(pairs, pair, 0)
            for place in range(count):
                near = inside[place]
                across, down = x[near] - centre_x + half, y[near] - centre_y + half
                left, top = np.floor(across), np.floor(down)
                both = load(at_left, near) + (across - left) * load(rightward, near)
                pair = int(top * np.float32(width) + left)
                store(pairs, pair, load(pairs, pair) + both * (one - (down - top)))
                store(pairs, pair + width, load(pairs, pair + width) + both * (down - top))
            _roots_of_shares(pairs, width, found[image, centre])


@inlined
def _split_over_bins(
    direction: float, share: float, at_left: Array, rightward: Array, k: int
) -> None:
    """Point ``k`` as the left cell of a pair has it, and how that changes towards the right one."""
    place = direction * np.float32(BINS / math.pi)
    below = np.floor(place)
    store(at_left, k, 0)
    store(rightward, k, 0)
    for step in range(len(BIN_SHARES)):
        at_bin, slope = BIN_SHARES[step]
        own, b = (at_bin + slope * (place - below)) * share, (int(below) + step - 1) & (BINS - 1)
        at_left[k, b], rightward[k, b], rightward[k, BINS + b] = own, -own, own


@inlined
def _roots_of_shares(pairs: Array, width: int, grid: Array) -> None:
    """Each cell is the left one of one pair, and the right one of another."""
    total = 0.0
    for row in range(len(grid)):
        for column in range(len(grid)):
            pair, of_cell = np.uint64((row + 1) * width + column), np.float32(0)
            for b in range(BINS):
                grid[row, column, b] = pairs[pair + np.uint64(1), b] + pairs[pair, BINS + b]
                of_cell += grid[row, column, b]
            total += of_cell
    scale = np.float32(1 / max(total, 1e-12))
    for row in range(len(grid)):
        for column in range(len(grid)):
            for b in range(BINS):
                grid[row, column, b] = np.sqrt(grid[row, column, b] * scale)
