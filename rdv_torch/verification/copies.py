"""Finding a signature that lies on another more closely than a hand repeats itself."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from rdv_torch.descriptors.neighbourhoods import neighbourhoods, outline
from rdv_torch.descriptors.strokes import turned
from rdv_torch.imaging import Sample
from rdv_torch.systems.pairwise import PairMeasure

#: A pair is one signature twice if its ``misfit`` is below this for each radius of the path's
#: length, because a hand repeats a short and simple path far more closely than a long one.
MISFIT_A_RADIUS = 0.00065
#: Rescanning alone gives a misfit near the first bound. Beyond the second, any hand may fit.
MISFIT_BOUNDS = (0.005, 0.011)

#: Few pixels or a coarse JPEG can raise a copy's misfit to this many times its limit.
_WORN = 2.2
#: A copy fits its original this many times better than the other references, whereas a steady and
#: simple signature fits them all.
_APART = 3.2
#: A signature of fewer pixels than the first figure blurs that lead, down to the second.
_SMALL, _APART_IF_SMALL = 200, 1.7

_POINTS, _ROUNDS, _LENGTH_POINTS, _PAIRS_AT_ONCE = 96, 8, 160, 32
#: In radii: the cell of a point's neighbourhood, and how far a look-alike may disagree each round.
_CELL, _REACHES = 0.1, (0.2, 0.15, 0.1, 0.07, 0.05, 0.03)
#: The share of points that must fit; a pasted copy may lose a flourish or gain a stray mark.
_FITTING = 0.8
#: The least cosine between two copies' outlines.
_ALIKE = 0.7
#: A copy is within the bounds after two rounds, and later ones take off a few percent. So the fit
#: of a pair stops there unless it has come below this misfit.
_EARLY_ROUNDS, _HOPELESS = 2, _WORN * MISFIT_BOUNDS[1]


class Suspicion(NamedTuple):
    """The ``name`` of the reference that a signature may be a copy of, and whether it must be."""

    name: str
    is_certain: bool


def are_copies(references: Sequence[Sample], sample: Sample) -> list[bool]:
    """For each reference, whether ``sample`` is the same signature once more."""
    misfits, limits = _MISFIT.table(references, [sample])[:, 0].unbind(-1)
    return (misfits < limits).tolist()


def suspicions(
    groups: Sequence[Sequence[Sample]], samples: Sequence[Sample], spans: Sequence[float]
) -> list[list[Suspicion | None]]:
    """For each group of references, what each sample, of ``spans`` pixels, may be a copy of."""
    found: list[list[Suspicion | None]] = []
    for references, table in zip(groups, _MISFIT.tables(groups, samples), strict=True):
        misfits, limits = table.unbind(-1)
        found.append([None] * len(samples))
        for k in (misfits < _WORN * limits).any(0).nonzero()[:, 0].tolist():
            found[-1][k] = _suspicion(references, misfits[:, k], limits[:, k], spans[k])
    return found


def _suspicion(
    references: Sequence[Sample], misfits: Tensor, limits: Tensor, span: float
) -> Suspicion | None:
    """For a question that fits some reference within ``_WORN`` times the limit."""
    place = int((misfits / limits).argmin())
    others = misfits[torch.arange(len(references)) != place]
    lead = float(others.median() / misfits[place]) if len(others) else math.inf
    if misfits[place] < limits[place]:
        return Suspicion(references[place].name, is_certain=lead > _APART)
    # A lone reference cannot show how steady the hand is, so only few pixels excuse a loose fit.
    stands_out = lead > _APART_IF_SMALL if span < _SMALL else len(others) and lead > _APART
    return Suspicion(references[place].name, is_certain=False) if stands_out else None


def _misfits_and_limits(strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    """``(pairs, 2)``."""
    parts = zip(questioned.split(_PAIRS_AT_ONCE), reference.split(_PAIRS_AT_ONCE), strict=True)
    misfits = torch.cat([misfit(strokes[moved], strokes[fixed]) for moved, fixed in parts])
    references, reference = reference.unique(return_inverse=True)
    return torch.stack([misfits, _limits(strokes[references])[reference]], 1)


_MISFIT = PairMeasure("misfit", ("verification/copies.py",), _misfits_and_limits)


def _limits(strokes: Tensor) -> Tensor:
    return (MISFIT_A_RADIUS * path_length(strokes)).clamp(*MISFIT_BOUNDS)


def path_length(strokes: Tensor) -> Tensor:
    """About the length in radii: the sum of the gaps between evenly spread points."""
    points = strokes[:, :_LENGTH_POINTS, :2]
    return torch.cdist(points, points).topk(2, largest=False).values[..., 1].sum(1)


def misfit(moved: Tensor, fixed: Tensor) -> Tensor:
    """How far ``moved`` stays from ``fixed`` under the best view of it, or infinity if unalike.

    It is the root mean square over the points that fit best, in units of the signature's spread.
    """
    found = moved.new_full((len(moved),), torch.inf)
    if not len(moved):
        return found
    (own_axis, _), (axis, spread) = _axes(moved), _axes(fixed)
    poses = turned(
        moved[:, None], torch.stack([0 * axis, axis - own_axis, axis - own_axis + math.pi], 1)
    )
    likeness, best = (outline(poses) * outline(fixed)[:, None]).sum(-1).max(1)
    if len(close := (likeness > _ALIKE).nonzero()[:, 0]):
        points = _placed(poses[close, best[close]], fixed[close])
        found[close] = _aligned_misfit(points, fixed[close], spread[close])
    return found


def _moments(strokes: Tensor) -> Tensor:
    xy = strokes[..., :2]
    return (xy * strokes[..., 3:4]).mT @ xy + 1e-5 * torch.eye(2)


def _axes(strokes: Tensor) -> tuple[Tensor, Tensor]:
    """The angle of the long axis, and the geometric mean of the spreads along both axes."""
    moments = _moments(strokes)
    angle = (2 * moments[:, 0, 1]).atan2(moments[:, 0, 0] - moments[:, 1, 1]) / 2
    return angle, moments.det() ** 0.25


def _placed(moved: Tensor, fixed: Tensor) -> Tensor:
    """The points under the affine map that most of their look-alikes agree on.

    Centres and radii alone would not do, as a copy may have lost an end.
    """
    points, targets = moved[:, :_POINTS, :2], fixed[:, : 3 * _POINTS, :2]
    cell = moved.new_full((len(moved),), _CELL)
    own, other = (
        neighbourhoods(*each, cell, 3, "auto") for each in ((moved, points), (fixed, targets))
    )
    offsets = targets.take_along_dim((own @ other.mT).argmax(2, True), 1) - points
    terms, shift = pad(points, (0, 1), value=1), offsets.median(1, keepdim=True).values
    for reach in _REACHES:
        weighted = terms / (1 + (offsets - shift).square().sum(-1, keepdim=True) / reach**2) ** 2
        normal = weighted.mT @ terms + 1e-3 * torch.eye(3)
        shift = terms @ torch.linalg.solve(normal, weighted.mT @ offsets)
    return points + shift


def _aligned_misfit(points: Tensor, fixed: Tensor, spread: Tensor) -> Tensor:
    """Iterated closest points, in which a point may slide along its stroke."""
    count = int(_FITTING * points.shape[1])
    # Single precision would lose small distances in these products.
    fixed, points = fixed.double(), points.double()
    found, hopeful = spread.clone(), torch.arange(len(points))
    damping = 1e-3 * torch.eye(10).to(fixed)
    for rounds in range(1, _ROUNDS + 1):
        targets = fixed[..., :2]
        halves = targets.square().sum(-1)[:, None] / 2
        closest = halves.baddbmm(points, targets.mT.contiguous(), alpha=-1).argmin(2, True)
        nearest = fixed.take_along_dim(closest, 1)
        normal = torch.stack([-nearest[..., 2].sin(), nearest[..., 2].cos()], -1)
        # The two products follow the keystone of a photo.
        terms = pad(torch.cat([points, points * points[..., :1]], -1), (0, 1), value=1)
        offset = nearest[..., :2] - points
        across = (offset * normal).sum(-1)
        # Sliding is not free, or a point beyond a stroke's end would fit it.
        squared = across.square() + 0.1 * offset.square().sum(-1)
        fitting = squared <= squared.kthvalue(count, 1, keepdim=True).values
        distance = ((squared * fitting).sum(1) / fitting.sum(1)).sqrt().float()
        # Any signature fits once it is folded onto a single stroke, so its own spread counts too.
        found[hopeful] = distance / spread[hopeful].minimum(_spread(points, fitting))
        slopes = (terms[..., None] * normal[..., None, :]).flatten(2) * fitting[..., None]
        step = torch.linalg.solve(slopes.mT @ slopes + damping, slopes.mT @ across[..., None])
        points = points + terms @ step.view(-1, 5, 2)
        if rounds >= _EARLY_ROUNDS:
            goes_on = found[hopeful] <= _HOPELESS
            hopeful, points, fixed = hopeful[goes_on], points[goes_on], fixed[goes_on]
        if not len(hopeful):
            break
    return found


def _spread(points: Tensor, chosen: Tensor) -> Tensor:
    """The geometric mean of the ``chosen`` points' spreads along their two axes."""
    shares = (chosen / chosen.sum(1, keepdim=True))[..., None]
    centred = points - (shares * points).sum(1, keepdim=True)
    return ((shares * centred).mT @ centred).det().clamp(min=1e-20).float() ** 0.25
