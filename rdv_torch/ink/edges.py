"""Signs of a poor view in the ink itself: soft edges, and strokes that leave the image."""

import numpy as np
from PIL import Image

from rdv_torch.ink import boxes

Array = np.ndarray

#: Edges are measured at no more than about this many pixels of length, where grain averages out.
_LENGTH = 250
#: The steepest edges and the darkest ink are taken at this percentile, which leaves out specks.
_TOP = 95
#: Across, down, and along the two diagonals.
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
#: A stroke runs over an edge if it has this share there of its width a little further in.
_FULL_WIDTH = 0.7


def softness(darkness: Array, ink: Array, span: float) -> float:
    """In how many pixels the ``ink`` rises from paper to its full darkness, at best.

    A shaken camera smears one direction only, so the softest direction counts.
    """
    if not ink.any():
        return 1.0
    factor = max(1, round(span / _LENGTH))
    frame = boxes.in_whole_pixels(boxes.widened(boxes.extent(ink), factor), ink.shape[::-1])
    dark, near = (
        np.asarray(Image.fromarray(plane).reduce(factor, frame), np.float32)
        for plane in (darkness, np.uint8(255) * ink)
    )
    rows, columns = boxes.places(near > 0).T
    levels = dark[rows, columns]
    rises = [
        np.abs(levels - np.roll(dark, step, (0, 1))[rows, columns]) / np.hypot(*step)
        for step in _STEPS
    ]
    darkest, *steepest = np.percentile([levels, *rises], _TOP, axis=1)
    return float(factor * darkest / max(1, min(steepest)))


def crossings(ink: Array) -> float:
    """How many strokes run over the image's edge. The tips that a tight crop touches do not."""
    perimeter = np.count_nonzero(ink[1:] != ink[:-1]) + np.count_nonzero(ink[:, 1:] != ink[:, :-1])
    depth = round(int(np.count_nonzero(ink)) / max(1, int(perimeter))) + 1
    sides = ink, ink[::-1], ink.T, ink.T[::-1]
    # A blunt tip looks like a cut, and each side of a tight crop touches one.
    tips = all(side[:depth].any() for side in sides)
    return float(sum(max(0, _strokes_over(side, depth) - tips) for side in sides))


def _strokes_over(ink: Array, depth: int) -> int:
    """Those that are about as wide in the first row as ``depth`` rows further in."""
    changes = np.flatnonzero(np.diff(ink[0], prepend=False, append=False))
    count = 0
    for start, end in changes.reshape(-1, 2):
        further_in = ink[depth : depth + 1, max(0, start - 2 * depth) : end + 2 * depth]
        count += end - start >= _FULL_WIDTH * further_in.sum()
    return count
