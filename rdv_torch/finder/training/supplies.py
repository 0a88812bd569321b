"""The marks that scenes are made of, kept in stock because they are slow to draw."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageOps

from rdv_torch.finder.training import hands, lettering
from rdv_torch.finder.training.lettering import Item, pick
from rdv_torch.synthesis import printing

#: The font size at which print is drawn, before a scene scales it.
TEXT_SIZE = 40

#: A stock keeps this many marks, and draws new ones more often until it has the second number.
_STOCK, _FIRST_FILLING = 1500, 60
#: The share of requests that draw a new mark.
_FRESH = 0.07
_PATTERN_SIZE = (560, 480)


class Stock(Generic[Item]):
    """Calling it gives one of the things that ``draw`` has made, or now and then a new one."""

    def __init__(
        self, draw: Callable[[Generator], Item], fresh: float = _FRESH, size: int = _STOCK
    ) -> None:
        """``fresh`` is the share of calls that draw anew. The last ``size`` things are kept."""
        self._draw, self._fresh = draw, fresh
        self._items: deque[Item] = deque(maxlen=size)

    def __call__(self, random: Generator) -> Item:
        if random.random() < max(self._fresh, 1 - len(self._items) / _FIRST_FILLING):
            self._items.append(self._draw(random))
            return self._items[-1]
        return pick(self._items, random)


class Supplies:
    """Each group of real ``cut_outs`` is used equally often, since a small one has other hands."""

    def __init__(self, cut_outs: Sequence[Sequence[Image.Image]] = ()) -> None:
        self._cut_outs = [group for group in cut_outs if group]
        self.signature = Stock(self._signature, 3 * _FRESH)
        self.entry = Stock(self._entry)
        self.initials = Stock(hands.initials)
        self.date = Stock(hands.date)
        self.tick = Stock(hands.tick)
        self.sentence = Stock(partial(_text, count=9), _FRESH / 3)
        self.name = Stock(partial(_text, count=2))
        self.title = Stock(_title)
        self.figures = Stock(_figures)
        self.caption = Stock(partial(_phrase, lettering.CAPTIONS))
        self.closing = Stock(partial(_phrase, lettering.CLOSINGS))
        self.field = Stock(partial(_phrase, lettering.FIELDS))
        self.stamp = Stock(_stamp)
        self.emblem = Stock(_emblem)
        self.pattern = Stock(_pattern)

    def _group(self, random: Generator) -> Sequence[Image.Image]:
        return pick(self._cut_outs, random) if self._cut_outs else ()

    def _signature(self, random: Generator) -> Image.Image:
        if self._cut_outs and random.random() < 0.45:
            mark = hands.real_signature(self._group(random), random)
        else:
            mark = hands.invented_signature(random)
        return hands.rearranged(mark, random) if random.random() < 0.3 else mark

    def _entry(self, random: Generator) -> Image.Image:
        return hands.entry(self._group(random), random)


def _figures(random: Generator) -> Image.Image:
    return _set(lettering.figures(random), random)


def _set(text: str, random: Generator, script: lettering.Script = lettering.PRINTED) -> Image.Image:
    return printing.printed(text, TEXT_SIZE, lettering.typeface(script, random))


def _phrase(phrases: Sequence[str], random: Generator) -> Image.Image:
    text = pick(phrases, random)
    return _set(text.upper() if random.random() < 0.2 else text, random)


def _text(random: Generator, count: int) -> Image.Image:
    other = pick(lettering.OTHER_SCRIPTS, random)
    script = pick([*[lettering.PRINTED] * 10, lettering.DECORATIVE, other, other], random)
    text = lettering.words(script, count, random)
    return _set(pick([text.capitalize(), text.title(), text.upper()], random), random, script)


def _title(random: Generator) -> Image.Image:
    text = lettering.words(lettering.DECORATIVE, int(random.integers(1, 4)), random).title()
    return _set(text, random, pick([lettering.DECORATIVE, lettering.PRINTED], random))


def _stamp(random: Generator) -> Image.Image:
    script = pick([*[lettering.PRINTED] * 5, pick(lettering.OTHER_SCRIPTS, random)], random)
    counts = [5, *random.integers(1, 3, random.integers(1, 4))]
    lines = [lettering.words(script, count, random).upper() for count in counts]
    typeface = lettering.typeface(script, random)
    if random.random() < 0.6:
        stamp = printing.round_stamp(lines, random, typeface)
    else:
        stamp = printing.square_stamp([*lines[1:], lettering.figures(random)], random, typeface)
    return printing.worn(stamp, random) if random.random() < 0.6 else stamp


def _emblem(random: Generator) -> Image.Image:
    """A logo, a bar code, a rosette, a ribbon of waves, a blot, or something like a photo."""
    kind = random.integers(6)
    if kind == 0:
        symbol = pick(lettering.SYMBOLS.consonants, random)
        return printing.printed(symbol, 200, lettering.typeface(lettering.SYMBOLS, random))
    if kind == 1:
        bars = np.uint8(255 * random.integers(2, size=(random.choice((1, 24)), 48)))
        return Image.fromarray(bars).resize((240, 120), Image.Resampling.NEAREST)
    if kind == 2:
        turn, petals = np.linspace(0, 14 * np.pi, 1500), random.integers(30, 120) / 7
        radius = 100 + random.uniform(15, 48) * np.sin(petals * turn)
        rosette = 150 + radius[:, None] * np.stack([np.cos(turn), np.sin(turn)], 1)
        return printing.drawn_lines((300, 300), [rosette], 1)
    if kind == 3:
        x, step = np.linspace(0, 400, 100), random.uniform(0.1, 0.7)
        phase = x / random.uniform(25, 90) + random.uniform(0, 6)
        ribbon = [np.stack([x, 60 + 6 * k + 55 * np.sin(phase + step * k)], 1) for k in range(9)]
        return printing.drawn_lines((400, 170), ribbon[: random.integers(4, 10)], 2)
    if kind == 4:
        y, x = np.mgrid[-1:1:200j, -1:1:200j]
        rim = np.hypot(x, y) + random.uniform(0, 0.15) * printing.smooth_noise(
            (200, 200), 40, random
        )
        return Image.fromarray(np.uint8(255 * (rim < random.uniform(0.1, 0.7))))
    shades = sum(printing.smooth_noise((200, 200), g, random) * g**0.5 for g in (4, 15, 60))
    return Image.fromarray(np.uint8(np.clip(128 + 12 * shades, 0, 255)))


def _pattern(random: Generator) -> Image.Image:
    """What covers a whole sheet: security waves, a notebook's rules, squares or tiny print."""
    kind, width = random.integers(7), random.uniform(0.5, 2.2)
    if kind < 3:
        return printing.waves(_PATTERN_SIZE, 7 * 6.5 ** random.random(), width, random)
    if kind < 6:
        spacing = random.uniform(18, 90)
        rules = printing.notebook_rules(_PATTERN_SIZE, spacing, width, random)
        if kind == 5:
            upright = printing.notebook_rules(_PATTERN_SIZE[::-1], spacing, width, random)
            rules.paste(255, mask=upright.transpose(Image.Transpose.TRANSPOSE))
        return rules
    sheet, word = Image.new("L", _PATTERN_SIZE), ImageOps.contain(_text(random, 2), (90, 14))
    for y in range(0, sheet.height, word.height + 3):
        for x in range(-(y % 37), sheet.width, word.width + 5):
            ImageDraw.Draw(sheet).bitmap((x, y), word, 255)
    return sheet
