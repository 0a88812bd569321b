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
_SHARES = (1 / 4, 1 / 4, 1 / 8, 1 / 8, 1 / 8, 1 / 8)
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
        pressures = descriptors[:, : self.keypoints, PRESSURE]
        found = []
        for rows, columns, squared in self.tables(descriptors, reference, questioned):
            kinship = squared.mul_(-1 / _SOFTNESS).clamp_(min=_LEAST_EXPONENT).exp_()
            known, asked = pressures[rows], pressures[columns]
            both = _agreement(known, kinship, asked) + _agreement(asked, kinship.mT, known)
            found.append(1 - both / 2)
        contrast, drift = descriptors[:, 0, CONTRAST], descriptors[..., SLOPES].mean(1)
        return (
            torch.cat(found)
            + _CONTRAST_PRICE * (contrast[reference] - contrast[questioned]).abs()
            + _DRIFT_PRICE * (drift[reference] - drift[questioned]).norm(dim=1)
        )


def _agreement(own: Tensor, kinship: Tensor, other: Tensor) -> Tensor:
    """The mean correlation between the columns of ``own`` and of their partners in ``other``."""
    sums = kinship @ pad(other, (0, 1), value=1)
    partners = sums[..., :-1] / sums[..., -1:]
    own, partners = (
        normalize(x - x.mean(1, keepdim=True), dim=1, eps=1e-3) for x in (own, partners)
    )
    return (own * partners).sum(1) @ own.new_tensor(_SHARES)
