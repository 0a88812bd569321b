"""Files as they come, and images as programs hold them."""

import os
from io import BytesIO, RawIOBase, StringIO

import numpy as np
import pypdfium2 as pdfium
import pytest
import torch
from PIL import Image

from rdv_torch.documents import files, formats, pdfs
from rdv_torch.documents.decoding import decode, decode_page, page_count
from rdv_torch.documents.files import is_image_like, read
from rdv_torch.errors import ImageError
from tests.documents.drawn import (
    COLOUR,
    GREY,
    IMAGE,
    INK_BOX,
    difference,
    exif,
    ink_box,
    saved,
    tiff,
)


def test_a_page_keeps_colour_and_its_grey_is_pillows():
    page = decode_page(saved(Image.fromarray(COLOUR)), "scan")
    np.testing.assert_array_equal(page.pixels, COLOUR)
    np.testing.assert_array_equal(page.grey, Image.fromarray(COLOUR).convert("L"))
    assert decode_page(saved(IMAGE), "scan").pixels.shape == GREY.shape


def test_coloured_ink_on_nothing_lies_on_white():
    blue = np.dstack([np.full((*GREY.shape, 3), (0, 0, 200), np.uint8), 255 * (GREY < 135)])
    pixels = decode_page(saved(Image.fromarray(blue.astype(np.uint8))), "pad").pixels
    assert pixels[0, 0].tolist() == [255, 255, 255]
    assert pixels[42, 62].tolist() == [0, 0, 200]


OPACITY = 255 - GREY
FORMS = {
    "avif": lambda: saved(IMAGE, "AVIF", quality=95),
    "jp2": lambda: saved(IMAGE, "JPEG2000"),
    "j2k": lambda: saved(IMAGE, "JPEG2000", no_jp2=True),
    "lab": lambda: saved(IMAGE.convert("RGB").convert("LAB"), "TIFF"),
    "grey with associated alpha": lambda: tiff(
        (np.dstack([0 * GREY, OPACITY]), {"extrasamples": [1], "photometric": "minisblack"})
    ),
    "colour with associated alpha": lambda: tiff(
        (np.dstack([0 * COLOUR, OPACITY]), {"extrasamples": [1], "photometric": "rgb"})
    ),
    "preview last": lambda: tiff((GREY, {}), (GREY[::4, ::4], {"subfiletype": 1})),
    "preview first": lambda: tiff((GREY[::4, ::4], {"subfiletype": 1}), (GREY, {})),
    "compressed deep planes": lambda: tiff(
        (np.stack([GREY * np.uint16(257)] * 3), {**PLANES, "compression": "zlib"})
    ),
    "an image that quotes a PDF": lambda: saved(IMAGE, "JPEG", quality=98, comment="%PDF-1.4"),
}
PLANES = {"photometric": "rgb", "planarconfig": "separate"}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_one_page_of_the_same_picture(form):
    content = FORMS[form]()
    assert page_count(content, "scan") == 1
    assert difference(decode(content, "scan"), GREY) < 1


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (tiff((np.stack([GREY * np.uint16(257)] * 3), PLANES)), "16-bit TIFF with separate planes"),
        (tiff((GREY.astype(np.int8), {})), "TIFF of signed"),
        (tiff((GREY.astype(np.float64), {})), "unusual TIFF"),
        (b"\xff\x0a" + bytes(99), "JPEG XL"),
        (saved(IMAGE, "EPS"), "PostScript"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_decoded_rightly_is_refused_by_name(content, named):
    with pytest.raises(ImageError, match=f"scan: .*{named}"):
        decode(content, "scan")


def test_pages_are_numbered_without_their_previews():
    preview = (GREY[::4, ::4], {"subfiletype": 1})
    content = tiff((GREY, {}), preview, (GREY[::-1], {}), preview)
    assert page_count(content, "scan") == 2
    page = decode_page(content, "scan", page=2)
    assert page.number == 2
    np.testing.assert_array_equal(page.grey, GREY[::-1])


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "has 2 pages; choose a page"),
        ({"page": 3}, "has no page 3"),
        ({"page": 1, "crop": (0, 0, 9999, 9)}, "pixels; give a crop"),
        ({"page": 1, "crop": (0, 0, 9)}, "pixels; give a crop"),
    ],
)
def test_a_wrong_page_or_crop_is_explained(kind, options, message):
    content = saved(IMAGE, kind, save_all=True, append_images=[IMAGE.copy()])
    with pytest.raises(ImageError, match=message):
        decode(content, "scan", **options)


