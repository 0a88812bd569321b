"""Finding a signature that lies on another more closely than a hand repeats itself.

There are two signs. The path of a copy fits its original's under one view, however it was stretched
or cropped. And even if it was warped, it matches in shape and ink together as no second signature
does. Both need a close match in both directions first, which no folded or shrunken path has.
"""

from collections.abc import Sequence
from itertools import chain, product
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from rdv_torch.caching.pairs import Pair
from rdv_torch.descriptors.neighbourhoods import neighbourhoods
from rdv_torch.descriptors.pressure import smoothness
from rdv_torch.descriptors.strokes import complexity, moments, path_length
from rdv_torch.imaging import Sample
from rdv_torch.ink.coarsening import SMALL
from rdv_torch.spaces import PressureMatching
from rdv_torch.systems.pairwise import PairMeasure
from rdv_torch.systems.turning import turns_towards
from rdv_torch.verification.resemblance import RESEMBLANCE, SHAPE, shape_resemblance

#: The ``certainties`` from which a pair may be one signature twice, and from which it must be.
POSSIBLE, CERTAIN = 0, 1
#: Anyone can repeat a path of less ``complexity``: a line, a tick, a cross or plain initials.
LEAST_COMPLEXITY = 8.7
#: No copy resembles its original less in shape than this, unless it has lost much of its path.
_LEAST_RESEMBLANCE = 0.8

#: The first sign is measured in this misfit for each radius of the path's length, because a hand
#: repeats a short and simple path far more closely than a long one.
MISFIT_A_RADIUS = 0.00065
#: Rescanning alone gives a misfit near the first bound. Beyond the second, any hand may fit.
MISFIT_BOUNDS = (0.005, 0.011)
#: In that unit, the misfits of a possible copy and of a certain one. The steadiest hands reach 2.
_MISFITS = (1.7, 1.25)

#: The second sign is the resemblance in shape plus this share of that in pressure.
_INK_SHARE = 0.35
#: Its values for a possible copy and a certain one. Few pairs of genuine scans reach the first.
_MATCHES = (1.64, 1.9)
#: Smooth ink, as from a pad, matches more easily. Within this range, each unit of smoothness takes
#: as much off the match.
_SMOOTH = (0.3, 0.53)
#: The resemblance to the third closest reference from which a hand is steady, and very steady.
_STEADY = (1.03, 1.3)
#: Few pixels take about this much off the certainty of a copy.
_WORN = 0.8
#: The path is fitted only from this match on, which every copy with most of its path has.
_WORTH_FITTING = 1.1

_POINTS, _ROUNDS, _PAIRS_AT_ONCE = 96, 8, 32
#: In radii: the cell of a point's neighbourhood, and how far a look-alike may disagree each round.
_CELL, _REACHES = 0.1, (0.2, 0.15, 0.1, 0.07, 0.05, 0.03)
#: The share of points that must fit; a pasted copy may lose a flourish or gain a stray mark.
_FITTING = 0.8
#: A copy is within the bounds after two rounds, and later ones take off a few percent. So the fit
#: of a pair stops there unless it has come below this misfit.
_EARLY_ROUNDS, _HOPELESS = 2, 2 * MISFIT_BOUNDS[1]


class Suspicion(NamedTuple):
    """The ``name`` of the reference that a signature may be a copy of, and whether it must be."""

    name: str
    is_certain: bool


def are_copies(references: Sequence[Sample], sample: Sample) -> list[bool]:
    """For each reference, whether ``sample`` is the same signature once more, any way up."""
    if not references:
        return []
    turns = turns_towards([sample], [[reference] for reference in references])[:, 0].tolist()
    poses = {turn: sample.turned(turn) for turn in turns}
    pairs = [(reference, poses[turn]) for reference, turn in zip(references, turns, strict=True)]
    return (certainties(pairs, RESEMBLANCE.of(pairs)[:, SHAPE]) >= CERTAIN).tolist()


