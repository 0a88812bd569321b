"""The strokes that a web signature pad sends, drawn so that their pressure and speed show.

The format is that of ``toData()`` in the JavaScript library signature_pad: a list of strokes, each
with ``points`` of ``x``, ``y``, ``time`` in milliseconds and ``pressure`` from 0 to 1.
"""

import json
import re
from typing import Any, TypeGuard

import numpy as np
from PIL import Image, ImageDraw

from rdv_torch.errors import ImageError

Array = np.ndarray

#: The long side of the ink and the margin around it, in the pixels that a crop counts.
LONG_SIDE, MARGIN = 600, 40
#: A signature has some hundreds of points, and its path is at most some dozens of times its length.
MOST_POINTS, _LONGEST_PATH = 20_000, 200 * LONG_SIDE

_START = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\[\s*(?:\]\s*$|[\[{].{0,2000}?"(?:x|points)"\s*:)', re.DOTALL
)
#: The pen's radius in pixels and its darkness, from the least to the most.
_RADIUS, _DARKNESS = (1.2, 2.6), (90, 255)
#: The drawing is made this many times as large and then reduced, which smooths its edges.
_FINER = 2
#: Speed is taken between the points this far from each, because a browser's clock is coarse.
_SPEED_WINDOW = (-2, 1)


def is_pad(content: bytes) -> bool:
    """Whether the content opens as a JSON list of strokes does."""
    return _START.match(content) is not None


def is_strokes(candidate: object) -> TypeGuard[list[Any]]:
    """Whether it is such a list in Python, and not a list of images."""
    if not isinstance(candidate, list) or not candidate:
        return False
    first = candidate[0]
    if isinstance(first, list) and first:
        return isinstance(first[0], dict) and "x" in first[0]
    return isinstance(first, dict)


def encoded(strokes: list[Any], name: str) -> bytes:
    """The file that holds ``strokes``."""
    try:
        return json.dumps(strokes, default=float).encode()
    except (TypeError, ValueError):
        raise _damaged(name) from None


def render(content: bytes, name: str) -> Image.Image:
    """Dark on white. The pen is darker where it was pressed harder, and wider where it was slow."""
    strokes = _strokes(content, name)
    points = np.concatenate(strokes)
    corner, sides = points[:, :2].min(0), np.ptp(points[:, :2], axis=0)
    zoom = LONG_SIDE / max(sides.max(), 1e-9)
    slowness = _ranks(-np.concatenate([_speeds(stroke) for stroke in strokes]))
    # A mouse or a finger gives the same pressure everywhere.
    weight = _ranks(points[:, 3]) if np.ptp(points[:, 3]) else slowness
    radius, darkness = np.interp(slowness, (0, 1), _RADIUS), np.interp(weight, (0, 1), _DARKNESS)
    pen = np.column_stack([(points[:, :2] - corner) * zoom + MARGIN, radius, darkness])
    paths = np.split(pen, np.cumsum([len(stroke) for stroke in strokes])[:-1])
    if sum(_distances(path)[-1] for path in paths) > _LONGEST_PATH:
        raise ImageError(name, "holds far more strokes than a signature has; sign again")
    dots = np.concatenate([_dots_along(path) for path in paths])
    sheet = Image.new("L", (_FINER * np.ceil(sides * zoom + 2 * MARGIN)).astype(int).tolist(), 255)
    draw = ImageDraw.Draw(sheet)
    for x, y, reach, tone in dots[dots[:, 3].argsort(kind="stable")].tolist():
        draw.circle((_FINER * x, _FINER * y), _FINER * reach, 255 - round(tone))
    return sheet.reduce(_FINER)


def _strokes(content: bytes, name: str) -> list[Array]:
    """``(points, 4)`` for each stroke that has any: x, y, the time and the pressure."""
    try:
        given = json.loads(content)
        strokes = [_points(stroke) for stroke in given]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise _damaged(name) from None
    if any(map(_erases, given)):
        raise ImageError(name, "holds strokes of an eraser; clear the pad and sign again")
    if not 0 < sum(map(len, strokes)) <= MOST_POINTS:
        raise ImageError(name, f"needs 1 to {MOST_POINTS} points from a pad; sign again")
    return [stroke for stroke in strokes if len(stroke)]


def _damaged(name: str) -> ImageError:
    wanted = "a list of strokes, each with points that have the numbers x and y"
    return ImageError(name, f"is damaged, or not what a pad sends: {wanted}")


def _erases(stroke: Any) -> bool:
    return isinstance(stroke, dict) and stroke.get("compositeOperation") == "destination-out"


def _points(stroke: Any) -> Array:
    """Older versions of the library send a stroke as the bare list of its points."""
    points = stroke["points"] if isinstance(stroke, dict) else stroke
    rows = [(p["x"], p["y"], p.get("time") or 0, p.get("pressure") or 0) for p in points]
    return np.asarray_chkfinite(rows, float).reshape(-1, 4)


def _distances(path: Array) -> Array:
    """How far each point lies along the path."""
    return np.hypot(*np.diff(path[:, :2], axis=0, prepend=path[:1, :2]).T).cumsum()


def _speeds(stroke: Array) -> Array:
    """Without times, the points are taken to have come at even intervals."""
    places = np.arange(len(stroke))
    before, after = ((places + step).clip(0, len(stroke) - 1) for step in _SPEED_WINDOW)
    along, times = _distances(stroke), stroke[:, 2] if np.ptp(stroke[:, 2]) else places
    return (along[after] - along[before]) / (times[after] - times[before]).clip(min=1)


def _ranks(values: Array) -> Array:
    """From 0 to 1, because every pad and every pen has a range of its own."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(values)
    )


def _dots_along(path: Array) -> Array:
    """One for each pixel of a smooth curve near the points, with the pen's other columns."""
    for _ in range(2):  # Chaikin's corner cutting
        cuts = np.stack([3 * path[:-1] + path[1:], path[:-1] + 3 * path[1:]], 1) / 4
        path = np.concatenate([path[:1], cuts.reshape(-1, path.shape[1]), path[-1:]])
    along = _distances(path)
    steps = np.linspace(0, along[-1], int(along[-1]) + 2)
    return np.column_stack([np.interp(steps, along, column) for column in path.T])
