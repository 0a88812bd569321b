"""Dissimilarities between plain feature vectors."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.descriptors import Form
from rdv_torch.spaces.base import Featurewise, pairs_at_once


@dataclass(frozen=True)
class Absolute(Featurewise):
    """The dichotomy transform |a − b|, whose length is the Euclidean distance."""

    kind: ClassVar[str] = "absolute"
    form: ClassVar[Form] = "vectors"

    def features(self, descriptors: Tensor) -> Tensor:
        return descriptors.float()


@dataclass(frozen=True)
class Correlation(Absolute):
    """The distance is (1 − φ) / 2, where φ is the correlation of the two vectors."""

    kind: ClassVar[str] = "correlation"

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        flat = descriptors.flatten(1).float()
        unit = torch.nn.functional.normalize(flat - flat.mean(1, keepdim=True))
        size = pairs_at_once(unit)
        parts = zip(reference.split(size), questioned.split(size), strict=True)
        return torch.cat([(1 - (unit[a] * unit[b]).sum(1)).clamp(min=0) / 2 for a, b in parts])
