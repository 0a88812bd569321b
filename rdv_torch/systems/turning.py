"""Standing a signature the way up that its references stand.

One pose is chosen by shape before any system scores it, so a system never gets several tries. A
signature is turned only if that makes it clearly more alike, as it does no upright forgery.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import turned
from rdv_torch.imaging import Sample
from rdv_torch.spaces import Matching
from rdv_torch.systems.pairwise import PairMeasure, strokes_of

#: The poses that are tried, in degrees clockwise. Matching makes up for what lies between them.
POSES = torch.arange(0, 360, 10)

#: Poses this near to upright are not worth a turn, because matching itself turns by 15°.
_NEARLY_UPRIGHT = 15
#: A turn must bring the distance to the references below this share of what it was.
_GAIN = 0.95
#: A pose is compared in full with this many references, those whose outline it fits best.
_CLOSEST = 3
_CODE = ("systems/turning.py",)


def posed_outlines(strokes: Tensor) -> Tensor:
    """One signature's outline in each of the ``POSES``, ``(poses, 648)``."""
    return outline(turned(strokes[..., :5], POSES.deg2rad()))


def turns_towards(samples: Sequence[Sample], groups: Sequence[Sequence[Sample]]) -> Tensor:
    """The degrees clockwise by which each sample must turn to stand as each group of references.

    The result is ``(groups, samples)``, and 0 where a sample stands well as it is.
    """
    turns = torch.zeros(len(groups), len(samples), dtype=torch.int64)
    tables = PairMeasure("outline fits", _CODE, _outline_fits).tables(groups, samples)
    for row, (references, fits) in enumerate(zip(groups, tables, strict=True)):
        best = fits.topk(min(_CLOSEST, len(references)), 0).values.mean(0).argmax(1)
        is_askew = (POSES[best] > _NEARLY_UPRIGHT) & (POSES[best] < 360 - _NEARLY_UPRIGHT)
        for column in is_askew.nonzero()[:, 0].tolist():
            order = fits[:, column, best[column]].argsort(descending=True)
            closest = [references[k] for k in order[:_CLOSEST].tolist()]
            turns[row, column] = _best_turn(samples[column], closest, int(POSES[best[column]]))
    return turns


def facing(sample: Sample, references: Sequence[Sample]) -> Sample:
    """``sample``, turned if need be."""
    return sample.turned(int(turns_towards([sample], [references])))


def aligning_turns(references: Sequence[Sample]) -> list[int]:
    """The turns that make the references which lie another way up stand as most do."""
    if len(references) < 2:
        return [0] * len(references)
    strokes = strokes_of(references)
    outlines = outline(strokes)
    support = (outlines @ outlines.T).sum(1)
    # Between two, or two equal camps, the one that is wider than tall is the likelier upright.
    spreads = strokes[..., :2].square().mean(1)
    lead = references[int((support + 0.01 * (spreads[:, 0] - spreads[:, 1])).argmax())]
    return turns_towards(references, [[lead]])[0].tolist()


def _outline_fits(strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    """``(pairs, poses)``: the cosine of the two outlines, with the question in each pose."""
    references, reference = reference.unique(return_inverse=True)
    questions, questioned = questioned.unique(return_inverse=True)
    known = outline(strokes[references, :, :5])
    fits = torch.stack([posed_outlines(own) @ known.T for own in strokes[questions]])
    return fits[questioned, :, reference]


def _best_turn(sample: Sample, references: Sequence[Sample], pose: int) -> int:
    """An outline can look much the same upside down, so matching decides between the two."""
    candidates = [0, pose, (pose + 180) % 360]
    measure = PairMeasure(f"turned {pose}", _CODE, partial(_posed_distances, candidates))
    distances = measure.table(references, [sample])[:, 0].mean(0)
    distances[0] *= _GAIN
    return candidates[distances.argmin()]


def _posed_distances(
    turns: list[int], strokes: Tensor, reference: Tensor, questioned: Tensor
) -> Tensor:
    """``(pairs, turns)``."""
    degrees = torch.tensor(turns).repeat(len(reference))
    reference, questioned = (side.repeat_interleave(len(turns)) for side in (reference, questioned))
    return Matching().turned_distances(strokes, reference, questioned, degrees).view(-1, len(turns))
