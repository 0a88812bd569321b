"""An image as a program holds it, to the bytes of a file: what is hashed, stored and decoded."""

from collections.abc import Callable
from io import BytesIO
from os import PathLike, fsdecode
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import IO, Any, NamedTuple, TypeGuard

import numpy as np
import torch
from PIL import Image

from rdv_torch.documents import data_urls, pads, rasters, svgs
from rdv_torch.documents.formats import explained, require_size
from rdv_torch.errors import ImageError

FilePath = str | PathLike[str]
#: What a web signature pad sends: for each stroke its points, or a dictionary that holds them.
Strokes = list[dict[str, Any]] | list[list[dict[str, Any]]]
_Encoded = FilePath | bytes | bytearray | memoryview | IO[bytes]
ImageLike = _Encoded | Image.Image | np.ndarray | torch.Tensor | Strokes

# An uncompressed scan of 64 megapixels in 48-bit colour takes 384 MB.
MAX_FILE_BYTES = 400_000_000

_CHUNK_BYTES = 2**20
# A longer text is more likely an image in base64 than a path, so no message quotes it.
_LONGEST_NAME = 1024
_MOST_CHANNELS = 4
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
# Modes that no file holds, and the nearest that one does.
_STORED_AS = {"La": "LA", "RGBa": "RGBA", "RGBX": "RGB", "HSV": "RGB"}
# A PNG counts whole pixels to the metre. This is a million, which keeps six digits of a ratio.
_RATIO_DPI = 25_400


class File(NamedTuple):
    """What to call an image in messages, and the bytes of its file."""

    name: str
    content: bytes


def is_image_like(candidate: object) -> TypeGuard[ImageLike]:
    """Whether ``candidate`` is one image for ``read``, and not a collection of them.

    >>> is_image_like("scan.png"), is_image_like(np.zeros((9, 9))), is_image_like(["scan.png"])
    (True, True, False)
    """
    kinds = (str, PathLike, bytes, bytearray, memoryview, Image.Image, np.ndarray, torch.Tensor)
    return isinstance(candidate, kinds) or hasattr(candidate, "read") or pads.is_strokes(candidate)


def is_inline(text: str) -> bool:
    """Whether a text is an image itself, and not the path of one."""
    content = text.encode(errors="replace")
    return data_urls.is_data_url(content) or svgs.is_svg(content) or pads.is_pad(content)


def quotable(name: str) -> str:
    """The name of a file as an answer may give it, which is never the image's own data.

    >>> quotable("scan.png"), quotable("data:image/png;base64,iVBORw0KGgo")
    ('scan.png', 'image')
    """
    return "image" if is_inline(name) or len(name) > _LONGEST_NAME else name


def read(image: ImageLike, name: str | None = None) -> File:
    """The file that ``image`` names, holds, or would be saved as. Its content is not checked.

    Args:
        image: A path; a data URL or an SVG's markup; a pad's strokes, as JSON or as a list;
            a file's bytes; a binary stream, read from where it stands; a PIL image; or
            an array or tensor. That is ``(height, width)``, or
            has 1 to 4 channels (grey, grey and alpha, RGB, RGBA) last or first, and holds uint8,
            uint16, bool or floats from 0 to 1. Zero is black.
        name: What errors call it. The default is the path, the stream's name or ``"image"``.
            A name that is the image's own data is never used.

    Raises:
        ImageError: It is missing, is no regular file, or has more than ``MAX_FILE_BYTES``.

    >>> file = read(np.ones((20, 30)))
    >>> file.name, file.content[1:4]
    ('image', b'PNG')
    """
    name = quotable(name or _default_name(image))
    try:
        return File(name, _content(image, name))
    except OSError as error:
        raise ImageError(name, f"cannot be opened ({error.strerror or error})") from None


def _default_name(image: ImageLike) -> str:
    if isinstance(image, str | PathLike):
        return fsdecode(image)
    given = getattr(image, "filename", None) or getattr(image, "name", None)
    return fsdecode(given) if isinstance(given, str | PathLike) else "image"


