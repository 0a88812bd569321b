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
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import ink_pixels

#: Rows and columns; every grid in use divides them.
CANVAS = (100, 300)

#: A pixel is ink if its level is above this, which is 0.4 of black.
INK_LEVEL = 102
#: Far above float64's rounding, and far below the gap between two gradients: it settles a tie.
HAIR = 1e-11

_IMAGES_AT_ONCE = 16


class GridDescriptor(ABC):
    """A descriptor of the clean ink, whose box is stretched onto a canvas. Define ``features``.

    Examples:
        >>> class Rows(GridDescriptor):
        ...     def features(self, ink):
        ...         return ink.mean(2)[:, None]
        >>> Rows().features(torch.zeros(3, 100, 300)).shape
        torch.Size([3, 1, 100])
    """

    form: ClassVar[Form] = "vectors"

    @abstractmethod
    def features(self, ink: Tensor) -> Tensor:
        """Describe a batch of canvases.

        Args:
            ink: ``(images, 100, 300)``, from 0 on paper to 1.

        Returns:
            The features, ``(images, segments, features)``.
        """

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


def whole_levels(ink: Tensor) -> Tensor:
    """The canvas's own values, 0 to 255. Their sums are exact, so devices agree on every tie."""
    return (ink * 255).round()


def gradient(levels: Tensor) -> tuple[Tensor, Tensor]:
    """The size of Sobel's gradient, in ink from 0 to 1, and its angle, both in float64.

    A gradient of exactly 45°, as many are, leans a hair towards the vertical.
    """
    across, down = (slope.double() for slope in slopes(levels))
    return across.hypot(down) / 255, (down * (1 + HAIR)).atan2(across)


def _canvas(sample: Sample, kernels: bool) -> np.ndarray:
    darkness = sample.darkness()
    mask = darkness > ink_threshold(darkness)
    pixels = ink_pixels(mask, sample.name, kernels)
    box = Image.fromarray(mask.astype(np.uint8) * 255).crop((*pixels.min(0), *pixels.max(0) + 1))
    return np.asarray(box.resize(CANVAS[::-1], Image.Resampling.BILINEAR))
