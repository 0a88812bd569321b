"""Transparent colours at every depth, and sound pixels beside bad metadata."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from rdv_torch.documents.decoding import decode
from rdv_torch.documents.files import read
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError
from tests.documents.drawn import GREY, IMAGE, difference, exif, saved, tiff

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

INK = GREY < 135


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def keyed_png(depth, channels, ink, transparent):
    """Ink of one level on a transparent level. Pillow writes few of these forms."""
    samples = np.where(INK, ink, transparent).repeat(channels, axis=1)
    bits = samples[..., None] >> np.arange(depth)[::-1] & 1
    rows = np.packbits(bits.reshape(len(INK), -1), axis=1)
    header = struct.pack(">IIBB3x", *IMAGE.size, depth, 0 if channels == 1 else 2)
    chunks = {
        b"IHDR": header,
        b"tRNS": struct.pack(">H", transparent) * channels,
        b"IDAT": zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks.items())


@pytest.mark.parametrize(
    ("depth", "channels", "ink", "transparent", "grey"),
    [
        (16, 1, 1, 0, 0),
        (16, 1, 20 * 257, 0, 20),
        (16, 1, 0, 0x1234, 0),
        (16, 3, 1, 0, 0),
        (16, 3, 20 * 257, 0x1234, 20),
        (8, 3, 20, 0, 20),
        (4, 1, 0, 1, 0),
        (2, 1, 0, 1, 0),
    ],
)
def test_a_transparent_colour_is_paper_at_any_depth(depth, channels, ink, transparent, grey):
    content = keyed_png(depth, channels, ink, transparent)
    np.testing.assert_array_equal(decode(content, "pad"), np.where(INK, grey, 255))


def test_a_deep_pil_image_keeps_its_transparency():
    held = read(Image.open(BytesIO(keyed_png(16, 1, 1, 0))))
    np.testing.assert_array_equal(decode(held.content, "pad"), np.where(INK, 0, 255))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize("block", [b"no TIFF header", b"II*\0", b"II*\0\xff\xff\xff\x7f"])
def test_damaged_exif_costs_nothing(kind, block):
    content = saved(IMAGE, kind, exif=b"Exif\0\0" + block, dpi=(300, 300), quality=98)
    assert difference(decode(content, "scan"), GREY) < 1
    assert difference(decode(read(Image.open(BytesIO(content))).content, "held"), GREY) < 1
    assert stated_dpi(content, "scan", 1) == (None if kind == "WEBP" else pytest.approx(300, 1e-3))


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_orientation_holds_beside_a_tag_of_the_wrong_type(kind):
    orientation = struct.pack("<HHII", 0x112, 3, 1, 6)
    text_as_resolution = struct.pack("<HHI4s", 0x11A, 2, 4, b"abc\0")
    block = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + text_as_resolution + bytes(4)
    content = saved(IMAGE.transpose(Image.Transpose.ROTATE_90), kind, exif=block, quality=98)
    assert difference(decode(content, "scan"), GREY) < 1


@pytest.mark.parametrize("orientation", range(10))
def test_each_orientation_is_turned_as_pillow_turns_it(orientation):
    content = saved(IMAGE.crop((0, 0, 150, 70)), exif=exif(Orientation=orientation))
    expected = ImageOps.exif_transpose(Image.open(BytesIO(content)))
    np.testing.assert_array_equal(decode(content, "scan"), expected)


def test_an_orientation_in_xmp_holds():
    texts = PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>')
    np.testing.assert_array_equal(decode(saved(IMAGE, pnginfo=texts), "scan"), GREY[::-1, ::-1])


@pytest.mark.parametrize(
    "tag", [(700, "s", 0, "XMP as text"), (40965, "I", 1, 2**30)], ids=["xmp", "interoperability"]
)
def test_bad_metadata_in_a_tiff_costs_nothing(tag):
    np.testing.assert_array_equal(decode(tiff((GREY, {"extratags": [tag]})), "scan"), GREY)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_a_large_colour_profile_costs_nothing(kind):
    content = saved(IMAGE, kind, icc_profile=bytes(3_000_000))
    np.testing.assert_array_equal(decode(content, "scan"), decode(saved(IMAGE, kind), "scan"))


@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3_000_000))),
        chunk(b"iCCP", b"profile\0\x07"),
        chunk(b"eXIf", b"II*\0")[:-4] + bytes(4),
        chunk(b"gAMA", b""),
    ],
    ids=["long comment", "damaged profile", "wrong checksum", "empty gamma"],
)
def test_a_bad_chunk_beside_the_pixels_costs_nothing(extra):
    content = saved(IMAGE)
    start = content.index(b"IDAT") - 4
    np.testing.assert_array_equal(decode(content[:start] + extra + content[start:], "scan"), GREY)


def test_damaged_pixels_are_still_refused():
    content = saved(IMAGE, dpi=(200, 100))
    start = content.index(b"IDAT") + 4
    for damaged in (content[:-200], content[:start] + bytes(20) + content[start + 20 :]):
        with pytest.raises(ImageError, match="unreadable"):
            decode(damaged, "scan")
