"""Endless batches of scenes for each network, with what it should answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import IterableDataset, get_worker_info

from rdv_torch.finder.training.capturing import captured
from rdv_torch.finder.training.lettering import pick
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scenes import Scene
from rdv_torch.finder.training.sheet import Sheet
from rdv_torch.finder.training.supplies import Stock, Supplies
from rdv_torch.ink import boxes

Batch = TypeVar("Batch")
Example = tuple[np.ndarray, ...]

#: The share of the examples that are of each sort.
_CROPPED, _SKEWED, _BLURRED, _PASTED_ON = 0.2, 0.15, 0.06, 0.15
#: By the share of its width and height that shows, a signature is a fragment, not to be boxed,
#: below the first figure, and whole above the second. Between them either answer is right.
_FRAGMENT, _WHOLE = 0.55, 0.75
#: Either answer is also right for a signature of fewer pixels than this, which cannot be read.
_TOO_SHORT = 28
#: The lifter is shown boxes whose edges are off by about this share of their sides, as the
#: detector's are. So it learns to follow a signature that runs on beyond its box.
_BOX_ERROR = 0.05
#: This share of the scenes with no handwriting is shown to it too, as the detector's false finds.
_EMPTY = 0.5
#: A scene that is shown again comes from this many batches before, at most.
_KEPT_BATCHES = 8


class DetectorBatch(NamedTuple):
    #: ``(images, 3, height, width)``, uint8.
    images: Tensor
    #: ``(images, marks, 6)``: the box, 1 if it must be found, and 1 for initials. Zeros fill it up.
    labels: Tensor


class LifterBatch(NamedTuple):
    """All are ``(images, channels, height, width)``, uint8."""

    images: Tensor
    #: The greys of the whole scene and of the signature alone, before they were captured.
    scene: Tensor
    own: Tensor
    #: 255 in the signature's box, and where it is known whose ink it is.
    inside: Tensor
    known: Tensor


class _Format(NamedTuple):
    """The scenes of one batch."""

    #: The share of the batches that have this format.
    share: float
    size: tuple[int, int]
    #: The ranges of the signatures' lengths, one of which is picked for each scene.
    spans: Sequence[tuple[float, float]]
    #: The share of each kind of scene, by the name of the method of ``Scene`` that lays it out.
    kinds: Mapping[str, float]


class _Examples(IterableDataset[Batch], Generic[Batch]):
    """Batches of one format each. One of larger scenes has fewer, and so as many pixels.

    Args:
        pages: Groups of real pages, each of which is drawn by the root of its size.
        batch_size: The scenes in a batch of the first format.
        repeats: How often a scene is shown, on average.
    """

    formats: ClassVar[Sequence[_Format]]

    def __init__(
        self,
        pages: Sequence[Sequence[LoadedPage]],
        supplies: Supplies,
        batch_size: int,
        repeats: float,
        seed: Sequence[int],
    ) -> None:
        self._pages, self._supplies = pages, supplies
        self._seed, self._random = seed, np.random.default_rng(seed)
        pixels = batch_size * math.prod(self.formats[0].size)
        self._counts = [max(1, round(pixels / math.prod(each.size))) for each in self.formats]
        self._stocks = [
            Stock(partial(self._example, each), 1 / repeats, _KEPT_BATCHES * count)
            for each, count in zip(self.formats, self._counts, strict=True)
        ]

    def __iter__(self) -> Iterator[Batch]:
        if worker := get_worker_info():
            self._random = np.random.default_rng([*self._seed, worker.id])
        while True:
            yield self.batch()

    def batch(self) -> Batch:
        chosen = self._random.choice(len(self.formats), p=[each.share for each in self.formats])
        examples = [self._stocks[chosen](self._random) for _ in range(self._counts[chosen])]
        return self._collated(*zip(*examples, strict=True))

    def _example(self, format_: _Format, random: Generator) -> Example:
        raise NotImplementedError

    def _collated(self, *columns: Example) -> Batch:
        raise NotImplementedError

    def _sheet(self, format_: _Format, random: Generator) -> Sheet:
        """A scene, perhaps askew or blurred."""
        angle = random.uniform(-50, 50) if random.random() < _SKEWED else 0
        # A skewed sheet is a little taller, and its corners stay blank.
        width, height = format_.size
        spare = 2 * round(40 * abs(math.sin(math.radians(angle))))
        scene = Scene((width, height + spare), pick(format_.spans, random), self._supplies, random)
        kind = random.choice(list(format_.kinds), p=list(format_.kinds.values()))
        if not kind.endswith("_page"):
            getattr(scene, kind)()
        elif self._pages:
            odds = np.sqrt([len(group) for group in self._pages])
            getattr(scene, kind)(self._pages[random.choice(len(odds), p=odds / odds.sum())])
        else:
            scene.letter()
        sheet = scene.sheet.turned(angle, format_.size)
        if random.random() > _BLURRED:
            return sheet
        across, down = scene.span * random.uniform(0.002, 0.011, 2)
        return sheet.blurred((across, down))


class DetectorExamples(_Examples[DetectorBatch]):
    """Small scenes teach glances and fields. Larger ones show what lies around a mark on a page."""

    formats = (
        _Format(
            share=0.45,
            size=(320, 224),
            spans=((38, 200), (150, 285)),
            kinds={
                "real_page": 0.2,
                "distant_page": 0.06,
                "letter": 0.09,
                "form": 0.06,
                "cheque": 0.03,
                "dated": 0.09,
                "co_signed": 0.11,
                "overprinted": 0.13,
                "cut_out": 0.16,
                "card": 0.03,
                "clutter": 0.02,
                "on_a_desk": 0.01,
                "fragment": 0.01,
            },
        ),
        _Format(
            share=0.35,
            size=(512, 384),
            spans=((45, 200), (45, 200), (120, 420)),
            kinds={
                "real_page": 0.43,
                "letter": 0.08,
                "form": 0.05,
                "cheque": 0.08,
                "certificate": 0.06,
                "co_signed": 0.12,
                "overprinted": 0.09,
                "dated": 0.03,
                "card": 0.02,
                "clutter": 0.03,
                "on_a_desk": 0.01,
            },
        ),
        _Format(
            share=0.2,
            size=(704, 640),
            spans=((50, 230),),
            kinds={
                "real_page": 0.6,
                "cheque": 0.17,
                "certificate": 0.06,
                "letter": 0.03,
                "co_signed": 0.04,
                "overprinted": 0.08,
                "card": 0.02,
            },
        ),
    )

    def _example(self, format_: _Format, random: Generator) -> Example:
        sheet = self._sheet(format_, random)
        return np.asarray(captured(_image(sheet, random), random)), _labels(sheet)

    def _collated(self, *columns: Example) -> DetectorBatch:
        images, labels = columns
        # The first, empty row makes sure that there is one.
        rows = [torch.zeros(1, 6), *map(torch.from_numpy, labels)]
        return DetectorBatch(_stacked(images), pad_sequence(rows, batch_first=True)[1:])


class LifterExamples(_Examples[LifterBatch]):
    formats = (
        _Format(
            share=1,
            size=(384, 224),
            spans=((220, 420),),
            kinds={
                "real_page": 0.12,
                "letter": 0.2,
                "form": 0.03,
                "dated": 0.09,
                "co_signed": 0.14,
                "overprinted": 0.22,
                "cut_out": 0.14,
                "clutter": 0.06,
            },
        ),
    )

    def _example(self, format_: _Format, random: Generator) -> Example:
        sheet, size = self._sheet(format_, random), format_.size
        while sheet.chosen is None and (sheet.is_written_on or random.random() > _EMPTY):
            sheet = self._sheet(format_, random)
        image = _image(sheet, random)
        if sheet.chosen is None:
            box = np.tile(size, 2) * np.abs(random.uniform(0.05, 0.3, 4) - (0, 0, 1, 1))
        else:
            box = sheet.marks[sheet.chosen].box
        errors = random.laplace(0, _BOX_ERROR, 4).clip(-0.2, 0.2)
        inside = np.uint8(255) * boxes.mask_of(box + np.tile(boxes.sides(box), 2) * errors, size)
        known = Image.new("L", size, 255)
        for points in sheet.unsorted:
            ImageDraw.Draw(known).rectangle([*(points.min(0) - 8), *(points.max(0) + 8)], 0)
        planes = captured(image, random), _smeared(image), _smeared(sheet.own), inside, known
        return tuple(np.atleast_3d(np.asarray(plane)) for plane in planes)

    def _collated(self, *columns: Example) -> LifterBatch:
        return LifterBatch(*map(_stacked, columns))


def _image(sheet: Sheet, random: Generator) -> Image.Image:
    image = ImageChops.multiply(sheet.background, sheet.pen)
    if random.random() < _PASTED_ON:  # a stamp that was pasted on hides the pen
        cover = sheet.background.convert("L").point(lambda tone: min(255, 600 - 3 * tone))
        image = Image.composite(sheet.background, image, cover)
    if len(sheet.marks) == 1 and random.random() < _CROPPED and _labels(sheet)[:, 4].any():
        image = _cropped(image, sheet.marks[0].box + random.exponential(14, 4) * (-1, -1, 1, 1))
    return image


def _labels(sheet: Sheet) -> np.ndarray:
    whole = np.reshape([mark.box for mark in sheet.marks], (-1, 4))
    seen = whole.clip(0, sheet.pen.size * 2)
    shown = (boxes.sides(seen) / boxes.sides(whole)).min(1)
    is_required = (shown >= _WHOLE) & (boxes.sides(seen).max(1) >= _TOO_SHORT)
    labels = np.column_stack([seen, is_required, [mark.is_initials for mark in sheet.marks]])
    return labels[shown > _FRAGMENT].astype(np.float32)


def _cropped(image: Image.Image, box: np.ndarray) -> Image.Image:
    """Cut off around a box, and laid on plain paper."""
    kept = boxes.in_whole_pixels(box, image.size)
    paper = np.median(np.asarray(image)[::9, ::9], (0, 1)).astype(int).tolist()
    padded = Image.new("RGB", image.size, tuple(paper))
    padded.paste(image.crop(kept), kept[:2])
    return padded


def _smeared(layer: Image.Image) -> Image.Image:
    """Optics smear a stroke, so the signature's share beside a stroke is that of the stroke."""
    grey = layer.convert("L")
    return Image.blend(grey, grey.filter(ImageFilter.BoxBlur(1)), 0.25)


def _stacked(images: Example) -> Tensor:
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
