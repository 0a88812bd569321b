"""The pictures on an evidence page, each as a URL that holds it."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from rdv_torch.descriptors.strokes import locate
from rdv_torch.imaging import Sample
from rdv_torch.imaging.decoding import decode_page
from rdv_torch.pages import data_url
from rdv_torch.verification.scans import Exhibit, Scan

#: Mismatches from the first to the last figure are drawn from the first to the last colour.
_MISMATCHES = (0.4, 0.55, 0.7)
_COLOURS = np.array([(40, 100, 190), (235, 170, 30), (200, 20, 30)])
_JUDGED, _OTHER = (40, 100, 190), (140, 148, 160)
_ZOOM = 2
_LONG_SIDE = 700


def boxed_page(scan: Scan, judged: Exhibit) -> str:
    """The page with a box around each of its signatures."""
    page = decode_page(scan.content, scan.name, judged.page)
    picture = _small(page.pixels)
    zoom = np.tile(np.divide(picture.size, page.extent[2:]), 2)
    for exhibit in scan.exhibits:
        if exhibit.page == judged.page:
            colour, width = (_JUDGED, 3) if exhibit is judged else (_OTHER, 2)
            ImageDraw.Draw(picture).rectangle((zoom * exhibit.box).tolist(), None, colour, width)
    return data_url(picture.save)


def as_scanned(exhibit: Exhibit) -> str:
    return data_url(_small(exhibit.prepared().cutout.pixels).save)


def traced(sample: Sample, mismatches: Tensor | None = None) -> str:
    """The clean ink at the standard size, and on it the pen's path, coloured by its keypoints."""
    skeleton, points = locate(sample)
    darkness = Image.fromarray(255 - skeleton.darkness // 4).convert("RGB")
    picture = darkness.resize([_ZOOM * side for side in darkness.size], Image.Resampling.BILINEAR)
    colours = np.full((len(skeleton.points), 3), 40)
    if mismatches is not None:
        keypoints = torch.tensor(points[: len(mismatches), :2])
        apart = torch.cdist(torch.tensor(skeleton.points).double(), keypoints)
        values = (-apart / 4).softmax(1) @ mismatches.double()
        colours = np.stack([np.interp(values, _MISMATCHES, shade) for shade in _COLOURS.T], 1)
    pen = ImageDraw.Draw(picture)
    for place, colour in zip(_ZOOM * (skeleton.points + 0.5), colours.astype(int), strict=True):
        pen.circle(place.tolist(), _ZOOM, tuple(colour.tolist()))
    return data_url(picture.save)


def _small(pixels: np.ndarray) -> Image.Image:
    picture = Image.fromarray(pixels)
    picture.thumbnail((_LONG_SIDE, _LONG_SIDE))
    return picture.convert("RGB")
