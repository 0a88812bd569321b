"""CPU kernels for ``strokes`` and ``neighbourhoods``, which skip the points that are far away."""

import math
from typing import Any

import numpy as np

from rdv_torch.compute.kernels import inlined
from rdv_torch.compute.lanes import LANE_BYTES, kernel, load, sqrt, store, where, work_array

Array = np.ndarray

#: A point's position and direction come from a Gaussian window of this σ, cut off at ``REACH``.
SMOOTHING, REACH = 2.0, 6
BINS = 8
#: This share of each direction bin's weight goes to either neighbour.
SPILL = 0.1
#: A neighbourhood has this many cells each way.
SIDE = 3

_LANES = LANE_BYTES // 4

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
def neighbourhoods(strokes: Array, centres: Array, cell: float) -> Array:
    """One image's ``neighbourhoods.neighbourhoods``, from single precision.

    A lanes value holds centres that follow one another in x, so most points are near none of them.
    """
    found = np.empty((len(centres), SIDE * SIDE * BINS), np.float32)
    x, y = strokes[:, 0] / np.float32(cell), strokes[:, 1] / np.float32(cell)
    bins, shares = _split_over_bins(strokes)
    places, sums = work_array(found, (2,)), work_array(found, (SIDE * SIDE * BINS,))
    roots, near = work_array(found, (SIDE * SIDE * BINS,)), np.empty(len(x) + 1, np.uint32)
    order = np.argsort(centres[:, 0])
    for start in range(0, len(order), _LANES):
        for lane in range(_LANES):
            centre = order[min(start + lane, len(order) - 1)]
            for axis in range(2):
                places[axis, lane] = centres[centre, axis] / np.float32(cell)
        reach, count = (SIDE + 1) / 2, 0
        left, right = places[0, 0] - reach, places[0, -1] + reach
        top, bottom = places[1].min() - reach, places[1].max() + reach
        for k in range(len(x)):
            near[np.uint64(count)] = k
            count += (left < x[k]) & (x[k] < right) & (top < y[k]) & (y[k] < bottom)
        for place in range(len(sums)):
            store(sums, place, 0)
        for k in near[:count]:
            _add_point(sums, x[k] - load(places, 0), y[k] - load(places, 1), bins[k], shares[k])
        _roots_of_shares(sums, roots)
        for lane in range(min(_LANES, len(order) - start)):
            row = found[order[start + lane]]
            for place in range(len(roots)):
                row[place] = roots[place, lane]
    return found


@inlined
def _add_point(sums: Array, across: Any, down: Any, first_bin: int, shares: Array) -> None:
    """To its two bins in each cell. ``across`` and ``down`` are its offsets from the centres."""
    columns = _tent(across + 1), _tent(across), _tent(across - 1)
    first, second, second_bin = shares[0], shares[1], (first_bin + 1) % BINS
    for row in range(SIDE):
        in_row = _tent(down - np.float32(row - 1))
        of_first, of_second = in_row * first, in_row * second
        for column in range(SIDE):
            one, other = (
                BINS * (SIDE * row + column) + first_bin,
                BINS * (SIDE * row + column) + second_bin,
            )
            store(sums, one, load(sums, one) + columns[column] * of_first)
            store(sums, other, load(sums, other) + columns[column] * of_second)


@inlined
def _tent(offset: Any) -> Any:
    height = 1 - abs(offset)
    return where(height > 0, height, 0)


@inlined
def _roots_of_shares(sums: Array, roots: Array) -> None:
    total = load(sums, 0)
    for place in range(1, len(sums)):
        total += load(sums, place)
    scale = 1 / where(total > 1e-12, total, 1e-12)
    for cell in range(0, len(sums), BINS):
        for b in range(BINS):
            beside = load(sums, cell + (b - 1) % BINS) + load(sums, cell + (b + 1) % BINS)
            own = (1 - 2 * SPILL) * load(sums, cell + b) + SPILL * beside
            store(roots, cell + b, sqrt(own * scale))


@kernel
def outlines(strokes: Array, cell: float, found: Array) -> None:
    """Each image's shares of path, before they spill, into ``(images, side, side, BINS)``."""
    side, one = found.shape[1], np.float32(1)
    middle, beyond = np.float32((side + 1) / 2), np.float32(side + 1)
    # With a margin of one cell, every point that counts has its four cells.
    grid = np.empty((side + 2, side + 2, BINS), np.float32)
    for image in range(len(strokes)):
        bins, shares = _split_over_bins(strokes[image])
        grid.fill(0)
        for k in range(len(bins)):
            x = strokes[image, k, 0] / np.float32(cell) + middle
            y = strokes[image, k, 1] / np.float32(cell) + middle
            if 0 < x < beyond and 0 < y < beyond:
                across, down = x - np.floor(x), y - np.floor(y)
                for step in range(4):
                    row, column = np.uint32(int(y) + step // 2), np.uint32(int(x) + step % 2)
                    weight = (across if step % 2 else one - across) * (
                        down if step // 2 else one - down
                    )
                    grid[row, column, np.uint32(bins[k])] += weight * shares[k, 0]
                    grid[row, column, np.uint32((bins[k] + 1) % BINS)] += weight * shares[k, 1]
        for top in range(side):
            for left in range(side):
                for b in range(BINS):
                    found[image, top, left, b] = grid[top + 1, left + 1, b]


@kernel
def _split_over_bins(strokes: Array) -> tuple[Array, Array]:
    """The direction bin below each point's, and its share of the path in that bin and the next."""
    bins, shares = np.empty(len(strokes), np.intp), np.empty((len(strokes), 2), np.float32)
    for k in range(len(strokes)):
        place = strokes[k, 2] * np.float32(BINS / math.pi)
        rest = place - np.floor(place)
        bins[k] = int(np.floor(place)) % BINS
        shares[k, 0], shares[k, 1] = (1 - rest) * strokes[k, 3], rest * strokes[k, 3]
    return bins, shares
