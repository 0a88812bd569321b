"""Pieces of documents, laid out at random: letters, forms, cheques, notebooks and cards."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageChops

from rdv_torch.finder.training import sheet as inks
from rdv_torch.finder.training.elements import Elements
from rdv_torch.finder.training.lettering import pick
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.sheet import Mark, scaled, turned

#: About the pixels of a whole page when a part of it is shown, and when a glance shows it all.
_ON_A_PAGE, _AT_A_GLANCE = 500_000, 30_000
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_OVAL = np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.6


class Scene(Elements):
    """Each public method fills the sheet with one kind of scene. Most numbers here are odds."""

    def real_page(self, pages: Sequence[LoadedPage]) -> None:
        """A part of a real page, often signed anew or with a note on it."""
        random, is_of_a_signature = self._random, self._chance(0.55)
        subjects = [page.boxes if is_of_a_signature else page.decoys for page in pages]
        # Most of a page is plain print, which is soon learned.
        odds = np.sqrt([min(len(each), 9) + 0.05 for each in subjects])
        chosen = random.choice(len(pages), p=odds / odds.sum())
        page, image = pages[chosen], pages[chosen].image
        zoom = math.sqrt(_ON_A_PAGE / (image.width * image.height)) * random.lognormal(0, 0.22)
        if is_of_a_signature and len(page.boxes):
            box = pick(list(page.boxes), random)
        else:  # a decoy may be a part of a word, or a whole border
            reach = max(image.size) * random.uniform(0.03, 0.1) * np.array([1, 0.4])
            decoy = pick(list(page.decoys) or [np.array([0, 0, *image.size])], random)
            middle = random.uniform(decoy[:2], decoy[2:])
            box = np.concatenate([middle - reach, middle + reach])
        if self._close_up:
            zoom = self.span / max(box[2] - box[0], 1.5 * (box[3] - box[1]))
        zooms = zoom * np.array([1, random.lognormal(0, 0.1)])
        shown = self.sheet.pen.size / zooms
        slack = np.maximum(0, shown - box[2:] + box[:2])
        centre = (box[:2] + box[2:]) / 2 + slack * random.uniform(-0.5, 0.5, 2)
        on_the_page = np.sort([0.48 * shown, image.size - 0.48 * shown], 0)
        self._lay_page(page, centre.clip(*on_the_page), zooms, signed_anew=self._chance(0.45))
        self._text_size = 9 * zoom * math.sqrt(image.width * image.height / _ON_A_PAGE)
        if self._chance(0.12):
            self._signing_field(trimmings=1.2)
        if self._chance(0.2):
            self._note()
        if self._chance(0.08):
            self._stamp(*random.uniform(0, self.sheet.pen.size))

    def distant_page(self, pages: Sequence[LoadedPage]) -> None:
        """A real page at a glance. Lying askew, its lines look like a scrawl."""
        page = pick(pages, self._random)
        pixels = _AT_A_GLANCE * self._random.lognormal(0, 0.4)
        zoom = math.sqrt(pixels / (page.image.width * page.image.height))
        self._lay_page(page, np.divide(page.image.size, 2), np.array([zoom, zoom]))

    def cut_out(self) -> None:
        """A signature on its own, as references and benchmarks have it."""
        self.span = self._random.uniform(0.45, 0.92) * self._width
        if self._chance(0.12):
            self._pattern()
        self._signing_field(trimmings=0.1)

    def overprinted(self) -> None:
        """A signature with one thing at it: a pattern, a stamp, a frame, labels or a short line."""
        random = self._random
        self.span = random.uniform(0.35, 0.85) * self._width
        is_patterned = self._chance(0.35)
        if is_patterned:
            self._pattern()
        mark = self._signature()
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size)
        self.sheet.sign(mark, left, top, self._pen)
        if is_patterned and self._chance(0.6):
            return
        if self._chance(0.45):
            self._stamp(left + mark.width * random.uniform(0.1, 1), top + mark.height * 0.6)
            return
        self._text_size = self.span * random.uniform(0.05, 0.13)
        if self._chance(0.3):
            self._trim(left, top, mark.size, trimmings=1.5)
            return
        if self._chance(0.45):
            self._enclose(left, top, mark.size)
            return
        before, after = self.span * random.uniform(-0.05, 0.2, 2)
        line = top + mark.height * random.uniform(0.6, 1.05)
        self._rule(left - before, line, before + mark.width + after)
        if self._chance(0.5):
            start = left + mark.width * random.uniform(-0.1, 0.4)
            self._print(self._supplies.caption(random), start, line + 0.3 * self._text_size)

    def dated(self) -> None:
        """A signature with a handwritten date or note close beside it, often in the same pen."""
        random = self._random
        self.span = min(self.span, random.uniform(0.45, 0.75) * self._width)
        mark = self._signature()
        left, top = random.random(2) * np.subtract(self.sheet.pen.size, mark.size) * (0.4, 0.8)
        self.sheet.sign(mark, left, top, self._pen)
        self._handwriting_beside(left, top, mark.size)
        self._trim(left, top, mark.size, random.choice((0, 0, 0.6)))

    def on_a_desk(self) -> None:
        """The top of a distant page, below whatever else lies on the desk."""
        random, edge = self._random, self._random.uniform(0.2, 0.6) * self._height
        self.span, self._text_size = random.uniform(30, 80), random.uniform(3, 6)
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
        self.span = self._random.uniform(620, 1100)
        self._signing_field(trimmings=0.1)

    def card(self) -> None:
        """Several specimens, one below the other."""
        self.span, top = min(self.span, 260), self._random.uniform(0, 40)
        framed, step = self._chance(0.5), self._random.uniform(0.85, 1.6)
        while top < self._height:
            mark = self._signature()
            for left in np.arange(self._random.uniform(5, 70), self._width, 2.2 * self.span):
                self.sheet.sign(mark, left, top, self._pen)
                if framed:
                    self._frame(left - 15, top - 4, self.span + 30, mark.height * max(1, step))
            top += mark.height * step + 3

    def co_signed(self) -> None:
        """Two or three people's signatures, below each other or side by side, some touching."""
        random, stacked = self._random, self._chance(0.35)
        self.span = min(self.span, (0.8 if stacked else 0.55) * self._width)
        self._text_size = max(5, self.span * random.uniform(0.045, 0.1))
        left, top = random.uniform(0, (0.08, 0.1 if stacked else 0.5)) * self.sheet.pen.size
        if stacked or self._width > 3 * self.span:
            left = random.random() * (self._width - self.span * (1 if stacked else 2))
        trimmings = random.choice((0, 0.6, 1))
        places: list[tuple[Image.Image, float, float]] = []
        for _ in range(random.integers(2, 4)):
            mark = scaled(self._signature(), random.uniform(0.7, 1) if places else 1)
            places.append((mark, left, top))
            if stacked:
                left += mark.width * random.normal(0, 0.15)
                top += mark.height * random.uniform(0.75, 1.4)
            else:
                left += mark.width * (0.95 + random.exponential(random.choice((0.06, 0.25))))
                top += mark.height * random.normal(0, 0.2)
        # Either of the first two may be the one to lift.
        for mark, left, top in places[:2][:: random.choice((1, -1))] + places[2:]:
            self.sheet.sign(mark, left, top, self._pen if self._chance(0.6) else self._any_pen())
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
            mark = scaled(self._supplies.tick(self._random), self.span / 450)
            left, top = self._random.uniform(0, 0.8, 2) * self.sheet.pen.size
            self.sheet.write(mark, left, top, self._pen)
        if self._chance(0.3):
            self._initials()
        for _ in range(1 if self._close_up else self._random.integers(1, 4)):
            self._signing_field(trimmings=1, signed=self._chance(0.88))

    def certificate(self) -> None:
        """Centred lines of fancy type, seals, and signatures below."""
        random, top = self._random, self._random.uniform(-0.1, 0.1) * self._height
        if self._chance(0.3):
            self._pattern()
        middle, end = random.uniform((0.3, 0.35), (0.7, 0.75)) * self.sheet.pen.size
        while top < end:
            line = pick([self._supplies.title, self._supplies.name], random)(random)
            line = scaled(line, random.uniform(12, 50) / line.height)
            self.sheet.print(line, middle - line.width / 2, top, inks.print_colour(random))
            top += line.height * random.uniform(1.1, 2.2)
        for _ in range(random.integers(3)):
            self._emblem()
        for _ in range(random.integers(1, 5)):
            self._signing_field(trimmings=1.3, highest=end)

    def form(self) -> None:
        """Fields that were filled in by hand, as on a cheque, or a handwritten note."""
        random, is_note = self._random, self._chance(0.2)
        if self._chance(0.4):
            self._pattern()
        if self._chance(0.3):
            self._emblem()
        height = min(75, max(9, self.span * random.uniform(0.12, 0.3)))
        left, top = (
            random.uniform(-0.5, 0.25) * self._width,
            random.uniform(-0.1, 0.3) * self._height,
        )
        for _ in range(random.integers(1 + is_note, 5)):
            self._entry(left, top, height, self._supplies.entry(random), in_a_field=not is_note)
            top += height * random.uniform(1.15, 1.5 if is_note else 2.4)
        if top < self._height - 0.3 * self.span and self._chance(0.8):
            self._signing_field(trimmings=1, highest=top)

    def cheque(self) -> None:
        """A part of a cheque. Only its place tells the payee's name from a signature."""
        random, supplies = self._random, self._supplies
        is_a_glance = self._width < 400
        width = random.uniform(220, 340) if is_a_glance else random.uniform(650, 1150)
        self.span, self._text_size = (
            width * random.uniform(0.07, 0.24),
            width / random.uniform(45, 75),
        )
        size = width * np.array([1, random.uniform(0.4, 0.48)])
        corner = (self.sheet.pen.size - size) * random.beta(2.5, 0.5, 2)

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
        payee = (supplies.signature if self._chance(0.25) else supplies.entry)(random)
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
                text = pick([self._supplies.title, self._supplies.caption], random)(random)
                text = scaled(text, self.span * random.uniform(0.6, 1.5) / text.width)
                text = turned(text, random.normal(0, 20))
                self.sheet.print(text, x - text.width / 2, y - text.height / 2, self._toner)
            if self._chance(0.4):
                self._rule(x - self.span / 2, y + self._text_size, 1.5 * self.span)
        if self._chance(0.35):
            self._signing_field(trimmings=1)

    def _lay_page(
        self, page: LoadedPage, centre: np.ndarray, zooms: np.ndarray, signed_anew: bool = False
    ) -> None:
        """Print a real page with its point ``centre`` in the middle of the sheet.

        Few people signed the real pages. Other signatures in the same places teach the detector
        where one belongs, which it would not need to know if it had those hands by heart.
        """
        corner = (centre - (self._width, self._height) / zooms / 2).round()
        self._lay_image(page.unsigned if signed_anew else page.image, corner, zooms)
        for place in (Mark(_oval(box, corner, zooms)) for box in page.boxes):
            if not signed_anew:
                self.sheet.marks.append(place)
                self.sheet.unsorted.append(place.points)
            elif self._chance(0.9):
                self._sign_in(place.box)
        # The decoys on a grey letter are mostly notes, and on a colour page mostly stamps.
        if page.image.mode == "L":
            self.sheet.unsorted += [_oval(box, corner, zooms) for box in page.decoys]

    def _lay_image(self, image: Image.Image, corner: np.ndarray, zooms: np.ndarray) -> None:
        end = (corner + (self._width, self._height) / zooms).round()
        first, last = np.maximum(corner, 0), np.maximum(np.minimum(end, image.size), 1)
        first = np.minimum(first, last - 1)
        size = np.maximum(1, (last - first) * zooms).round().astype(int).tolist()
        part = image.resize(size, Image.Resampling.BILINEAR, (*first, *last), 2).convert("RGB")
        page = Image.new(
            "RGB", (self._width, self._height), part.reduce(part.size).getpixel((0, 0))
        )
        page = page.point(lambda tone: min(255, tone + 20))
        page.paste(part, tuple(((first - corner) * zooms).round().astype(int).tolist()))
        if image.mode == "L" and self._chance(0.3):
            page = ImageChops.screen(page, Image.new("RGB", page.size, self._pen))
        self.sheet.background = ImageChops.multiply(self.sheet.background, page)


def _oval(box: np.ndarray, corner: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Points on a sheet for a page's box. Ink seldom fills the corners, so they lie on an oval."""
    first, last = (box.reshape(2, 2) - corner) * zooms
    return (first + last) / 2 + _OVAL * (last - first) / 2
