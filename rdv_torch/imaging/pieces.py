"""The connected pieces of ink, and erasing those that are dust, punch holes or a caption."""

from typing import NamedTuple

import numpy as np

from rdv_torch.compute.lanes import kernel

Array = np.ndarray

#: A piece is a dot, not a stroke, if its area is this share of its box's squared diagonal.
_COMPACT = 0.24
#: How far from the strokes' box a dot may lie, as a share of that box's diagonal.
_DOT_REACH = 0.06
#: The largest share of the ink that is taken for marks reaching in from outside.
_INTRUDING = 0.2
#: A caption has at least this many pieces, none above this share of the tallest piece's height.
_LETTERS, _LETTER_HEIGHT = 5, 0.45


class Pieces(NamedTuple):
    """``first`` and ``last`` are ``(pieces, 2)``: the (row, column) corners of each one's box.

    ``owner`` is the piece of each of ``pixels``, which are flat positions in the image.
    """

    pixels: Array
    owner: Array
    area: Array
    first: Array
    last: Array

    @property
    def heights(self) -> Array:
        return self.last[:, 0] - self.first[:, 0] + 1


def find_pieces(mask: Array) -> Pieces:
    stride = mask.shape[1] + 2
    places, owner, boxes = _flood(np.pad(mask, 1).ravel(), stride)
    rows, columns = np.divmod(places, stride)
    pixels = (rows - 1) * mask.shape[1] + columns - 1
    return Pieces(pixels, owner, np.bincount(owner), boxes[:, :2] - 1, boxes[:, 2:] - 1)


def without_strays(darkness: Array, threshold: int) -> Array:
    """``darkness`` without the dots away from all strokes, and without a caption's small print."""
    pieces = find_pieces(darkness > threshold)
    squared = np.square(pieces.last - pieces.first + 1).sum(1)
    strong = np.bincount(pieces.owner, darkness.ravel()[pieces.pixels] > 2 * threshold)
    strokes = (pieces.area < _COMPACT * squared) & (strong > 0)
    if not strokes.any():
        return darkness
    strokes &= squared > squared[strokes].max() / 400
    # What reaches in from outside is the desk or a neighbour, unless the crop is tight all round.
    outside = ((pieces.first <= 1) | (pieces.last >= np.subtract(darkness.shape, 2))).any(1)
    if pieces.area[strokes & outside].sum() < _INTRUDING * pieces.area[strokes].sum():
        inner = pieces.last[strokes & ~outside].max(0) - pieces.first[strokes & ~outside].min(0)
        strokes &= ~outside | (inner > 0.8 * np.array(darkness.shape)).any()
    caption = _caption(pieces, strokes)
    first, last = pieces.first[strokes & ~caption].min(0), pieces.last[strokes & ~caption].max(0)
    reach = _DOT_REACH * np.hypot(*(last - first))
    stray = caption | ((pieces.last < first - reach) | (pieces.first > last + reach)).any(1)
    erased = darkness.copy()
    erased.ravel()[pieces.pixels[stray[pieces.owner]]] = 0
    return erased


def _caption(pieces: Pieces, strokes: Array) -> Array:
    """One short row of small marks just below or just above all tall strokes."""
    tallest, (tops, bottoms) = (
        pieces.heights[strokes].max(),
        (pieces.first[:, 0], pieces.last[:, 0]),
    )
    tall = strokes & (pieces.heights > _LETTER_HEIGHT * tallest)
    top, bottom = tops[tall].min(), bottoms[tall].max()
    width = pieces.last[tall, 1].max() - pieces.first[tall, 1].min()
    caption = np.zeros(len(strokes), bool)
    for row in (tops > bottom, bottoms < top):
        row &= ~tall & (tops < bottom + 1.5 * (bottom - top)) & (bottoms > top - (bottom - top))
        letters = row & (pieces.heights > max(4, pieces.heights[row].max(initial=0) / 2))
        if letters.sum() >= _LETTERS:
            extent = pieces.last[letters].max(0) - pieces.first[letters].min(0)
            if extent[0] < 1.6 * pieces.heights[letters].max() and extent[1] < 2 * width:
                caption |= row
    return caption


@kernel
def _flood(mask: Array, stride: int) -> tuple[Array, Array, Array]:
    """The ink's positions piece by piece, their pieces, and the boxes. ``mask`` is used up."""
    starts = np.flatnonzero(mask)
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
            owner[visited] = count
            visited += 1
            for line in range(row - 1, row + 2):
                for near in range(line * stride + column - 1, line * stride + column + 2):
                    if mask[near]:
                        mask[near], places[found] = False, near
                        found += 1
        boxes[count] = top, left, bottom, right
        count += 1
    return places, owner, boxes[:count]
