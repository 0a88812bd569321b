"""The things that scenes are laid out from: signatures, print, lines, frames and stamps."""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageOps

from rdv_torch.finder.training import sheet as inks
from rdv_torch.finder.training.lettering import pick
from rdv_torch.finder.training.sheet import Sheet, scaled, turned
from rdv_torch.finder.training.supplies import TEXT_SIZE, Supplies

#: A scene whose signatures are longer than this share of its width is a close-up.
_CLOSE_UP = 0.55


class Elements:
    """One sheet of ``size``, and the ways to put something on it. Most numbers here are odds."""

    def __init__(
        self,
        size: tuple[int, int],
        spans: tuple[float, float],
        supplies: Supplies,
        random: Generator,
    ) -> None:
        """The long side of its signatures lies within ``spans``, in pixels."""
        self.sheet = Sheet.on(Image.new("RGB", size, inks.paper_colour(random)))
        self._width, self._height = size
        self._supplies, self._random = supplies, random
        self.span = math.exp(random.uniform(*np.log(spans)))
        self._close_up = self.span > _CLOSE_UP * self._width
        self._text_size = max(5, self.span * random.uniform(0.045, 0.13))
        self._toner, self._pen = inks.print_colour(random), inks.pen_colour(random)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _signature(self) -> Image.Image:
        mark = self._supplies.signature(self._random)
        span = self.span * self._random.uniform(0.85, 1.1)
        zoom = min(
            span / mark.width, min(0.8 * span, max(0.85 * self._height, 0.4 * span)) / mark.height
        )
        mark = scaled(mark, zoom, self._random.lognormal(0, 0.15))
        if self._chance(0.5):
            mark = turned(mark, self._random.normal(*((28, 10) if self._chance(0.3) else (2, 7))))
        return mark

    def _signing_field(self, trimmings: float, signed: bool = True, highest: float = 0) -> None:
        """A signature, and with odds in proportion to ``trimmings`` what is printed around it."""
        random, mark = self._random, self._signature()
        width, height = mark.size
        left = random.random() * (self._width - width)
        top = highest + random.random() * (self._height - height - highest)
        if not self.sheet.is_free(left, top, width, height):
            return
        if signed:
            self.sheet.sign(mark, left, top, self._pen if self._chance(0.7) else self._any_pen())
        self._trim(left, top, mark.size, trimmings)

    def _sign_in(self, box: np.ndarray) -> None:
        """A signature of about the size of ``box``, in its place."""
        random, (width, height) = self._random, box[2:] - box[:2]
        self.span = max(width, 2 * height) * random.lognormal(0, 0.15)
        mark = self._signature()
        mark = scaled(mark, min(1, 1.8 * height / mark.height))
        left, middle = random.normal((box[0], (box[1] + box[3]) / 2), 0.12 * height)
        self.sheet.sign(mark, left, middle - mark.height / 2, self._pen)

    def _note(self) -> None:
        """A few handwritten lines, as a reader leaves them on a letter."""
        random, supplies = self._random, self._supplies
        height, slope = self._text_size * random.uniform(1.6, 4), random.normal(8, 12)
        left, top = random.uniform(0, 0.8, 2) * self.sheet.pen.size
        for _ in range(random.integers(2, 4)):
            line = (supplies.date if self._chance(0.25) else supplies.entry)(random)
            line = turned(scaled(line, height / line.height), slope)
            if self.sheet.is_free(left, top, *line.size):
                self.sheet.write(line, left, top, self._pen)
            top += height * random.uniform(0.9, 1.4)

    def _trim(self, left: float, top: float, sides: tuple[int, int], trimmings: float) -> None:
        """A line, captions, a date, a frame and a stamp for the signature at this place."""
        random, supplies, size = self._random, self._supplies, self._text_size
        width, height = sides
        line = top + height * random.uniform(0.45, 1.15)
        start = left + width * random.normal(0, 0.15)
        if self._chance(0.6 * trimmings):
            length = max(width, self.span) * (1 + random.exponential(0.35))
            self._rule(left - random.random() * (length - width), line, length)
        if self._chance(0.5 * trimmings):
            for row in range(random.choice((1, 1, 2, 3))):
                text = pick([supplies.caption, supplies.name], random)(random)
                self._print(text, start, line + size * (0.2 + 1.25 * row))
        if self._chance(0.22 * trimmings):
            text = pick([supplies.closing, supplies.name], random)(random)
            self._print(text, start, top + height * random.uniform(-0.2, 0.3) - size)
        if self._chance(0.3 * trimmings):
            text, beside = supplies.caption(random), top + height * random.uniform(0.3, 0.8)
            self._print(
                text, left - (text.width / TEXT_SIZE + random.uniform(-1, 2)) * size, beside
            )
        if self._chance(0.2 * trimmings):
            beside = top + height * random.uniform(0.3, 0.8)
            self._print(supplies.figures(random), left + width + random.normal(0.7) * size, beside)
        elif self._chance(0.2 * trimmings):
            self._handwriting_beside(left, top, sides)
        if self._chance(0.15 * trimmings):
            self._enclose(left, top, sides)
        if self._chance((0.3 if self._close_up else 0.2) * trimmings):
            self._stamp(left + width * random.random(), top + height * random.uniform(0, 1.2))

    def _any_pen(self) -> inks.Colour:
        return inks.pen_colour(self._random)

    def _handwriting_beside(self, left: float, top: float, sides: tuple[int, int]) -> None:
        """A date or a note after a signature at this place, or else below or before it."""
        random, (width, height) = self._random, sides
        mark = (self._supplies.date if self._chance(0.8) else self._supplies.entry)(random)
        mark = scaled(mark, max(7, self.span * random.uniform(0.08, 0.24)) / mark.height)
        gap = self.span * random.exponential(0.12)
        x, y = left + width + gap, top + (height - mark.height) * random.uniform(0.3, 1.2)
        if self._chance(0.25):
            x, y = left + width * random.uniform(-0.1, 0.7), top + 0.95 * height + gap / 2
        elif self._chance(0.12):
            x = left - gap - mark.width
        self.sheet.write(mark, x, y, self._pen if self._chance(0.7) else self._any_pen())

    def _initials(self) -> None:
        random, mark = self._random, self._supplies.initials(self._random)
        mark = scaled(mark, max(18, self.span * random.uniform(0.2, 0.45)) / max(mark.size))
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.sign(mark, left, top, self._any_pen(), is_initials=True)

    def _enclose(self, left: float, top: float, sides: tuple[int, int]) -> None:
        """A box that the signature may run over, or the bracket of an e-signing service."""
        random, size = self._random, self._text_size
        x, y = (left, top) - random.normal((0.08, 0.1), (0.1, 0.22)) * sides
        width, height = random.uniform(0.85, (1.4, 1.7)) * sides
        if self._chance(0.75):
            self._frame(x, y, width, height)
            return
        x, reach = min(x, left - 0.3 * size), size * random.uniform(1, 2.5)
        bracket = Image.new("L", (round(reach), round(height) + 1))
        corners = 0, 0, 4 * reach, height
        ImageDraw.Draw(bracket).rounded_rectangle(corners, size, None, 255, 1 + self._line_width())
        self.sheet.print(bracket, x, y, self._toner if self._chance(0.7) else self._pen)
        self._print(self._supplies.caption(random), x + reach + 2, y - size / 2)
        self._print(self._supplies.figures(random), x + reach + 2, y + height - size / 2)

    def _entry(
        self, left: float, top: float, height: float, mark: Image.Image, in_a_field: bool
    ) -> None:
        random = self._random
        mark = scaled(mark, height * random.uniform(0.8, 1.3) / mark.height)
        if in_a_field:
            label = self._supplies.field(random)
            self._print(label, left, top + height - self._text_size)
            left += label.width * self._text_size / TEXT_SIZE + 3
            if self._chance(0.8):
                self._rule(left, top + height * random.uniform(0.85, 1.1), 2 * self._width)
            else:
                for cell in range(random.integers(1, 12)):
                    self._frame(left + cell * 1.1 * height, top, 1.1 * height, 1.2 * height)
            left += random.uniform(0, 3) * height
        left = max(left, -mark.width / 2)
        self.sheet.write(mark, left, top + height - mark.height, self._pen)
        if left + mark.width < self._width and self._chance(0.4):
            more = self._supplies.entry(random)
            more = scaled(more, height / more.height)
            self.sheet.write(more, left + mark.width + height, top, self._pen)

    def _print(self, text: Image.Image, left: float, top: float) -> None:
        self.sheet.print(scaled(text, self._text_size / TEXT_SIZE), left, top, self._toner)

    def _paragraph(self, top: float) -> None:
        left = self._random.uniform(-0.3, 0.2) * self._width
        for row in range(self._random.integers(1, 8)):
            y = top + 1.35 * row * self._text_size
            self._print(self._supplies.sentence(self._random), left, y)

    def _line_width(self) -> int:
        return max(1, round(self._text_size * self._random.uniform(0.02, 0.11)))

    def _rule(self, left: float, top: float, length: float) -> None:
        """Solid, dashed or dotted, and often not quite level."""
        width = self._line_width() + self._chance(0.25)
        along = np.arange(max(2, round(length))) // (width * self._random.integers(1, 6))
        ink = np.where(along % 2 * self._chance(0.2), 0, 255).astype(np.uint8)
        mark = Image.fromarray(np.pad(np.tile(ink, (width, 1)), 1))
        mark = scaled(mark, 1, self._random.uniform(0.6, 1.2))
        mark = turned(mark, self._random.normal(0, 1.8)) if self._chance(0.6) else mark
        colour = self._pen if self._chance(0.15) else self._toner
        self.sheet.print(mark, left, top - mark.height / 2, colour)

    def _frame(self, left: float, top: float, width: float, height: float) -> None:
        """Solid or dashed, and now and then in the pen's colour."""
        random = self._random
        line = self._line_width() * int(random.choice((1, 1, 1, 2, 3))) + self._chance(0.3)
        size = max(3, round(width)), max(3, round(height))
        frame = Image.new("L", size)
        ImageDraw.Draw(frame).rectangle((0, 0, size[0] - 1, size[1] - 1), None, 255, line)
        if self._chance(0.4):
            period = line * random.uniform(2.5, 9)
            is_dash = np.add.outer(*map(np.arange, size[::-1])) % period < period * 0.6
            frame = Image.fromarray(np.asarray(frame) * is_dash)
        if self._chance(0.4):
            frame = turned(ImageOps.expand(frame, 1), random.normal(0, 1.5))
        self.sheet.print(frame, left, top, self._pen if self._chance(0.25) else self._toner)

    def _stamp(self, x: float, y: float) -> None:
        mark = self._supplies.stamp(self._random)
        mark = scaled(mark, min(460, self.span * self._random.uniform(0.4, 1.25)) / mark.width)
        mark = turned(mark, self._random.normal(0, 15)) if self._chance(0.6) else mark
        colour = inks.stamp_colour(self._random)
        self.sheet.print(mark, x - mark.width / 2, y - mark.height / 2, colour)

    def _emblem(self) -> None:
        mark = self._supplies.emblem(self._random)
        mark = scaled(mark, min(330, self.span * self._random.uniform(0.25, 1.6)) / mark.width)
        left, top = self._random.uniform(0, self.sheet.pen.size) - np.divide(mark.size, 2)
        colour = self._toner if self._chance(0.5) else inks.pattern_colour(self._random)
        self.sheet.print(mark, left, top, colour)

    def _pattern(self) -> None:
        mark = self._supplies.pattern(self._random)
        covering = max(self._width / mark.width, self._height / mark.height)
        mark = scaled(mark, max(covering, self._random.uniform(0.55, 1.2)))
        left, top = self._random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.print(mark, left, top, inks.pattern_colour(self._random))
