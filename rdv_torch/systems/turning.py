"""Standing a signature the way up that its references stand.

One pose is chosen by shape before any system scores it, so a system never gets several tries. A
signature is turned only if that makes it clearly more alike, as it does no upright forgery.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from rdv_torch.caching import Store
from rdv_torch.descriptors import Pressure
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import turned
from rdv_torch.imaging import Sample
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import distance_matrix

#: The poses that are tried, in degrees clockwise. Matching makes up for what lies between them.
POSES = torch.arange(0, 360, 10)

#: Poses this near to upright are not worth a turn, because matching itself turns by 15°.
_NEARLY_UPRIGHT = 15
#: A turn must bring the distance to the references below this share of what it was.
_GAIN = 0.95
#: A pose is compared in full with this many references, those whose outline it fits best.
_CLOSEST = 3

# The built-in model reads this descriptor too, so an image is traced once for both.
_DESCRIBED = Store(Pressure(), torch.device("cpu"), "auto")


def strokes_of(samples: Sequence[Sample]) -> Tensor:
    """``(samples, points, 5)``, computed once for each sample."""
    return _DESCRIBED.get(samples)[..., :5]


def posed_outlines(strokes: Tensor) -> Tensor:
    """One signature's outline in each of the ``POSES``, ``(poses, 648)``."""
    return outline(turned(strokes, POSES.deg2rad()))


def turn_towards(sample: Sample, references: Sequence[Sample]) -> int:
    """The degrees clockwise by which ``sample`` must turn to stand as the references do, or 0."""
    own, known = strokes_of([sample])[0], strokes_of(references)
    fits = posed_outlines(own) @ outline(known).T
    fit = fits.topk(min(_CLOSEST, len(known)), 1).values.mean(1)
    best = int(fit.argmax())
    if not _NEARLY_UPRIGHT < POSES[best] < 360 - _NEARLY_UPRIGHT:
        return 0
    # An outline can look much the same upside down, so matching decides between the two.
    candidates = torch.stack([POSES[0], POSES[best], (POSES[best] + 180) % 360])
    closest = known[fits[best].argsort(descending=True)[:_CLOSEST]]
    distances = distance_matrix(Matching(), closest, turned(own, candidates.deg2rad())).mean(0)
    distances[0] *= _GAIN
    return int(candidates[distances.argmin()])


def facing(sample: Sample, references: Sequence[Sample]) -> Sample:
    """``sample``, turned if need be."""
    return sample.turned(turn_towards(sample, references))


def aligned(references: Sequence[Sample]) -> list[Sample]:
    """The references, with those that lie another way up than most turned to match."""
    if len(references) < 2:
        return list(references)
    strokes = strokes_of(references)
    outlines = outline(strokes)
    support = (outlines @ outlines.T).sum(1)
    # Between two, or two equal camps, the one that is wider than tall is the likelier upright.
    spreads = strokes[..., :2].square().mean(1)
    lead = references[int((support + 0.01 * (spreads[:, 0] - spreads[:, 1])).argmax())]
    return [each if each is lead else facing(each, [lead]) for each in references]
