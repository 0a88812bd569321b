"""The bytes of an image file to 8-bit grey pixels, as a viewer would show them."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rdv_torch.errors import ImageError

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF", "PPM")


def decode(content: bytes, name: str) -> np.ndarray:
    """Grey pixels ``(height, width)``. The dpi tag is never read: it can give a label away."""
    try:
        image = Image.open(BytesIO(content), formats=_FORMATS)
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        grey = _grey(image)
    except UnidentifiedImageError:
        raise ImageError(name, "not an image; save it as PNG, JPEG, TIFF, BMP or WebP") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise ImageError(name, f"unreadable ({error}); copy or scan it again") from None
    if pages > 1:
        raise ImageError(name, f"has {pages} pages; save the signature's page as its own file")
    return grey


def _grey(image: Image.Image) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's own conversion clips deep images instead of scaling them.
        deep = np.asarray(image, dtype=np.float64).clip(0)
        white = 2 ** max(1, int(deep.max()).bit_length()) - 1
        return (deep * (255 / white)).round().clip(0, 255).astype(np.uint8)
    if not image.has_transparency_data:
        return np.array(image if image.mode == "L" else image.convert("L"))
    grey, alpha = image.convert("RGBA").convert("LA").split()
    # Signature pads save white ink on nothing, which would vanish on a white backdrop.
    solid = np.asarray(grey)[np.asarray(alpha) > 127]
    backdrop = Image.new("L", image.size, 0 if solid.size and solid.min() > 127 else 255)
    return np.array(Image.composite(grey, backdrop, alpha))
