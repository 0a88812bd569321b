"""Where along its path a pen was heavy or light, and where it grew heavier."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rdv_torch.descriptors.strokes import Strokes
from rdv_torch.imaging.tracing import Skeleton

Array = np.ndarray

#: The columns of ``Pressure`` that follow those of ``Strokes``.
PRESSURE = slice(5, 11)

#: The σ of the windows for the pressure and for its slope, in pixels of the standard size.
_LEVEL_WINDOW, _SLOPE_WINDOW = 3.0, 4.0
_REACH = 10
_OFFSETS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)


@dataclass(frozen=True)
class Pressure(Strokes):
    """``(640, 11)``: the five columns of ``Strokes``, and six of pressure.

    These are the *mass*, the ink for each unit of path; the *peak*, the darkness in the middle of
    the stroke; and for each of the two, the x and y of its slope along the path. Mass and peak are
    ranks within the image and the slopes are scaled by their spread, so that tone, gamma and
    resolution drop out.
    """

    kind: ClassVar[str] = "pressure"

    def columns(self, traced: Skeleton, points: Array) -> Array:
        return np.column_stack([super().columns(traced, points), pressure_at(traced, points)])


def pressure_at(traced: Skeleton, points: Array) -> Array:
    """``(points, 6)`` for ``points`` of x, y and direction in the pixels of ``traced``."""
    path = np.zeros(traced.darkness.shape, np.float32)
    path[traced.points[:, 1], traced.points[:, 0]] = 1
    ink, path = (_windows(plane, points) for plane in (traced.darkness.astype(np.float32), path))
    planes = ink, ink * path
    length = _weighed(path, _LEVEL_WINDOW)[0]
    levels = [_ranks(_weighed(plane, _LEVEL_WINDOW)[0] / length) for plane in planes]

    # Where the ink's centre lies ahead of the path's, the pen grows heavier that way.
    tangents = np.stack([np.cos(points[:, 2]), np.sin(points[:, 2])], 1)
    middle = _weighed(path, _SLOPE_WINDOW)[1]
    slopes = []
    for plane in planes:
        ahead = ((_weighed(plane, _SLOPE_WINDOW)[1] - middle) * tangents).sum(1, keepdims=True)
        slopes.append(np.tanh(ahead / (ahead.std() + 1e-6)) * tangents)
    return np.column_stack([*levels, *slopes]).astype(np.float32)


def _windows(plane: Array, points: Array) -> Array:
    """``(points, side, side)``: the pixels around each point."""
    columns, rows = points[:, :2].round().astype(int).T
    return sliding_window_view(np.pad(plane, _REACH), (len(_OFFSETS),) * 2)[rows, columns]


def _weighed(windows: Array, spread: float) -> tuple[Array, Array]:
    """Each window's sum under a Gaussian, and the x and y of its centre of mass."""
    bell = np.exp(-np.square(_OFFSETS / spread) / 2)
    weights = np.stack(
        [
            np.outer(*pair)
            for pair in ((bell, bell), (bell, bell * _OFFSETS), (bell * _OFFSETS, bell))
        ]
    )
    sums = np.einsum("pyx,kyx->pk", windows, weights)
    total = sums[:, 0] + 1e-6
    return total, sums[:, 1:] / total[:, None]


def _ranks(values: Array) -> Array:
    """From −1 to 1. Equal values get one rank, so that flat ink has no pattern."""
    values = values.round(2)
    ordered = np.sort(values)
    doubled = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return doubled / len(values) - 1