def _content(image: ImageLike, name: str) -> bytes:
    if isinstance(image, str) and is_inline(image):
        image = image.encode(errors="replace")
    if isinstance(image, str | PathLike):
        return _from_path(Path(image), name)
    if pads.is_strokes(image):
        image = pads.encoded(image, name)
    if isinstance(image, bytes | bytearray | memoryview):
        _require_length(name, memoryview(image).nbytes)
        return bytes(image)
    if isinstance(image, torch.Tensor):
        # NumPy has no bfloat16.
        image = (image.float() if image.is_floating_point() else image).numpy(force=True)
    if isinstance(image, np.ndarray):
        image = _from_array(image, name)
    if isinstance(image, Image.Image):
        with explained(name):
            return _encoded(image, name)
    if hasattr(image, "read"):
        return _from_stream(image.read, name)
    kinds = "a path, bytes, a binary stream, a PIL image, an array or a pad's strokes"
    raise ImageError(name, f"is of type {type(image).__name__}; give {kinds}")


def _require_length(name: str, length: int) -> None:
    if length > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES // 10**6} MB"
        raise ImageError(name, f"larger than {limit}; save the page with the signature on its own")


def _from_path(path: Path, name: str) -> bytes:
    if is_inline(str(path)):  # A path drops doubled slashes, which base64 needs.
        raise ImageError(name, "is an image's data, where a path is expected; save it to a file")
    try:
        status = path.stat()  # before opening, which blocks on a pipe
    except ValueError:
        raise ImageError(name, "is not a valid path") from None
    if S_ISDIR(status.st_mode):
        raise ImageError(name, "is a folder; name an image file in it")
    if not S_ISREG(status.st_mode):
        raise ImageError(name, "is a pipe, a device or a socket; save the image to a file")
    _require_length(name, status.st_size)
    content = path.read_bytes()
    _require_length(name, len(content))  # it may have grown since
    return content


def _from_stream(read_some: Callable[[int], bytes], name: str) -> bytes:
    content = BytesIO()
    try:
        while chunk := read_some(min(_CHUNK_BYTES, MAX_FILE_BYTES + 1 - content.tell())):
            content.write(chunk)
    except (TypeError, UnicodeDecodeError):
        raise ImageError(name, "is a text stream; open it in binary mode, 'rb'") from None
    except ValueError as error:  # the stream is closed
        raise ImageError(name, f"cannot be opened ({error})") from None
    _require_length(name, content.tell())
    return content.getvalue()


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim == 3 and pixels.shape[-1] > _MOST_CHANNELS:
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim != 3 or pixels.shape[-1] > _MOST_CHANNELS or not pixels.size:
        wanted = "(height, width), or with 1 to 4 channels last or first"
        raise ImageError(name, f"has the shape {array.shape}; one image is {wanted}")
    require_size(name, *pixels.shape[:2])
    if pixels.shape[-1] == 1:
        pixels = pixels[..., 0]
    return Image.fromarray(_storable(pixels, name))


def _storable(pixels: np.ndarray, name: str) -> np.ndarray:
    """The pixels as uint8, or as uint16 if they are deep and grey."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.type is np.uint16:
        # Pillow has no deep colour, and keeps the high byte of such a file.
        return pixels.astype(np.uint16) if pixels.ndim == 2 else (pixels >> 8).astype(np.uint8)
    if pixels.dtype.kind not in "bf":
        wanted = "uint8, uint16, bool or floats from 0 to 1"
        raise ImageError(name, f"holds {pixels.dtype} values; give {wanted}")
    # Resampling overshoots a little; whatever rounds to a grey level is taken.
    levels = np.rint(pixels.astype(np.float32) * 255)
    if not (levels.min() >= 0 and levels.max() <= 255):
        found = f"{pixels.min():g} to {pixels.max():g}"
        raise ImageError(name, f"holds floats from {found}; scale them to lie from 0 to 1")
    return levels.astype(np.uint8)


def _encoded(image: Image.Image, name: str) -> bytes:
    """A lossless file of the upright image, with the shape of its pixels and no other metadata."""
    rasters.require_decodable(image, name)
    aspect = rasters.pixel_aspect(image)
    plain = rasters.upright(image).copy()
    plain.info = {key: value for key, value in plain.info.items() if key == "transparency"}
    if plain.mode in _STORED_AS:
        plain = plain.convert(_STORED_AS[plain.mode])
    options = {} if aspect == 1 else {"dpi": (_RATIO_DPI * aspect, _RATIO_DPI)}
    file = BytesIO()
    if plain.mode in _PNG_MODES:
        plain.save(file, "PNG", compress_level=1, **options)
    else:
        plain.save(file, "TIFF", **options)
    return file.getvalue()
