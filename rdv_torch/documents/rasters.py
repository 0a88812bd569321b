"""Files that Pillow decodes: which way is up, and the shape of their pixels."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile
from PIL.TiffTags import TAGS_V2_GROUPS

from rdv_torch.documents import pngs, tiffs
from rdv_torch.documents.formats import require_size, unsupported

# Resolutions this close differ only by the rounding of their units.
SQUARE_WITHIN = 1.02
# The most oblong pixels in use are a fax's, at 408 × 98 dpi. Beyond this, a tag is wrong.
MOST_OBLONG = 4.5

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
# What sets an image upright, by its EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = (5, 6, 7, 8)  # the orientations that swap the axes

# Values of TIFF 6.0's tags.
_SEPARATE_PLANES = 2  # PlanarConfiguration
_SIGNED = 2  # SampleFormat


def is_raster(content: bytes) -> bool:
    """Whether the file is in one of the formats that Pillow is to decode."""
    try:
        open_raster(content)
    except UnidentifiedImageError:
        return tiffs.is_tiff(content)
    return True


def open_raster(content: bytes) -> Image.Image:
    """The file's first frame, with only its header read."""
    if pngs.is_png(content):
        content = pngs.without_needless_chunks(content)
    image = Image.open(BytesIO(content), formats=_formats())
    if isinstance(image, TiffImageFile):
        _pass_over_metadata(image)
    return image


def require_decodable(image: Image.Image, name: str) -> None:
    """Refuse the current frame, undecoded, if it is too large or Pillow would get it wrong."""
    require_size(name, *image.size)
    if isinstance(image, TiffImageFile) and (kind := _misread_kind(image)):
        raise unsupported(name, kind)


def upright(image: Image.Image) -> Image.Image:
    """The image, decoded and turned as its EXIF orientation asks."""
    image.load()
    # `ImageOps.exif_transpose` also writes the EXIF anew, which fails on any tag that is damaged.
    turn = _TURNS.get(exif_tag(image, Tag.Orientation))
    return image if turn is None else image.transpose(turn)


def exif_tag(image: Image.Image, tag: int, directory: int | None = None) -> Any:
    """The value of an EXIF tag, or None if it is missing or the EXIF is damaged."""
    if image.format == "PNG" and "exif" not in image.info:
        image.load()  # The EXIF may follow the pixels, whose damage must not be hidden below.
    with suppress(Exception):  # Pillow raises many types on damaged EXIF
        tags = image.getexif()
        return (tags if directory is None else tags.get_ifd(directory)).get(tag)
    return None


def pixel_aspect(image: Image.Image) -> float:
    """A pixel's height over its width once the image is upright; 1 if the tags are absurd.

    Only the ratio of the two resolutions is used: their size can give a dataset's label away.
    """
    try:
        across, down = map(float, _resolution(image))
        aspect = across / down
    except (TypeError, ValueError, ZeroDivisionError):
        return 1.0
    if not (aspect > 0 and SQUARE_WITHIN < max(aspect, 1 / aspect) <= MOST_OBLONG):
        return 1.0
    return 1 / aspect if _swaps_axes(image) else aspect


@cache
def _formats() -> tuple[str, ...]:
    if not find_spec("pillow_heif"):
        return _FORMATS
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return (*_FORMATS, "HEIF")


def _pass_over_metadata(image: TiffImageFile) -> None:
    """Pillow reads a TIFF's XMP and EXIF while it decodes the pixels, and fails if they are bad."""
    if not isinstance(image.info.get("xmp"), bytes):
        image.info.pop("xmp", None)
    tags = image.getexif()
    for directory in tags.keys() & TAGS_V2_GROUPS.keys():
        del tags[directory]


def _misread_kind(image: TiffImageFile) -> str | None:
    """The kinds of TIFF that Pillow opens without complaint and decodes to noise."""
    tags = image.tag_v2
    bits = tags.get(Tag.BitsPerSample, (1,))
    if bits[0] == 8 and _SIGNED in tags.get(Tag.SampleFormat, ()):
        return "a TIFF of signed 8-bit samples"
    if image.info["compression"] != "raw":
        return None
    if bits[0] == 16 and tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        return "an uncompressed 16-bit TIFF with separate planes"
    if image.mode == "YCbCr" and tags.get(Tag.YCbCrSubSampling, (1, 1)) != (1, 1):
        return "an uncompressed TIFF in subsampled YCbCr"
    return None


def _resolution(image: Image.Image) -> tuple[float, float]:
    """Across and down the stored image, in any unit."""
    info = image.info
    # Pillow's `dpi` leaves out a JPEG's second EXIF resolution, and makes up a TIFF's.
    if image.format in ("TIFF", "JPEG", "MPO") and "jfif_density" not in info:
        return exif_tag(image, Tag.XResolution), exif_tag(image, Tag.YResolution)
    keys = ("dpi", "jfif_density", "aspect", "resolution")
    return next((info[key] for key in keys if key in info), (1, 1))


def _swaps_axes(image: Image.Image) -> bool:
    # Pillow turns a TIFF as it loads it and drops the tag, which leaves only the size to tell by.
    if isinstance(image, TiffImageFile) and image.tag_v2[Tag.ImageWidth] != image.width:
        return True
    return exif_tag(image, Tag.Orientation) in _QUARTER_TURNS
