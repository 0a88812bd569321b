"""Where along its path a pen was heavy or light, by how much, and where it grew heavier."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import normalize

from rdv_torch.descriptors.strokes import EVEN_POINTS, Strokes, squared_gaps
from rdv_torch.ink.tracing import Skeleton

Array = np.ndarray

#: The columns of ``Pressure`` that follow those of ``Strokes``. The slopes are among the first.
PRESSURE, SLOPES, CONTRAST = slice(5, 11), slice(7, 11), 11

#: The σ of the windows for the pressure and for its slope, in pixels of the standard size.
_LEVEL_WINDOW, _SLOPE_WINDOW = 3.0, 4.0
#: The σ of the windows in which crossings and the ends of strokes show.
_CROWDING_WINDOWS = (3.0, 5.0)
#: This keeps a fit steady where a cause hardly varies, as the direction does on a straight path.
_RIDGE = 1e-3
#: Even flat ink seems to vary by about this share of its darkness.
_LEAST_CONTRAST = 0.02
_REACH = 10
_OFFSETS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)


@dataclass(frozen=True)
class Pressure(Strokes):
    """``(640, 12)``: the five columns of ``Strokes``, and seven of pressure.

    The first two are the *mass*, the ink for each unit of path, and the *peak*, the darkness in the
    middle of the stroke. Both are ranks within the image, so that tone, gamma and resolution drop
    out. Anyone's pen is heavier on a downstroke and where strokes cross, a forger's too, so what
    the path's direction and crowding predict is taken off them.

    Then come the x and y of the slope of each along the path, scaled by their spread. The last is
    the *contrast*, the same in every row: the logarithm of the peak's spread over its mean. A
    fluent hand presses and lifts more than one that draws.
    """

    kind: ClassVar[str] = "pressure"

    def columns(self, traced: Skeleton, points: Array) -> Array:
        return np.column_stack([super().columns(traced, points), pressure_at(traced, points)])


def pressure_at(traced: Skeleton, points: Array) -> Array:
    """``(points, 7)`` for ``points`` of x, y and direction in the pixels of ``traced``."""
    ink, path = _surroundings(traced, points)
    planes = ink, ink * path
    mass, peak = (_for_each_unit(plane, path) for plane in planes)
    levels = _unexplained(np.stack([_ranks(mass), _ranks(peak)], 1), _layout(path, points[:, 2]))
    contrast = np.full(len(points), np.log(peak.std() / peak.mean() + _LEAST_CONTRAST))

    # Where the ink's centre lies ahead of the path's, the pen grows heavier that way.
    tangents = np.stack([np.cos(points[:, 2]), np.sin(points[:, 2])], 1)
    middle = _weighed(path, _SLOPE_WINDOW)[1]
    slopes = []
    for plane in planes:
        ahead = ((_weighed(plane, _SLOPE_WINDOW)[1] - middle) * tangents).sum(1, keepdims=True)
        slopes.append(np.tanh(ahead / (ahead.std() + 1e-6)) * tangents)
    return np.column_stack([levels, *slopes, contrast]).astype(np.float32)


def smoothness(descriptors: Tensor) -> Tensor:
    """``(images,)``: the correlation of the pressure between neighbouring points of a path.

    It is about 0.2 on paper and 0.6 from a pad. Two smooth patterns agree more easily by chance.
    """
    pressure = descriptors[:, :EVEN_POINTS, PRESSURE]
    neighbours = squared_gaps(descriptors).min(2).indices
    pressure = normalize(pressure - pressure.mean(1, keepdim=True), dim=1, eps=1e-3)
    return (pressure * pressure.take_along_dim(neighbours[..., None], 1)).sum(1).mean(1)


def mass_ranks(traced: Skeleton, points: Array) -> Array:
    """``(points,)``: from −1 at the lightest to 1 at the heaviest, with nothing taken off."""
    return _ranks(_for_each_unit(*_surroundings(traced, points)))


def _surroundings(traced: Skeleton, points: Array) -> tuple[Array, Array]:
    """The windows of the darkness, and of the path."""
    path = np.zeros(traced.darkness.shape, np.float32)
    path[traced.points[:, 1], traced.points[:, 0]] = 1
    return _windows(traced.darkness.astype(np.float32), points), _windows(path, points)


def _for_each_unit(ink: Array, path: Array) -> Array:
    """The ink near the middle of each window, for each unit of path there."""
    return _weighed(ink, _LEVEL_WINDOW)[0] / _weighed(path, _LEVEL_WINDOW)[0]


def _layout(path: Array, directions: Array) -> Array:
    """``(points, 8)``: which way the path runs, how much of it is near, and how one-sidedly."""
    columns = [wave(turns * directions) for wave in (np.cos, np.sin) for turns in (2, 4)]
    for spread in _CROWDING_WINDOWS:
        length, centre = _weighed(path, spread)
        columns += [np.log(length), np.linalg.norm(centre, axis=1)]
    return np.stack(columns, 1)


def _unexplained(values: Array, causes: Array) -> Array:
    """What is left of the columns of ``values`` after their best linear fit on ``causes``."""
    values, causes = values - values.mean(0), causes - causes.mean(0)
    gram = causes.T @ causes / len(causes) + _RIDGE * np.eye(causes.shape[1])
    return values - causes @ np.linalg.solve(gram, causes.T @ values / len(causes))


def _windows(plane: Array, points: Array) -> Array:
    """``(points, side, side)``: the pixels around each point."""
    columns, rows = points[:, :2].round().astype(int).T
    return sliding_window_view(np.pad(plane, _REACH), (len(_OFFSETS),) * 2)[rows, columns]


def _weighed(windows: Array, spread: float) -> tuple[Array, Array]:
    """Each window's sum under a Gaussian, and the x and y of its centre of mass."""
    # NumPy's own product would start a thread on every core.
    sums = (torch.from_numpy(windows).flatten(1) @ _moment_weights(spread)).numpy()
    total = sums[:, 0] + 1e-6
    return total, sums[:, 1:] / total[:, None]


@cache
def _moment_weights(spread: float) -> Tensor:
    """``(pixels of a window, 3)``: a Gaussian, and its products with x and with y."""
    bell = np.exp(-np.square(_OFFSETS / spread) / 2)
    factors = (bell, bell), (bell, bell * _OFFSETS), (bell * _OFFSETS, bell)
    return torch.from_numpy(np.stack([np.outer(*each).ravel() for each in factors])).T


def _ranks(values: Array) -> Array:
    """From −1 to 1. Equal values get one rank, so that flat ink has no pattern."""
    values = values.round(2)
    ordered = np.sort(values)
    doubled = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return doubled / len(values) - 1
