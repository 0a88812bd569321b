"""Finding printed boxes and signing lines, and erasing them from under the handwriting.

Print is straighter than any hand. Each column of ink is cut into runs, and a printed line is a long
chain of runs whose centres lie on one straight line to within a pixel. Box sides are found in the
transposed image. Where a stroke meets a line the run is longer, and it stays.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rdv_torch.compute.lanes import kernel
from rdv_torch.imaging.light import sliding

Array = np.ndarray

#: The steepest line that stands alone, and the steepest of parallel ones or of ruled paper.
_LONE_SLOPE, _MAX_SLOPE = (math.tan(math.radians(degrees)) for degrees in (3, 8))
#: The search ends after this many candidates that are no print.
_MISSES = 6
#: The share of a line's inked columns in which nothing but the line itself may be seen.
_CLEAR_SHARE = 0.4
#: A line that stands alone must span this share of the ink's width, and be this slender.
_MIN_SPAN, _MIN_SLENDERNESS = 0.6, 50
#: A line's wobble is that of the pixel grid, plus a share of its length: less if it stands alone.
_PIXEL_WOBBLE, _MAX_BOW, _LONE_BOW = 0.3, 1 / 2100, 1 / 3800
#: In fewer pixels than this, a steady hand looks like print.
_LONE_LENGTH = 220
#: A line this close to the image's edge, as a share of the long side, is the edge of a form.
_MARGIN = 0.012


class Line(NamedTuple):
    """The centre is at ``offset + slope · column``, for columns from ``start`` to ``stop``."""

    offset: float
    slope: float
    thickness: float
    start: int
    stop: int
    #: How far the centres stray from the line, in pixels.
    wobble: float

    def at(self, column: Array | float) -> Array:
        return self.offset + self.slope * np.asarray(column)


def without_print(darkness: Array, threshold: int) -> Array:
    """``darkness`` with its printed lines erased. What exceeds ``threshold`` is ink or print."""
    mask = darkness > threshold
    rules, sides = _printed(mask)
    if not rules and not sides:
        return darkness
    level, upright = _band(mask.shape, rules), _band(mask.T.shape, sides).T
    bands = level | upright
    strokes = mask & ~bands
    pen = np.percentile(darkness[strokes], 75) if strokes.any() else 0
    kept = _met(strokes, mask, rules) | _met(strokes.T, mask.T, sides).T
    along = (
        _swollen(darkness * ~upright, rules, pen) | _swollen((darkness * ~level).T, sides, pen).T
    )
    kept |= along & sliding(np.maximum, kept & (darkness > 2 * threshold), max(mask.shape) // 60)
    # Where a stroke crosses print that is darker than the pen, the print must not stand out.
    return np.where(bands, darkness.clip(max=int(pen)) * kept, darkness)


def _printed(mask: Array) -> tuple[list[Line], list[Line]]:
    """The level lines, and the upright ones as lines of the transposed image."""
    height, width = mask.shape
    margin = max(2.0, _MARGIN * max(height, width))
    inked = np.flatnonzero(mask.any(0))
    span = inked[-1] - inked[0] if len(inked) else width

    def on_edge(line: Line, size: int) -> bool:
        ends = line.at(np.array([line.start, line.stop]))
        return bool(np.minimum(ends, size - 1 - ends).max() < margin)

    def is_ruled(line: Line) -> bool:
        length = line.stop - line.start
        alone = length >= max(_MIN_SPAN * span, _MIN_SLENDERNESS * line.thickness)
        # A hand can draw one fairly straight underline, but not two parallel ones.
        twin = any(o is not line and abs(o.slope - line.slope) < 0.003 for o in level)
        exact = line.wobble < _PIXEL_WOBBLE + _LONE_BOW * length and length > _LONE_LENGTH
        exact &= abs(line.slope) < _LONE_SLOPE
        at_edge = on_edge(line, height) or _leaves(line, height, width, margin)
        return at_edge or (alone and (exact or twin))

    level = list(_straight_lines(mask))
    rules = [line for line in level if is_ruled(line)]

    def is_side(line: Line) -> bool:
        # An upright stroke can be as straight as print, but it does not end on a rule.
        corners = [
            any(abs(rule.at(line.at(end)) - end) < margin + rule.thickness for rule in rules)
            or min(end, height - end) < margin
            for end in (line.start, line.stop)
        ]
        return all(corners) or on_edge(line, width)

    return rules, [line for line in _straight_lines(mask.T) if is_side(line)]


def _leaves(line: Line, height: int, width: int, margin: float) -> bool:
    """Whether both ends run out of the image, as those of a tilted box do."""
    ends = np.array([line.start, line.stop])
    rows = line.at(ends)
    return bool(np.min([ends, width - ends, rows, height - 1 - rows], axis=0).max() < margin / 2)


def _straight_lines(mask: Array) -> Iterator[Line]:
    height, width = mask.shape
    columns, centres, lengths = _runs(mask)
    shortest = max(24, width // 8)
    free = lengths <= max(4, max(height, width) // 50)
    misses = 0
    while misses < _MISSES:
        votes, offset, slope = _strongest(columns[free], centres[free], height, width)
        if votes < shortest // 2:
            return
        near = free & (np.abs(centres - offset - slope * columns) <= 1.5)
        free &= ~near
        if line := _fit(mask, columns[near], centres[near], lengths[near], shortest):
            free &= np.abs(centres - line.at(columns)) > line.thickness
            yield line
        else:
            misses += 1


def _fit(mask: Array, columns: Array, centres: Array, lengths: Array, shortest: int) -> Line | None:
    """The line through these runs over its longest stretch, if that is as regular as print."""
    thickness = float(np.median(lengths))
    slope, offset = np.polyfit(columns, centres, 1)
    everywhere = np.arange(mask.shape[1])
    rows = (offset + slope * everywhere).round().astype(int).clip(0, len(mask) - 1)
    inked = np.union1d(np.flatnonzero(mask[rows, everywhere]), columns)
    # Gaps as short as those of a dotted line do not end a stretch.
    stretch = max(np.split(inked, np.flatnonzero(np.diff(inked) > 4 + 3 * thickness) + 1), key=len)
    start, stop = int(stretch[0]), int(stretch[-1]) + 1
    clear = (
        (columns >= start) & (columns < stop) & (np.abs(lengths - thickness) <= 1 + thickness / 4)
    )
    if stop - start < max(shortest, _MIN_SLENDERNESS * thickness / 3):
        return None
    if clear.sum() < max(_CLEAR_SHARE * len(stretch), shortest / 3):
        return None
    columns, centres = columns[clear], centres[clear]
    slope, offset = np.polyfit(columns, centres, 1)
    wobble = np.std(centres - offset - slope * columns)
    if abs(slope) > _MAX_SLOPE or wobble > _PIXEL_WOBBLE + _MAX_BOW * (stop - start):
        return None
    return Line(float(offset), float(slope), thickness, start, stop, float(wobble))


def _edges(line: Line, width: int) -> tuple[Array, Array, Array]:
    """The line's columns, and the first and last row of its band in each."""
    reach = math.ceil(line.thickness) + 2
    columns = np.arange(max(0, line.start - reach), min(width, line.stop + reach))
    half = 0.6 * line.thickness + 1
    first, last = (np.rint(line.at(columns) + side).astype(int) for side in (-half, half))
    return columns, first, last


