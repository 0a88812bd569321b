"""A learned distance from a question's SPD matrices to those of a set of references."""

from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.geometry import embed

#: How far a question must lie along the references' own differences to be half forgiven, as a
#: share of a genuine signature's usual squared distance.
_FORGIVENESS = 0.5
#: A segment's squared distance, usually near 1, counts as at least this. No segment that agrees
#: by chance, or is empty in both images, can then outweigh the others.
_LEAST_DISTANCE = 0.05


class LearnedDistance(NamedTuple):
    """The weights of the distance, for S segments of d × d matrices and k directions in each.

    A segment's matrix X becomes the point z = Pᵀ vec_I(Ψ(I, W X W)). The difference of two such
    points is their signed common-pole RDV at the pole W⁻², seen along the directions P.

    Args:
        congruence: W, SPD ``(S, d, d)``.
        projection: P, ``(S, d(d+1)/2, k)``, scaled so that a writer's points vary by about 1.
        emphasis: The weight of each direction, ``(S, k)``.
        shares: The weight of each segment, ``(S,)``. They add up to 1.
        prior: How many references the usual variance of 1 is worth, ``(S, 1)``.

    >>> one = torch.ones(1, 1)
    >>> distance = LearnedDistance(one[None], one[None], one, one[0], one)
    >>> points = distance.points(torch.tensor([1.0, 2.0, 1.5, 30.0]).view(4, 1, 1, 1))
    >>> near, far = distance.scores(points[None, :2], points[None, 2:])[0]
    >>> bool(near > far)
    True
    """

    congruence: Tensor
    projection: Tensor
    emphasis: Tensor
    shares: Tensor
    prior: Tensor

    def points(self, matrices: Tensor, backend: Backend = "auto") -> Tensor:
        """``(images, ..., S, d, d)`` to float32 ``(images, ..., S, k)``."""
        # With the segments first, each one's matrices meet its W in one large product.
        stacked = matrices.flatten(0, -4).transpose(0, 1)
        half = (stacked.flatten(1, 2) @ self.congruence).view(stacked.shape)
        moved = (half.mT.flatten(1, 2) @ self.congruence).view(stacked.shape)
        points = embed(moved, "airm", backend).float() @ self.projection
        return points.transpose(0, 1).unflatten(0, matrices.shape[:-3])

    def scores(self, references: Tensor, questioned: Tensor) -> Tensor:
        """−log of each question's distance from each set of references; higher is genuine.

        The question is set against the references' mean. What the references themselves vary in
        counts for less: coordinate by coordinate, and along their own differences, which is how
        a second pen or a changing slant shows in all segments at once.

        Args:
            references: Points, ``(sets, references, S, k)``.
            questioned: Points, ``(sets, questions, S, k)``, or ``(1, ...)`` for all sets alike.

        Returns:
            ``(sets, questions)``.
        """
        count = references.shape[1]
        centre = references.mean(1, keepdim=True)
        own = references - centre
        offsets = _unexplained(questioned - centre, own)
        variance = (own.square().sum(1, keepdim=True) + self.prior) / (count - 1 + self.prior)
        squared = (offsets.square() * (self.emphasis / variance)).mean(-1)
        return -(squared + _LEAST_DISTANCE).log() @ self.shares


def _unexplained(offsets: Tensor, own: Tensor) -> Tensor:
    """What is left of ``offsets`` after a ridge regression on the references' ``own`` offsets."""
    basis = own.flatten(2)
    ridge = _FORGIVENESS * basis.shape[-1] * torch.eye(basis.shape[1], device=basis.device)
    amounts = torch.linalg.solve(basis @ basis.mT + ridge, basis @ offsets.flatten(2).mT)
    return offsets - (amounts.mT @ basis).view_as(offsets)
