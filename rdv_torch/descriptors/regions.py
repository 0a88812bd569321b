"""The descriptor of the learned metric: many regions of a signature, each as one SPD matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, map_in_threads
from rdv_torch.descriptors.base import Form
from rdv_torch.descriptors.covariance import moments_of
from rdv_torch.descriptors.directions import canvas_of, direction_moments
from rdv_torch.descriptors.settings import PLANES, CovarianceSettings
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample
from rdv_torch.ink.threshold import histogram, read_tones
from rdv_torch.ink.tracing import skeleton

#: It keeps the matrices well enough conditioned for float32.
_RIDGE = 1e-3
#: So few canvases at once stay in a CPU's cache.
_CANVASES_AT_ONCE = {"cpu": 4, "cuda": 256}


@dataclass(frozen=True)
class Regions:
    """Float32 ``(segments, 11, 11)``: in each region, the mean of zzᵀ for z = (planes, 1).

    That one matrix holds the planes' mean and their covariance.

    Args:
        smoothings: For each σ, the paper's 14 segments and ten planes of the unthinned ink.
        directions: Whether 60 more segments describe the directions of the ink's edges.
        cleans: Whether it reads the clean ink, and not the scan with its paper's tone divided out.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> sample = Sample.from_pixels(signature(0, 1, 1, forged=False), "drawn")
    >>> Regions().describe([sample], torch.device("cpu"), "auto").shape
    torch.Size([1, 102, 11, 11])
    """

    smoothings: Sequence[float] = (0.0, 2.0, 4.0)
    directions: bool = True
    cleans: bool = False

    kind: ClassVar[str] = "regions"
    form: ClassVar[Form] = "matrices"

    def __post_init__(self) -> None:
        if not isinstance(self.smoothings, list | tuple) or not (
            self.smoothings or self.directions
        ):
            raise InputError("descriptor.smoothings must be a list, such as [0,2]")

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        greys = dict(zip(samples, map_in_threads(self._grey, samples), strict=True))
        parts = []
        for smoothing in self.smoothings:
            settings = CovarianceSettings(smoothing=smoothing)
            sums, _ = moments_of(samples, settings, 0, device, backend, greys.__getitem__)
            means = sums / sums[..., -1:, -1:].clamp(min=1)
            means[..., -1, -1] = 1  # which it is already, unless the segment is empty
            means[..., :PLANES, :PLANES] += _RIDGE * torch.eye(PLANES, device=device)
            parts.append(means.float())
        if self.directions:
            canvases = map_in_threads(lambda s: _canvas(greys[s], s.name, backend), samples)
            ink = torch.from_numpy(np.stack(list(canvases))).to(device)
            batches = ink.split(_CANVASES_AT_ONCE[device.type])
            parts.append(torch.cat([direction_moments(batch / 255) for batch in batches]))
        return torch.cat(parts, 1)

    def _grey(self, sample: Sample) -> np.ndarray:
        return ~sample.darkness() if self.cleans else sample.load()


def _canvas(grey: np.ndarray, name: str, backend: Backend) -> np.ndarray:
    is_ink = read_tones(torch.tensor([histogram(grey)]), [name]).is_ink[0].numpy()
    return canvas_of(skeleton(is_ink[grey], levels=0, kernels=backend != "torch"))
