"""Matching local structure: each piece of one signature finds its likeness in the other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.descriptors import Form
from rdv_torch.descriptors.neighbourhoods import neighbourhoods, outline
from rdv_torch.descriptors.strokes import POINTS, turned
from rdv_torch.errors import InputError, require_count
from rdv_torch.spaces.base import Dissimilarity

_TURN_STEP = 5
_MAX_ALLOWANCE = 0.1
_PAIRS_AT_ONCE = 2048
#: Pairs in one product; on a CPU their tables should stay in the cache.
_TILE = {"cpu": 8, "cuda": 2048}


@dataclass(frozen=True)
class Matching(Dissimilarity):
    """The mean distance from each keypoint to the most alike keypoint of the other signature.

    The question is first turned to fit the reference's outline. A keypoint is its neighbourhoods
    followed by its position, so a piece may move, at a price, to where its shape is found.
    """

    keypoints: int = 160
    #: The cell of each 3 × 3 neighbourhood, in radii of gyration of a signature as high as wide.
    cells: Sequence[float] = (0.09, 0.21)
    #: The price of moving by one radius of gyration. Wholly unlike neighbourhoods are √2 apart.
    position: float = 0.65
    #: In degrees, either way.
    max_turn: int = 15
    #: A wide pen runs close strokes together. So the distance shrinks by this share for each unit
    #: of difference between the pens' squared widths, and by 10% at most.
    pen_allowance: float = 12.0
    backend: Backend = "auto"

    kind: ClassVar[str] = "matching"
    form: ClassVar[Form] = "strokes"

    def __post_init__(self) -> None:
        require_count("dissimilarity.keypoints", self.keypoints)
        require_count("dissimilarity.max_turn", self.max_turn, least=0)
        if self.keypoints > POINTS or not self.cells or min(self.cells) <= 0:
            raise InputError(f"matching needs cells above 0 and at most {POINTS} keypoints")

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        parts = zip(reference.split(_PAIRS_AT_ONCE), questioned.split(_PAIRS_AT_ONCE), strict=True)
        found = torch.cat([self.mismatches(descriptors, *part).mean((1, 2)) for part in parts])
        pens = descriptors[:, 0, 4].square()
        allowance = self.pen_allowance * (pens[reference] - pens[questioned]).abs()
        return found * (1 - allowance.clamp(max=_MAX_ALLOWANCE))

    def mismatches(self, strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """``(pairs, 2, keypoints)``: the reference's distances, then the question's."""
        references, reference = reference.unique(return_inverse=True)
        questions, questioned = questioned.unique(return_inverse=True)
        steps = self.max_turn // _TURN_STEP
        angles = math.radians(_TURN_STEP) * torch.arange(-steps, steps + 1, device=strokes.device)
        known = strokes[references]
        poses = turned(strokes[questions, None], angles)
        fits = outline(poses, self.backend) @ outline(known, self.backend).T
        best = questioned * len(angles) + fits[questioned, :, reference].argmax(1)
        used, questioned = best.unique(return_inverse=True)

        # With these two columns added, a product of rows is their squared distance.
        left = self._keypoints(known)
        right = self._keypoints(poses.flatten(0, 1)[used])
        left = torch.cat([left, _squares(left), torch.ones_like(left[..., :1])], -1)
        right = torch.cat([-2 * right, torch.ones_like(right[..., :1]), _squares(right)], -1)
        right = right.mT.contiguous()
        tile = _TILE[strokes.device.type]
        found = []
        for rows, columns in zip(reference.split(tile), questioned.split(tile), strict=True):
            squared = left.index_select(0, rows) @ right.index_select(0, columns)
            found.append(torch.stack([squared.amin(2), squared.amin(1)], 1))
        return torch.cat(found).clamp_(min=0).sqrt_()

    def _keypoints(self, strokes: Tensor) -> Tensor:
        xy = strokes[..., :2]
        centres = xy[:, : self.keypoints]
        # A long signature has small letters for its radius, so its cells shrink with its height.
        spread = (xy * strokes[..., 3:4]).mT @ xy
        unit = (4 * spread.det()).clamp(min=1e-4) ** (1 / 8)
        found = [neighbourhoods(strokes, centres, c * unit, 3, self.backend) for c in self.cells]
        return torch.cat([torch.cat(found, -1) / len(found) ** 0.5, self.position * centres], -1)


def _squares(rows: Tensor) -> Tensor:
    return rows.square().sum(-1, keepdim=True)
