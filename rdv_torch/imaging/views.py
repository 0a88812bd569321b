"""A part of a page as the network sees it: at a chosen scale, and with paper all around."""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageStat
from torch import Tensor

from rdv_torch.imaging.network import MULTIPLE, Finder

Array = np.ndarray

#: The least paper around a view, in its pixels: ink at the very edge looks as if it went on.
_BORDER = 8


class View(NamedTuple):
    """What the network saw in a part of an image."""

    #: ``(cells,)`` from 0 to 1, and ``(cells, 4)`` in the pixels of the whole image.
    confidences: Array
    boxes: Array
    #: The share of each pixel's darkness that a pen made, from 0 to 1, at the view's scale.
    handwriting: Image.Image | None


def look(
    finder: Finder, image: Image.Image, part: Array, zoom: float, handwriting: bool = False
) -> View:
    """Show the network the box ``part`` of ``image``, enlarged by ``zoom``."""
    corner = np.floor(part[:2]).clip(0, np.subtract(image.size, 1))
    end = np.ceil(part[2:]).clip(corner + 1, image.size)
    width, height = np.maximum(1, (end - corner) * zoom).round().astype(int).tolist()
    edges = (*corner.tolist(), *end.tolist())
    shown = image.resize((width, height), Image.Resampling.BILINEAR, edges, reducing_gap=3)
    pixels, left, top = _on_paper(shown.convert("RGB"))
    with torch.no_grad():
        seen = finder(pixels, handwriting)
    boxes = (seen.boxes.view(-1, 4).numpy() - [left, top, left, top]).clip(0, (width, height) * 2)
    boxes = boxes * np.tile((end - corner) / (width, height), 2) + np.tile(corner, 2)
    shares = None
    if seen.handwriting is not None:
        inside = seen.handwriting[0, top : top + height, left : left + width]
        shares = Image.fromarray(inside.sigmoid().numpy())
    return View(seen.centres.sigmoid().flatten().numpy(), boxes, shares)


def _on_paper(image: Image.Image) -> tuple[Tensor, int, int]:
    """A batch of one image with sides that the network takes, and where ``image`` lies in it."""
    width, height = (MULTIPLE * math.ceil((side + 2 * _BORDER) / MULTIPLE) for side in image.size)
    sheet = Image.new("RGB", (width, height), tuple(ImageStat.Stat(image).median))
    left, top = (width - image.width) // 2, (height - image.height) // 2
    sheet.paste(image, (left, top))
    return torch.from_numpy(np.array(sheet))[None].permute(0, 3, 1, 2) / 255, left, top
