"""One picture, and the means to save it in many forms."""

from io import BytesIO

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageDraw, ImageFilter

INK_BOX = (60, 40, 180, 100)


def drawn():
    image = Image.new("L", (240, 160), 250)
    ImageDraw.Draw(image).rectangle((60, 40, 179, 99), outline=20, width=6)
    return image.filter(ImageFilter.GaussianBlur(0.7))


IMAGE = drawn()
GREY = np.array(IMAGE)
COLOUR = np.stack([GREY, GREY, np.maximum(GREY, 150)], -1)


def saved(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(*frames, **layout):
    """A TIFF of ``(pixels, options)`` frames, in forms that Pillow does not write."""
    file = BytesIO()
    with tifffile.TiffWriter(file, **layout) as writer:
        for pixels, options in frames:
            writer.write(pixels, **options)
    return file.getvalue()


def exif(**tags):
    block = Image.Exif()
    block.update({ExifTags.Base[tag]: value for tag, value in tags.items()})
    return block


def ink_box(grey):
    return Image.fromarray(grey < 135).getbbox()


def difference(found, expected):
    assert found.shape == expected.shape
    return np.abs(found.astype(int) - expected).mean()
