"""Where a box of handwriting falls into two lines, as when one person signs below another."""

import numpy as np
from PIL import Image

from rdv_torch.finder.network import Finder
from rdv_torch.finder.views import look
from rdv_torch.ink import boxes
from rdv_torch.ink.light import even_darkness

Array = np.ndarray

#: Each line holds at least this share of the ink.
_LEAST_INK = 0.22
#: The row between two lines has less than this share of the ink of the fullest row in either.
_VALLEY = 0.18
#: Two lines share this much of the shorter one's length. The words of a slanted signature do not.
_ALONGSIDE = 0.6
#: The rows over which the ink is averaged.
_SMOOTHING = 5


def two_lines(finder: Finder, image: Image.Image, box: Array, zoom: float) -> list[Array]:
    """The boxes of the two lines of handwriting in ``box``, or none. They run along its length."""
    edges = np.array(boxes.in_whole_pixels(box, image.size))
    shares = look(finder, image, edges, zoom, handwriting=True).handwriting
    assert shares is not None
    grey = image.resize(shares.size, Image.Resampling.BILINEAR, tuple(edges)).convert("L")
    ink = even_darkness(np.asarray(grey)) * np.asarray(shares)
    if shares.width >= shares.height:
        lines = _lines(ink)
    else:
        lines = [line[[1, 0, 3, 2]] for line in _lines(ink.T)]
    scale = np.tile(boxes.sides(edges) / shares.size, 2)
    return [line * scale + np.tile(edges[:2], 2) for line in lines]


def _lines(ink: Array) -> list[Array]:
    rows = np.convolve(ink.sum(1), np.ones(_SMOOTHING), "same") + 1e-6
    above = rows.cumsum() / rows.sum()
    fullest = np.minimum(np.maximum.accumulate(rows), np.maximum.accumulate(rows[::-1])[::-1])
    depth = np.where(np.abs(above - 0.5) < 0.5 - _LEAST_INK, rows / fullest, np.inf)
    cut = int(depth.argmin())
    if depth[cut] > _VALLEY:
        return []
    written = ink > ink.max() / 3
    upper, lower = boxes.extent(written[:cut]), boxes.extent(written[cut:]) + np.array([0, cut] * 2)
    shared = min(upper[2], lower[2]) - max(upper[0], lower[0])
    shorter = min(boxes.sides(upper)[0], boxes.sides(lower)[0])
    return [upper, lower] if shared > _ALONGSIDE * shorter else []
