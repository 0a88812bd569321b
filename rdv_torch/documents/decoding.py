"""The bytes of a file to the pixels of one page, as a viewer would show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from rdv_torch.documents import data_urls, pads, pdfs, pngs, rasters, svgs, tiffs
from rdv_torch.documents.formats import explained, require_size
from rdv_torch.errors import ImageError

#: A longer document is refused unless a page is chosen. This many take about a minute.
MAX_PAGES = 200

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


def page_count(content: bytes, name: str, password: str | None = None) -> int:
    """How many pages a file has, or ``MAX_PAGES + 1`` if it has more than ``MAX_PAGES``.

    Only a TIFF or a PDF has more than one. Previews and masks do not count.
    """
    content = data_urls.unwrapped(content, name)
    with explained(name, content):
        if svgs.is_svg(content) or pads.is_pad(content):
            return 1
        if pdfs.is_pdf(content):
            with pdfs.open_pdf(content, name, password) as document:
                return min(len(document), MAX_PAGES + 1)
        if tiffs.is_tiff(content):
            return len(tiffs.page_offsets(content, name, MAX_PAGES + 1))
        rasters.open_raster(content)  # This refuses what is no image.
        return 1


def decode_page(
    content: bytes,
    name: str,
    page: int | None = None,
    crop: Sequence[int] | None = None,
    password: str | None = None,
) -> Page:
    """Decode one page of a file, or raise an ``ImageError`` that says why not.

    Args:
        content: The file's bytes, or a data URL that holds them.
        name: What errors call the file.
        page: Counts from 1, and may be left out only if the file has one page.
            It may lie beyond ``MAX_PAGES``.
        crop: Left, top, right and bottom. It counts the stored pixels of the upright image,
            before they are stretched to squares, or 300 to the nominal inch of a PDF.
        password: Opens a locked PDF, which raises ``PasswordError`` without it. Others ignore it.

    >>> decode_page(b"P5 3 2 255 abcdef", "tiny.pgm", crop=(1, 0, 3, 1)).pixels
    array([[98, 99]], dtype=uint8)
    """
    content = data_urls.unwrapped(content, name)
    with explained(name, content):
        if svgs.is_svg(content):
            number = _page_number(name, page, 1)
            return _image_page(svgs.render(content, name), name, number, crop)
        if pads.is_pad(content):
            number = _page_number(name, page, 1)
            return _image_page(pads.render(content, name), name, number, crop)
        if pdfs.is_pdf(content):
            return _pdf_page(content, name, page, crop, password)
        if tiffs.is_tiff(content):
            return _tiff_page(content, name, page, crop)
        return _raster_page(content, name, _page_number(name, page, 1), crop)


def decode(
    content: bytes, name: str, page: int | None = None, crop: Sequence[int] | None = None
) -> np.ndarray:
    """The grey pixels of ``decode_page``, uint8 ``(height, width)``."""
    return decode_page(content, name, page, crop).grey


def _tiff_page(content: bytes, name: str, page: int | None, crop: Sequence[int] | None) -> Page:
    most = page if page and page > 0 else MAX_PAGES + 1
    offsets = tiffs.page_offsets(content, name, most)
    number = _page_number(name, page, len(offsets))
    frame = tiffs.starting_at(content, offsets[number - 1])
    try:
        with explained(name, frame):
            return _raster_page(frame, name, number, crop)
    except ImageError as error:
        if number == 1 and len(tiffs.page_offsets(content, name, 2)) == 1:
            raise
        raise ImageError(name, f"page {number}: {error.reason}, or choose another page") from None


def _raster_page(content: bytes, name: str, number: int, crop: Sequence[int] | None) -> Page:
    image = rasters.open_raster(content)
    rasters.require_decodable(image, name)
    if isinstance(image, PngImageFile):
        pngs.correct_transparency(image, content)
    return _image_page(image, name, number, crop)


def _image_page(image: Image.Image, name: str, number: int, crop: Sequence[int] | None) -> Page:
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


def _pdf_page(
    content: bytes, name: str, page: int | None, crop: Sequence[int] | None, password: str | None
) -> Page:
    with pdfs.open_pdf(content, name, password) as document:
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
    """A count of ``MAX_PAGES + 1`` may be one that was stopped, so it is never quoted."""
    count = f"more than {MAX_PAGES}" if pages == MAX_PAGES + 1 else pages
    if page is None and pages > 1:
        raise ImageError(name, f"has {count} pages; choose a page, or save it on its own")
    if page is not None and not 1 <= page <= pages:
        raise ImageError(name, f"has no page {page}; its pages count from 1 to {count}")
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
    if image.mode.startswith("I;16") and "transparency" in image.info:
        # Only the ink has a level here, so its greatest says nothing of how many bits are used.
        levels = np.asarray(image)
        opacity = np.uint8(255) * (levels != image.info["transparency"])
        return Image.fromarray(np.dstack([levels >> 8, opacity]).astype(np.uint8))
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
