"""The connected pieces of ink."""

from typing import NamedTuple

import numpy as np

from rdv_torch.compute.lanes import kernel

Array = np.ndarray


class Pieces(NamedTuple):
    """``first`` and ``last`` are ``(pieces, 2)``: the (row, column) corners of each one's box.

    ``owner`` is the piece of each of ``pixels``, which are flat positions in the image.
    """

    pixels: Array
    owner: Array
    area: Array
    first: Array
    last: Array


def find_pieces(mask: Array) -> Pieces:
    """Pixels that touch, at a corner too, are one piece."""
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[1:-1, 1:-1] = mask
    pixels, owner, boxes = _flood(padded.ravel(), np.flatnonzero(padded), len(padded[0]))
    return Pieces(pixels, owner, np.bincount(owner), boxes[:, :2] - 1, boxes[:, 2:] - 1)


@kernel
def _flood(mask: Array, starts: Array, stride: int) -> tuple[Array, Array, Array]:
    """The ink's positions piece by piece, their pieces, and the boxes.

    ``mask`` has a margin of one pixel and is used up. Its true pixels are at ``starts``.
    """
    places, owner = np.empty_like(starts), np.empty_like(starts)
    boxes, count, found = np.empty((len(starts), 4), np.int64), 0, 0
    for start in starts:
        if not mask[start]:
            continue
        mask[start], places[found], visited = False, start, found
        top, left, bottom, right = start // stride, stride, 0, 0
        found += 1
        while visited < found:
            row, column = divmod(places[visited], stride)
            left, bottom, right = min(left, column), max(bottom, row), max(right, column)
            places[visited], owner[visited] = (row - 1) * (stride - 2) + column - 1, count
            visited += 1
            for line in range(row - 1, row + 2):
                for near in range(line * stride + column - 1, line * stride + column + 2):
                    if mask[near]:
                        mask[near], places[found] = False, near
                        found += 1
        boxes[count] = top, left, bottom, right
        count += 1
    return places, owner, boxes[:count]
