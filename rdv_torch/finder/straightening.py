"""Undoing the slant of a photo that shows the page's four edges, and the skew of printed lines."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageStat

from rdv_torch.ink import boxes
from rdv_torch.ink.light import closed
from rdv_torch.ink.pieces import find_pieces
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray

#: The page covers this range of the image, and the desk is darker than this share of its tone.
_PAGE_SHARES, _DESK_TONE = (0.05, 0.93), 0.8
#: The page has at least this share of all that is light.
_ONE_SHEET = 0.9
#: In pixels of the small copy: how far writing is filled in, and how near an edge its points lie.
_FILLED, _ON_EDGE = 3, 2.5
#: An edge has at least this share of the page's outline, and the four together have the second.
_SHORTEST_EDGE, _ALL_EDGES = 0.04, 0.85
#: A slant of fewer degrees changes no verdict, and is not worth resampling the ink.
_LEAST_SLANT = 12
#: Two parallel edges leave the focal length open. Then that of a phone's main camera is taken,
#: which is about this share of the photo's long side.
_FOCAL_LENGTH = 0.8
#: How far the cosine of the page's corner may stray for each unit of log focal length from that.
_FOCAL_PRICE = 0.05
#: Letters and words are pieces of ink that are shorter than this share of the image.
_LONGEST_WORD = 0.1
#: A page with print has this many of them, each of this many pixels. A grainy signature has as many
#: specks, but they hold less than the third share of its ink.
_FEWEST_WORDS, _LEAST_PIECE, _IN_WORDS = 20, 3, 0.4
#: Print leaves margins. What reaches into this share of all squares of this many pixels is a
#: security pattern, whose lines run any way.
_ALL_OVER, _SQUARE_SIDE = 0.9, 24
#: The networks bear less skew than this many degrees. More counts only if the lines of print then
#: stand out this many times as well as they do upright.
_LEAST_SKEW, _CLEARLY = 8, 2
_MOST_VOTERS = 4000
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


class Straightening(NamedTuple):
    """The ``size`` of the page as seen from above, and the ``homography`` from it to the photo."""

    homography: Array
    size: tuple[int, int]

    def of(self, photo: Image.Image) -> Image.Image:
        """The page alone. What the photo does not show of it is blank paper."""
        coefficients = (self.homography / self.homography[2, 2]).ravel()[:8].tolist()
        arguments = Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC
        middle = boxes.widened(np.array([0, 0, *self.size]), -0.4 * min(self.size))
        sample = photo.crop(boxes.in_whole_pixels(self.to_photo(middle), photo.size))
        return photo.transform(
            self.size, *arguments, fillcolor=tuple(ImageStat.Stat(sample).median)
        )

    @property
    def turn(self) -> int:
        """The degrees clockwise by which the photo is turned, at the middle of the page."""
        middle = np.divide(self.size, 2)
        start, end = _mapped(self.homography, np.array([middle, middle + np.array([1, 0])]))
        return -round(math.degrees(math.atan2(*(end - start)[::-1])))

    def to_photo(self, box: Array) -> Array:
        """The smallest box of the photo that holds a box of the page."""
        corners = _mapped(self.homography, box[:2] + _SQUARE * boxes.sides(box))
        return np.concatenate([corners.min(0), corners.max(0)])


def straightening(small: Array, factor: int) -> Straightening | None:
    """For a photo whose grey copy ``small`` has one pixel for ``factor`` each way, if it slants."""
    corners = _corners(small)
    if corners is None:
        return None
    homography = _from_the_square(factor * corners)
    aspect, slant = _aspect_and_slant(homography, factor * np.array(small.shape[::-1]))
    if slant < _LEAST_SLANT:
        return None
    # The page keeps the resolution of its longer pair of edges, up to the photo's own pixels.
    edges = factor * np.hypot(*(corners - np.roll(corners, -1, 0)).T)
    width = max(edges[0::2].mean(), aspect * edges[1::2].mean())
    width = min(width, factor * math.sqrt(small.size * aspect))
    size = max(1, round(width)), max(1, round(width / aspect))
    return Straightening(homography / (*size, 1), size)


def deskewing(ink: Array, photo_size: tuple[int, int]) -> Straightening | None:
    """The turn that makes the lines of print level, from a small mask of the ``ink``."""
    points = _in_words(ink)
    if points is None:
        return None
    points = np.random.default_rng(0).permutation(points)[:_MOST_VOTERS]
    degrees = np.arange(-90, 90)
    normals = np.stack([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    rows = (normals.T @ points.T + 2 * max(ink.shape)).astype(int) >> 1
    # Along the lines, the ink of each row differs most from that of the next.
    contrast = np.array([_squared_steps(np.bincount(own)) for own in rows])
    if contrast.max() < _CLEARLY * contrast[np.abs(degrees) < _LEAST_SKEW].max():
        return None
    skew = int(degrees[contrast.argmax()])
    cosine, sine = math.cos(math.radians(skew)), math.sin(math.radians(skew))
    turn = np.array([[cosine, -sine], [sine, cosine]])
    size = np.abs(turn) @ photo_size
    homography = np.eye(3)
    homography[:2] = np.column_stack([turn, (photo_size - turn @ size) / 2])
    return Straightening(homography, (round(size[0]), round(size[1])))


def _in_words(ink: Array) -> Array | None:
    """The x and y of the pixels of letters and words, unless the ink is no printed page."""
    squares = Image.fromarray(ink).convert("F").reduce(_SQUARE_SIDE)
    if np.mean(np.asarray(squares) > 0) > _ALL_OVER:
        return None
    pieces = find_pieces(ink)
    is_short = (pieces.last - pieces.first).max(1) < _LONGEST_WORD * max(ink.shape)
    areas = pieces.area[is_short]
    if (areas >= _LEAST_PIECE).sum() < _FEWEST_WORDS or areas.sum() < _IN_WORDS * ink.sum():
        return None
    rows, columns = np.unravel_index(pieces.pixels[is_short[pieces.owner]], ink.shape)
    return np.column_stack([columns, rows])


def _squared_steps(counts: Array) -> int:
    steps = counts[1:] - counts[:-1]
    return int(steps @ steps)


def _corners(grey: Array) -> Array | None:
    """``(4, 2)``, clockwise from the top left. They may lie outside the image."""
    filled = closed(grey, _FILLED)
    is_light = filled > ink_threshold(filled)
    if not _PAGE_SHARES[0] < is_light.mean() < _PAGE_SHARES[1]:
        return None
    if filled[~is_light].mean() > _DESK_TONE * filled[is_light].mean():
        return None
    pieces, page = find_pieces(is_light), np.zeros_like(is_light)
    page.ravel()[pieces.pixels[pieces.owner == pieces.area.argmax()]] = True
    # A second sheet would be cut away, and the signature may be on it.
    if page.sum() < _ONE_SHEET * is_light.sum() or (lines := _four_lines(_outline(page))) is None:
        return None
    crossings = np.cross(np.roll(lines, 1, 0), lines)
    # Neighbouring edges of a page meet at a fair angle, and turn the same way at each corner.
    return crossings[:, :2] / crossings[:, 2:] if (crossings[:, 2] > 0.2).all() else None


def _outline(page: Array) -> Array:
    """The x and y of the ends of a mask's rows and columns, but for those on the image's border."""
    points = []
    for mask, order in ((page, (0, 1)), (page.T, (1, 0))):
        rows, width = np.flatnonzero(mask.any(1)), mask.shape[1]
        for ends in (mask[rows].argmax(1), width - mask[rows, ::-1].argmax(1)):
            points.append(np.column_stack([ends, rows + 0.5])[ends % width > 0][:, order])
    return np.concatenate(points)


def _four_lines(outline: Array) -> Array | None:
    """``(4, 3)``: the top, right, bottom and left edge, each as a, b, c of ax + by + c = 0."""
    if len(outline) * _SHORTEST_EDGE < 2 * _ON_EDGE:
        return None
    angles = np.radians(np.arange(0, 180, 0.5))
    normals, middle = np.stack([np.cos(angles), np.sin(angles)]), outline.mean(0)
    rest, lines = outline, []
    for _ in range(4):
        if len(rest) < _SHORTEST_EDGE * len(outline):
            return None
        # A Hough transform: the points vote for a direction and a distance.
        cells = (rest @ normals // _ON_EDGE).astype(int) * len(angles) + np.arange(len(angles))
        distinct, votes = np.unique(cells, return_counts=True)
        voters = rest[(cells == distinct[votes.argmax()]).any(1)]
        normal = np.linalg.eigh(np.cov(voters.T, bias=True))[1][:, 0]
        normal *= np.sign(normal @ (voters.mean(0) - middle))
        lines.append([*normal, -normal @ voters.mean(0)])
        is_on_it = np.abs(rest @ normal + lines[-1][2]) < _ON_EDGE
        if is_on_it.mean() * len(rest) < _SHORTEST_EDGE * len(outline):
            return None
        rest = rest[~is_on_it]
    if len(rest) > (1 - _ALL_EDGES) * len(outline):
        return None
    clockwise = np.array(sorted(lines, key=lambda line: math.atan2(line[1], line[0])))
    return np.roll(clockwise, -clockwise[:, 1].argmin(), 0)


def _from_the_square(corners: Array) -> Array:
    """The homography that takes the corners of the unit square to ``corners``."""
    rows = []
    for (u, v), (x, y) in zip(_SQUARE, corners, strict=True):
        rows += [[u, v, 1, 0, 0, 0, -u * x, -v * x], [0, 0, 0, u, v, 1, -u * y, -v * y]]
    return np.append(np.linalg.solve(rows, corners.ravel()), 1).reshape(3, 3)


def _aspect_and_slant(homography: Array, photo_size: Array) -> tuple[float, float]:
    """The page's width over its height, and the degrees by which the camera looked askew.

    The focal length is the one that puts the page's sides at right angles (Zhang and He 2007).
    """
    logs = np.linspace(-0.5, 1.5, 81)
    focal_lengths = _FOCAL_LENGTH * photo_size.max() * np.exp(logs)
    centred = homography[:2, :2] - photo_size[:, None] / 2 * homography[2, :2]
    across, down = (
        np.column_stack([np.tile(centred[:, k], (len(logs), 1)), focal_lengths * homography[2, k]])
        for k in (0, 1)
    )
    width, height = (np.linalg.norm(side, axis=1) for side in (across, down))
    cosines = (across * down).sum(1) / (width * height)
    best = np.hypot(cosines, _FOCAL_PRICE * logs).argmin()
    normal = np.cross(across[best], down[best])
    slant = math.degrees(math.atan2(np.hypot(*normal[:2]), abs(normal[2])))
    return float(width[best] / height[best]), slant


def _mapped(homography: Array, points: Array) -> Array:
    mapped = np.column_stack([points, np.ones(len(points))]) @ homography.T
    return mapped[:, :2] / mapped[:, 2:]
