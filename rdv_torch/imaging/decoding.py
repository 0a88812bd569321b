"""The bytes of an image file to 8-bit grey pixels, as a viewer would show them."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from threading import Lock

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rdv_torch.errors import ImageError

MAX_PIXELS = 64_000_000
PDF_DPI = 300

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF", "PPM")
_TOO_LARGE = f"larger than {MAX_PIXELS // 10**6} megapixels; crop or reduce it in an image editor"
_UNKNOWN = (
    "not an image; save it as PNG, JPEG, TIFF, BMP or WebP (HEIC needs the extra `heic`, and PDF "
    "the extra `pdf`)"
)
_PDFIUM = Lock()  # the library is not thread-safe


def decode(
    content: bytes, name: str, page: int | None = None, crop: Sequence[int] | None = None
) -> np.ndarray:
    """Grey pixels ``(height, width)``. The dpi tag is never read: it can give a label away.

    ``page`` counts from 1. ``crop`` is left, top, right and bottom, in pixels of the upright image.
    """
    try:
        opener = _pdf_page if content.startswith(b"%PDF") and find_spec("pypdfium2") else _image
        image = opener(content, name, page)
        return _grey(image if crop is None else _cropped(image, name, crop))
    except UnidentifiedImageError:
        raise ImageError(name, _UNKNOWN) from None
    except Image.DecompressionBombError:
        raise ImageError(name, _TOO_LARGE) from None
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # decoders raise many types on damaged files
        raise ImageError(name, f"unreadable ({error}); copy or scan it again") from None


@cache
def _formats() -> tuple[str, ...]:
    if not find_spec("pillow_heif"):
        return _FORMATS
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return (*_FORMATS, "HEIF")


def _image(content: bytes, name: str, page: int | None) -> Image.Image:
    image = Image.open(BytesIO(content), formats=_formats())
    # Other formats' further frames are previews, depth maps or animation.
    if index := _index(name, page, getattr(image, "n_frames", 1) if image.format == "TIFF" else 1):
        image.seek(index)
    _require_size(name, *image.size)
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _pdf_page(content: bytes, name: str, page: int | None) -> Image.Image:
    from pypdfium2 import PdfDocument

    with _PDFIUM, PdfDocument(content) as document:
        document.init_forms()
        chosen, scale = document[_index(name, page, len(document))], PDF_DPI / 72
        _require_size(name, *(side * scale for side in chosen.get_size()))
        return chosen.render(scale).to_pil().convert("L")


def _index(name: str, page: int | None, pages: int) -> int:
    if page is None and pages > 1:
        raise ImageError(name, f"has {pages} pages; choose one with --page, or save it on its own")
    if page is not None and not 1 <= page <= pages:
        raise ImageError(name, f"has no page {page}; --page counts from 1 to {pages}")
    return (page or 1) - 1


def _require_size(name: str, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(name, _TOO_LARGE)


def _cropped(image: Image.Image, name: str, crop: Sequence[int]) -> Image.Image:
    left, top, right, bottom = crop
    if not (0 <= left < right <= image.width and 0 <= top < bottom <= image.height):
        size = f"{image.width} × {image.height} pixels"
        raise ImageError(name, f"is {size}; give --crop LEFT,TOP,RIGHT,BOTTOM within them")
    return image.crop((left, top, right, bottom))


def _grey(image: Image.Image) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's own conversion clips deep images instead of scaling them.
        deep = np.array(image, dtype=np.float32)
        deep *= 255 / (2 ** max(1, int(deep.max()).bit_length()) - 1)
        return deep.round(out=deep).clip(0, 255, out=deep).astype(np.uint8)
    if not image.has_transparency_data:
        return np.array(image if image.mode == "L" else image.convert("L"))
    grey, alpha = (image if image.mode == "RGBA" else image.convert("RGBA")).convert("LA").split()
    # Signature pads save white ink on nothing, which would vanish on a white backdrop.
    opacity = np.asarray(alpha)
    solid = np.asarray(grey)[opacity > opacity.max() // 2]
    backdrop = Image.new("L", image.size, 0 if solid.size and solid.min() > 127 else 255)
    return np.array(Image.composite(grey, backdrop, alpha))
