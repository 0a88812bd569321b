"""A scanned signature with print around it, under it or over it: grey pixels in, RGB out."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.synthesis import printing

Array = np.ndarray
Colour = tuple[int, int, int]

_BLACK = (20, 20, 20)
_STAMP_INKS = ((200, 30, 40), (30, 50, 170), (100, 50, 160), (20, 120, 70))
_PATTERN_INKS = ((150, 200, 175), (160, 185, 225), (225, 175, 175))


class _Field(NamedTuple):
    """A signature with room around it. ``line`` is the row below nine tenths of its ink."""

    image: Image.Image
    box: Array
    line: float

    @classmethod
    def around(cls, grey: Array, room: float = 1 / 6) -> "_Field":
        """``room`` is the share of the image's width that is added on the left and the right."""
        pads = [(grey.shape[1] // 6,) * 2, (int(room * grey.shape[1]),) * 2]
        grey = np.pad(grey, pads, constant_values=int(np.median(grey[::3, ::3])))
        ink = ~grey > ink_threshold(~grey)
        line = float(np.quantile(ink.nonzero()[0], 0.9)) if ink.any() else len(ink) / 2
        return cls(Image.fromarray(grey).convert("RGB"), boxes.extent(ink), line)

    @property
    def span(self) -> float:
        return float(boxes.sides(self.box).max())

    def add(self, mark: Image.Image, left: float, top: float, colour: Colour = _BLACK) -> "_Field":
        return self._replace(image=printing.inked(self.image, mark, left, top, colour))

    def text(self, words: str) -> Image.Image:
        return printing.printed(words, max(12, round(self.span / 13)))


def ruled(grey: Array, random: Random, box: bool) -> Array:
    """A line, or the bottom of a box, a little tilted, across the lowest tenth of the ink."""
    field = _Field.around(grey)
    left, top, right, _ = boxes.widened(field.box, field.span / 10)
    bottom = field.line
    corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)])
    tilt, middle = math.radians(random.uniform(-1.5, 1.5)), corners[:2].mean(0)
    corners = (corners - middle) @ [[1, tilt], [-tilt, 1]] + middle
    mark = printing.drawn_lines(
        field.image.size, [corners[: 5 if box else 2]], random.uniform(2, 3.5)
    )
    tone = random.randint(0, 90)
    return np.asarray(field.add(mark, 0, 0, (tone, tone, tone)).image)


def captioned(grey: Array, random: Random) -> Array:
    """A signing line and its caption, which the lowest tenth of the ink runs into."""
    field = _Field.around(grey)
    left, _, right, _ = boxes.widened(field.box, field.span / 10)
    rule = np.array([(left, field.line), (right, field.line)])
    field = field.add(printing.drawn_lines(field.image.size, [rule], 2), 0, 0)
    caption = field.text(random.choice(("Authorised signature", "Signature of account holder")))
    start = left + random.random() * (right - left - caption.width)
    return np.asarray(field.add(caption, start, field.line + caption.height / 3).image)


def labelled(grey: Array, random: Random) -> Array:
    """A label close before the signature, and a date close after it."""
    field = _Field.around(grey, room=0.6)
    label, date = field.text("Signature:"), field.text(f"{random.randint(10, 28)}/03/2024")
    top, gap = field.line - label.height, label.height / 2
    field = field.add(label, field.box[0] - gap - label.width, top)
    return np.asarray(field.add(date, field.box[2] + gap, top).image)


def stamped(grey: Array, random: Random, alike: bool = False) -> Array:
    """A round stamp in colour over the signature. With ``alike``, always the same in one place."""
    random, field = Random(0) if alike else random, _Field.around(grey, room=0.3)
    lines = ("EXAMPLE TRADING COMPANY", "APPROVED", "Head Office")
    stamp = printing.round_stamp(lines, np.random.default_rng(random.getrandbits(32)))
    side = round(field.span * random.uniform(0.5, 0.7))
    stamp = ImageOps.contain(
        stamp.rotate(random.uniform(-20, 20), Image.Resampling.BICUBIC), (side, side)
    )
    x, y = field.box[:2] + boxes.sides(field.box) * (random.uniform(0.3, 0.9), 0.6)
    return np.asarray(
        field.add(stamp, x - side / 2, y - side / 2, random.choice(_STAMP_INKS)).image
    )


def in_a_notebook(grey: Array, random: Random) -> Array:
    """On rules that bow and converge, as in a photo."""
    field, generator = _Field.around(grey), np.random.default_rng(random.getrandbits(32))
    rules = printing.notebook_rules(field.image.size, field.span / 6, 2, generator)
    return np.asarray(field.add(rules, 0, 0, (110, 125, 160)).image)


def on_a_pattern(grey: Array, random: Random) -> Array:
    """On a cheque's security pattern."""
    field, generator = _Field.around(grey), np.random.default_rng(random.getrandbits(32))
    waves = printing.waves(field.image.size, field.span / 25, 1.5, generator)
    return np.asarray(field.add(waves, 0, 0, random.choice(_PATTERN_INKS)).image)
