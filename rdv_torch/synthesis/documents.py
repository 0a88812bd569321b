"""Invented documents to try the verifier on: a form, a cheque and a specimen card."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from rdv_torch.synthesis import printing

Array = np.ndarray

_TONER, _BALLPOINT = (25, 25, 25), (20, 30, 110)
_TERMS = (
    "The customer asks the bank to open an account on the terms below.",
    "1.  The account is kept in the currency of the branch.",
    "2.  Statements are sent each month, unless nothing has changed.",
    "3.  Either side may close the account with thirty days' notice.",
    "4.  Orders on paper are carried out if they bear the signature below.",
    "This form is an example, and binds nobody.",
)


def form(signature: Array | None, witness: Array | None = None, stamp: bool = True) -> Image.Image:
    """An A4 page at 200 dpi, with fields for a customer's ``signature`` and a ``witness``'s."""
    page = Image.new("RGB", (1654, 2339), (252, 252, 250))
    _write(page, 150, 170, "Example Bank: application for an account", 56)
    for row, line in enumerate(_TERMS):
        _write(page, 150, 360 + 70 * row, line, 36)
    _write(page, 150, 930, "Account number:  0000 1111 2222", 36)
    for left, role, ink in ((150, "customer", signature), (920, "witness", witness)):
        ImageDraw.Draw(page).line((left, 1400, left + 580, 1400), _TONER, 3)
        _write(page, left, 1412, f"Signature of the {role}", 30)
        page = _signed(page, ink, left + 40, 1250)
    if stamp:
        lines = ("EXAMPLE BANK HEAD OFFICE", "RECEIVED")
        mark = (
            printing.round_stamp(lines, np.random.default_rng(0))
            .reduce(2)
            .rotate(12, Image.Resampling.BICUBIC)
        )
        page = printing.inked(page, mark, 430, 1240, (200, 40, 50))
    return page


def cheque(signature: Array | None) -> Image.Image:
    """At 200 dpi, on a security pattern."""
    page = Image.new("RGB", (1600, 720), (232, 244, 238))
    page = printing.inked(
        page, printing.waves(page.size, 16, 1, np.random.default_rng(1)), 0, 0, (190, 225, 210)
    )
    _write(page, 60, 40, "EXAMPLE BANK", 52)
    _write(page, 1200, 60, "Date  12/03/2024", 32)
    for top, line in (
        (190, "Pay  Example Trading Company"),
        (290, "The sum of  Five hundred only"),
    ):
        _write(page, 60, top, line, 36)
        ImageDraw.Draw(page).line((60, top + 50, 1120, top + 50), _TONER, 2)
    ImageDraw.Draw(page).rectangle((1190, 260, 1530, 340), outline=_TONER, width=3)
    _write(page, 1230, 278, "500.00", 42)
    ImageDraw.Draw(page).line((1020, 570, 1530, 570), _TONER, 2)
    _write(page, 1150, 580, "Authorised signature", 26)
    _write(page, 300, 650, "000123  11-22-33  00001111", 38)
    return _signed(page, signature, 1060, 410)


def card(signatures: Sequence[Array]) -> Image.Image:
    """A specimen card with a framed field for each signature."""
    page = Image.new("RGB", (900, 170 + 260 * len(signatures)), (250, 248, 240))
    _write(page, 60, 50, "Specimen signatures", 44)
    for row, signature in enumerate(signatures):
        top = 140 + 260 * row
        _write(page, 60, top + 100, f"Specimen {row + 1}", 28)
        ImageDraw.Draw(page).rectangle((260, top, 840, top + 240), outline=_TONER, width=2)
        page = _signed(page, signature, 330, top + 10)
    return page


def _write(page: Image.Image, left: int, top: int, text: str, size: int) -> None:
    ImageDraw.Draw(page).text((left, top), text, _TONER, ImageFont.load_default(size))


def _signed(page: Image.Image, grey: Array | None, left: int, top: int) -> Image.Image:
    if grey is None:
        return page
    return printing.inked(
        page, ImageOps.autocontrast(Image.fromarray(~grey), (50, 0)), left, top, _BALLPOINT
    )
