"""Handwriting to learn from: invented, traced from fonts, and cut out of real pages.

Each piece is an image of its ink, with 0 for none, cut to its box.
"""

from collections.abc import Sequence

import numpy as np
import torch
from kornia.geometry.transform import remap
from numpy.random import Generator
from PIL import Image, ImageChops, ImageFilter, ImageOps

from rdv_torch.finder.training import lettering
from rdv_torch.finder.training.lettering import pick
from rdv_torch.ink.tracing import skeleton
from rdv_torch.synthesis.handwriting import invent_writer, spline
from rdv_torch.synthesis.printing import drawn_lines, printed, smooth_noise

Array = np.ndarray

#: The long side at which a signature is drawn.
_SIDE = 520
#: The share of signatures that are invented names, scribbles, and traced from fonts.
_KINDS = (0.2, 0.38, 0.42)
#: The share of pens that are as ragged and black as on a two-level scan.
_TWO_LEVEL = 0.3
#: The share of scribbled words that trail off in one long stroke.
_TRAILING = 0.25


def invented_signature(random: Generator) -> Image.Image:
    kind = random.choice(len(_KINDS), p=_KINDS)
    if kind == 0:
        strokes = invent_writer(random).strokes
        shape = _along([spline(s + random.normal(0, 3, s.shape)) for s in strokes])
    elif kind == 1:
        shape = _along(_scribble(random))
    else:
        shape = _lettered_name(random)
    if random.random() < (0.45, 0.6, 0.2)[kind]:
        shape = _flourished(shape, random)
    return _with_a_pen(shape, random.lognormal(np.log(3.6), 0.42), random)


def real_signature(cut_outs: Sequence[Image.Image], random: Generator) -> Image.Image:
    """One of ``cut_outs``, or halves of two, reshaped and mostly redrawn with another pen."""
    shape = pick(cut_outs, random)
    is_spliced = random.random() < 0.2
    if is_spliced:
        halves = [_slice(each, random) for each in (shape, pick(cut_outs, random))]
        shape = _in_a_row(halves, gap=int(random.integers(5, 45)))
    shape = _distorted(ImageOps.contain(shape, (_SIDE, _SIDE)), 0.6, random)
    if random.random() < 0.15:
        shape = _flourished(shape, random)
    elif not is_spliced and random.random() < 0.75:  # two pens would make it two signatures
        return _trimmed(shape)
    return _with_a_pen(shape, random.lognormal(np.log(3.6), 0.42), random)


