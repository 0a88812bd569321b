"""How the ink lies on the paper: Gaussians of the ten planes, in a clean image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.descriptors.base import Form
from rdv_torch.descriptors.covariance import covariances, moments_of
from rdv_torch.descriptors.settings import PLANES, CovarianceSettings
from rdv_torch.imaging import Sample


@dataclass(frozen=True)
class Ink:
    """14 matrices of 11 × 11 for each view, which is a thinning level and a smoothing.

    A segment with covariance Σ and mean μ becomes the SPD matrix [[Σ + μμᵀ, μ], [μᵀ, 1]].
    """

    views: Sequence[tuple[int, float]] = ((0, 0.0), (0, 2.0))

    kind: ClassVar[str] = "ink"
    form: ClassVar[Form] = "matrices"

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        parts = []
        for level, smoothing in self.views:
            settings = CovarianceSettings(smoothing=smoothing)
            sums, _ = moments_of(samples, settings, level, device, backend, _clean_grey)
            mean = sums[..., -1:] / sums[..., -1:, -1:].clamp(min=1)
            mean[..., -1, 0] = 1
            gaussians = mean * mean.mT
            gaussians[..., :PLANES, :PLANES] += covariances(sums, settings)
            parts.append(gaussians)
        return torch.cat(parts, 1)


def _clean_grey(sample: Sample) -> np.ndarray:
    return ~sample.darkness()
