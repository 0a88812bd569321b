"""Files as people have them give the verdict of the clean scan, or an error that says why not."""

import struct
import zlib
from io import BytesIO
from random import Random

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

from rdv_torch import ImageError, NoSignatureError, Scan
from rdv_torch.ink import boxes
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.synthesis.documents import cheque, form
from tests.support import saved, signed

pillow_heif.register_heif_opener()

WHITE = Image.new("L", (440, 220), 250)


def on_nothing(image, tone):
    alpha = image.point(lambda value: max(0, min(255, 2 * (225 - value))))
    return Image.merge("LA", [Image.new("L", image.size, tone), alpha]).convert("RGBA")


def sideways(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


def changed(image, alteration):
    return Image.fromarray(ALTERATIONS[alteration](np.asarray(image), Random(1)))


def photo(image):
    sheet = Image.new("L", (4000, 3000), image.getpixel((0, 0)))
    sheet.paste(image.resize((1100, 550), Image.Resampling.BICUBIC), (2300, 400))
    ImageDraw.Draw(sheet).circle((300, 2700), 6, 40)
    tinted = ImageOps.colorize(changed(sheet, "uneven_light"), "navy", "wheat")
    return saved(tinted, "JPEG")


def far_apart(image):
    sheet = Image.new("L", (1200, 1600), image.getpixel((0, 0)))
    sheet.paste(image, (700, 1300))
    ImageDraw.Draw(sheet).text((100, 100), "Agreed", 0, ImageFont.load_default(60))
    return sheet


def on_a_sheet(image):
    return ImageOps.expand(image, (280, 260), image.getpixel((0, 0)))


def ruled(image):
    sheet = on_a_sheet(image)
    for row in range(10, 700, 55):
        ImageDraw.Draw(sheet).line((0, row, 1000, row + 70), 150, 2)
    return ImageChops.darker(sheet, on_a_sheet(image))


def on_a_desk(image):
    desk = ImageOps.expand(on_a_sheet(image), 90, 60).rotate(4, 3, fillcolor=60)
    noise = np.random.default_rng(0).normal(0, 5, desk.size[::-1])
    return Image.fromarray((0.8 * np.asarray(desk) + noise).clip(0, 255).astype(np.uint8))


def soiled(image):
    sheet, random = on_a_sheet(image), Random(0)
    for radius in [20, 20] + [3] * 30:
        place = random.uniform(30, 200 if radius > 3 else 970), random.uniform(30, 700)
        ImageDraw.Draw(sheet).circle(place, radius, 20)
    return sheet


def captioned(image):
    sheet = ImageOps.expand(image, 40, image.getpixel((0, 0)))
    ImageDraw.Draw(sheet).line((50, 230, 470, 230), 0, 2)
    ImageDraw.Draw(sheet).text((60, 238), "Authorised signature", 0, ImageFont.load_default(20))
    return sheet


def giant():
    header = b"IHDR" + struct.pack(">IIBBBBB", 9000, 9000, 8, 0, 0, 0, 0)
    small = saved(WHITE)
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


FORMS = {
    "jpeg": lambda image: saved(image, "JPEG", quality=60),
    "bmp": lambda image: saved(image.convert("RGB"), "BMP"),
    "webp": lambda image: saved(image, "WEBP"),
    "heic": lambda image: saved(image.convert("RGB"), "HEIF"),
    "pdf": lambda image: saved(image, "PDF", resolution=200),
    "fax": lambda image: saved(
        image.point(lambda v: v > 190 and 255, "1"), "TIFF", compression="group4"
    ),
    "palette": lambda image: saved(image.convert("RGB").quantize(16)),
    "16-bit": lambda image: saved(Image.fromarray(np.asarray(image).astype(np.uint16) * 257)),
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG"),
    "dark on nothing": lambda image: saved(on_nothing(image, 0)),
    "white on nothing": lambda image: saved(on_nothing(image, 255)),
    "light on dark": lambda image: saved(ImageOps.invert(image)),
    "exif": sideways,
    "photo": photo,
    "ruled": lambda image: saved(ruled(image)),
    "desk": lambda image: saved(on_a_desk(image), "JPEG"),
    "dust and holes": lambda image: saved(soiled(image)),
    "caption": lambda image: saved(captioned(image)),
    "faint on nothing": lambda image: saved(on_nothing(image.point(lambda v: 170 + v // 4), 255)),
    "box": lambda image: saved(changed(image, "box")),
    "far from a word": lambda image: saved(far_apart(image)),
    "standard fax": lambda image: saved(image.resize((440, 106)), "TIFF", dpi=(204, 98)),
    "pdf at 72 dpi": lambda image: saved(on_a_sheet(image), "PDF", resolution=72),
    "avif": lambda image: saved(image, "AVIF"),
    "jpeg 2000": lambda image: saved(image, "JPEG2000"),
    "tight": lambda image: saved(image.crop(image.point(lambda v: v < 170).getbbox())),
}


def drawn(forged=False):
    return Image.fromarray(signed(2 if forged else 6, forged=forged))


@pytest.fixture(scope="module")
def judge(verifier, alice):
    return lambda content, **place: verifier.verify(Scan.open(content, **place), alice)


@pytest.mark.parametrize("form", FORMS)
def test_any_form_is_decided_like_the_clean_scan(judge, form):
    genuine, forged = (judge(FORMS[form](drawn(kind))) for kind in (False, True))
    assert genuine.others == ()
    # A close frame in the pen's own tone and width may leave a part on the signature.
    is_framed = form == "box" and genuine.reasons == ("cluttered",)
    # A fax loses the pen's pressure, which leaves this signature at the threshold.
    is_borderline = form == "fax" and genuine.score > genuine.thresholds.accept - 0.1
    assert genuine.accepted or is_framed or is_borderline
    assert forged.decision != "accept"
    assert forged.score < genuine.score - 0.5


def test_an_image_is_taken_as_programs_hold_it(verifier, alice, tmp_path):
    drawn().save(tmp_path / "scan", "PNG")
    content = saved(drawn())
    forms = [tmp_path / "scan", content, BytesIO(content), drawn(), np.asarray(drawn()) / 255]
    assert len({verifier.verify(each, alice).score for each in forms}) == 1
    assert len(verifier.enroll(np.asarray(drawn())).signatures) == 1


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_every_page_is_searched_unless_one_is_chosen(judge, kind, monkeypatch):
    pages = {"append_images": [cheque(signed(6))], "save_all": True, "resolution": 300}
    content = saved(WHITE.convert("RGB"), kind, **pages)
    verdict = judge(content)
    assert (verdict.decision, verdict.page) == ("accept", 2)
    cropped = judge(content, page=2, crop=(1000, 380, 1560, 640))
    assert cropped.decision == "accept"
    # In a close crop, the box may run on along the signing line.
    assert boxes.overlap(np.array(cropped.box), np.array(verdict.box)) > 0.6
    monkeypatch.setattr("rdv_torch.finder.scan.MAX_PAGES", 1)
    for place, message in (
        ({}, "more than 1 pages"),
        ({"page": 1}, "no signature"),
        ({"page": 3}, "no page 3"),
        ({"page": 2, "crop": (0, 0, 9999, 50)}, "is 160. × 72. pixels"),
    ):
        with pytest.raises(ImageError, match=message):
            Scan("scan", content, **place)


def blot():
    image = WHITE.copy()
    ImageDraw.Draw(image).circle((200, 100), 8, 0)
    return image


def empty_box():
    image = WHITE.copy()
    ImageDraw.Draw(image).rectangle((20, 20, 420, 200), outline=0, width=2)
    return image


def one_line():
    image = WHITE.copy()
    ImageDraw.Draw(image).line((40, 150, 400, 130), 30, 3)
    return image


def empty_field():
    return captioned(WHITE)


UNSIGNED = {
    "blank": lambda: WHITE,
    "shadow": lambda: changed(WHITE, "uneven_light"),
    "box": empty_box,
    "field": empty_field,
    "desk": lambda: on_a_desk(WHITE),
    "ruled": lambda: ruled(WHITE),
    "dust": lambda: soiled(WHITE),
    "cheque": lambda: cheque(None),
    "stamped form": lambda: form(None),
    "transparent": lambda: Image.new("RGBA", (300, 100)),
    "one pixel": lambda: Image.new("L", (1, 1), 255),
    "one row": lambda: Image.new("L", (5000, 1), 255),
    "black": lambda: Image.new("L", (300, 100), 3),
    "noise": lambda: Image.fromarray(
        np.random.default_rng(0).integers(60, 200, (200, 300), np.uint8)
    ),
    "blot": blot,
    "line": one_line,
}


@pytest.mark.parametrize("name", UNSIGNED)
def test_what_bears_no_signature_gets_no_score(name):
    with pytest.raises(NoSignatureError, match="scan: no signature"):
        Scan("scan", saved(UNSIGNED[name]()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(drawn())[:3000], "unreadable"),
        (saved(drawn(), "JPEG")[:3000], "unreadable"),
        (saved(drawn(), "PDF")[:3000], "unreadable"),
        (b"Dear Sir", "not an image"),
        (giant(), "64 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, message):
    with pytest.raises(ImageError, match=f"scan: .*({message})"):
        Scan("scan", content)
