"""How large an image may be, and what to tell the user of a file that cannot be decoded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, UnidentifiedImageError

from rdv_torch.errors import ImageError

# An A4 sheet at 800 dpi. A colour image of this size takes about 1 GB while it is decoded.
MAX_PIXELS = 64_000_000

_TOO_LARGE = f"larger than {MAX_PIXELS // 10**6} megapixels; crop or reduce it in an image editor"
_ADVICE = "save it as PNG or JPEG"

# The first bytes of formats that people take for images. They serve only to word a refusal.
_MAGIC = {
    "a damaged or unusual TIFF": rb"II[*+]\0|MM\0[*+]",
    "a damaged or unusual JPEG": rb"\xff\xd8\xff",
    "a damaged PNG": rb"\x89PNG",
    "a damaged or unusual JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "a damaged or unusual AVIF": rb"....ftypavi[fs]",
    "HEIC, which needs the extra `heic` or is damaged": rb"....ftyp(hei|hev|mif1|msf1)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "JBIG2": rb"\x97JB2",
    "DjVu": rb"AT&TFORM",
    "Photoshop": rb"8BPS",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "OpenEXR": rb"v/1\x01",
    "a ZIP archive or an office document": rb"PK\x03\x04",
}


def require_size(name: str, width: float, height: float) -> None:
    """Refuse an image of more than ``MAX_PIXELS``."""
    if width * height > MAX_PIXELS:
        raise ImageError(name, _TOO_LARGE)


def unsupported(name: str, kind: str) -> ImageError:
    """The error for a file of a ``kind`` that cannot be decoded rightly."""
    return ImageError(name, f"cannot be decoded: it is {kind}; {_ADVICE}")


@contextmanager
def explained(name: str, content: bytes = b"") -> Iterator[None]:
    """Turn whatever a decoder raises on ``content`` into an ``ImageError`` that gives the cause."""
    try:
        yield
    except UnidentifiedImageError:
        for kind, magic in _MAGIC.items():
            if re.match(magic, content, re.DOTALL):
                raise unsupported(name, kind) from None
        raise ImageError(name, f"not an image; {_ADVICE}") from None
    except Image.DecompressionBombError:
        raise ImageError(name, _TOO_LARGE) from None
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # decoders raise many types on damaged files
        raise ImageError(name, f"unreadable ({error}); copy or scan it again") from None
