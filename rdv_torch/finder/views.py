"""A part of a page as the network sees it, at a chosen scale."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageStat

from rdv_torch.finder.network import MULTIPLE, Finder
from rdv_torch.ink import boxes

Array = np.ndarray


class View(NamedTuple):
    """What the network saw in a part of an image."""

    #: ``(cells,)`` from 0 to 1, and ``(cells, 4)`` in the pixels of the whole image.
    confidences: Array
    boxes: Array
    #: The share of each pixel's darkness that a pen made, from 0 to 1, at the view's scale
    #: and within the image.
    handwriting: Image.Image | None


def look(
    finder: Finder, image: Image.Image, part: Array, zoom: float, handwriting: bool = False
) -> View:
    """Show the network the box ``part`` of ``image``, enlarged by ``zoom``.

    What lies beyond the image is shown as paper. That makes a tightly cut signature look whole, but
    it also cuts rules short and makes them look written, so callers choose ``part`` with care.
    """
    edges = boxes.in_whole_pixels(part, image.size)
    corner, extent = (
        np.minimum(part[:2], edges[:2]),
        boxes.sides(boxes.enclosing(np.array([part, edges]))),
    )
    size = MULTIPLE * np.maximum(1, np.round(extent * zoom / MULTIPLE)).astype(int)
    scale = np.tile(size / extent, 2)
    left, top, right, bottom = ((edges - np.tile(corner, 2)) * scale).round().astype(int).tolist()
    inner = max(1, right - left), max(1, bottom - top)
    shown = image.resize(inner, Image.Resampling.BILINEAR, edges, reducing_gap=3).convert("RGB")
    sheet = Image.new("RGB", size.tolist(), tuple(ImageStat.Stat(shown).median))
    sheet.paste(shown, (left, top))
    pixels = torch.from_numpy(np.array(sheet))[None].permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        seen = finder(pixels, handwriting)
    found = (seen.boxes.view(-1, 4).numpy() / scale + np.tile(corner, 2)).clip(
        edges[:2] * 2, edges[2:] * 2
    )
    shares = None
    if seen.handwriting is not None:
        shares = Image.fromarray(
            seen.handwriting[0, top : top + inner[1], left : left + inner[0]].sigmoid().numpy()
        )
    return View(seen.centres.sigmoid().flatten().numpy(), found, shares)
