"""Pieces of documents, laid out at random: letters, forms, cheques, notebooks and cards."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw

from rdv_torch.finder.finding import PAGE_PIXELS
from rdv_torch.finder.training import sheet as inks
from rdv_torch.finder.training.lettering import pick
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.sheet import Mark, Sheet, scaled, turned
from rdv_torch.finder.training.supplies import TEXT_SIZE, Supplies

#: A scene whose signatures are longer than this share of its width is a close-up.
_CLOSE_UP = 0.55


class Scene:
    """One sheet of ``size``, filled by one of the public methods. Most numbers here are odds."""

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
        self._span = math.exp(random.uniform(*np.log(spans)))
        self._close_up = self._span > _CLOSE_UP * self._width
        self._text_size = max(5, self._span * random.uniform(0.045, 0.13))
        self._toner, self._pen = inks.print_colour(random), inks.pen_colour(random)

    def real_page(self, pages: Sequence[LoadedPage]) -> None:
        """A part of a real page, often with one more signature."""
        random, (image, boxes, decoys) = self._random, pick(pages, self._random)
        zoom = math.sqrt(PAGE_PIXELS / (image.width * image.height)) * random.lognormal(0, 0.22)
        centre = random.uniform(0.05, 0.95, 2) * image.size
        is_signature = len(boxes) and self._chance(0.6)
        if is_signature or (len(decoys) and self._chance(0.75)):
            box = pick(list(boxes if is_signature else decoys), random)
            if not is_signature:  # one mark may be a part of a word, or a whole border
                reach = max(image.size) * random.uniform(0.03, 0.1) * np.array([1, 0.4])
                middle = random.uniform(box[:2], box[2:])
                box = np.concatenate([middle - reach, middle + reach])
            if self._close_up:
                zoom = self._span / max(box[2] - box[0], 1.5 * (box[3] - box[1]))
            slack = np.maximum(0, np.divide(self.sheet.pen.size, zoom) - box[2:] + box[:2])
            centre = (box[:2] + box[2:]) / 2 + slack * random.uniform(-0.5, 0.5, 2)
        elif self._close_up:
            zoom *= random.uniform(1.4, 3)
        zooms = zoom * np.array([1, random.lognormal(0, 0.1)])
        corner = (centre - (self._width, self._height) / zooms / 2).round()
        self._lay_page(image, corner, zooms)
        self.sheet.marks += [Mark(_oval(box, corner, zooms)) for box in boxes]
        # The tall marks on a grey letter are mostly notes, and on a colour page mostly stamps.
        written = (*boxes, *decoys) if image.mode == "L" else boxes
        self.sheet.unsorted += [_oval(box, corner, zooms) for box in written]
        if self._chance(0.1 if self.sheet.marks else 0.3):
            self._text_size = 9 * zoom * math.sqrt(image.width * image.height / PAGE_PIXELS)
            self._signing_field(trimmings=0.35)
        if self._chance(0.08):
            self._stamp(*random.uniform(0, self.sheet.pen.size))

    def cut_out(self) -> None:
        """A signature on its own, as references and benchmarks have it."""
        self._span = self._random.uniform(0.55, 0.92) * self._width
        self._signing_field(trimmings=0.1)

    def overprinted(self) -> None:
        """A signature with one thing across it: a line hardly longer than itself, or a stamp."""
        random = self._random
        self._span = random.uniform(0.45, 0.85) * self._width
        mark = self._signature()
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.sign(mark, left, top, self._pen)
        if self._chance(0.3):
            self._stamp(left + mark.width * random.uniform(0.2, 1), top + mark.height * 0.6)
            return
        if self._chance(0.35):
            self._enclose(left, top, mark.size)
            return
        before, after = self._span * random.uniform(-0.05, 0.2, 2)
        line = top + mark.height * random.uniform(0.6, 1.05)
        self._text_size = self._span * random.uniform(0.05, 0.13)
        self._rule(left - before, line, before + mark.width + after)
        if self._chance(0.5):
            start = left + mark.width * random.uniform(-0.1, 0.4)
            self._print(self._supplies.caption(random), start, line + 0.3 * self._text_size)

    def dated(self) -> None:
        """A signature with a handwritten date or note close beside it, often in the same pen."""
        random = self._random
        self._span = min(self._span, random.uniform(0.45, 0.75) * self._width)
        mark = self._signature()
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size) * (0.4, 0.8)
        self.sheet.sign(mark, left, top, self._pen)
        self._handwriting_beside(left, top, mark.size)
        self._trim(left, top, mark.size, random.choice((0, 0, 0.6)))

    def on_a_desk(self) -> None:
        """The top of a distant page, below whatever else lies on the desk."""
        random, edge = self._random, self._random.uniform(0.2, 0.6) * self._height
        self._span, self._text_size = random.uniform(30, 80), random.uniform(3, 6)
        desk = Image.new("RGB", (self._width, round(edge)), inks.stamp_colour(random))
        desk = Image.blend(desk, desk.convert("L").convert("RGB"), random.random())
        for supply in (self._supplies.pattern, *[self._supplies.emblem] * 3):
            place = random.uniform(-100, desk.size).astype(int).tolist()
            desk.paste(tuple(random.integers(0, 230, 3).tolist()), tuple(place), supply(random))
        self.sheet.background.paste(desk)
        self._paragraph(edge + 10)
        self._signing_field(trimmings=1, highest=edge + 20)

    def fragment(self) -> None:
        """A piece of a signature that is far too large, as the search of a page meets one."""
        self._span = self._random.uniform(620, 1100)
        self._signing_field(trimmings=0.1)

    def card(self) -> None:
        """Several specimens, one below the other."""
        self._span, top = min(self._span, 260), self._random.uniform(0, 40)
        framed, step = self._chance(0.5), self._random.uniform(0.85, 1.6)
        while top < self._height:
            mark = self._signature()
            for left in np.arange(self._random.uniform(5, 70), self._width, 2.2 * self._span):
                self.sheet.sign(mark, left, top, self._pen)
                if framed:
                    self._frame(left - 15, top - 4, self._span + 30, mark.height * max(1, step))
            top += mark.height * step + 3

    def co_signed(self) -> None:
        """Two or three people's signatures, below each other or side by side, some touching."""
        random, stacked = self._random, self._chance(0.45)
        self._span = min(self._span, (0.8 if stacked else 0.55) * self._width)
        self._text_size = max(5, self._span * random.uniform(0.045, 0.1))
        left, top = random.uniform(0, (0.08, 0.1 if stacked else 0.5)) * self.sheet.pen.size
        if stacked:
            left = random.random() * (self._width - self._span)
        trimmings = random.choice((0, 0.6, 1))
        places: list[tuple[Image.Image, float, float]] = []
        for _ in range(random.integers(2, 4)):
            mark = scaled(self._signature(), random.uniform(0.7, 1) if places else 1)
            places.append((mark, left, top))
            if stacked:
                left += mark.width * random.normal(0, 0.15)
                top += mark.height * random.uniform(0.75, 1.4)
            else:
                left += mark.width * (0.95 + random.exponential(0.2))
                top += mark.height * random.normal(0, 0.25)
        # Either of the first two may be the one to lift.
        for mark, left, top in places[:2][:: random.choice((1, -1))] + places[2:]:
            self.sheet.sign(mark, left, top, self._pen if self._chance(0.5) else self._any_pen())
            self._trim(left, top, mark.size, trimmings)

    def letter(self) -> None:
        """Paragraphs, emblems or a pattern, and places to sign."""
        if self._chance(0.35):
            self._pattern()
        if self._chance(0.15 if self._close_up else 0.45):
            self._paragraph(self._random.uniform(-0.4, 0.2) * self._height)
        for _ in range(self._random.poisson(0.15 if self._close_up else 0.4)):
            self._emblem()
        if self._chance(0.1):
            mark = scaled(self._supplies.tick(self._random), self._span / 450)
            left, top = self._random.uniform(0, 0.8, 2) * self.sheet.pen.size
            self.sheet.write(mark, left, top, self._pen)
        if self._chance(0.3):
            self._initials()
        for _ in range(1 if self._close_up else self._random.integers(1, 4)):
            self._signing_field(trimmings=1, signed=self._chance(0.88))

    def form(self) -> None:
        """Fields that were filled in by hand, as on a cheque, or a handwritten note."""
        random, is_note = self._random, self._chance(0.2)
        if self._chance(0.4):
            self._pattern()
        if self._chance(0.3):
            self._emblem()
        height = min(75, max(9, self._span * random.uniform(0.12, 0.3)))
        left, top = (
            random.uniform(-0.5, 0.25) * self._width,
            random.uniform(-0.1, 0.3) * self._height,
        )
        for _ in range(random.integers(1 + is_note, 5)):
            self._entry(left, top, height, self._supplies.entry(random), in_a_field=not is_note)
            top += height * random.uniform(1.15, 1.5 if is_note else 2.4)
        if top < self._height - 0.3 * self._span and self._chance(0.8):
            self._signing_field(trimmings=1, highest=top)

    def cheque(self) -> None:
        """A part of a cheque. Only its place tells the payee's name from a signature."""
        random, supplies = self._random, self._supplies
        width = random.uniform(550, 1100)
        self._span, self._text_size = (
            width * random.uniform(0.1, 0.24),
            width / random.uniform(45, 75),
        )
        size = width * np.array([1, random.uniform(0.4, 0.48)])
        corner = (self.sheet.pen.size - size) * random.beta(2.5, 0.7, 2)

        def at(x: float, y: float) -> np.ndarray:
            return corner + size * random.normal((x, y), 0.015)

        for _ in range(random.integers(3)):
            self._pattern()
        self._emblem()
        self._print(supplies.sentence(random), *at(0.15, 0.05))
        hand = width * random.uniform(0.028, 0.06)
        for x, y in ((0.68, 0.04), (0.04, 0.3), (0.66, 0.42)):
            left, top = at(x, y)
            self._entry(left, top, hand, supplies.entry(random), in_a_field=True)
        payee = pick([supplies.entry, supplies.signature], random)(random)
        left, top = at(random.uniform(0, 0.3), 0.17)
        self._entry(left, top, hand, payee, in_a_field=True)
        self._print(supplies.figures(random), *at(0.1, 0.58))
        for x in (0.25, 0.42, 0.6):
            self._print(supplies.figures(random), *at(x, 0.91))
        if self._chance(0.9):
            mark = self._signature()
            left, top = at(random.uniform(0.72, 0.87), 0.72) - np.divide(mark.size, 2)
            self.sheet.sign(mark, left, top, self._pen)
            self._trim(left, top, mark.size, trimmings=0.8)

    def clutter(self) -> None:
        """What is easily taken for a signature: stamps, emblems, waves and slanting print."""
        random = self._random
        if self._chance(0.5):
            self._pattern()
        for _ in range(random.integers(1, 3 if self._close_up else 7)):
            x, y = random.uniform(0.1, 0.9, 2) * self.sheet.pen.size
            if self._chance(0.35):
                self._stamp(x, y)
            elif self._chance(0.4):
                self._emblem()
            else:
                text = pick([self._supplies.name, self._supplies.caption], random)(random)
                text = scaled(text, self._span * random.uniform(0.6, 1.5) / text.width)
                text = turned(text, random.normal(0, 20))
                self.sheet.print(text, x - text.width / 2, y - text.height / 2, self._toner)
            if self._chance(0.4):
                self._rule(x - self._span / 2, y + self._text_size, 1.5 * self._span)
        if self._chance(0.35):
            self._signing_field(trimmings=1)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _lay_page(self, image: Image.Image, corner: np.ndarray, zooms: np.ndarray) -> None:
        end = (corner + (self._width, self._height) / zooms).round()
        first, last = np.maximum(corner, 0), np.maximum(np.minimum(end, image.size), 1)
        first = np.minimum(first, last - 1)
        size = np.maximum(1, (last - first) * zooms).round().astype(int).tolist()
        part = image.crop((*first, *last)).resize(size, Image.Resampling.BILINEAR).convert("RGB")
        page = Image.new("RGB", (self._width, self._height), part.resize((1, 1)).getpixel((0, 0)))
        page = page.point(lambda tone: min(255, tone + 20))
        page.paste(part, tuple(((first - corner) * zooms).round().astype(int).tolist()))
        if image.mode == "L" and self._chance(0.3):
            page = ImageChops.screen(page, Image.new("RGB", page.size, self._pen))
        self.sheet.background = ImageChops.multiply(self.sheet.background, page)

    def _signature(self) -> Image.Image:
        mark = self._supplies.signature(self._random)
        span = self._span * self._random.uniform(0.85, 1.1)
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

    def _trim(self, left: float, top: float, sides: tuple[int, int], trimmings: float) -> None:
        """A line, captions, a date, a frame and a stamp for the signature at this place."""
        random, supplies, size = self._random, self._supplies, self._text_size
        width, height = sides
        line = top + height * random.uniform(0.45, 1.15)
        start = left + width * random.normal(0, 0.15)
        if self._chance(0.6 * trimmings):
            length = max(width, self._span) * (1 + random.exponential(0.35))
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
        mark = scaled(mark, max(7, self._span * random.uniform(0.08, 0.24)) / mark.height)
        gap = self._span * random.exponential(0.12)
        x, y = left + width + gap, top + (height - mark.height) * random.uniform(0.3, 1.2)
        if self._chance(0.25):
            x, y = left + width * random.uniform(-0.1, 0.7), top + 0.95 * height + gap / 2
        elif self._chance(0.12):
            x = left - gap - mark.width
        self.sheet.write(mark, x, y, self._pen if self._chance(0.7) else self._any_pen())

    def _initials(self) -> None:
        random, mark = self._random, self._supplies.initials(self._random)
        mark = scaled(mark, max(18, self._span * random.uniform(0.2, 0.45)) / max(mark.size))
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.sign(mark, left, top, self._any_pen(), is_initials=True)

    def _enclose(self, left: float, top: float, sides: tuple[int, int]) -> None:
        """A box that the signature may run over, or the bracket of an e-signing service."""
        random, size = self._random, self._text_size
        x, y = (left, top) - random.normal(0.06, 0.12, 2) * sides
        width, height = random.uniform(0.85, 1.4, 2) * sides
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
        width = self._line_width()
        along = np.arange(max(2, round(length))) // (width * self._random.integers(1, 6))
        ink = np.where(along % 2 * self._chance(0.2), 0, 255).astype(np.uint8)
        mark = Image.fromarray(np.pad(np.tile(ink, (width, 1)), 1))
        mark = scaled(mark, 1, self._random.uniform(0.6, 1.2))
        mark = turned(mark, self._random.normal(0, 1.8)) if self._chance(0.6) else mark
        self.sheet.print(mark, left, top - mark.height / 2, self._toner)

    def _frame(self, left: float, top: float, width: float, height: float) -> None:
        """Solid or dashed, and now and then in the pen's colour."""
        random, line = self._random, self._line_width() + self._chance(0.3)
        size = max(3, round(width)), max(3, round(height))
        frame = Image.new("L", size)
        ImageDraw.Draw(frame).rectangle((0, 0, size[0] - 1, size[1] - 1), None, 255, line)
        if self._chance(0.4):
            period = line * random.uniform(2.5, 9)
            is_dash = np.add.outer(*map(np.arange, size[::-1])) % period < period * 0.6
            frame = Image.fromarray(np.asarray(frame) * is_dash)
        self.sheet.print(frame, left, top, self._pen if self._chance(0.25) else self._toner)

    def _stamp(self, x: float, y: float) -> None:
        mark = self._supplies.stamp(self._random)
        mark = scaled(mark, min(460, self._span * self._random.uniform(0.4, 1.25)) / mark.width)
        mark = turned(mark, self._random.normal(0, 15)) if self._chance(0.6) else mark
        colour = inks.stamp_colour(self._random)
        self.sheet.print(mark, x - mark.width / 2, y - mark.height / 2, colour)

    def _emblem(self) -> None:
        mark = self._supplies.emblem(self._random)
        mark = scaled(mark, min(330, self._span * self._random.uniform(0.25, 1.6)) / mark.width)
        left, top = self._random.uniform(0, self.sheet.pen.size) - np.divide(mark.size, 2)
        colour = self._toner if self._chance(0.5) else inks.pattern_colour(self._random)
        self.sheet.print(mark, left, top, colour)

    def _pattern(self) -> None:
        mark = self._supplies.pattern(self._random)
        left, top = self._random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.print(mark, left, top, inks.pattern_colour(self._random))


def _oval(box: np.ndarray, corner: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Points on a sheet for a page's box. Ink seldom fills the corners, so they lie on an oval."""
    first, last = (box.reshape(2, 2) - corner) * zooms
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    return (first + last) / 2 + np.sign(circle) * np.abs(circle) ** 0.6 * (last - first) / 2
