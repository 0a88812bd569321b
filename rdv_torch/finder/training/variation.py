"""Cheap changes to a whole batch on its device, so that no scene or page looks the same twice.

The batches that come out hold pixels from 0 to 1.
"""

import torch
from kornia.geometry.grid import create_meshgrid
from kornia.geometry.transform import remap
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from rdv_torch.finder.training.examples import DetectorBatch, LifterBatch

#: The shares of the batches that are turned by no, one, two and three quarters.
_QUARTER_TURNS = torch.tensor([0.86, 0.045, 0.05, 0.045])
#: The shares of the batches that are changed in each way.
_MIRRORED, _RECOLOURED, _BENT, _EMBOLDENED = 0.12, 0.3, 0.5, 0.2
#: Bending moves pixels by up to about this many, in waves of the second length. Boxes stay right.
_REACH, _WAVE = 2.0, 32
#: The spread of the logarithm of an image's gamma, and of its colours' gammas about that.
_GAMMA, _TINT = 0.2, 0.05


def for_detector(batch: DetectorBatch) -> DetectorBatch:
    images, labels = _in_other_tones(batch.images / 255), batch.labels
    if _chance(_BENT):
        images = _bent(images)
    if _chance(_EMBOLDENED):
        images = images.lerp(-max_pool2d(-images, 3, 1, 1), 0.5 * _for_each(images))
    left, top, right, bottom, *flags = labels.unbind(-1)
    if _chance(_MIRRORED):
        width = images.shape[-1]
        images, left, right = images.flip(-1), width - right, width - left
    for _ in range(_quarter_turns()):
        width = images.shape[-1]
        left, top, right, bottom = top, width - right, bottom, width - left
        images = images.rot90(1, (-2, -1))
    return DetectorBatch(images, torch.stack([left, top, right, bottom, *flags], -1))


def for_lifter(batch: LifterBatch) -> LifterBatch:
    images, *planes = (plane / 255 for plane in batch)
    mirrored, turns = [-1] if _chance(2 * _MIRRORED) else [], _quarter_turns()
    planes = [_in_other_tones(images), *planes]
    return LifterBatch(*(plane.flip(mirrored).rot90(turns, (-2, -1)) for plane in planes))


def _in_other_tones(images: Tensor) -> Tensor:
    """There are few colour pages, and their colours are not to be learned by heart."""
    if _chance(_RECOLOURED):
        images = images.roll(int(torch.randint(3, ())), 1).flip([1] if _chance(0.5) else [])
    gammas = _GAMMA * torch.randn(len(images), 1, 1, 1, device=images.device)
    tints = _TINT * torch.randn(len(images), 3, 1, 1, device=images.device) * _chance(_RECOLOURED)
    return images ** (gammas + tints).exp()


def _bent(images: Tensor) -> Tensor:
    count, _, height, width = images.shape
    waves = torch.randn(count, 2, height // _WAVE + 1, width // _WAVE + 1, device=images.device)
    shifts = interpolate(_REACH * _for_each(images) * waves, (height, width), mode="bilinear")
    places = create_meshgrid(height, width, False, images.device) + shifts.permute(0, 2, 3, 1)
    x, y = places.unbind(-1)
    return remap(images, x, y, padding_mode="border", align_corners=True)


def _for_each(images: Tensor) -> Tensor:
    """A random strength from 0 to 1 for each image."""
    return torch.rand(len(images), 1, 1, 1, device=images.device)


def _chance(share: float) -> bool:
    return bool(torch.rand(()) < share)


def _quarter_turns() -> int:
    return int(_QUARTER_TURNS.multinomial(1))
