"""A signature's keypoints: the neighbourhoods of its first points, and where those lie.

Shape, pressure, turning and the test for copies all match the same signatures, and every question
meets the same references. So on a CPU the latest keypoints are kept in memory, by their content.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.descriptors import strokes_cpu
from rdv_torch.descriptors.neighbourhoods import neighbourhoods
from rdv_torch.descriptors.strokes import EVEN_POINTS, turned

#: The keypoints of this many signatures in one pose and layout stay in memory, which is 40 MB.
KEPT = 240
#: Layouts share cells, and one is asked for soon after another.
_KEPT_NEIGHBOURHOODS = 96


class Layout(NamedTuple):
    """The number of keypoints, the cells of their neighbourhoods, and the position's weight."""

    size: int
    cells: tuple[float, ...]
    position: float


def keypoints(strokes: Tensor, layout: Layout, backend: Backend) -> Tensor:
    """``(images, size, features)``, of which the last is the squared length of the others."""
    centres, unit = strokes[:, : layout.size, :2], _unit(strokes)
    around = [neighbourhoods(strokes, centres, cell * unit, backend) for cell in layout.cells]
    return _joined(around, centres, layout)


def _unit(strokes: Tensor) -> Tensor:
    """A long signature has small letters for its radius, so its cells shrink with its height."""
    xy = strokes[..., :2]
    spread = (xy * strokes[..., 3:4]).mT @ xy
    determinant = spread[:, 0, 0] * spread[:, 1, 1] - spread[:, 0, 1].square()
    return (4 * determinant).clamp(min=1e-4) ** (1 / 8)


def _joined(around: Sequence[Tensor], centres: Tensor, layout: Layout) -> Tensor:
    places = layout.position * centres
    # The neighbourhoods together are brought to unit length.
    joined = torch.cat([*around, places, 1 + places.square().sum(-1, keepdim=True)], -1)
    joined[..., :-3].mul_(len(around) ** -0.5)
    return joined


@dataclass(frozen=True, eq=False)
class Described:
    """One signature's descriptor on the host. Equal ones are one object while any is in use.

    Attributes:
        values: ``(points, columns)``.
        distances: What has been measured with it as the question.
    """

    values: Tensor = field(repr=False)
    digest: bytes
    distances: dict[Hashable, float] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, descriptor: Tensor) -> "Described":
        digest = sha256(descriptor.contiguous().numpy().data).digest()
        return _IN_USE.get(digest) or _IN_USE.setdefault(digest, cls(descriptor.clone(), digest))

    @cached_property
    def unit(self) -> float:
        return _unit(self.values[None]).item()


_IN_USE: WeakValueDictionary[bytes, Described] = WeakValueDictionary()


@lru_cache(KEPT)
def kept_keypoints(signature: Described, degrees: int, layout: Layout) -> Tensor:
    """The ``keypoints`` of one signature, turned clockwise. They must not be changed."""
    starts, around = range(0, layout.size, EVEN_POINTS), []
    for cell in layout.cells:
        parts = [_neighbourhoods(signature, degrees, cell, start) for start in starts]
        around.append(torch.from_numpy(np.concatenate(parts)[: layout.size]))
    return _joined(around, _posed(signature, degrees)[: layout.size, :2], layout)


@lru_cache(_KEPT_NEIGHBOURHOODS)
def _neighbourhoods(signature: Described, degrees: int, cell: float, start: int) -> np.ndarray:
    """Those of ``EVEN_POINTS`` keypoints from ``start`` on."""
    if 90 <= degrees < 270:
        # Upside down, the cells come in the opposite order, and every stroke runs as it did.
        upright = _neighbourhoods(signature, (degrees + 180) % 360, cell, start)
        return upright.reshape(len(upright), -1, strokes_cpu.BINS)[:, ::-1].reshape(upright.shape)
    strokes = _posed(signature, degrees).numpy()
    centres = strokes[start : start + EVEN_POINTS, :2].copy()
    return strokes_cpu.neighbourhoods(strokes, centres, cell * signature.unit)


@lru_cache(_KEPT_NEIGHBOURHOODS)
def _posed(signature: Described, degrees: int) -> Tensor:
    strokes = signature.values[:, :5].float()
    return turned(strokes, torch.tensor(degrees).deg2rad()) if degrees else strokes.contiguous()
