"""One signature, drawn again along its own path with another pen and scanned by another scanner.

What is kept of the original is the path, and where along it the stroke grows wider or darker than
its median. The median width and tone, the stroke's edges and the paper are all replaced.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageFilter

from rdv_torch.ink.light import even_darkness, is_light_on_dark
from rdv_torch.ink.morphology import stroke_width
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import skeleton

Array = np.ndarray

#: Multiples of the collection's usual stroke width. Office pens span about this ratio.
_WIDTHS = (2 / 3, 3 / 2)
#: The share of the paper's light that the ink takes, from a pale ballpoint to a black felt tip.
_TONES = (0.45, 0.9)
#: The σ of the scanner's blur, in usual stroke widths.
_BLURS = (0.1, 0.3)
#: The paper's grey value, and the σ of the grain in grey values.
_PAPERS = (215, 245)
_GRAINS = (1, 4)

#: Ink is taken down to this share of Otsu's threshold, which alone would break faint strokes.
_FAINT = 0.7
#: The path is averaged within this many pixels, which removes the skeleton's staircase.
_SMOOTHING_REACH = 2
#: A blot or a crossing makes the stroke no more than this many times as wide as its median.
_MOST_SWELLING = 1.5


class Capture(NamedTuple):
    """A pen and a scanner. ``width`` and ``blur`` are in pixels, and ``seed`` is the grain's."""

    width: float
    tone: float
    blur: float
    paper: float
    grain: float
    seed: int

    @classmethod
    def at_random(cls, random: np.random.Generator, usual_width: float) -> "Capture":
        return cls(
            width=usual_width * math.exp(random.uniform(*np.log(_WIDTHS))),
            tone=random.uniform(*_TONES),
            blur=usual_width * random.uniform(*_BLURS),
            paper=random.uniform(*_PAPERS),
            grain=random.uniform(*_GRAINS),
            seed=int(random.integers(2**63)),
        )


class _Stroke(NamedTuple):
    """The path's ``points`` ``(n, 2)`` as (x, y), with widths and tones whose median is 1."""

    points: Array
    widths: Array
    tones: Array


def pen_width(grey: Array) -> float:
    """The mean width of an image's strokes, in pixels."""
    return float(stroke_width(torch.from_numpy(_ink(_darkness(grey)))))


def redraw(grey: Array, capture: Capture) -> Array:
    """The ink of ``grey`` in another pen, as uint8 darkness of the same size.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> grey = signature(0, writer=1, index=1, forged=False)
    >>> capture = Capture.at_random(np.random.default_rng(0), usual_width=8)
    >>> pen_width(scan(redraw(grey, capture), capture)) > pen_width(grey)
    True
    """
    darkness = _darkness(grey)
    ink = _ink(darkness)
    path = skeleton(ink)
    if not len(path):  # there were only specks
        return np.zeros_like(grey)
    drawn = _drawn(_stroke_along(path, ink, darkness), capture, grey.shape)
    return np.asarray(Image.fromarray(drawn).filter(ImageFilter.GaussianBlur(capture.blur)))


def scan(darkness: Array, capture: Capture) -> Array:
    """The uint8 grey image of that ink on the scanner's paper, with its grain."""
    grey = np.random.default_rng(capture.seed).standard_normal(darkness.shape, np.float32)
    grey *= capture.grain
    grey += np.float32(capture.paper / 255) * ~darkness
    return grey.round().clip(0, 255).astype(np.uint8)


def _darkness(grey: Array) -> Array:
    return even_darkness(~grey if is_light_on_dark(grey) else grey)


def _ink(darkness: Array) -> Array:
    return darkness > _FAINT * ink_threshold(darkness)


def _stroke_along(path: Array, ink: Array, darkness: Array) -> _Stroke:
    reach = math.ceil(_MOST_SWELLING * float(stroke_width(torch.from_numpy(ink))) / 2) + 1
    distances = np.hypot(*_offsets(reach).T)
    to_paper = np.where(_around(ink, path, reach), reach, distances).min(1)
    half_widths = to_paper - 0.5  # the edge lies half a pixel before the paper's first pixel
    columns, rows = path.T
    measured = np.column_stack([path, half_widths, darkness[rows, columns]])

    # Places count from 1, so that 0 can stand for a pixel that is off the path.
    places = np.zeros(ink.shape, np.int32)
    places[rows, columns] = np.arange(1, len(path) + 1)
    neighbours = _around(places, path, _SMOOTHING_REACH)
    sums = np.pad(measured, ((1, 0), (0, 0)))[neighbours].sum(1)
    smooth = sums / np.count_nonzero(neighbours, axis=1)[:, None]

    widths, tones = (smooth[:, 2:] / np.median(smooth[:, 2:], axis=0)).T
    return _Stroke(smooth[:, :2], widths.clip(max=_MOST_SWELLING), tones)


def _drawn(stroke: _Stroke, capture: Capture, shape: tuple[int, ...]) -> Array:
    """The uint8 darkness that a round nib leaves, when it is set down on each point."""
    radii = capture.width * stroke.widths[:, None] / 2
    tones = (capture.tone * stroke.tones[:, None]).clip(max=1)
    x, y = stroke.points.T[..., None]
    across, down = _offsets(math.ceil(radii.max())).T
    columns = (x.round().astype(int) + across).clip(0, shape[1] - 1)
    rows = (y.round().astype(int) + down).clip(0, shape[0] - 1)
    covered = (radii + 0.5 - np.sqrt((columns - x) ** 2 + (rows - y) ** 2)).clip(0, 1)

    ink = np.zeros(shape, np.uint8)
    values = (255 * tones * covered).astype(np.uint8)
    np.maximum.at(ink.ravel(), (rows * shape[1] + columns).ravel(), values.ravel())
    return ink


def _offsets(reach: int) -> Array:
    """The (x, y) of each pixel in a square around the origin."""
    return np.indices((2 * reach + 1, 2 * reach + 1)).reshape(2, -1).T - reach


def _around(image: Array, points: Array, reach: int) -> Array:
    """``(points, offsets)``: the image at the ``_offsets`` from each point, and 0 beyond it."""
    padded = np.pad(image, reach)
    strides = np.array([1, padded.shape[1]])
    return padded.take(((points + reach) @ strides)[:, None] + _offsets(reach) @ strides)
