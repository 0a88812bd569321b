"""A signature's keypoints: the neighbourhoods of its first points, and where those lie.

Shape, pressure, turning and the test for copies all match the same signatures, and every question
meets the same references. So on a CPU the latest keypoints are kept in memory, by their content.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.descriptors.neighbourhoods import neighbourhoods
from rdv_torch.descriptors.strokes import EVEN_POINTS, turned
from rdv_torch.descriptors.strokes_cpu import BINS

#: The keypoints of this many signatures in one pose and layout stay in memory, which is 40 MB.
KEPT = 240
#: Layouts share cells, and one is asked for soon after another.
_KEPT_NEIGHBOURHOODS = 64
_SIDE = 3


class Layout(NamedTuple):
    """How many keypoints there are, the cells of their neighbourhoods, and the position's weight."""

    count: int
    cells: tuple[float, ...]
    position: float


def keypoints(strokes: Tensor, layout: Layout, backend: Backend) -> Tensor:
    """``(images, count, features)``."""
    centres, unit = strokes[:, : layout.count, :2], _unit(strokes)
    around = [neighbourhoods(strokes, centres, c * unit, _SIDE, backend) for c in layout.cells]
    return _joined(around, centres, layout)


def _unit(strokes: Tensor) -> Tensor:
    """A long signature has small letters for its radius, so its cells shrink with its height."""
    xy = strokes[..., :2]
    spread = (xy * strokes[..., 3:4]).mT @ xy
    determinant = spread[:, 0, 0] * spread[:, 1, 1] - spread[:, 0, 1].square()
    return (4 * determinant).clamp(min=1e-4) ** (1 / 8)


def _joined(around: Sequence[Tensor], centres: Tensor, layout: Layout) -> Tensor:
    joined = torch.cat([*around, layout.position * centres], -1)
    joined[..., :-2] *= len(around) ** -0.5
    return joined


@dataclass(frozen=True, eq=False)
class Described:
    """One signature's descriptor on the host, ``(1, points, columns)``. Equal ones are one object."""

    values: Tensor = field(repr=False)
    digest: bytes

    @classmethod
    def of(cls, descriptor: Tensor) -> "Described":
        digest = sha256(descriptor.contiguous().numpy()).digest()
        return _IN_USE.get(digest) or _IN_USE.setdefault(
            digest, cls(descriptor[None].clone(), digest)
        )


_IN_USE: WeakValueDictionary[bytes, Described] = WeakValueDictionary()


@lru_cache(KEPT)
def kept_keypoints(signature: Described, degrees: int, layout: Layout) -> Tensor:
    """``keypoints`` of one signature that is turned clockwise. They must not be changed."""
    starts = range(0, layout.count, EVEN_POINTS)
    around = [
        torch.cat([_neighbourhoods(signature, degrees, cell, start) for start in starts], 1)
        for cell in layout.cells
    ]
    centres = _posed(signature, degrees)[0][:, : layout.count, :2]
    return _joined([each[:, : layout.count] for each in around], centres, layout)


@lru_cache(_KEPT_NEIGHBOURHOODS)
def _neighbourhoods(signature: Described, degrees: int, cell: float, start: int) -> Tensor:
    """Those of ``EVEN_POINTS`` keypoints from ``start`` on."""
    if degrees >= 90:
        # Upside down, the cells come in the opposite order, and every stroke runs as it did.
        upright = _neighbourhoods(signature, degrees - 180, cell, start)
        return upright.unflatten(2, (-1, BINS)).flip(2).flatten(2)
    strokes, unit = _posed(signature, degrees)
    centres = strokes[:, start : start + EVEN_POINTS, :2]
    return neighbourhoods(strokes, centres, cell * unit, _SIDE, "auto")


@lru_cache(_KEPT_NEIGHBOURHOODS)
def _posed(signature: Described, degrees: int) -> tuple[Tensor, Tensor]:
    """The turned strokes, and their ``_unit``."""
    strokes = turned(signature.values[..., :5], torch.tensor(degrees).deg2rad())
    return strokes, _unit(strokes)
