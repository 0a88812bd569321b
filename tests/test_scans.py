"""Files as people have them give the verdict of the clean scan, or an error that says why not."""

import struct
import zlib
from io import BytesIO
from random import Random

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

from rdv_torch import Scan, Verifier
from rdv_torch.errors import ImageError
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.synthesis.handwriting import signature

pillow_heif.register_heif_opener()

WHITE = Image.new("L", (440, 220), 250)


def saved(image, form="PNG", **options):
    file = BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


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


def cheque(image):
    sheet = Image.new("L", (1800, 800), image.getpixel((0, 0)))
    sheet.paste(image, (1300, 480))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(36)
    for row, text in enumerate(
        ["Example Bank      Date", "Pay to the order of", "One hundred only"]
    ):
        pen.text((80, 80 + 130 * row), text, 0, font)
    pen.text((80, 720), "0123456789  00421337  1001", 0, font)
    return sheet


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
    "tight": lambda image: saved(image.crop(image.point(lambda v: v < 170).getbbox())),
}


@pytest.fixture(scope="module")
def judge(collection):
    verifier = Verifier.load()
    enrolment = verifier.enroll(sorted((collection / "writer_001/genuine").iterdir())[:5])
    return lambda scan: verifier.likeness(scan, [enrolment])[0]


@pytest.fixture
def opened(tmp_path):
    def open_bytes(content, **place):
        (tmp_path / "scan").write_bytes(content)
        return Scan.open(tmp_path / "scan", **place)

    return open_bytes


def drawn(forged=False):
    return Image.fromarray(signature(0, 1, 6, forged))


@pytest.mark.parametrize("form", FORMS)
def test_any_form_scores_like_the_clean_scan(judge, opened, form):
    genuine, forged = (judge(opened(saved(drawn(kind)))) for kind in (False, True))
    assert judge(opened(FORMS[form](drawn()))) == pytest.approx(genuine, abs=(genuine - forged) / 3)


@pytest.mark.parametrize("form", ["TIFF", "PDF"])
def test_a_page_and_a_crop_pick_the_signature(judge, opened, form):
    content = saved(WHITE, form, save_all=True, append_images=[cheque(drawn())], resolution=300)
    found = judge(opened(content, page=2, crop=(1300, 480, 1740, 700)))
    assert found == pytest.approx(judge(opened(saved(drawn()))), abs=0.4)
    for place, message in (
        ({}, "2 pages.*--page"),
        ({"page": 3}, "no page 3"),
        ({"page": 2}, "cheque.*--crop"),
        ({"page": 2, "crop": (0, 0, 9999, 50)}, "is 180. × 80. pixels"),
    ):
        with pytest.raises(ImageError, match=message):
            opened(content, **place)


def blot():
    image = WHITE.copy()
    ImageDraw.Draw(image).circle((200, 100), 8, 0)
    return image


def empty_box():
    image = WHITE.copy()
    ImageDraw.Draw(image).rectangle((20, 20, 420, 200), outline=0, width=2)
    return image


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(WHITE), "blank"),
        (saved(changed(WHITE, "uneven_light"), "JPEG"), "blank"),
        (saved(empty_box()), "blank"),
        (saved(on_a_desk(WHITE), "JPEG"), "blank|specks|desk"),
        (saved(ruled(WHITE)), "blank"),
        (saved(cheque(drawn()).reduce(3), "JPEG"), "cheque"),
        (saved(Image.new("RGBA", (300, 100))), "blank"),
        (saved(Image.new("L", (1, 1), 255)), "blank"),
        (saved(Image.new("L", (300, 100), 3)), "all dark"),
        (saved(Image.effect_noise((300, 200), 60)), "blank|page|noise"),
        (saved(blot()), "blot"),
        (saved(far_apart(drawn())), "--crop"),
        (saved(drawn())[:3000], "unreadable"),
        (saved(drawn(), "JPEG")[:3000], "unreadable"),
        (saved(drawn(), "PDF")[:3000], "unreadable"),
        (b"Dear Sir", "not an image"),
        (giant(), "64 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_signature_is_named_with_its_cause(opened, content, message):
    with pytest.raises(ImageError, match=f"scan: .*({message})"):
        opened(content)
