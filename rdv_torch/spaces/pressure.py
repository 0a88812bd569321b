"""Whether two signatures are heavy and light in the same places."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rdv_torch.descriptors.pressure import CONTRAST, PRESSURE, SLOPES
from rdv_torch.errors import InputError
from rdv_torch.spaces.matching import Matching

#: A keypoint's partners count e times less for each step of this size in their squared distance.
_SOFTNESS = 0.04
#: The exponential of less than this would be a denormal number, which is very slow.
_LEAST_EXPONENT = -70.0
#: Mass and peak have one column each and their slopes two, and all four count the same.
_LEVELS, _SLOPES = slice(2), slice(2, 6)
#: What each unit of difference in the contrast, and in the mean slope, adds to the distance.
_CONTRAST_PRICE, _DRIFT_PRICE = 0.1, 0.27


@dataclass(frozen=True)
class PressureMatching(Matching):
    """1 − the correlation between the pressure at each keypoint and at its partners.

    Partners are found by shape alone, as ``Matching`` finds them, and both ways. So the distance is
    0 for a copy, and about 1 where the pressures have nothing in common or one of them is flat.

    A correlation is blind to how much the pressure varies, and to which way the strokes pale on
    the whole. So differences in the contrast and in the mean slope are added.
    """

    keypoints: int = 320
    cells: Sequence[float] = (0.07, 0.21)

    kind: ClassVar[str] = "pressure_matching"

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        if descriptors.shape[-1] <= CONTRAST:
            raise InputError("dissimilarity=pressure compares what descriptor=pressure gives")
        return super().distances(descriptors, reference, questioned)

    def read(self, squared: Tensor, known: Tensor, asked: Tensor) -> Tensor:
        kinship = squared.mul_(-1 / _SOFTNESS).clamp_(min=_LEAST_EXPONENT).exp_()
        # From here on, the second axis is the reference and then the question.
        both = torch.stack([known, asked], 1)
        pressures = both[:, :, : self.keypoints, PRESSURE].mT
        own, other = pad(pressures, (0, 0, 0, 1), value=1).unbind(1)
        sums = torch.stack([other @ kinship.mT, own @ kinship], 1)
        agreement = _correlations(pressures, sums[:, :, :-1] / sums[:, :, -1:]).mean(1)
        contrast = known[:, 0, CONTRAST] - asked[:, 0, CONTRAST]
        drift = (known[..., SLOPES] - asked[..., SLOPES]).mean(1)
        return (
            1
            - (agreement[:, _LEVELS].mean(1) + agreement[:, _SLOPES].mean(1)) / 2
            + _CONTRAST_PRICE * contrast.abs()
            + _DRIFT_PRICE * drift.norm(dim=1)
        )


def _correlations(first: Tensor, second: Tensor) -> Tensor:
    """Along the last axis."""
    both = torch.stack([first, second])
    both = normalize(both - both.mean(-1, keepdim=True), dim=-1, eps=1e-3)
    return (both[0] * both[1]).sum(-1)
