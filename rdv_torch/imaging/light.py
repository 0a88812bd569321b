"""Evening out the paper: shadows, tint, and light ink on a dark ground."""

from collections.abc import Callable

import numpy as np

Array = np.ndarray

#: The paper is judged in windows of this share of the image's long side, far wider than any pen.
_WINDOW = 1 / 20


def sliding(extreme: Callable[[Array, Array], Array], image: Array, reach: int) -> Array:
    """The ``np.maximum`` or ``np.minimum`` within ``reach`` of each pixel of an image or a row."""
    image, side, covered = np.pad(image, reach, mode="edge"), 2 * reach + 1, 1
    while covered < side:
        step = min(covered, side - covered)
        image = extreme(image[step:], image[:-step])
        if image.ndim == 2:
            image = extreme(image[:, step:], image[:, :-step])
        covered += step
    return image


def even_darkness(grey: Array) -> Array:
    """How much darker each pixel is than the paper around it, from 0 to 255.

    The paper is the image's closing, which fills in strokes and follows even a hard shadow's edge.
    """
    reach = max(4, round(_WINDOW * max(grey.shape) / 2))
    some = np.ascontiguousarray(grey[::2, ::2])
    lightest, darkest = (sliding(extreme, some, reach // 2) for extreme in (np.maximum, np.minimum))
    # Most pixels near a stroke are paper, so the paper is the extreme that they lie closer to.
    if (lightest - some).sum() > (some - darkest).sum():
        grey = ~grey
    paper = _closed(_extended(grey, reach), reach)[reach:-reach, reach:-reach]
    # In near-black surroundings a difference of a few grey values is noise, not contrast.
    floor = max(1, int(paper.max()) // 5)
    darkness = (paper - grey) * (np.float32(255) / np.maximum(paper, floor))
    # The closing rides on the peaks of the paper's grain, which leaves plain paper a little dark.
    darkness -= np.median(darkness[::7, ::7]) - np.float32(0.5)
    return darkness.clip(0, 255).astype(np.uint8)


def _closed(image: Array, reach: int) -> Array:
    return sliding(np.minimum, sliding(np.maximum, image, reach), reach)


def _extended(grey: Array, reach: int) -> Array:
    """Padded with paper: a shadow that leaves the image goes on beyond it, and a stroke ends."""
    padded = np.pad(grey, reach, mode="edge")
    for strip in (padded[:reach], padded[-reach:], padded.T[:reach], padded.T[-reach:]):
        strip[:] = _closed(strip[0], 5 * reach)
    return padded
