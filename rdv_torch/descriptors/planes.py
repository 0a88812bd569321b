"""The linear planes: darkness and its first and second derivatives."""

import math

import torch
from torch import Tensor

from rdv_torch.descriptors.settings import CovarianceSettings

#: A slope below this is rounding noise, whose sign would throw the angle from π to −π.
FLAT = 1e-10


def filter_radius(settings: CovarianceSettings) -> int:
    """How far from a pixel its planes look."""
    return math.ceil(3 * settings.smoothing) + 2


def linear_planes(darkness: Tensor, settings: CovarianceSettings, two_level: bool) -> Tensor:
    """I, Ix, Iy, Ixx, Ixy, Iyy: ``(images, height, width)`` to ``(images, 6, height, width)``.

    kornia pads by replication, so the caller leaves ``filter_radius`` of paper around the ink.
    """
    from kornia.filters import gaussian_blur2d, spatial_gradient

    image = darkness[:, None]
    if settings.smoothing:
        size = 2 * math.ceil(3 * settings.smoothing) + 1
        image = gaussian_blur2d(image, size, (settings.smoothing,) * 2, border_type="constant")
    stencil = settings.stencil_for(two_level)
    slopes = [spatial_gradient(image, stencil, order)[:, 0] for order in (1, 2)]
    return torch.cat([image, *slopes], dim=1)
