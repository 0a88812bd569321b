"""CPU kernels for ``morphology``, which visit the ink and not the paper.

One image at a time: ``depth`` is its flattened canvas, ``stride`` pixels wide with a margin of
paper, and ``ink`` lists the positions of its ink in reading order.
"""

import math

import numpy as np

from rdv_torch.compute.lanes import kernel
from rdv_torch.ink.morphology import REMOVABLE, SKELETON, SPECK_REACH

Array = np.ndarray

_REMOVABLE = REMOVABLE.numpy()


@kernel
def find_ink(grey: Array, is_ink: Array, margin: int) -> tuple[Array, Array]:
    """``depth`` before any thinning, and ``ink``. The ink's grey values must form one range."""
    height, width = grey.shape
    stride = width + 2 * margin
    depth = np.zeros((height + 2 * margin) * stride, np.uint8)
    values = np.flatnonzero(is_ink)
    low, span = np.uint8(values[0]), np.uint8(values[-1] - values[0])
    for row in range(height):
        source, target = grey[row], depth[(row + margin) * stride + margin :]
        for column in range(width):
            target[column] = SKELETON if np.uint8(source[column] - low) <= span else 0
    ink = np.empty(grey.size + 1, np.uint32)
    count = 0
    words = depth[: len(depth) // 8 * 8].view(np.uint64)  # what is cut off is margin
    for word in range(len(words)):
        if words[word]:
            for position in range(np.uint64(8 * word), np.uint64(8 * word + 8)):
                ink[np.uint64(count)] = position
                count += depth[position] & 1
    return depth, ink[:count]


@kernel
def drop_specks(depth: Array, ink: Array, stride: int) -> Array:
    """Clear the specks in ``depth`` and return the ink that remains."""
    outline = 0
    east, south = depth[1:], depth[stride:]
    for position in ink:
        outline += 2 * ((east[position] == 0) + (south[position] == 0))
    width = 8 * len(ink) / (math.pi * outline)
    reach, needed = math.ceil(SPECK_REACH * width), width**2 / 2
    canvas = depth.reshape(-1, stride)
    keep = np.ones(len(ink), np.bool_)
    # Ink found close to one pixel is also within reach of the pixels that follow it in its row.
    vouched = -1
    for index, position in enumerate(ink):
        if position <= vouched:
            continue
        row, column = divmod(position, stride)
        if _has_ink(canvas, row, column, reach, max(0, reach - reach // 2), needed):
            vouched = min(position + reach // 2, (row + 1) * stride - 1)
        else:
            keep[index] = _has_ink(canvas, row, column, reach, reach, needed)
    depth[ink[~keep]] = 0
    return ink[keep]


@kernel
def _has_ink(canvas: Array, row: int, column: int, rows: int, columns: int, needed: float) -> bool:
    """Whether the window holds ``needed`` ink pixels, counted from its middle row outwards."""
    left, right, found = max(0, column - columns), column + columns + 1, 0
    for step in range(2 * rows + 1):
        line = row + (step + 1) // 2 * (1 if step % 2 else -1)
        if 0 <= line < len(canvas):
            for value in canvas[line, left:right]:
                found += value & 1
            if found >= needed:
                return True
    return False


@kernel
def thin(depth: Array, ink: Array, stride: int, levels: int) -> None:
    """Write into ``depth`` the iteration that removes each pixel, for up to ``levels``."""
    present = depth & np.uint8(1)
    top, middle, bottom = present, present[stride:], present[2 * stride :]
    corners = ink - np.uint32(stride + 1)  # of each pixel's 3 × 3 window
    removed = np.empty_like(corners)
    count = len(corners)
    one, two = np.uint64(1), np.uint64(2)
    for level in range(1, levels + 1):
        before = count
        for table in _REMOVABLE:
            kept = gone = np.uint64(0)
            for at in corners[:count]:
                code = middle[at + two] | top[at + two] << 1 | top[at + one] << 2 | top[at] << 3
                code |= middle[at] << 4 | bottom[at] << 5
                code |= bottom[at + one] << 6 | bottom[at + two] << 7
                goes = np.uint64(table[np.uint64(code)])
                corners[kept], removed[gone] = at, at
                kept, gone = kept + one - goes, gone + goes
            for at in removed[:gone]:
                middle[at + one] = 0
                depth[at + np.uint64(stride + 1)] = level
            count -= len(removed[:gone])
        if count == before:
            return


@kernel
def steepest_drop(depth: Array, ink: Array, stride: int) -> int:
    """The k for which the patch density PD(k) − PD(k + 1) is largest."""
    pixels, pairs = np.zeros(256, np.int64), np.zeros((12, 256), np.int32)
    # Each pair of pixels in a window is met once, from the one that comes first.
    ahead = np.array([1, 2] + [row * stride + c for row in (1, 2) for c in range(-2, 3)], np.uint64)
    for position in ink:
        own = depth[position]
        pixels[own] += 1
        for k in range(12):
            pairs[k, min(own, depth[position + ahead[k]])] += 1
    shared = 2 * pairs.sum(0) + pixels
    trace, covered = pixels[1:].sum(), shared[1:].sum()
    best, steepest = 0, -np.inf
    for level in range(1, SKELETON):
        density = covered / (25 * trace)
        trace, covered = trace - pixels[level], covered - shared[level]
        if density - covered / (25 * trace) > steepest:
            best, steepest = level - 1, density - covered / (25 * trace)
    return best
