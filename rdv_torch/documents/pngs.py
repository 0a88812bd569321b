"""What Pillow needs help with in a PNG: metadata that it refuses, and transparent colours."""

import struct
from collections.abc import Iterator
from io import BytesIO
from zlib import crc32

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH_AT = 24
# A chunk's length and type stand before its data, and its checksum after.
_HEAD, _CHECKSUM = struct.Struct(">I4s"), struct.Struct(">I")

_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT")
_GEOMETRY_CHUNKS = (b"pHYs", b"eXIf")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# The keywords of the texts that can say which way is up.
_ORIENTATION_TEXTS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")


def is_png(content: bytes) -> bool:
    """Whether the file starts as a PNG does."""
    return content.startswith(_SIGNATURE)


def without_needless_chunks(content: bytes) -> bytes:
    """The file with only its pixels, and its resolution and orientation if they are undamaged.

    Pillow refuses a whole file for one colour profile or comment that is large or damaged.
    """
    return b"".join([_SIGNATURE, *filter(_is_needed, _chunks(content))])


def correct_transparency(image: PngImageFile, content: bytes) -> None:
    """Make the file's transparent colour mean the same in ``image``, which is changed in place.

    Pillow brings samples to 8 bits, but leaves that colour at the depth that the file has.
    """
    if "transparency" not in image.info:
        return
    depth = content[_BIT_DEPTH_AT]
    if image.mode == "L" and depth < 8:
        image.info["transparency"] *= 255 // (2**depth - 1)
    elif image.mode == "RGB" and depth == 16:
        # Ink may differ from a transparent black in the low bytes alone.
        samples = np.asarray(image).astype(np.uint16) << 8 | _low_bytes(content)
        is_opaque = (samples != image.info.pop("transparency")).any(axis=-1)
        image.putalpha(Image.fromarray(is_opaque))


def _chunks(content: bytes) -> Iterator[memoryview]:
    start = len(_SIGNATURE)
    while start + _HEAD.size <= len(content):
        length, kind = _HEAD.unpack_from(content, start)
        end = start + _HEAD.size + length + _CHECKSUM.size
        yield memoryview(content)[start:end]
        if kind == b"IEND" or not kind.isalpha():
            return
        start = end


def _is_needed(chunk: memoryview) -> bool:
    _, kind = _HEAD.unpack_from(chunk)
    if kind in _PIXEL_CHUNKS:
        return True
    data = bytes(chunk[_HEAD.size : -_CHECKSUM.size])
    may_orient = kind in _TEXT_CHUNKS and data.startswith(_ORIENTATION_TEXTS)
    is_intact = chunk[-_CHECKSUM.size :] == _CHECKSUM.pack(crc32(kind + data))
    return is_intact and (kind in _GEOMETRY_CHUNKS or may_orient)


def _low_bytes(content: bytes) -> np.ndarray:
    """Pillow keeps the high byte of each sample, so it is told that they lie the other way."""
    image = PngImageFile(BytesIO(without_needless_chunks(content)))
    image.tile = [tile._replace(args="RGB;16L") for tile in image.tile]
    return np.asarray(image)
