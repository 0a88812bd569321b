"""What the grid descriptors share: the ink's bounding box, stretched onto one canvas."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, pad

from rdv_torch.compute import Backend, map_in_threads
from rdv_torch.descriptors.base import Form
from rdv_torch.imaging import Sample
from rdv_torch.imaging.threshold import ink_threshold
from rdv_torch.imaging.tracing import ink_pixels

#: Rows and columns; every grid in use divides them.
CANVAS = (100, 300)

_IMAGES_AT_ONCE = 16


class GridDescriptor(ABC):
    form: ClassVar[Form] = "vectors"

    @abstractmethod
    def features(self, ink: Tensor) -> Tensor:
        """``(images, 100, 300)``, ink from 0 to 1, to ``(images, segments, features)``."""

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        canvases = map_in_threads(lambda sample: _canvas(sample, backend != "torch"), samples)
        ink = torch.from_numpy(np.stack(list(canvases))).to(device)
        with torch.backends.cudnn.flags(enabled=False):  # its filters round to TF32 by default
            return torch.cat([self.features(part / 255) for part in ink.split(_IMAGES_AT_ONCE)])


@dataclass(frozen=True)
class Columns(GridDescriptor):
    """The ink density of a grid's cells, a segment for each column from left to right."""

    rows: int = 10
    columns: int = 50

    kind: ClassVar[str] = "columns"

    def features(self, ink: Tensor) -> Tensor:
        return adaptive_avg_pool2d(ink, (self.rows, self.columns)).mT


def slopes(ink: Tensor) -> tuple[Tensor, Tensor]:
    """Sobel's derivatives along x and y, with paper all around the canvas."""
    from kornia.filters import spatial_gradient

    found = spatial_gradient(pad(ink, (1, 1, 1, 1))[:, None])[:, 0, :, 1:-1, 1:-1]
    # Rounding noise on a flat stretch has a direction too.
    across, down = found.where(found.abs() > 1e-5, 0).unbind(1)
    return across, down


def _canvas(sample: Sample, kernels: bool) -> np.ndarray:
    darkness = sample.darkness()
    mask = darkness > ink_threshold(darkness)
    pixels = ink_pixels(mask, sample.name, kernels)
    box = Image.fromarray(mask.astype(np.uint8) * 255).crop((*pixels.min(0), *pixels.max(0) + 1))
    return np.asarray(box.resize(CANVAS[::-1], Image.Resampling.BILINEAR))
