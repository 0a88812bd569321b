"""A piece of a page under composition, which keeps handwriting apart from all else."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter, ImageOps

Array = np.ndarray
Colour = tuple[int, ...]

#: Black and grey, blues, violet, red and green; repeats make a colour likelier.
_PENS = [(15, 15, 15)] * 3 + [(70, 70, 75), (25, 35, 130), (40, 60, 180), (30, 30, 80)] * 2
_STAMPS = [(30, 50, 170), (90, 50, 160), (200, 35, 45), (20, 110, 70), (40, 110, 190)]


class Mark(NamedTuple):
    """Points ``(n, 2)`` on a signature or initials, from which the box follows after any turn."""

    points: Array
    is_initials: bool = False

    @property
    def box(self) -> Array:
        return np.concatenate([self.points.min(0), self.points.max(0) + 1])


@dataclass
class Sheet:
    """The layers of a scene, each in RGB.

    Attributes:
        background: The paper, with all that is printed on it.
        pen: All handwriting, on white.
        own: The signature that the lifter is to lift, on white.
        marks: What the detector is to find.
        chosen: Which of those is in ``own``, if any.
        unsorted: Points around the marks of a real page that may be handwriting. They are part of
            the background.
    """

    background: Image.Image
    pen: Image.Image
    own: Image.Image
    marks: list[Mark] = field(default_factory=list)
    chosen: int | None = None
    unsorted: list[Array] = field(default_factory=list)

    @classmethod
    def on(cls, background: Image.Image) -> "Sheet":
        pen, own = (Image.new("RGB", background.size, "white") for _ in range(2))
        return cls(background, pen, own)

    @property
    def is_written_on(self) -> bool:
        return ImageOps.invert(self.pen).getbbox() is not None

    def print(self, mark: Image.Image, left: float, top: float, colour: Colour) -> None:
        self.background.paste(colour, (round(left), round(top)), mark)

    def write(self, mark: Image.Image, left: float, top: float, colour: Colour) -> None:
        self.pen.paste(colour, (round(left), round(top)), mark)

    def sign(
        self, mark: Image.Image, left: float, top: float, colour: Colour, is_initials: bool = False
    ) -> None:
        """The first signature is the chosen one."""
        self.write(mark, left, top, colour)
        if self.chosen is None and not is_initials:
            self.chosen = len(self.marks)
            self.own.paste(colour, (round(left), round(top)), mark)
        ink = np.asarray(mark)
        rows, columns = np.nonzero(ink >= ink.max() // 4)
        step = 1 + len(rows) // 600
        points = np.stack([columns[::step] + left, rows[::step] + top], 1)
        self.marks.append(Mark(points, is_initials))

    def is_free(self, left: float, top: float, width: float, height: float) -> bool:
        """Whether a signature here would leave the others all but untouched."""
        inner = np.array([left, top]) + np.array([[0.05, 0.15], [0.95, 0.85]]) * (width, height)
        return not any(
            (mark.box[2:] > inner[0]).all() and (mark.box[:2] < inner[1]).all()
            for mark in self.marks
        )

    def blurred(self, sigmas: tuple[float, float]) -> "Sheet":
        """Out of focus or shaken. The layers blur alike, so the signature's share stays known."""
        blur = ImageFilter.GaussianBlur(sigmas)
        layers = {name: getattr(self, name).filter(blur) for name in ("background", "pen", "own")}
        return replace(self, **layers)

    def turned(self, degrees: float, size: tuple[int, int]) -> "Sheet":
        """Anticlockwise, and cut to ``size`` around its middle."""
        if not degrees:
            return self
        spare, paper = (self.pen.height - size[1]) // 2, self.background.getpixel((0, 0))
        layers = (
            layer.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=fill)
            for layer, fill in ((self.background, paper), (self.pen, "white"), (self.own, "white"))
        )
        background, pen, own = (
            layer.crop((0, spare, size[0], spare + size[1])) for layer in layers
        )
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        turn, middle = np.array([[cosine, -sine], [sine, cosine]]), np.divide(self.pen.size, 2)

        def moved(points: Array) -> Array:
            return (points - middle) @ turn + np.divide(size, 2)

        marks = [mark._replace(points=moved(mark.points)) for mark in self.marks]
        return Sheet(background, pen, own, marks, self.chosen, list(map(moved, self.unsorted)))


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
