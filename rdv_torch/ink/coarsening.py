"""Signatures of few pixels: making the most of one, and seeing a larger one as coarsely."""

import numpy as np
from PIL import Image, ImageFilter

from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray

#: A signature shorter than this many pixels is enlarged and sharpened.
SMALL = 110
#: A thin line would pale to nothing, so coarse ink gets this darkness, with room to sharpen.
_DARKEST = 140


def legible(darkness: Array, span: float) -> Array:
    """The ink of a signature ``span`` pixels long, with the loops opened that few pixels close."""
    if span >= SMALL:
        return darkness
    image = Image.fromarray(darkness)
    larger = image.resize((4 * image.width, 4 * image.height), Image.Resampling.LANCZOS)
    return np.array(larger.filter(ImageFilter.UnsharpMask(radius=4, percent=125, threshold=0)))


def coarsened(darkness: Array, span: int) -> Array:
    """The ink as it would have been lifted from a scan on which it is ``span`` pixels long."""
    zoom = span / boxes.sides(boxes.extent(darkness > ink_threshold(darkness))).max()
    width, height = (max(1, round(side * zoom)) for side in darkness.shape[::-1])
    image = Image.fromarray(darkness.astype(np.float32))
    smaller = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
    return legible((smaller * (_DARKEST / smaller.max())).round().astype(np.uint8), span)