def rearranged(mark: Image.Image, random: Generator) -> Image.Image:
    """A signature of several words, with the last of them set far apart or on a second line."""
    middle = np.arange(mark.width // 4, 3 * mark.width // 4)
    blank = middle[np.asarray(mark)[:, middle].max(0) < 40]
    if not len(blank):
        return mark
    cut = int(pick(blank.tolist(), random))
    first, second = (
        _trimmed(mark.crop((left, 0, right, mark.height)))
        for left, right in ((0, cut), (cut, mark.width))
    )
    if random.random() < 0.5:
        return _in_a_row([first, second], round(mark.width * random.uniform(0.05, 0.22)), None)
    left = round(first.width * random.uniform(0, 0.5))
    top = round(first.height * random.uniform(0.7, 1.15))
    both = Image.new("L", (max(first.width, left + second.width), 2 * (top + second.height)))
    both.paste(255, (0, 0), first)
    both.paste(255, (left, top), second)
    return _trimmed(both)


def initials(random: Generator) -> Image.Image:
    """Two or three capitals, perhaps with full stops or a stroke."""
    typeface = lettering.typeface(lettering.HANDWRITTEN, random)
    letters = lettering.words(lettering.HANDWRITTEN, int(random.integers(2, 4)), random).upper()
    stop = "." * (random.random() < 0.3)
    capitals = [printed(word[0] + stop, 130, typeface) for word in letters.split()]
    shape = _distorted(_in_a_row(capitals, int(random.integers(-18, 15)), None), 1.5, random)
    return _with_a_pen(shape, random.uniform(3.5, 9), random)


def entry(cut_outs: Sequence[Image.Image], random: Generator) -> Image.Image:
    """What people write in a field that is not for a signature."""
    if cut_outs and random.random() < 0.33:
        # Without these, all real handwriting that the network sees would be a signature.
        parts = [_slice(pick(cut_outs, random), random) for _ in range(random.integers(4, 8))]
        shape = _in_a_row(parts, gap=int(random.integers(15, 60)))
    else:
        name = lettering.words(lettering.HANDWRITTEN, int(random.integers(2, 4)), random).title()
        text = pick([name, name, lettering.amount(random), lettering.figures(random)], random)
        typeface = lettering.typeface(lettering.HANDWRITTEN, random)
        shape = _in_a_row([printed(word, 80, typeface) for word in text.split()], 35, None)
    return _with_a_pen(_distorted(shape, 1, random), random.uniform(2.5, 6), random)


def date(random: Generator) -> Image.Image:
    typeface = lettering.typeface(lettering.HANDWRITTEN, random)
    shape = _distorted(
        printed(lettering.date(random), 80, typeface), random.uniform(0.5, 2), random
    )
    return _with_a_pen(shape, random.uniform(2.5, 7), random)


def tick(random: Generator) -> Image.Image:
    """A tick, a cross or a dash."""
    check, cross = [[(0, 2), (1, 3), (1, 3), (3, 0)]], [[(0, 0), (3, 3)], [(3, 0), (0, 3)]]
    strokes = np.array(pick([check, cross], random), float)
    if random.random() < 0.4:
        strokes = np.array([[(0, 0), (4, 0), (9, random.normal(0, 1))]])
    shape = _along([spline(s + random.normal(0, 0.2, s.shape)) for s in strokes])
    side = int(random.integers(60, 120 * np.ptp(strokes) / 3))
    return _with_a_pen(ImageOps.contain(shape, (side, side)), random.uniform(2.5, 6), random)


def _scribble(random: Generator) -> list[Array]:
    """Large loops for a capital, then a hand that swings up and down ever less as it hurries on."""
    paths: list[Array] = []
    cursor = 0.0
    for _ in range(random.choice((1, 1, 1, 2, 2, 3))):
        loops = int(random.integers(3, 8))
        turns = random.uniform(0, 6) + np.cumsum(random.uniform(1.3, 3.3, loops))
        reach = random.uniform(0.4, 1.3, (loops, 1)) * random.uniform((0.8, 2), (3, 4.5))
        capital = np.stack([np.cos(turns), np.sin(turns)], 1) * reach + (cursor, -1)
        count = int(random.integers(2, random.choice((8, 22))))
        swing = (-1) ** np.arange(count)
        x = np.cumsum(random.uniform(0.1, 0.7, count)) - swing * random.normal(0, 0.35, count)
        y = swing * random.lognormal(0, 0.6, count) * np.linspace(1, random.uniform(0.1, 1), count)
        if random.random() < _TRAILING:
            x[-1] += random.uniform(3, 12)
        run = np.stack([cursor + 1 + x, y], 1)
        joined = random.random() < 0.6
        paths += [np.concatenate([capital, run])] if joined else [capital, run]
        cursor = run[-1, 0] + random.uniform(1, 4)
    slant = np.array([[1, random.normal(-0.08, 0.15)], [random.normal(-0.3, 0.3), 1]])
    return [spline(points @ slant) for points in paths]


def _along(paths: list[Array]) -> Image.Image:
    points = np.concatenate(paths)
    zoom = _SIDE / np.ptp(points, axis=0).max()
    width, height = (np.ptp(points, axis=0) * zoom).astype(int) + 4
    return drawn_lines((width, height), [(path - points.min(0)) * zoom + 2 for path in paths], 2)


def _lettered_name(random: Generator) -> Image.Image:
    """Latin names get tall capitals. Some people leave a wide gap between their names."""
    latin = random.random() < 0.4
    script = lettering.HANDWRITTEN if latin else pick(lettering.OTHER_SCRIPTS, random)
    typeface, names = lettering.typeface(script, random), []
    for name in lettering.words(script, random.choice((1, 2, 2, 2, 3, 3)), random).split():
        if latin:
            capital = printed(name[0].upper(), int(random.integers(9, 22)) * 10, typeface)
            names.append(_in_a_row([capital, printed(name[1:], 90, typeface)], -8, None))
        else:
            names.append(printed(name, 90, typeface))
    shape = _in_a_row(names, int(random.integers(10, 130)), None)
    return _distorted(ImageOps.contain(shape, (_SIDE, _SIDE)), random.uniform(0.4, 1.7), random)


def _flourished(shape: Image.Image, random: Generator) -> Image.Image:
    """With an underline, a stroke right through it, or a loop around it."""
    if random.random() < 0.25:
        turns = random.uniform(0, 6) + np.linspace(0, random.uniform(5, 8), 8)
        points = 0.5 + 0.6 * np.stack([np.cos(turns), np.sin(turns)], 1)
    else:
        x = np.linspace(random.uniform(-0.2, 0.3), random.uniform(0.8, 1.8), 4)
        y = np.linspace(random.uniform(0.7, 1.3), random.uniform(-0.4, 1.1), 4)
        points = np.stack([x, y], 1)[[0, 1, 2, 3, 1, 3][: random.integers(4, 7)]]
    path = spline(points + random.normal(0, random.uniform(0.01, 0.08), points.shape)) * shape.size
    corner = np.minimum(path.min(0), 0).astype(int) - 2
    width, height = np.maximum(path.max(0), shape.size).astype(int) + 2 - corner
    both = drawn_lines((width, height), [path - corner], 2)
    both.paste(255, (-corner[0], -corner[1]), shape)
    return ImageOps.contain(both, (_SIDE, _SIDE))


def _slice(shape: Image.Image, random: Generator) -> Image.Image:
    share = random.uniform(0.4, 0.8)
    left = random.choice((0, 1 - share)) * shape.width
    return _trimmed(shape.crop((left, 0, left + share * shape.width, shape.height)))


def _in_a_row(parts: list[Image.Image], gap: int = 8, height: int | None = 90) -> Image.Image:
    """Side by side, at one ``height`` or each at its own."""
    if height:
        parts = [ImageOps.contain(part, (4 * height, height)) for part in parts]
    tallest = max(part.height for part in parts)
    row, left = Image.new("L", (sum(part.width + abs(gap) for part in parts), tallest)), 0
    for part in parts:
        row.paste(255, (left, (tallest - part.height) * 3 // 4), part)
        left += part.width + gap
    return _trimmed(row)


def _distorted(shape: Image.Image, strength: float, random: Generator) -> Image.Image:
    """Slanted, and bent both within letters and between them, as no font is."""
    unit = min(shape.height, 120)
    shape = ImageOps.expand(shape, (shape.height // 3, unit // 4))
    y, x = np.indices(shape.size[::-1], np.float32)
    x += np.float32(random.normal(0.15, 0.2) * min(1, strength)) * (y - shape.height / 2)
    for grain, reach in ((0.3, 0.02), (1.0, 0.05)):
        for axis in (x, y):
            axis += strength * reach * unit * smooth_noise(shape.size, grain * unit + 1, random)
    ink = torch.from_numpy(np.asarray(shape, np.float32))[None, None]
    bent = remap(ink, torch.from_numpy(x)[None], torch.from_numpy(y)[None], align_corners=True)
    return _trimmed(Image.fromarray(bent[0, 0].byte().numpy()))


def _with_a_pen(shape: Image.Image, width: float, random: Generator) -> Image.Image:
    """The middle line of ``shape``, drawn ``width`` pixels wide under a changing pressure."""
    ink = np.asarray(ImageOps.expand(shape, round(2 * width)))
    columns, rows = skeleton(ink > 0.3 * ink.max()).T
    path = np.zeros(ink.shape, np.uint8)
    path[rows, columns] = 255
    spread = max(1.0, width / 2.6)
    profile = np.array(Image.fromarray(path).filter(ImageFilter.GaussianBlur(spread)), np.float32)
    profile *= spread * 2.5 / 255  # which makes it 1 on a straight line
    size = ink.shape[::-1]
    pressure = 1 + random.uniform(0.03, 0.25) * smooth_noise(size, random.uniform(12, 60), random)
    darkness = ((profile * pressure - 0.2) * random.uniform(1.6, 4)).clip(0, 1)
    if random.random() < _TWO_LEVEL:
        ragged = darkness + random.uniform(0, 0.2) * smooth_noise(size, 2, random)
        return _trimmed(Image.fromarray(np.uint8(255 * ((ragged > 0.45) & (darkness > 0)))))
    tone = pressure + random.uniform(0, 0.5) ** 2 * smooth_noise(size, 2, random)
    return _trimmed(Image.fromarray(np.uint8(255 * darkness * tone.clip(0.15, 1))))


def _trimmed(shape: Image.Image) -> Image.Image:
    return shape.crop(ImageChops.subtract(shape, Image.new("L", shape.size, 40)).getbbox())
