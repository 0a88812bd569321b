"""The bytes of a file to the pixels of one page, as a viewer would show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, UnidentifiedImageError

from rdv_torch.documents import pdfs, rasters
from rdv_torch.documents.formats import explained, require_size
from rdv_torch.errors import ImageError

# Left, top, right and bottom, in pixels. The right and bottom edges are excluded.
Box = tuple[int, int, int, int]
_Size = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Page:
    """One page, or a crop of it: upright, opaque, and with square pixels.

    Attributes:
        pixels: uint8, ``(height, width)`` for a grey file and ``(height, width, 3)`` for colour.
        grey: uint8 ``(height, width)``, Pillow's mode L. For a grey file it is ``pixels`` itself.
        number: The page's number, from 1.
        extent: The part of the page that ``pixels`` shows, in the pixels that ``crop`` uses.
    """

    pixels: np.ndarray = field(repr=False)
    grey: np.ndarray = field(repr=False)
    number: int
    extent: tuple[float, float, float, float]

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Page":
        """The one page that uint8 grey or RGB ``pixels`` are."""
        image = Image.fromarray(pixels)
        return cls(pixels, np.array(image.convert("L")), 1, (0, 0, *image.size))

    def box_in_file(self, box: Box) -> Box:
        """The smallest ``crop`` that holds a ``box`` of ``pixels``.

        >>> grey = np.zeros((200, 100), np.uint8)  # a fax's 100 rows, stretched
        >>> Page(grey, grey, 1, extent=(0, 0, 100, 100)).box_in_file((10, 20, 30, 41))
        (10, 10, 30, 21)
        """
        height, width = self.grey.shape
        left, top, right, bottom = self.extent
        across = np.interp(box[0::2], (0, width), (left, right))
        down = np.interp(box[1::2], (0, height), (top, bottom))
        return _rounded_outward(across[0], down[0], across[1], down[1])


def page_count(content: bytes, name: str) -> int:
    """How many pages a file has. Only a TIFF or a PDF has more than one; previews do not count."""
    with explained(name, content):
        if image := _raster(content):
            return len(rasters.page_frames(image))
        with pdfs.open_pdf(content, name) as document:
            return len(document)


def decode_page(
    content: bytes, name: str, page: int | None = None, crop: Sequence[int] | None = None
) -> Page:
    """Decode one page of a file, or raise an ``ImageError`` that says why not.

    Args:
        content: The file's bytes.
        name: What errors call the file.
        page: Counts from 1, and may be left out only if the file has one page.
        crop: Left, top, right and bottom. It counts the stored pixels of the upright image,
            before they are stretched to squares, or 300 to the nominal inch of a PDF.

    >>> decode_page(b"P5 3 2 255 abcdef", "tiny.pgm", crop=(1, 0, 3, 1)).pixels
    array([[98, 99]], dtype=uint8)
    """
    with explained(name, content):
        if image := _raster(content):
            return _raster_page(image, name, page, crop)
        return _pdf_page(content, name, page, crop)


def decode(
    content: bytes, name: str, page: int | None = None, crop: Sequence[int] | None = None
) -> np.ndarray:
    """The grey pixels of ``decode_page``, uint8 ``(height, width)``."""
    return decode_page(content, name, page, crop).grey


def _raster(content: bytes) -> Image.Image | None:
    """The opened image, or None for a PDF. Pillow goes first: an image may quote a PDF's header."""
    try:
        return rasters.open_raster(content)
    except UnidentifiedImageError:
        if pdfs.is_pdf(content):
            return None
        raise


def _raster_page(
    image: Image.Image, name: str, page: int | None, crop: Sequence[int] | None
) -> Page:
    frames = rasters.page_frames(image)
    number = _page_number(name, page, len(frames))
    image.seek(frames[number - 1])
    rasters.require_decodable(image, name)
    aspect = rasters.pixel_aspect(image)
    image = rasters.upright(image)
    extent = _checked_crop(name, crop, image.size)
    if crop is not None:
        image = image.crop(extent)
    # The coarser axis is stretched, so that no detail is lost.
    width = round(image.width * max(1, 1 / aspect))
    height = round(image.height * max(1, aspect))
    require_size(name, width, height)
    return Page(*_arrays(image, (width, height)), number, extent)