FAX = IMAGE.resize((240, 80), Image.Resampling.BOX)
TURNED_FAX = FAX.transpose(Image.Transpose.ROTATE_90)
FAXES = {
    **{kind: saved(FAX, kind, dpi=(200, 100)) for kind in ("TIFF", "PNG", "JPEG", "BMP")},
    **{
        f"turned {kind}": saved(TURNED_FAX, kind, dpi=(100, 200), exif=exif(Orientation=6))
        for kind in ("TIFF", "PNG", "JPEG")
    },
    "no unit": tiff((np.array(FAX), {"resolution": (2, 1), "resolutionunit": 1})),
}


@pytest.mark.parametrize("form", FAXES)
def test_oblong_pixels_are_stretched_and_a_crop_counts_the_stored_ones(form):
    page = decode_page(FAXES[form], "fax")
    assert difference(page.grey, GREY) < 3
    assert page.box_in_file(INK_BOX) == (60, 20, 180, 50)
    part = decode_page(FAXES[form], "fax", crop=(50, 10, 200, 60))
    assert difference(part.grey, GREY[20:120, 50:200]) < 6
    assert part.box_in_file((10, 20, 130, 80)) == (60, 20, 180, 50)


@pytest.mark.parametrize("dpi", [(300, 1), (0, 300), (300, 0), (300, 299), (9, 9)])
def test_absurd_or_nearly_equal_resolutions_change_nothing(dpi):
    np.testing.assert_array_equal(decode(saved(IMAGE, dpi=dpi), "scan"), GREY)


def test_the_pixel_limit_holds_after_stretching(monkeypatch):
    monkeypatch.setattr(formats, "MAX_PIXELS", 240 * 100)
    assert decode(saved(FAX), "fax").shape == (80, 240)
    with pytest.raises(ImageError, match="megapixels"):
        decode(FAXES["TIFF"], "fax")


@pytest.mark.parametrize("dpi", [2, 72, 1200])
def test_a_scan_in_a_pdf_of_any_nominal_size_keeps_its_own_pixels(dpi):
    content = saved(IMAGE, "PDF", resolution=dpi, quality=95)
    page = decode_page(content, "scan")
    assert difference(page.pixels, GREY) < 1
    crop = page.box_in_file(INK_BOX)
    np.testing.assert_allclose(crop, np.array(INK_BOX) * 300 / dpi, rtol=0.02, atol=1)
    part = decode_page(content, "scan", crop=crop)
    np.testing.assert_allclose(part.grey.shape, (60, 120), atol=8)
    assert part.box_in_file((0, 0, *part.grey.shape[::-1])) == pytest.approx(crop, rel=0.03, abs=1)


def test_a_pdf_of_a_papers_size_is_rendered_at_300_dpi_in_colour():
    page = decode_page(saved(Image.fromarray(COLOUR), "PDF", resolution=30), "scan")
    np.testing.assert_allclose(page.pixels.shape, (1600, 2400, 3), atol=1)
    assert page.box_in_file(INK_BOX) == INK_BOX


def test_a_scan_inside_a_scaled_form_keeps_its_own_pixels():
    source = pdfium.PdfDocument(saved(IMAGE, "PDF", resolution=72, quality=95))
    document = pdfium.PdfDocument.new()
    form = source.page_as_xobject(0, document).as_pageobject()
    form.transform(pdfium.PdfMatrix().scale(20, 20))
    sheet = document.new_page(240 * 20, 160 * 20)
    sheet.insert_obj(form)
    sheet.gen_content()
    file = BytesIO()
    document.save(file)
    assert difference(decode(file.getvalue(), "scan"), GREY) < 1


