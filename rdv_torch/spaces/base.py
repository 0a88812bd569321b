"""How two descriptors differ. Pairs are two tensors of indices into one batch of descriptors."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.descriptors import Form


class Dissimilarity(ABC):
    """Compares pairs within one batch of descriptors, ``(images, ...)``.

    ``reference`` and ``questioned`` are ``(pairs,)`` indices into that batch.

    >>> from rdv_torch.spaces import Absolute
    >>> descriptors = torch.tensor([[[0.0, 0.0]], [[3.0, 4.0]]])  # (images, segments, features)
    >>> Absolute().distances(descriptors, torch.tensor([0, 1]), torch.tensor([1, 1]))
    tensor([5., 0.])
    """

    #: The form of descriptor that it compares.
    form: ClassVar[Form]

    @abstractmethod
    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """``(pairs,)``: entries of the dissimilarity matrix."""


class Featurewise(Dissimilarity):
    """A dissimilarity that has coordinates, and so also spans a feature space and an FD-space."""

    @abstractmethod
    def features(self, descriptors: Tensor) -> Tensor:
        """Float32 ``(images, segments, features)``."""

    def vectors(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """Float32 ``(pairs, segments, features)``; by default the features' absolute difference."""
        points = self.features(descriptors)
        differences = points.index_select(0, reference)
        size = pairs_at_once(points)
        for part, others in zip(differences.split(size), questioned.split(size), strict=True):
            part.sub_(points.index_select(0, others)).abs_()
        return differences

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        size = pairs_at_once(descriptors)
        parts = zip(reference.split(size), questioned.split(size), strict=True)
        return torch.cat([self.vectors(descriptors, *part).norm(dim=(1, 2)) for part in parts])


def pairs_at_once(descriptors: Tensor) -> int:
    """How many pairs of these fit in some tens of megabytes."""
    return max(64, 2**23 // descriptors.shape[1:].numel())


def all_pairs(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Both batches joined, and the indices of each of ``first`` with each of ``second``."""
    joined = torch.cat([first, second])
    indices = torch.arange(len(joined), device=joined.device).split([len(first), len(second)])
    reference, questioned = torch.cartesian_prod(*indices).unbind(1)
    return joined, reference, questioned


def distance_matrix(dissimilarity: Dissimilarity, prototypes: Tensor, questioned: Tensor) -> Tensor:
    """``(prototypes, questioned)``."""
    found = dissimilarity.distances(*all_pairs(prototypes, questioned))
    return found.view(len(prototypes), len(questioned))
