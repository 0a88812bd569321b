"""Files that Pillow decodes: their pages, which way is up, and the shape of their pixels."""

from functools import cache
from importlib.util import find_spec
from io import BytesIO

from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from rdv_torch.documents.formats import require_size, unsupported

# Resolutions this close differ only by the rounding of their units.
SQUARE_WITHIN = 1.02
# The most oblong pixels in use are a fax's, at 408 × 98 dpi. Beyond this, a tag is wrong.
MOST_OBLONG = 4.5

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap the axes

# Values of TIFF 6.0's tags.
_PREVIEW_OR_MASK = 0b101  # NewSubfileType
_PREVIEW = 2  # SubfileType
_SEPARATE_PLANES = 2  # PlanarConfiguration
_SIGNED = 2  # SampleFormat


def open_raster(content: bytes) -> Image.Image:
    """The file with only its header read."""
    return Image.open(BytesIO(content), formats=_formats())


def page_frames(image: Image.Image) -> list[int]:
    """The frames that are pages. The others are previews, masks, depth maps or animation."""
    if not isinstance(image, TiffImageFile):
        return [image.tell()]
    pages = []
    for frame in range(image.n_frames):
        image.seek(frame)
        is_extra = image.tag_v2.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK
        if not is_extra and image.tag_v2.get(Tag.SubfileType) != _PREVIEW:
            pages.append(frame)
    return pages or [0]


def require_decodable(image: Image.Image, name: str) -> None:
    """Refuse the current frame, undecoded, if it is too large or Pillow would get it wrong."""
    require_size(name, *image.size)
    if isinstance(image, TiffImageFile) and (kind := _misread_kind(image)):
        raise unsupported(name, kind)


def upright(image: Image.Image) -> Image.Image:
    """The image, decoded and turned as its EXIF orientation asks."""
    image.load()
    if image.getexif().get(Tag.Orientation, 1) == 1:
        return image
    return ImageOps.exif_transpose(image)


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
    # Pillow's `dpi` leaves out a JPEG's second EXIF resolution, and outlives a TIFF's page.
    if image.format in ("TIFF", "JPEG", "MPO") and "jfif_density" not in info:
        tags = image.getexif()
        return tags.get(Tag.XResolution, 0), tags.get(Tag.YResolution, 0)
    keys = ("dpi", "jfif_density", "aspect", "resolution")
    return next((info[key] for key in keys if key in info), (1, 1))


def _swaps_axes(image: Image.Image) -> bool:
    # Pillow turns a TIFF as it loads it and drops the tag, which leaves only the size to tell by.
    if isinstance(image, TiffImageFile) and image.tag_v2[Tag.ImageWidth] != image.width:
        return True
    return image.getexif().get(Tag.Orientation) in _QUARTER_TURNS