def test_a_pdf_is_rendered_within_the_pixel_limit(monkeypatch):
    monkeypatch.setattr(pdfs, "MAX_PIXELS", 10_000)
    grey = decode(saved(IMAGE, "PDF"), "scan")
    assert 9_000 < grey.size <= 10_000
    np.testing.assert_allclose(ink_box(grey), np.array(INK_BOX) / 2, atol=2)


@pytest.mark.parametrize("preamble", [b"\xef\xbb\xbf\r\n", b"X-Header: value\r\n" * 100])
def test_bytes_before_a_pdfs_header_are_passed_over(preamble):
    content = saved(IMAGE, "PDF")
    np.testing.assert_array_equal(decode(preamble + content, "scan"), decode(content, "scan"))


HELD = {
    "bytes": saved(IMAGE),
    "bytearray": bytearray(saved(IMAGE)),
    "memoryview": memoryview(saved(IMAGE)),
    "uint8": GREY,
    "uint16": GREY * np.uint16(257),
    "uint16 colour": np.dstack([GREY * np.uint16(257)] * 3),
    "float": GREY / 255,
    "column-major": np.asfortranarray(GREY),
    "one channel": GREY[..., None],
    "rgba": np.dstack([0 * COLOUR, OPACITY]),
    "tensor": torch.from_numpy(GREY),
    "channels first": (torch.from_numpy(GREY) / 255).expand(3, -1, -1).requires_grad_(),
    **{mode: IMAGE.convert(mode) for mode in ("L", "P", "RGB", "CMYK", "F", "I", "YCbCr", "HSV")},
    "La": Image.fromarray(np.dstack([0 * GREY, OPACITY])).convert("La"),
}


@pytest.mark.parametrize("form", HELD)
def test_images_as_programs_hold_them_decode_alike(form):
    assert is_image_like(HELD[form])
    name, content = read(HELD[form])
    assert name == "image"
    np.testing.assert_array_equal(decode(content, name), GREY)


def test_true_is_white():
    np.testing.assert_array_equal(decode(read(GREY > 135).content, "mask"), 255 * (GREY > 135))


@pytest.mark.parametrize(
    "content",
    [*FAXES.values(), saved(IMAGE.convert("P"), transparency=250), FORMS["lab"]()],
    ids=[*FAXES, "palette with transparency", "lab"],
)
def test_a_pil_image_decodes_as_its_file_does_and_is_not_changed(content):
    image = Image.open(BytesIO(content))
    first = read(image)
    np.testing.assert_array_equal(decode(first.content, "held"), decode(content, "file"))
    assert read(image) == first


def test_paths_and_streams_are_named(tmp_path):
    path = tmp_path / "scan.png"
    IMAGE.save(path)
    with path.open("rb") as stream, Image.open(path) as image:
        assert read(stream) == read(path) == read(str(path)) == (str(path), path.read_bytes())
        assert read(image).name == str(path)
    assert read(BytesIO(b"abc"), "upload") == ("upload", b"abc")
    assert not is_image_like([path])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (GREY.astype(np.int64), "int64"),
        (GREY.astype(float), "scale them"),
        (np.full((9, 9), np.nan), "nan"),
        (np.zeros((5, 9, 9), np.uint8), "shape"),
        (np.zeros((0, 9), np.uint8), "shape"),
        (StringIO("text"), "binary mode"),
        (7, "of type int"),
        ("no such file.png", "cannot be opened"),
        (".", "is a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_image_is_explained(given, message):
    with pytest.raises(ImageError, match=message):
        read(given)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_being_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(ImageError, match="is a pipe"):
        read(tmp_path / "pipe.png")


class Endless(RawIOBase):
    given = 0

    def readinto(self, buffer):
        self.given += len(buffer)
        return len(buffer)


def test_nothing_is_read_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    (tmp_path / "huge.png").write_bytes(bytes(1001))
    stream = Endless()
    for huge in (tmp_path / "huge.png", bytes(1001), stream):
        with pytest.raises(ImageError, match="larger than"):
            read(huge)
    assert stream.given == 1001
    assert read(BytesIO(bytes(1000))).content == bytes(1000)
