"""The true scale of a page, where its file states one that can be believed. No score uses it."""

from contextlib import suppress
from math import isclose

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from rdv_torch.documents import data_urls, pdfs, rasters, svgs, tiffs
from rdv_torch.documents.formats import explained
from rdv_torch.errors import ImageError

#: Scanners and faxes lie within these. Programs that know no resolution write 72 or 96.
_SCANNER_DPI = (99, 4800)
#: A5, A4, A3, Letter and Legal, in inches. A PDF of another size was made to fit an image.
_PAPERS = ((5.83, 8.27), (8.27, 11.69), (11.69, 16.54), (8.5, 11), (8.5, 14))
_PAPER_TOLERANCE = 0.01


def stated_dpi(content: bytes, name: str, page: int, password: str | None = None) -> float | None:
    """How many of the pixels that a crop uses go to an inch across the upright page."""
    # Damaged metadata costs the scale, and not the verdict.
    with suppress(ImageError), explained(name, content):
        content = data_urls.unwrapped(content, name)
        if svgs.is_svg(content):
            return None
        if pdfs.is_pdf(content):
            return _of_pdf(content, name, page, password)
        if tiffs.is_tiff(content):
            content = tiffs.starting_at(content, tiffs.page_offsets(content, name, page)[page - 1])
        return _of_raster(rasters.open_raster(content))
    return None


def _of_raster(image: Image.Image) -> float | None:
    coarse, fine = sorted(map(float, image.info.get("dpi", (0, 0))))
    if not _SCANNER_DPI[0] <= fine <= _SCANNER_DPI[1]:
        return None
    # A camera states a resolution too, which says nothing of how far away the paper was.
    if "exif" in image.info and rasters.exif_tag(image, Tag.FocalLength, IFD.Exif) is not None:
        return None
    return fine if rasters.pixel_aspect(image) >= 1 else coarse


def _of_pdf(content: bytes, name: str, page: int, password: str | None) -> float | None:
    with pdfs.open_pdf(content, name, password) as document:
        short, long = sorted(side / pdfs.PDF_DPI for side in pdfs.nominal_size(document[page - 1]))
    is_paper = any(
        isclose(short, width, rel_tol=_PAPER_TOLERANCE)
        and isclose(long, height, rel_tol=_PAPER_TOLERANCE)
        for width, height in _PAPERS
    )
    return pdfs.PDF_DPI if is_paper else None
