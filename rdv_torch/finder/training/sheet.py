"""A piece of a page under composition, which keeps handwriting apart from all else."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from PIL import Image

Array = np.ndarray
Colour = tuple[int, ...]

#: Black and grey, blues, violet, red and green; repeats make a colour likelier.
_PENS = [(15, 15, 15)] * 3 + [(70, 70, 75), (25, 35, 130), (40, 60, 180), (30, 30, 80)] * 2
_STAMPS = [(30, 50, 170), (90, 50, 160), (200, 35, 45), (20, 110, 70), (40, 110, 190)]


@dataclass
class Sheet:
    """``background`` is the paper with all that is printed on it; ``pen`` is handwriting on white.

    ``signatures`` holds points ``(n, 2)`` on each signature, from which its box follows after any
    turn. ``unsorted`` holds such points for the marks of a real page that may be handwriting,
    although they are part of the background.
    """

    background: Image.Image
    pen: Image.Image
    signatures: list[Array] = field(default_factory=list)
    unsorted: list[Array] = field(default_factory=list)

    @classmethod
    def on(cls, background: Image.Image) -> "Sheet":
        return cls(background, Image.new("RGB", background.size, "white"))

    def print(self, mark: Image.Image, left: float, top: float, colour: Colour) -> None:
        self.background.paste(colour, (round(left), round(top)), mark)

    def write(self, mark: Image.Image, left: float, top: float, colour: Colour) -> None:
        self.pen.paste(colour, (round(left), round(top)), mark)

    def sign(self, mark: Image.Image, left: float, top: float, colour: Colour) -> None:
        self.write(mark, left, top, colour)
        ink = np.asarray(mark)
        rows, columns = np.nonzero(ink >= ink.max() // 4)
        step = 1 + len(rows) // 600
        self.signatures.append(np.stack([columns[::step] + left, rows[::step] + top], 1))

    def is_free(self, left: float, top: float, width: float, height: float) -> bool:
        """Whether a signature here would leave the others all but untouched."""
        inner = np.array([left, top]) + np.array([[0.05, 0.15], [0.95, 0.85]]) * (width, height)
        return not any(
            (points.max(0) > inner[0]).all() and (points.min(0) < inner[1]).all()
            for points in self.signatures
        )


def scaled(mark: Image.Image, zoom: float, stretch: float = 1) -> Image.Image:
    size = max(1, round(mark.width * zoom)), max(1, round(mark.height * zoom * stretch))
    return mark.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)


def turned(mark: Image.Image, degrees: float) -> Image.Image:
    mark = mark.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return mark.crop(mark.getbbox())


def pen_colour(random: Generator) -> Colour:
    return _near(_STAMPS if random.random() < 0.1 else _PENS, random.beta(1, 4) * 0.8, random)


def print_colour(random: Generator) -> Colour:
    colours = _STAMPS if random.random() < 0.15 else [(10, 10, 10)]
    return _near(colours, random.beta(1, 5) * 0.8, random)


def stamp_colour(random: Generator) -> Colour:
    return _near([*_STAMPS, (20, 20, 20)], random.beta(1, 4) * 0.7, random)


def pattern_colour(random: Generator) -> Colour:
    return _near([*_STAMPS, *[(30, 30, 30)] * 3], random.uniform(0.2, 0.9), random)


def paper_colour(random: Generator) -> Colour:
    tint = random.uniform(0, 45, 3) if random.random() < 0.35 else np.zeros(3)
    return tuple((random.uniform(235, 265) - tint).clip(0, 255).astype(int).tolist())


def _near(colours: list[tuple[int, int, int]], paleness: float, random: Generator) -> Colour:
    colour = colours[random.integers(len(colours))] + random.normal(0, 9, 3)
    return tuple((colour + paleness * (255 - colour)).clip(0, 255).astype(int).tolist())
