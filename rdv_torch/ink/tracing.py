"""The path of the pen: a skeleton at a standard size, whatever the pen and the resolution."""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageFilter

from rdv_torch.errors import ImageError
from rdv_torch.ink import morphology, morphology_cpu
from rdv_torch.ink.light import sliding
from rdv_torch.ink.threshold import BLANK, ink_threshold

Array = np.ndarray

#: The standard size in pixels: the geometric mean of the ink's two principal spreads, unless that
#: would make its radius of gyration larger than the second figure.
_SPREAD, _MAX_RADIUS = 64, 160
#: Ink this many radii of gyration from the centre is no part of the signature.
_STRAY = 3.2
_BLUR = 0.8
_INK = np.array([False, True])


class Skeleton(NamedTuple):
    """``points`` ``(n, 2)`` are the (x, y) of the skeleton's pixels in ``darkness``."""

    darkness: Array
    points: Array
    #: The strokes' mean width in those pixels.
    pen: float


def trace(darkness: Array, name: str, kernels: bool = True) -> Skeleton:
    """Crop to the ink, bring it to the standard size and thin it."""
    ink = ink_pixels(darkness > ink_threshold(darkness), name, kernels)
    spread = np.cov(ink.T) + np.eye(2)
    radius = math.sqrt(spread.trace())
    zoom = min(_SPREAD / np.linalg.det(spread) ** 0.25, _MAX_RADIUS / radius)
    first, last = np.floor(ink.min(0) - radius / 10), np.ceil(ink.max(0) + radius / 10 + 1)
    size = ((last - first) * zoom).round().astype(int).tolist()
    crop = Image.fromarray(darkness).crop((*first.tolist(), *last.tolist()))
    standard = np.asarray(
        crop.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(_BLUR))
    )
    # Half of the darkest tone close by keeps a faint stroke whole and a small loop open.
    mask = (standard > 0.7 * ink_threshold(standard)) & (
        standard > sliding(np.maximum, standard, 3) // 2
    )
    points = _found(skeleton(mask, kernels=kernels), name)
    return Skeleton(standard, points, float(morphology.stroke_width(torch.from_numpy(mask))))


def ink_pixels(mask: Array, name: str, kernels: bool = True) -> Array:
    """The (x, y) of the signature's ink, without specks and without stray marks far from it."""
    ink = _found(skeleton(mask, 0, kernels), name)
    while True:
        squared = np.square(ink - ink.mean(0)).sum(1)
        if (near := squared <= _STRAY**2 * squared.mean()).all():
            return ink
        ink = ink[near]


def skeleton(mask: Array, levels: int = morphology.SKELETON - 1, kernels: bool = True) -> Array:
    """The (x, y) of what is left of ``mask`` without specks, after ``levels`` of thinning."""
    if not mask.any():
        return np.empty((0, 2), np.int64)
    if kernels:
        stride = mask.shape[1] + 4
        depth, ink = morphology_cpu.find_ink(mask.view(np.uint8), _INK, 2)
        ink = morphology_cpu.drop_specks(depth, ink, stride)
        morphology_cpu.thin(depth, ink, stride, levels)
        rows, columns = np.divmod(ink[depth[ink] > levels].astype(np.int64), stride)
        return np.stack([columns, rows]).T - 2  # sums over the points are fastest in this layout
    kept = morphology.drop_specks(torch.from_numpy(mask)[None])
    return (morphology.thinning_depth(kept, levels)[0] > levels).nonzero().flip(1).numpy()


def _found(points: Array, name: str) -> Array:
    if not len(points):
        raise ImageError(name, BLANK)
    return points
