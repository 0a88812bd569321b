"""Riemannian dissimilarity vectors between two signatures' SPD matrices."""

from dataclasses import dataclass
from typing import ClassVar, get_args

import torch
from torch import Tensor

from rdv_torch.compute import Backend, items_at_once
from rdv_torch.descriptors import Form
from rdv_torch.errors import require_choice
from rdv_torch.geometry import Pole, distance, embed, powm, rdv, resolve_measure
from rdv_torch.geometry.measures import MeasureLike
from rdv_torch.spaces.base import Featurewise

#: The pairs in one step on a CPU, and the copies of its descriptor that a pair needs.
_PAIRS_AT_ONCE, _COPIES = 2048, 6


@dataclass(frozen=True)
class Riemannian(Featurewise):
    """Features are the tangent vectors at the identity.

    At the local pole the distance is the measure's own δ, summed in squares over the segments. At
    the common pole it is the distance between the features: for AIRM, the log-Euclidean one.
    """

    measure: MeasureLike = "airm"
    pole: Pole = "common"
    #: Local pole: express the vector in the frame in which the reference is the identity.
    whiten: bool = False
    #: Local pole: drop the vector's signs.
    absolute: bool = False
    backend: Backend = "auto"

    kind: ClassVar[str] = "riemannian"
    form: ClassVar[Form] = "matrices"

    def __post_init__(self) -> None:
        require_choice("pole", self.pole, get_args(Pole))
        resolve_measure(self.measure)

    @property
    def symmetric(self) -> bool:
        """Whether reference and question can swap. A subclass may compare in its own way."""
        return self.pole == "common" and type(self) is Riemannian

    def features(self, descriptors: Tensor) -> Tensor:
        return embed(descriptors, self.measure, self.backend).float()

    def vectors(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        if self.pole == "common":
            return super().vectors(descriptors, reference, questioned)
        if self.whiten:
            poles, place = reference.unique(return_inverse=True)
            inverse_roots = powm(descriptors[poles], -0.5)
        parts = []
        size = _pairs_at_once(descriptors)
        for start in range(0, len(reference), size):
            some = slice(start, start + size)
            y = descriptors[questioned[some]]
            if self.whiten:
                root = inverse_roots[place[some]]
                part = embed(root @ y @ root, self.measure, self.backend)
            else:
                part = rdv(descriptors[reference[some]], y, self.measure, "local", self.backend)
            parts.append((part.abs() if self.absolute else part).float())
        return torch.cat(parts)

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        if self.pole == "common":
            return super().distances(descriptors, reference, questioned)
        size = _pairs_at_once(descriptors)
        squared = [
            distance(descriptors[x], descriptors[y], self.measure, True, self.backend).sum(1)
            for x, y in zip(reference.split(size), questioned.split(size), strict=True)
        ]
        return torch.cat(squared).clamp(min=0).sqrt().float()


def _pairs_at_once(descriptors: Tensor) -> int:
    return items_at_once(descriptors.device, _COPIES * descriptors[:1].nbytes, _PAIRS_AT_ONCE)