def _pdf_page(content: bytes, name: str, page: int | None, crop: Sequence[int] | None) -> Page:
    with pdfs.open_pdf(content, name) as document:
        number = _page_number(name, page, len(document))
        sheet = document[number - 1]
        nominal = pdfs.nominal_size(sheet)
        wanted = _checked_crop(name, crop, nominal)
        image = pdfs.render(sheet)
    rendered = _rounded_outward(*_rescaled(wanted, nominal, image.size))
    extent = _rescaled(rendered, image.size, nominal)
    if crop is not None:
        image = image.crop(rendered)
    return Page(*_arrays(image, image.size), number, extent)


def _page_number(name: str, page: int | None, pages: int) -> int:
    if page is None and pages > 1:
        raise ImageError(name, f"has {pages} pages; choose a page, or save it on its own")
    if page is not None and not 1 <= page <= pages:
        raise ImageError(name, f"has no page {page}; its pages count from 1 to {pages}")
    return page or 1


def _checked_crop(name: str, crop: Sequence[int] | None, size: _Size) -> Box:
    width, height = size
    if crop is None:
        return 0, 0, width, height
    if len(crop) == 4:
        left, top, right, bottom = map(int, crop)
        if 0 <= left < right <= width and 0 <= top < bottom <= height:
            return left, top, right, bottom
    advice = "give a crop of left, top, right and bottom within them"
    raise ImageError(name, f"is {width} × {height} pixels; {advice}")


def _rescaled(box: Box, old: _Size, new: _Size) -> tuple[float, float, float, float]:
    left, right = (x * new[0] / old[0] for x in box[0::2])
    top, bottom = (y * new[1] / old[1] for y in box[1::2])
    return left, top, right, bottom


def _rounded_outward(*edges: float) -> Box:
    exact = np.round(edges, 6)  # so that 20.0000001 is not taken for 21
    left, top = np.floor(exact[:2])
    right, bottom = np.ceil(exact[2:])
    return int(left), int(top), int(right), int(bottom)


def _arrays(image: Image.Image, size: _Size) -> tuple[np.ndarray, np.ndarray]:
    """``Page.pixels`` and ``Page.grey`` of an image in any mode, resized to ``size``."""
    arrays = [
        np.array(each if each.size == size else each.resize(size, Image.Resampling.BILINEAR))
        for each in _opaque(_eight_bit(image))
    ]
    return arrays[0], arrays[-1]


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image in a mode that Pillow converts rightly to L and RGB."""
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's own conversion clips deep images instead of scaling them.
        deep = np.array(image, dtype=np.float32)
        bits = max(1, int(deep.max()).bit_length())
        deep *= 255 / (2**bits - 1)
        return Image.fromarray(deep.round(out=deep).clip(0, 255, out=deep).astype(np.uint8))
    return _in_mode(image, {"LAB": "RGB", "La": "LA"}.get(image.mode, image.mode))


def _opaque(image: Image.Image) -> list[Image.Image]:
    """The image without transparency: in RGB unless its mode is grey, and then in L."""
    modes = ["L"] if image.mode in ("1", "L", "LA") else ["RGB", "L"]
    if not image.has_transparency_data:
        return [_in_mode(image, mode) for mode in modes]
    image = _in_mode(image, "RGBA")
    alpha = image.getchannel("A")
    layers = [image.convert(mode) for mode in modes]
    backdrop = _backdrop(np.asarray(layers[-1]), np.asarray(alpha))
    return [
        Image.composite(layer, Image.new(layer.mode, layer.size, backdrop), alpha)
        for layer in layers
    ]


def _backdrop(grey: np.ndarray, opacity: np.ndarray) -> str:
    """Signature pads save white ink on nothing, which would vanish on a white backdrop."""
    solid = grey[opacity > opacity.max() // 2]
    is_light = solid.size and solid.min() > 127
    return "black" if is_light else "white"


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)
