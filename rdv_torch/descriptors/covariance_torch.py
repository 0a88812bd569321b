"""The plain form of the covariance descriptor: one padded batch, on any device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rdv_torch.descriptors.planes import FLAT, filter_radius, linear_planes
from rdv_torch.descriptors.segments import segment_moments
from rdv_torch.descriptors.settings import CovarianceSettings
from rdv_torch.ink import morphology
from rdv_torch.ink.threshold import Tones

_PAPER = 256  # the grey value of padding, one past the end of the tone tables


def moments(
    images: Sequence[np.ndarray], tones: Tones, settings: CovarianceSettings, level: int | None
) -> tuple[Tensor, Tensor]:
    """Each segment's Σ zzᵀ for z = (planes, 1), ``(images, 14, 11, 11)``, and the levels used."""
    device = tones.darkness.device
    grey = _pad(images, filter_radius(settings)).to(device).long()
    mask, darkness = (
        torch.nn.functional.pad(table, (0, 1)).gather(1, grey.flatten(1)).view_as(grey)
        for table in (tones.is_ink, tones.darkness)
    )
    if settings.drop_specks:
        mask = morphology.drop_specks(mask)
    if level is None:
        depth = morphology.thinning_depth(mask)
        levels = morphology.steepest_drop(morphology.patch_density(depth))
        levels = (levels + (settings.thinning == "end")).maximum(tones.two_level.logical_not())
    else:
        depth = morphology.thinning_depth(mask, level)
        levels = torch.full((len(images),), level, device=device)
    trace = depth > levels[:, None, None]
    darkness = darkness * trace if settings.zero_off_trace else darkness
    linear = darkness.new_empty(len(images), 6, *darkness.shape[1:])
    for two_level in tones.two_level.unique().tolist():
        alike = tones.two_level == two_level
        linear[alike] = linear_planes(darkness[alike], settings, two_level)

    # Each image's trace pixels in reading order, padded to the longest trace.
    mass = trace.sum((-2, -1))
    order = trace.flatten(1).to(torch.uint8).argsort(descending=True, stable=True)
    position = order[:, : int(mass.max())]
    real = trace.flatten(1).gather(1, position)
    row, column = position // grey.shape[-1], position % grey.shape[-1]
    values = linear.flatten(2).take_along_dim(position[:, None], 2).unbind(1)

    slope_x, slope_y = (slope.where(slope.abs() > FLAT, 0) for slope in values[1:3])
    angle = slope_y.atan2(slope_x) if settings.angle == "atan2" else (slope_y / slope_x).atan()
    x, y = _across_box(column, mask.any(-2)), _across_box(row, mask.any(-1))
    others = (slope_x.hypot(slope_y), angle.nan_to_num(0), x, y, torch.ones_like(x))
    features = torch.stack([*values, *others], -1)

    first, second = (column, row) if settings.split_first == "columns" else (row, column)
    return segment_moments(features, first, second, real), levels


def _pad(images: Sequence[np.ndarray], margin: int) -> Tensor:
    height, width = (max(image.shape[axis] for image in images) + 2 * margin for axis in (0, 1))
    batch = np.full((len(images), height, width), _PAPER, np.int16)
    for canvas, image in zip(batch, images, strict=True):
        canvas[margin : margin + image.shape[0], margin : margin + image.shape[1]] = image
    return torch.from_numpy(batch)


def _across_box(coordinate: Tensor, inked: Tensor) -> Tensor:
    """A coordinate scaled to 0…1 between the first and the last line that holds ink."""
    lines = torch.arange(inked.shape[-1], device=inked.device)
    first = lines.where(inked, inked.shape[-1]).amin(-1, keepdim=True)
    last = lines.where(inked, 0).amax(-1, keepdim=True)
    return (coordinate - first).double() / (last - first).clamp(min=1)
