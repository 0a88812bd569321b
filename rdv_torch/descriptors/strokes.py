"""The handwriting alone: points along the pen's path, with the path's direction at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, map_in_threads
from rdv_torch.descriptors import strokes_cpu
from rdv_torch.descriptors.base import Form
from rdv_torch.descriptors.strokes_cpu import REACH, SMOOTHING
from rdv_torch.imaging import Sample
from rdv_torch.ink.tracing import Skeleton, trace

Array = np.ndarray

POINTS = 640
#: This many of the first points are spread evenly enough to stand for the whole path.
EVEN_POINTS = 160
#: In ``complexity``, a flat signature is made at most this many times as high.
_MOST_HEIGHTENING = 4


@dataclass(frozen=True)
class Strokes:
    """``(640, 5)``: x, y, the direction in radians, the share of the path, and the pen's width.

    Lengths are in the path's radius of gyration, and positions from its centre. Each point is the
    farthest from those before it, so the first few are spread evenly too.
    """

    kind: ClassVar[str] = "strokes"
    form: ClassVar[Form] = "strokes"

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        kernels = backend != "torch"

        def work(sample: Sample) -> Array:
            return self.columns(*locate(sample, kernels))

        return torch.from_numpy(np.stack(list(map_in_threads(work, samples)))).to(device)

    def columns(self, traced: Skeleton, points: Array) -> Array:
        """One image's descriptor, from what ``locate`` gives."""
        return _standardised(points, traced.pen)


def locate(sample: Sample, kernels: bool = True) -> tuple[Skeleton, Array]:
    """The skeleton, and the descriptor's points in its pixels."""
    traced = trace(sample.darkness(), sample.name, kernels)
    points = (strokes_cpu.spread if kernels else spread)(traced.points.astype(np.int32), POINTS)
    # A diagonal step between pixels is longer than a straight one.
    points[:, 3] /= np.maximum(np.abs(np.cos(points[:, 2])), np.abs(np.sin(points[:, 2])))
    return traced, points


def spread(pixels: Array, count: int) -> Array:
    """``count`` of the ``pixels``, smoothed, with their direction and the pixels nearest each."""
    xy = torch.from_numpy(pixels).double()
    squared = (xy[:, None] - xy).square().sum(-1)
    chosen, nearest = [int(xy[:, 0].argmin())], torch.full((len(xy),), torch.inf)
    while len(chosen) < count:
        nearest = nearest.minimum(squared[chosen[-1]])
        chosen.append(int(nearest.argmax()))
    near = squared[chosen]
    weights = (-near / (2 * SMOOTHING**2)).exp() * (near <= REACH**2)
    weights /= weights.sum(1, keepdim=True)
    centres = weights @ xy
    dx, dy = (xy - centres[:, None]).unbind(-1)
    sine, cosine = ((weights * term).sum(1) for term in (2 * dx * dy, dx * dx - dy * dy))
    owned = near.argmin(0).bincount(minlength=count)
    return torch.column_stack([centres, sine.atan2(cosine) / 2, owned]).numpy()


def _standardised(points: Array, pen: float) -> Array:
    shares = points[:, 3] / points[:, 3].sum()
    centred = points[:, :2] - shares @ points[:, :2]
    radius = max(1.0, np.sqrt(shares @ np.square(centred).sum(1)))
    columns = centred / radius, points[:, 2], shares, np.full(len(points), pen / radius)
    return np.column_stack(columns).astype(np.float32)


def turned(strokes: Tensor, angles: Tensor) -> Tensor:
    """``(..., points, 5)`` turned about its centre by ``angles`` ``(...)``, in radians."""
    x, y, direction, *rest = strokes.unbind(-1)
    cosine, sine = angles.cos()[..., None], angles.sin()[..., None]
    columns = x * cosine - y * sine, x * sine + y * cosine, direction + angles[..., None], *rest
    return torch.stack(torch.broadcast_tensors(*columns), -1)


def stretched(strokes: Tensor, matrices: Tensor) -> Tensor:
    """``(..., points, 5)`` under the linear maps ``(..., 2, 2)``, at the standard size again."""
    tangents = _tangents(strokes) @ matrices.mT
    directions = tangents[..., 1:].atan2(tangents[..., :1])
    shares = strokes[..., 3:4] * tangents.norm(dim=-1, keepdim=True)
    columns = strokes[..., :2] @ matrices.mT, directions, shares, strokes[..., 4:5]
    return _standard_again(torch.cat(columns, -1))


def restricted(strokes: Tensor, kept: Tensor) -> Tensor:
    """The ``kept`` ``(..., points)`` alone. The others come last, and have no share of the path."""
    order = kept.logical_not().argsort(dim=-1, stable=True)
    return weighted(strokes, kept).take_along_dim(order[..., None], -2)


def weighted(strokes: Tensor, kept: Tensor) -> Tensor:
    """As ``restricted``, but with the points in their old order, which is enough for an outline."""
    strokes = strokes.expand(*kept.shape, -1).clone()
    strokes[..., 3] *= kept
    return _standard_again(strokes)


def moments(strokes: Tensor) -> Tensor:
    """``(..., 2, 2)``: the covariance of the path, which is never quite singular."""
    xy = strokes[..., :2]
    return (xy * strokes[..., 3:4]).mT @ xy + 1e-5 * torch.eye(2, device=strokes.device)


def path_length(strokes: Tensor) -> Tensor:
    """About the length in radii: the sum of the gaps between evenly spread points."""
    return squared_gaps(strokes).amin(2).sqrt().sum(1)


def squared_gaps(strokes: Tensor) -> Tensor:
    """``(images, EVEN_POINTS, EVEN_POINTS)``, and infinite from a point to itself."""
    x, y = strokes[:, :EVEN_POINTS, :2].permute(2, 0, 1).contiguous()
    down = y[:, :, None] - y[:, None]
    squared = (x[:, :, None] - x[:, None]).square_().addcmul_(down, down)
    squared.diagonal(dim1=1, dim2=2).fill_(torch.inf)
    return squared


def complexity(strokes: Tensor) -> Tensor:
    """The ``path_length`` once a signature is as high as wide. A cross has 6, and a name 15."""
    variances, axes = torch.linalg.eigh(moments(strokes))
    gains = (variances[:, 1:] / variances).sqrt().clamp(max=_MOST_HEIGHTENING)
    lengthening = ((_tangents(strokes) @ axes * gains[:, None]).norm(dim=-1) * strokes[..., 3]).sum(
        1
    )
    return path_length(strokes) * lengthening / (variances * gains**2).sum(1).sqrt()


def _tangents(strokes: Tensor) -> Tensor:
    return torch.stack([strokes[..., 2].cos(), strokes[..., 2].sin()], -1)


def _standard_again(strokes: Tensor) -> Tensor:
    x, y, direction, shares, pen = strokes.movedim(-1, 0).contiguous()
    shares = shares / shares.sum(-1, keepdim=True)
    x, y = (along - (shares * along).sum(-1, keepdim=True) for along in (x, y))
    radius = (shares * (x * x + y * y)).sum(-1, keepdim=True).sqrt().clamp(min=1e-3)
    return torch.stack([x / radius, y / radius, direction, shares, pen / radius], -1)