def _band(shape: tuple[int, ...], lines: list[Line]) -> Array:
    band, rows = np.zeros(shape, bool), np.arange(shape[0])[:, None]
    for line in lines:
        columns, first, last = _edges(line, shape[1])
        band[:, columns[0] : columns[-1] + 1] |= (rows >= first) & (rows <= last)
    return band


def _met(strokes: Array, mask: Array, lines: list[Line]) -> Array:
    """The ink in the lines' bands that continues a stroke from above or below."""
    kept, framed = np.zeros(mask.shape, bool), np.pad(strokes, ((1, 1), (0, 0)))
    for line in lines:
        columns, first, last = _edges(line, mask.shape[1])
        for edge, step in ((first, 1), (last, -1)):
            joined = framed[(edge - step + 1).clip(0, len(framed) - 1), columns]
            for depth in range(int((last - first).max()) + 1):
                rows = (edge + step * depth).clip(0, len(mask) - 1)
                joined &= mask[rows, columns]
                kept[rows, columns] |= joined
    return kept


def _swollen(darkness: Array, lines: list[Line], pen: float) -> Array:
    """The columns of the lines' bands that hold more ink than the line: a stroke runs along it."""
    kept = np.zeros(darkness.shape, bool)
    for line in lines:
        band, (columns, _, _) = _band(darkness.shape, [line]), _edges(line, darkness.shape[1])
        mass = (darkness * band).sum(0, np.float32)
        low, typical = np.percentile(mass[columns], [10, 35])
        swollen = mass > typical + max(0.6 * pen, 4 * (typical - low))
        kept |= band & swollen
    return kept


def _runs(mask: Array) -> tuple[Array, Array, Array]:
    """The column, centre row and length of each vertical run of ink."""
    framed = np.pad(mask.T, ((0, 0), (1, 1))).ravel()
    changes = np.flatnonzero(framed[1:] != framed[:-1])
    columns, tops = np.divmod(changes[::2], len(mask) + 2)
    lengths = changes[1::2] - changes[::2]
    return columns, tops + (lengths - 1) / 2, lengths


@kernel
def _strongest(columns: Array, centres: Array, height: int, width: int) -> tuple[int, float, float]:
    """A Hough transform: the most points within a pixel of one line, and its offset and slope."""
    steps = math.ceil(_MAX_SLOPE * width / 2)
    votes = np.empty(height + 4 * steps + 3, np.int32)
    best = (0, 0.0, 0.0)
    for step in range(-steps, steps + 1):
        slope, lift = 2 * step / width, 2 * steps + 1
        votes[:] = 0
        for k in range(len(columns)):
            votes[np.uint64(centres[k] - slope * columns[k] + lift)] += 1
        for row in range(1, len(votes)):
            if votes[row - 1] + votes[row] > best[0]:
                best = (votes[row - 1] + votes[row], float(row - lift), slope)
    return best