def suspicions(
    groups: Sequence[Sequence[Sample]],
    samples: Sequence[Sample],
    spans: Sequence[float],
    tables: Sequence[Tensor],
) -> list[list[Suspicion | None]]:
    """For each group of references, what each sample may be a copy of.

    Args:
        groups, samples: The samples stand as the references do.
        spans: The samples' lengths in pixels.
        tables: For each group ``(references, samples)``, how alike they are in shape.
    """
    pairs = list(product(chain(*groups), samples))
    table = certainties(pairs, torch.cat(list(tables)).flatten()).view(-1, len(samples))
    found = []
    parts = table.split(list(map(len, groups)))
    for references, own, resemblances in zip(groups, parts, tables, strict=True):
        highest, places = own.max(0)
        highest -= _steadiness(resemblances)
        is_suspect = highest >= POSSIBLE - _WORN * (torch.tensor(spans) < SMALL)
        columns = places.tolist(), (highest >= CERTAIN).tolist(), is_suspect.tolist()
        found.append(
            [
                Suspicion(references[place].name, is_certain) if suspected else None
                for place, is_certain, suspected in zip(*columns, strict=True)
            ]
        )
    return found


def _steadiness(resemblances: Tensor) -> Tensor:
    """From 0 to 1. A very steady hand comes close to several references, and not just to one."""
    if len(resemblances) == 1:
        return torch.zeros_like(resemblances[0])
    third = resemblances.topk(min(3, len(resemblances)), 0).values[-1]
    return _between(_STEADY, third).clamp(0, 1)


def certainties(pairs: Sequence[Pair], resemblances: Tensor) -> Tensor:
    """How surely each pair is one signature twice, if it stands one way up and is so alike."""
    found = torch.full((len(pairs),), -torch.inf)
    if close := (resemblances > _LEAST_RESEMBLANCE).nonzero()[:, 0].tolist():
        found[close] = _CERTAINTY.of([pairs[place] for place in close])
    return found


def _certainty(descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    strokes = descriptors[..., :5]
    ink = -PressureMatching().distances(descriptors, reference, questioned).clamp(min=1e-3).log()
    match = shape_resemblance(descriptors, reference, questioned) + _INK_SHARE * ink
    smooth = smoothness(descriptors).clamp(*_SMOOTH) - _SMOOTH[0]
    found = _between(_MATCHES, match - smooth[reference].minimum(smooth[questioned]))
    units = (MISFIT_A_RADIUS * path_length(strokes)).clamp(*MISFIT_BOUNDS)
    open_pairs = ((match > _WORTH_FITTING) & (found < CERTAIN)).nonzero()[:, 0]
    for some in open_pairs.split(_PAIRS_AT_ONCE) if len(open_pairs) else ():
        misfits = misfit(strokes[questioned[some]], strokes[reference[some]])
        found[some] = found[some].maximum(_between(_MISFITS, misfits / units[reference[some]]))
    return found.masked_fill(complexity(strokes)[questioned] < LEAST_COMPLEXITY, -torch.inf)


_CODE = ("verification/copies.py", "verification/resemblance.py")
_CERTAINTY = PairMeasure("copies", _CODE, _certainty)


def _between(ends: tuple[float, float], values: Tensor) -> Tensor:
    """``POSSIBLE`` at the first end, and ``CERTAIN`` at the second."""
    return (values - ends[0]) / (ends[1] - ends[0])


def misfit(moved: Tensor, fixed: Tensor) -> Tensor:
    """How far ``moved`` stays from ``fixed`` under the best view of it.

    It is the root mean square over the points that fit best, in units of the signature's spread.
    """
    return _aligned_misfit(_placed(moved, fixed), fixed, moments(fixed).det() ** 0.25)


def _placed(moved: Tensor, fixed: Tensor) -> Tensor:
    """The points under the affine map that most of their look-alikes agree on.

    Centres and radii alone would not do, as a copy may have lost an end.
    """
    points, targets = moved[:, :_POINTS, :2], fixed[:, : 3 * _POINTS, :2]
    cell = moved.new_full((len(moved),), _CELL)
    own, other = (
        neighbourhoods(*each, cell, "auto") for each in ((moved, points), (fixed, targets))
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
