"""Matching local structure: each piece of one signature finds its likeness in the other."""

import math
from collections.abc import Iterator, Sequence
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
#: The entries of the tables in one product; on a CPU they should stay in the cache.
_TILE = {"cpu": 200_000, "cuda": 50_000_000}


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
    #: 1 takes the mean of the keypoints' distances, and 2 their root mean square.
    power: int = 1
    #: Slant is a habit too, so each degree of a turn must raise the outlines' cosine by this much.
    turn_price: float = 0.0
    backend: Backend = "auto"

    kind: ClassVar[str] = "matching"
    form: ClassVar[Form] = "strokes"

    def __post_init__(self) -> None:
        require_count("dissimilarity.keypoints", self.keypoints)
        require_count("dissimilarity.power", self.power)
        require_count("dissimilarity.max_turn", self.max_turn, least=0)
        if self.keypoints > POINTS or not self.cells or min(self.cells) <= 0:
            raise InputError(f"matching needs cells above 0 and at most {POINTS} keypoints")

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        mismatches = self.mismatches(descriptors, reference, questioned)
        found = mismatches.pow(self.power).mean((1, 2)).pow(1 / self.power)
        pens = descriptors[:, 0, 4].square()
        allowance = self.pen_allowance * (pens[reference] - pens[questioned]).abs()
        return found * (1 - allowance.clamp(max=_MAX_ALLOWANCE))

    def mismatches(self, strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """``(pairs, 2, keypoints)``: the reference's distances, then the question's."""
        tables = self.tables(strokes, reference, questioned)
        found = [torch.stack([squared.amin(2), squared.amin(1)], 1) for *_, squared in tables]
        return torch.cat(found).clamp_(min=0).sqrt_()

    def tables(
        self, strokes: Tensor, reference: Tensor, questioned: Tensor
    ) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """A few pairs at a time, in order: their two indices, and their keypoints' distances.

        Those are squared, and ``(pairs, reference's keypoints, question's keypoints)``.
        """
        tile = _TILE[strokes.device.type] // self.keypoints**2 + 1
        for pairs in zip(
            reference.split(_PAIRS_AT_ONCE), questioned.split(_PAIRS_AT_ONCE), strict=True
        ):
            known, rows, posed, columns = self._facing(strokes, *pairs)
            # With these two columns added, a product of rows is their squared distance.
            left, right = self._keypoints(known), self._keypoints(posed)
            left = torch.cat([left, _squares(left), torch.ones_like(left[..., :1])], -1)
            right = torch.cat([-2 * right, torch.ones_like(right[..., :1]), _squares(right)], -1)
            right = right.mT.contiguous()
            for start in range(0, len(rows), tile):
                some = slice(start, start + tile)
                squared = left.index_select(0, rows[some]) @ right.index_select(0, columns[some])
                yield pairs[0][some], pairs[1][some], squared

    def _facing(
        self, strokes: Tensor, reference: Tensor, questioned: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The distinct references and each pair's index in them; likewise the turned questions."""
        references, reference = reference.unique(return_inverse=True)
        questions, questioned = questioned.unique(return_inverse=True)
        steps = self.max_turn // _TURN_STEP
        degrees = _TURN_STEP * torch.arange(-steps, steps + 1, device=strokes.device)
        known = strokes[references, :, :5]
        poses = turned(strokes[questions, None, :, :5], math.radians(1) * degrees)
        fits = outline(poses, self.backend) @ outline(known, self.backend).T
        fits = fits[questioned, :, reference] - self.turn_price * degrees.abs()
        used, questioned = (questioned * len(degrees) + fits.argmax(1)).unique(return_inverse=True)
        return known, reference, poses.flatten(0, 1)[used], questioned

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
