"""What is printed or stamped on documents. Each mark is an image of its ink, with 0 for none."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFont

#: The font of a given size in pixels.
Typeface = Callable[[int], ImageFont.FreeTypeFont | ImageFont.ImageFont]

_OVERSAMPLING = 2
_STAMP_SIDE = 400


def printed(text: str, size: int, typeface: Typeface = ImageFont.load_default) -> Image.Image:
    """One line of text, cut to its ink."""
    font = typeface(size)
    left, top, right, bottom = map(int, font.getbbox(text))
    mark = Image.new("L", (max(1, right - left), max(1, bottom - top)))
    ImageDraw.Draw(mark).text((-left, -top), text, 255, font)
    return mark


def inked(
    page: Image.Image, mark: Image.Image, left: float, top: float, colour: tuple[int, int, int]
) -> Image.Image:
    """``page`` with ``mark`` on it. Inks are see-through, so they multiply."""
    layer = Image.new("RGB", page.size, "white")
    layer.paste(colour, (round(left), round(top)), mark)
    return ImageChops.multiply(page, layer)


def smooth_noise(size: tuple[int, int], grain: float, random: Generator) -> np.ndarray:
    """``(height, width)`` of about unit spread, which changes over ``grain`` pixels."""
    columns, rows = (2 + int(side / grain) for side in size)
    coarse = Image.fromarray(random.standard_normal((rows, columns), dtype=np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))


def round_stamp(
    lines: Sequence[str], random: Generator, typeface: Typeface = ImageFont.load_default
) -> Image.Image:
    """Rings, with the first of ``lines`` running between them and the others in the middle."""
    middle, width = _STAMP_SIDE // 2, int(random.integers(2, 9))
    stamp = Image.new("L", (_STAMP_SIDE, _STAMP_SIDE))
    outer, inner = middle - 2, middle * random.uniform(0.6, 0.78)
    for radius in (outer, inner, outer - 2 * width)[: random.integers(2, 4)]:
        ImageDraw.Draw(stamp).circle((middle, middle), radius, outline=255, width=width)
    size, radius = int(0.6 * (outer - inner)), (outer + inner) / 2 - width / 2
    for index, letter in enumerate(lines[0][: int(7 * radius / size)]):
        angle = 0.85 * index * size / radius - 2
        glyph = printed(letter, size, typeface)
        glyph = glyph.rotate(-math.degrees(angle), Image.Resampling.BILINEAR, expand=True)
        x, y = middle + radius * math.sin(angle), middle - radius * math.cos(angle)
        stamp.paste(255, (round(x - glyph.width / 2), round(y - glyph.height / 2)), glyph)
    _write_centred(stamp, lines[1:], 1.55 * inner, typeface)
    return stamp


def square_stamp(
    lines: Sequence[str], random: Generator, typeface: Typeface = ImageFont.load_default
) -> Image.Image:
    """An office's lines, mostly in a frame."""
    stamp = Image.new("L", (_STAMP_SIDE, 40 + 56 * len(lines)))
    if random.random() < 0.65:
        frame, width = (1, 1, stamp.width - 2, stamp.height - 2), int(random.integers(2, 8))
        ImageDraw.Draw(stamp).rounded_rectangle(frame, int(random.integers(25)), None, 255, width)
    _write_centred(stamp, lines, 0.9 * _STAMP_SIDE, typeface)
    return stamp


def worn(stamp: Image.Image, random: Generator) -> Image.Image:
    """As a rubber stamp prints: unevenly, and with a grain."""
    pressure = 0.9 + random.uniform(0, 0.3) * smooth_noise(stamp.size, 90, random)
    pressure += random.uniform(0, 0.25) * smooth_noise(stamp.size, 3, random)
    return ImageChops.multiply(stamp, Image.fromarray(np.uint8(255 * pressure.clip(0, 1))))


def waves(size: tuple[int, int], spacing: float, width: float, random: Generator) -> Image.Image:
    """A cheque's security pattern: one or two families of sine waves."""
    x = np.linspace(0, size[0], 120)
    period, height = spacing * random.uniform(4, 16), spacing * random.uniform(0.3, 2.5)
    drift, paths = random.uniform(0, 0.8), []
    for sign in (1, -1)[: random.integers(1, 3)]:
        for row, y in enumerate(np.arange(-height, size[1] + height, spacing)):
            wave = y + sign * height * np.sin(2 * np.pi * x / period + drift * row)
            paths.append(np.stack([x, wave], 1))
    return drawn_lines(size, paths, width)


def notebook_rules(
    size: tuple[int, int], spacing: float, width: float, random: Generator
) -> Image.Image:
    """Ruled paper as a photo shows it: tilted, bowed and converging."""
    x = np.linspace(-1, 1, 24)
    tilt, bow = random.normal(0, 0.03, 2) * size[0]
    convergence = random.uniform(-0.12, 0.12)
    paths = []
    for y in np.arange(-size[1], size[1], spacing) + random.uniform(0, spacing):
        rule = size[1] / 2 + y * (1 + convergence * x) + tilt * x + bow * x**2
        paths.append(np.stack([(x + 1) * size[0] / 2, rule], 1))
    return drawn_lines(size, paths, width)


def drawn_lines(size: tuple[int, int], paths: Sequence[np.ndarray], width: float) -> Image.Image:
    """Smooth lines along ``paths``, each ``(points, 2)``."""
    mark = Image.new("L", (_OVERSAMPLING * size[0], _OVERSAMPLING * size[1]))
    pen, thickness = ImageDraw.Draw(mark), max(1, round(_OVERSAMPLING * width))
    for path in paths:
        pen.line((_OVERSAMPLING * path).ravel().tolist(), 255, thickness)
    return mark.reduce(_OVERSAMPLING)


def _write_centred(
    stamp: Image.Image, lines: Sequence[str], room: float, typeface: Typeface
) -> None:
    for row, line in enumerate(lines):
        mark = printed(line, 44, typeface)
        mark.thumbnail((room, room))
        y = stamp.height / 2 + 54 * (row - (len(lines) - 1) / 2) - mark.height / 2
        stamp.paste(255, ((stamp.width - mark.width) // 2, round(y)), mark)
