"""A PDF's pages as images, rendered by PDFium at a scale that suits what is on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from math import ceil, hypot, sqrt
from threading import Lock
from typing import Any, NamedTuple

from PIL import Image, ImageChops

from rdv_torch.documents import rasters
from rdv_torch.documents.formats import MAX_PIXELS
from rdv_torch.errors import ImageError, PasswordError

# A crop counts this many pixels to the nominal inch, at whatever scale the page is rendered.
PDF_DPI = 300
# A page whose long side is from A5's to A3's, in inches, is taken to be the size that it claims.
PAPER_INCHES = (8, 17)
# A page is a scan if images cover this share of it. Logos cover less; margins leave more.
SCAN_COVER = 0.25
# A mail gateway's or a web server's preamble is shorter than this, in bytes.
HEADER_WITHIN = 4096

_POINTS_PER_INCH = 72
_NOMINAL_SCALE = PDF_DPI / _POINTS_PER_INCH
_PDFIUM = Lock()  # the library is not thread-safe


class _Picture(NamedTuple):
    """An image on a page: its pixels, its area in square points, and its pixels to the point."""

    pixels: int
    area: float
    scale: float


def is_pdf(content: bytes) -> bool:
    """Whether a PDF's header is at or near the start, and is not merely quoted by an image."""
    return b"%PDF" in content[:HEADER_WITHIN] and not rasters.is_raster(content)


@contextmanager
def open_pdf(content: bytes, name: str, password: str | None = None) -> Iterator[Any]:
    """The ``pypdfium2.PdfDocument``, which no other thread uses until the block ends."""
    if not find_spec("pypdfium2"):
        raise ImageError(name, "is a PDF, which needs the extra `pdf`; or save it as PNG or JPEG")
    with _PDFIUM:
        document = _unlocked(content[content.index(b"%PDF") :], name, password)
        try:
            _show_fields(document)
            yield document
        finally:
            document.close()


def nominal_size(page: Any) -> tuple[int, int]:
    """The page's width and height at ``PDF_DPI``."""
    width, height = page.get_size()
    return ceil(width * _NOMINAL_SCALE), ceil(height * _NOMINAL_SCALE)


def render(page: Any) -> Image.Image:
    """The page in at most ``MAX_PIXELS``: mode L if it has no colour, and otherwise RGB."""
    width, height = page.get_size()
    # Each side is rounded up to a whole pixel, for which the limit must leave room.
    largest = sqrt(MAX_PIXELS / (width * height)) - 1 / min(width, height)
    image = page.render(min(_scale(page), largest)).to_pil().convert("RGB")
    red, green, blue = image.split()
    has_colour = any(ImageChops.difference(red, other).getbbox() for other in (green, blue))
    return image if has_colour else red


def _unlocked(content: bytes, name: str, password: str | None) -> Any:
    from pypdfium2 import PdfDocument, PdfiumError
    from pypdfium2.raw import FPDF_ERR_PASSWORD

    # A file that only forbids printing or copying opens with no password, and refuses a wrong one.
    for attempt in (None, password) if password else (None,):
        try:
            return PdfDocument(content, attempt)
        except PdfiumError as error:
            if error.err_code != FPDF_ERR_PASSWORD:
                raise
        except UnicodeEncodeError:  # its message would quote a part of the password
            break
    if password:
        raise PasswordError(name, "the password is wrong; check it and give it again")
    raise PasswordError(name, "needs a password; give it, or save a copy without one")


def _show_fields(document: Any) -> None:
    """Have the fields on each page drawn, even if the file has no ``/AcroForm`` that lists them.

    Merging files or extracting a page drops that list. PDFium finds the fields without it, but
    pypdfium2 starts PDFium's form environment only for a document that reports a form.
    """
    from pypdfium2.raw import FORMTYPE_ACRO_FORM

    document.get_formtype = lambda: FORMTYPE_ACRO_FORM
    document.init_forms()


def _scale(page: Any) -> float:
    """Pixels to the point: a scan's own, if the page's nominal size is not that of paper."""
    from pypdfium2.raw import FPDF_PAGEOBJ_PATH, FPDFPage_GetAnnotCount

    width, height = page.get_size()
    shortest, longest = PAPER_INCHES
    if shortest <= max(width, height) / _POINTS_PER_INCH <= longest:
        return _NOMINAL_SCALE
    pictures = list(_pictures(page))
    if sum(picture.area for picture in pictures) < SCAN_COVER * width * height:
        return _NOMINAL_SCALE
    scan = max(pictures, key=lambda picture: picture.pixels)
    # A hair less, lest rounding up add a row and make PDFium resample the whole scan.
    scale = scan.scale * (1 - 1e-6)
    # Ink drawn over a coarse scan is finer than the scan.
    is_drawn_on = FPDFPage_GetAnnotCount(page) or any(page.get_objects([FPDF_PAGEOBJ_PATH]))
    return max(scale, _NOMINAL_SCALE) if is_drawn_on else scale


def _pictures(page: Any) -> Iterator[_Picture]:
    from pypdfium2 import PdfMatrix
    from pypdfium2.raw import FPDF_PAGEOBJ_FORM, FPDF_PAGEOBJ_IMAGE

    # An object's matrix leads only into the form that holds it. Forms come before their contents.
    to_page = {0: PdfMatrix()}
    for item in page.get_objects([FPDF_PAGEOBJ_FORM, FPDF_PAGEOBJ_IMAGE]):
        matrix = item.get_matrix().multiply(to_page[item.level])
        if item.type == FPDF_PAGEOBJ_FORM:
            to_page[item.level + 1] = matrix
            continue
        columns, rows = item.get_px_size()
        width = hypot(matrix.a, matrix.b)
        height = hypot(matrix.c, matrix.d)
        if width and height:
            yield _Picture(columns * rows, width * height, max(columns / width, rows / height))
