"""The features that vaults of format version 1 are locked with.

A vault holds no image from which they could be computed anew, so **they must never change**. That
is why this module shares no code with the cleaning or the descriptors, which are free to improve.
Better features belong in a new module, under a new format version.

A feature is the amount of outline that runs in one direction through one cell of a grid, less the
mean of the cells and directions around it. Over many writers it is about as often above zero as
below, so its sign is one bit that needs neither a population nor a stored signature to compare to.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

Array = np.ndarray

#: The columns and rows of each grid, and the directions in half a turn.
GRIDS, DIRECTIONS = ((14, 6), (7, 3), (1, 3)), 12
FEATURES = DIRECTIONS * sum(columns * rows for columns, rows in GRIDS)

#: Darkness counts as no ink below this share of Otsu's threshold, and as full ink above all of it.
_FAINT = 0.4
#: The standard size in pixels: the geometric mean of the ink's two principal spreads, unless that
#: would make its radius of gyration larger than the second figure.
_SPREAD, _MAX_RADIUS = 40, 100
#: Ink farther from the centre along either axis than this many radii is ignored.
_STRAY = 3.2
#: In standard pixels: the paper around the ink, and the blur under which its slopes are taken.
_MARGIN, _BLUR = 6, 1.2
#: A pixel is on the outline from the first slope on, and counts in full from the second.
_SLOPES = (0.04, 0.15)
#: This share of the baseline's rise is taken out. The rest is a habit of the writer's.
_LEVELLING = 0.6
#: How far columns and rows move from equal widths towards equal shares of the outline.
_EVENNESS = (0.7, 0.5)
#: Cells of equal width would together span this many standard deviations.
_SPAN = 3.6
#: The standard deviation, in cells or directions, over which a pixel is shared out.
_SHARING = 0.57
#: The same for the surroundings that a feature is compared with: columns, rows and directions.
_SURROUNDINGS = (1.2, 0.8, 1.2)


class _Outline(NamedTuple):
    """Pixels on the edges of strokes. ``place`` is x + iy from the centre; weights sum to 1."""

    place: Array
    angle: Array
    weight: Array


def measure(darkness: Array, turns: Sequence[float] = (0,)) -> Array:
    """The features of one signature, whatever its position, size and tone.

    Args:
        darkness: Its ink, from 0 on paper to 255, uint8 ``(height, width)``.
        turns: It is measured once for each of these, turned clockwise by so many degrees.

    Returns:
        Float32 ``(turns, FEATURES)``, which is all zeros if there is no ink.
    """
    outline = _outline(darkness)
    if outline is None:
        return np.zeros((len(turns), FEATURES), np.float32)
    return np.stack([_features(outline, math.radians(turn)) for turn in turns])


def plain_darkness(grey: Array) -> Array:
    """How much darker than the paper each pixel is, with nothing found and nothing erased."""
    paper = int(np.median(grey[::3, ::3]))
    return paper - grey.clip(max=paper)


def _outline(darkness: Array) -> _Outline | None:
    if darkness.min() == darkness.max():
        return None
    ink = _at_standard_size(_even_ink(darkness))
    down, across = (_smoothing(side, _BLUR) for side in ink.shape)
    slope_y, slope_x = np.gradient(down @ ink @ across.T)
    slope = np.hypot(slope_x, slope_y)
    rows, columns = np.nonzero(slope > _SLOPES[0])
    # The black squares of a chessboard are enough, and take half the time.
    is_black = (rows + columns) % 2 == 1
    rows, columns = rows[is_black], columns[is_black]
    if not len(rows) or not np.ptp(rows) or not np.ptp(columns):
        return None
    weight = slope[rows, columns].clip(max=_SLOPES[1])
    weight /= weight.sum()
    place = (columns + 1j * rows).astype(np.complex64)
    angle = np.arctan2(slope_y[rows, columns], slope_x[rows, columns])
    return _Outline(place - weight @ place, angle, weight)


def _even_ink(darkness: Array) -> Image.Image:
    """With every stroke equally dark."""
    image, tones = Image.fromarray(darkness), np.arange(256)
    counts = np.array(image.histogram(), float)
    paper, paper_sum = counts.cumsum(), (counts * tones).cumsum()
    ink = paper[-1] - paper
    between = (paper_sum[-1] * paper - paper_sum * paper[-1]) ** 2 / (paper * ink).clip(min=1)
    between[(paper == 0) | (ink == 0)] = 0
    threshold = np.flatnonzero(between == between.max()).mean() + 0.5
    shares = ((tones / threshold - _FAINT) / (1 - _FAINT)).clip(0, 1)
    return image.point((255 * shares).astype(int).tolist())


def _at_standard_size(ink: Image.Image) -> Array:
    """Cropped, and float32 from 0 to 1."""
    rows, columns = np.nonzero(np.asarray(ink) > 127)
    points = np.stack([columns, rows]).astype(float)
    centre = points.mean(1)
    spread = np.cov(points, bias=True) + np.eye(2)
    radius = math.sqrt(spread.trace())
    zoom = min(_SPREAD / np.linalg.det(spread) ** 0.25, _MAX_RADIUS / radius)
    first = np.floor(np.maximum(points.min(1), centre - _STRAY * radius) - _MARGIN / zoom)
    last = np.ceil(np.minimum(points.max(1), centre + _STRAY * radius) + 1 + _MARGIN / zoom)
    size = ((last - first) * zoom).round().astype(int).tolist()
    crop = ink.crop((*first.tolist(), *last.tolist()))
    return np.asarray(crop.resize(size, Image.Resampling.BILINEAR), np.float32) / 255


def _features(outline: _Outline, turn: float) -> Array:
    place, weight = outline.place * complex(math.cos(turn), math.sin(turn)), outline.weight
    x, y = place.real, place.imag
    y = y - _LEVELLING * x * (weight @ (x * y)) / (weight @ (x * x))
    across, down = _position(x, weight, _EVENNESS[0]), _position(y, weight, _EVENNESS[1])
    direction = (outline.angle + turn) * (DIRECTIONS / math.pi)
    by_direction = weight * _bell(_around(direction), _SHARING)

    grids = []
    for columns, rows in GRIDS:
        by_column, by_row = _shared_out(across, columns), _shared_out(down, rows)
        amounts = by_column @ (by_row[:, None] * by_direction).reshape(-1, len(x)).T
        amounts = np.sqrt(amounts / amounts.mean()).reshape(columns, rows, DIRECTIONS)
        grids.append((amounts - _surroundings(amounts)).ravel())
    return np.concatenate(grids)


def _position(offsets: Array, weight: Array, evenness: float) -> Array:
    """From about 0 to about 1 along one axis."""
    by_distance = 0.5 + offsets / (_SPAN * np.sqrt(weight @ offsets**2))
    # Pixels in one band share their rank, so that it never depends on how ties are sorted.
    bands = (offsets - offsets.min() + 0.25).astype(int)
    shares = np.bincount(bands, weight)
    by_rank = (shares.cumsum() - shares / 2).astype(np.float32)[bands]
    return (1 - evenness) * by_distance + evenness * by_rank


def _shared_out(positions: Array, cells: int) -> Array:
    """``(cells, positions)``."""
    centres = np.arange(cells, dtype=np.float32)[:, None] + 0.5
    return _bell(positions * cells - centres, _SHARING)


def _around(directions: Array) -> Array:
    """``(DIRECTIONS, directions)``: the shortest way from each whole direction to each of these."""
    offsets = directions - np.arange(DIRECTIONS, dtype=np.float32)[:, None]
    return offsets - DIRECTIONS * np.rint(offsets / DIRECTIONS)


def _surroundings(amounts: Array) -> Array:
    columns, rows, _ = amounts.shape
    turning = _bell(_around(np.arange(DIRECTIONS, dtype=np.float32)), _SURROUNDINGS[2])
    amounts = _smoothing(rows, _SURROUNDINGS[1]) @ amounts @ (turning / turning.sum(0))
    return np.tensordot(_smoothing(columns, _SURROUNDINGS[0]), amounts, 1)


def _smoothing(size: int, deviation: float) -> Array:
    """``(size, size)``: each row takes a Gaussian mean."""
    places = np.arange(size, dtype=np.float32)
    weights = _bell(places[:, None] - places, deviation)
    return weights / weights.sum(1, keepdims=True)


def _bell(offsets: Array, deviation: float) -> Array:
    # The floor keeps products of these clear of subnormal numbers, which are very slow.
    return np.exp(np.maximum(offsets**2 / (-2 * deviation**2), -20))
