"""A part of a page as the networks see it, at a chosen scale."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageStat
from torch import Tensor
from torch.nn.functional import interpolate

from rdv_torch.documents.decoding import Box
from rdv_torch.finder.layers import MULTIPLE
from rdv_torch.ink import boxes

Array = np.ndarray

#: A large image is first reduced by a whole factor, to no less than this many times the view.
_REDUCING_GAP = 3


class View(NamedTuple):
    """``pixels`` are ``(1, 3, height, width)``, from 0 to 1."""

    pixels: Tensor
    #: The view's top left corner in the image, and its pixels for each of the image's, both twice.
    corner: Array
    scale: Array

    @classmethod
    def of(cls, image: Image.Image, part: Array, zoom: float) -> "View":
        """The box ``part`` of ``image`` at about ``zoom``. What lies beyond the image is paper."""
        edges = boxes.in_whole_pixels(part, image.size)
        whole = boxes.enclosing(np.array([part, edges]))
        size = MULTIPLE * np.maximum(1, np.round(boxes.sides(whole) * zoom / MULTIPLE)).astype(int)
        corner, scale = np.tile(whole[:2], 2), np.tile(size / boxes.sides(whole), 2)
        left, top, right, bottom = ((edges - corner) * scale).round().astype(int).tolist()
        inner = max(1, right - left), max(1, bottom - top)
        shown = _resized(image, edges, inner).convert("RGB")
        sheet = Image.new("RGB", size.tolist(), tuple(ImageStat.Stat(shown).median))
        sheet.paste(shown, (left, top))
        return cls(torch.from_numpy(np.array(sheet))[None].permute(0, 3, 1, 2) / 255, corner, scale)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[3], self.pixels.shape[2]

    def from_image(self, box: Array) -> Array:
        return (box - self.corner) * self.scale

    def to_image(self, box: Array) -> Array:
        return box / self.scale + self.corner


def _resized(image: Image.Image, part: Box, size: tuple[int, int]) -> Image.Image:
    """Pillow and torch have the same filter. torch is faster, but needs a copy of ``part``."""
    if part[2] - part[0] >= 2 * _REDUCING_GAP * size[0]:
        return image.resize(size, Image.Resampling.BILINEAR, part, reducing_gap=_REDUCING_GAP)
    pixels = torch.from_numpy(np.atleast_3d(np.array(image.crop(part))))[None].permute(0, 3, 1, 2)
    resized = interpolate(pixels, size[::-1], mode="bilinear", antialias=True)
    return Image.fromarray(resized[0].permute(1, 2, 0).squeeze(2).numpy())
