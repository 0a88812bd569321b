"""Fonts of several scripts, and words to set in them."""

from calendar import month_abbr, month_name
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from matplotlib.font_manager import findSystemFonts
from numpy.random import Generator
from PIL import ImageFont

from rdv_torch.errors import InputError
from rdv_torch.synthesis.printing import Typeface

Item = TypeVar("Item")

PACKAGES = (
    "fonts-dejavu-core fonts-liberation2 fonts-urw-base35 fonts-noto-core fonts-wqy-microhei "
    "fonts-ocr-b fonts-gnutypewriter fonts-blankenburg fonts-lobster fonts-lohit-deva "
    "fonts-lohit-beng-bengali fonts-dkg-handwriting fonts-breip fonts-bwht fonts-dancingscript "
    "fonts-ecolier-court fonts-humor-sans fonts-kaushanscript fonts-kristi fonts-rufscript "
    "fonts-sjfonts fonts-comic-neue"
)


class Script(NamedTuple):
    """``fonts`` are the starts of file names. A syllable is a consonant and perhaps a vowel."""

    fonts: tuple[str, ...]
    consonants: str
    vowels: str


def _letters(first: int, last: int) -> str:
    return "".join(filter(str.isalpha, map(chr, range(first, last + 1))))


_LATIN = "bcddfghhjkllmmnnprrssttvwyz", "aaeeeiioouy"
_TEXT_FONTS = ("DejaVuS", "Liberation", "Nimbus", "C059", "P052", "URW", "NotoSans-", "NotoSerif-")
_HAND_FONTS = ("dkg", "Breip", "BecauseWe", "Dancing", "Ecolier", "Humor", "Kaushan", "Kristi")

PRINTED = Script((*_TEXT_FONTS, "OCRB.", "GNUTypewriter"), *_LATIN)
DECORATIVE = Script(("Z003", "lobster", "Blankenburg", "Kaushan", "DancingScript-Bold"), *_LATIN)
HANDWRITTEN = Script((*_HAND_FONTS, "Rufscript", "Delphine", "Steve", "Comic", "Z003"), *_LATIN)
SYMBOLS = Script(("NotoSansSymbols2",), "".join(map(chr, range(0x2722, 0x274B))), "")
_DEVANAGARI = ("Lohit-Deva", "NotoSansDeva", "NotoSerifDeva"), _letters(0x915, 0x939), "ािीुेो"
_BENGALI = ("Lohit-Beng", "NotoSansBeng", "NotoSerifBeng"), _letters(0x995, 0x9B9), "ািীুেো"
OTHER_SCRIPTS = (
    *[Script(*_DEVANAGARI), Script(*_BENGALI)] * 2,
    Script(("NotoNaskhArabic-", "NotoSansArabic-"), _letters(0x628, 0x63A), "اويلمن"),
    Script(("DejaVuS", "Liberation"), "бвгджзклмнпрстфхч", "аеиоуя"),
    Script(("NotoSansThai-", "NotoSerifThai-"), _letters(0xE01, 0xE2E), "า"),
    Script(("wqy",), _letters(0x4E00, 0x6FFF), ""),
)

CAPTIONS = (
    *("Signature", "Signature:", "Signed", "Authorised signatory", "Please sign above", "By:"),
    *("Authorized Signature", "Director", "President", "(account holder)", "X", "Unterschrift"),
)
CLOSINGS = ("Sincerely,", "Yours faithfully,", "Very truly yours,", "Regards,", "Approved")
FIELDS = ("Pay", "PAY", "Pay to the order of", "Rupees", "Name", "Amount", "Date", "Address", "Sum")
_AMOUNTS = "one two three five seven nine twelve twenty forty sixty hundred thousand lakh and only"


def pick(items: Sequence[Item], random: Generator) -> Item:
    return items[int(random.integers(len(items)))]


def typeface(script: Script, random: Generator) -> Typeface:
    """A family at random, and then one of its files."""
    return partial(_font, pick(pick(_families(script.fonts), random), random))


def words(script: Script, count: int, random: Generator) -> str:
    """Words that mean nothing, in the letters of ``script``."""

    def syllable() -> str:
        vowel = pick(script.vowels, random) if script.vowels and random.random() < 0.7 else ""
        return pick(script.consonants, random) + vowel

    return " ".join("".join(syllable() for _ in range(random.integers(2, 5))) for _ in range(count))


def date(random: Generator) -> str:
    """In one of the ways in which people write it."""
    day, month, year = random.integers((1, 1, 1950), (32, 13, 2040)).tolist()
    name, mark = pick([month_abbr[month], month_name[month]], random), pick("//.-", random)
    ways = (
        *[f"{day:02}{mark}{month:02}{mark}{year}"] * 2,
        *[f"{month}{mark}{day}{mark}{year % 100:02}"] * 2,
        f"{day} {name} {year}",
        f"{name} {day}, {year}",
    )
    return pick(ways, random)


def figures(random: Generator) -> str:
    """A date, a sum or a serial number."""
    number = random.integers(100, 10**6)
    return pick(
        [*[date(random)] * 3, f"{number:,}/-", f"{number / 100:.2f}", f"{number**2}"], random
    )


def amount(random: Generator) -> str:
    text = " ".join(random.choice(_AMOUNTS.split(), random.integers(2, 6)))
    return pick([text.title(), text.capitalize(), text.upper()], random)


@cache
def _families(starts: tuple[str, ...]) -> list[list[str]]:
    files = sorted(findSystemFonts())
    families = [[file for file in files if Path(file).name.startswith(start)] for start in starts]
    if not any(families):
        raise InputError(f"no font like {starts[0]} is installed; on Debian, install {PACKAGES}")
    return [family for family in families if family]


@cache
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)
