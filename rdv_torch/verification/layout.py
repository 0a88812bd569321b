"""Telling one signature from a page, a cheque or a blot, by the pieces that the ink falls into."""

import numpy as np

from rdv_torch.compute.lanes import kernel
from rdv_torch.imaging.tracing import skeleton

Array = np.ndarray

#: The most separate marks that a signature has.
MAX_PIECES = 45
#: In radii of gyration: the widest empty band between two parts of a signature, and its least path.
MAX_GAP, MIN_PATH = 1.3, 2.5
_PART = 0.04


def why_no_signature(darkness: Array, threshold: int) -> str | None:
    """None if the ink in a clean image could be one signature."""
    count, gap, path = survey(darkness, threshold)
    if count > MAX_PIECES:
        return f"looks like a page or a cheque, with {count} separate marks"
    if gap > MAX_GAP:
        return "looks like a page or a cheque, with marks far apart"
    return "holds only a blot or specks, and no strokes" if path < MIN_PATH else None


def survey(darkness: Array, threshold: int) -> tuple[int, float, float]:
    """The number of marks; and, in radii, the widest gap between them and the length of path."""
    ink = darkness > threshold
    pixels, path = skeleton(ink, 0), skeleton(ink)
    if len(path) < 2:
        return 0, 0.0, 0.0
    radius, pen = np.sqrt(pixels.var(0).sum()), len(pixels) / len(path)
    # Fainter ink joins the marks that it touches, and a mark is more than a dot of the pen.
    sizes = _sizes(
        np.pad(darkness > threshold // 2, 1).ravel(), np.pad(ink, 1).ravel(), ink.shape[1] + 2
    )
    ordered = np.sort(pixels, 0)[int(_PART * len(pixels)) : int((1 - _PART) * len(pixels)) + 1]
    gap = np.diff(ordered, axis=0).max(initial=0)
    return int((sizes > 2 * pen**2).sum()), float(gap / radius), float(len(path) / radius)


@kernel
def _sizes(joined: Array, counted: Array, stride: int) -> Array:
    """The ``counted`` pixels in each connected piece of ``joined``, which is used up."""
    sizes, waiting = [0], np.empty(np.count_nonzero(joined), np.int64)
    for start in np.flatnonzero(joined):
        if not joined[start]:
            continue
        joined[start], waiting[0], depth, size = False, start, 1, 0
        while depth:
            depth -= 1
            here = waiting[depth]
            size += counted[here]
            for row in (here - stride, here, here + stride):
                for near in range(row - 1, row + 2):
                    if joined[near]:
                        joined[near], waiting[depth] = False, near
                        depth += 1
        sizes.append(size)
    return np.array(sizes)
