"""The space of Riemannian dissimilarity vectors between two signatures' covariance matrices."""

from dataclasses import dataclass
from typing import get_args

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.errors import require_choice
from rdv_torch.geometry import Pole, embed, powm, rdv, resolve_measure
from rdv_torch.geometry.measures import MeasureLike

_PAIRS_AT_ONCE = 2048


@dataclass(frozen=True)
class RdvSpace:
    """``whiten`` and ``absolute`` vary the local pole's vector, which by default is signed."""

    measure: MeasureLike = "airm"
    pole: Pole = "common"
    #: Express the vector in the frame in which the reference is the identity.
    whiten: bool = False
    absolute: bool = False
    backend: Backend = "auto"

    def __post_init__(self) -> None:
        require_choice("pole", self.pole, get_args(Pole))
        resolve_measure(self.measure)

    def vectors(self, matrices: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """Float32 ``(pairs, segments, 55)`` for index pairs into ``(images, segments, d, d)``."""
        if self.pole == "common":
            points = embed(matrices, self.measure, self.backend).float()
            return points.index_select(0, reference).sub_(points.index_select(0, questioned)).abs_()
        inverse_roots = powm(matrices, -0.5) if self.whiten else None
        parts = []
        for x, y in zip(
            reference.split(_PAIRS_AT_ONCE), questioned.split(_PAIRS_AT_ONCE), strict=True
        ):
            if inverse_roots is None:
                part = rdv(matrices[x], matrices[y], self.measure, "local", self.backend)
            else:
                whitened = inverse_roots[x] @ matrices[y] @ inverse_roots[x]
                part = embed(whitened, self.measure, self.backend)
            parts.append((part.abs() if self.absolute else part).float())
        return torch.cat(parts)
