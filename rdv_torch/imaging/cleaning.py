"""A scan or a photo to handwriting on even white paper.

Images differ in size, so this runs one at a time on the host, where decoding also does.
"""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from rdv_torch.compute import map_in_threads
from rdv_torch.imaging.light import even_darkness
from rdv_torch.imaging.pieces import without_strays
from rdv_torch.imaging.ruling import without_print
from rdv_torch.imaging.sample import Sample
from rdv_torch.imaging.threshold import histogram

Array = np.ndarray

#: Larger images are first reduced by a whole factor. It is 600 dpi for a 9 cm signature.
MAX_SIDE = 2200
_MIN_EXTENT = 40


def ink_threshold(darkness: Array) -> int:
    """Otsu's threshold on darkness: the last value that is paper.

    Cleaning also cuts at half of it, so ties matter here as they do not in ``threshold.otsu``.
    """
    counts = np.array(histogram(darkness), np.float64)
    below, moment = counts.cumsum(), (counts * np.arange(256)).cumsum()
    spread = (moment[-1] * below - moment * below[-1]) ** 2
    between = spread / np.maximum(below * (below[-1] - below), 1)
    # Between two lone values every threshold ties, and the middle one is the safest.
    return int(np.flatnonzero(between == between.max()).mean())


def clean(grey: Array) -> Array:
    """Dark ink on white, with the light evened out, and printed lines and stray marks erased."""
    return ~framed(grey)[1]


def framed(grey: Array) -> tuple[Array, Array]:
    """The part of the image that matters, no longer than ``MAX_SIDE``, and its clean darkness.

    A small signature on a large sheet is cut out, so that the sheet's size changes nothing.
    """
    darkness = _handwriting(small := _reduced(grey))
    if part := _inked_part(darkness, grey.shape):
        darkness = _handwriting(small := _reduced(grey[part]))
    return small, darkness


def _handwriting(grey: Array) -> Array:
    darkness = even_darkness(grey)
    # Print can be fainter than the pen, or so much darker that it sets the threshold.
    for without in (without_print, without_strays):
        darkness = without(darkness, ink_threshold(darkness) // 2)
    return darkness


def cleaned(samples: Sequence[Sample]) -> list[Sample]:
    """The samples cleaned, and held in memory."""
    images = map_in_threads(lambda sample: clean(sample.load()), samples)
    return [
        Sample(sample.name, f"clean {sample.digest}", image.view)
        for sample, image in zip(samples, images, strict=True)
    ]


def _reduced(grey: Array) -> Array:
    factor = math.ceil(max(grey.shape) / MAX_SIDE)
    return np.asarray(Image.fromarray(grey).reduce(factor)) if factor > 1 else grey


def _inked_part(darkness: Array, shape: tuple[int, ...]) -> tuple[slice, ...] | None:
    """The ink and a margin in the full-size image, if that is far smaller than the image."""
    mask = darkness > ink_threshold(darkness)
    # The outermost hundredths of the ink may be dust.
    totals = (np.count_nonzero(mask, axis).cumsum() for axis in (1, 0))
    ends = [
        np.searchsorted(t, t[-1] * np.array([0.01, 0.99])) * shape[0] / len(mask) for t in totals
    ]
    extent = max(last - first for first, last in ends)
    if not _MIN_EXTENT < extent < 0.4 * max(shape):
        return None
    return tuple(slice(max(0, int(a - extent / 3)), int(b + extent / 3)) for a, b in ends)
