"""Endless batches of scenes for each network, with what it should answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageStat
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d
from torch.utils.data import IterableDataset, get_worker_info
from torchvision.transforms.v2 import functional as transforms

from rdv_torch.finder.layers import paper_of
from rdv_torch.finder.training.capturing import captured
from rdv_torch.finder.training.lettering import pick
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scenes import Scene
from rdv_torch.finder.training.sheet import Sheet
from rdv_torch.finder.training.supplies import Supplies
from rdv_torch.finder.views import View
from rdv_torch.ink import boxes

Batch = TypeVar("Batch")

#: The share of the examples that are of each sort.
_CROPPED, _UPSIDE_DOWN, _SIDEWAYS, _PASTED_ON, _RECOLOURED = 0.2, 0.06, 0.1, 0.15, 0.3
#: The share of the close-ups that are heavily blurred, and of the glances that are close-ups.
_BLURRED, _CLOSE_UPS = 0.4, 0.35
#: The shares of the other glances that show a composed scene, and that lie askew.
_COMPOSED, _ASKEW = 0.6, 0.7
#: By the share of its width and height that shows, a signature is a fragment, not to be boxed,
#: below the first figure, and whole above the second. Between them either answer is right.
_FRAGMENT, _WHOLE = 0.55, 0.75
#: Ink counts in full within about this many pixels of the signature, and else by this weight.
_NEARBY, _FAR_WEIGHT = 16, 0.12
#: The lifter is shown boxes whose edges are off by about this share of their sides, as the
#: detector's are. So it learns to follow a signature that runs on beyond its box.
_BOX_ERROR = 0.05
#: This share of the scenes with no handwriting is shown to it too, as the detector's false finds.
_EMPTY = 0.5


class DetectorBatch(NamedTuple):
    images: Tensor
    #: For each image ``(marks, 6)``: the box, 1 if it is whole enough to find, and 1 for initials.
    labels: list[Tensor]


class LifterBatch(NamedTuple):
    """``share`` is the part of each pixel's darkness that is the signature's, by ``weight``."""

    images: Tensor
    inside: Tensor
    share: Tensor
    weight: Tensor


class _Examples(IterableDataset[Batch], Generic[Batch]):
    """``pages`` holds groups of real pages, each of which is drawn by the root of its size."""

    #: The width and height of an example.
    size: ClassVar[tuple[int, int]]
    #: The share of each kind of scene, by the name of the method of ``Scene`` that lays it out.
    kinds: ClassVar[Mapping[str, float]]
    #: The share of the scenes that are turned by up to 50 degrees.
    skewed: ClassVar[float] = 0.14

    def __init__(
        self,
        pages: Sequence[Sequence[LoadedPage]],
        supplies: Supplies,
        batch_size: int,
        seed: Sequence[int],
    ) -> None:
        self._pages, self._supplies, self._batch_size = pages, supplies, batch_size
        self._seed, self._random = seed, np.random.default_rng(seed)

    def __iter__(self) -> Iterator[Batch]:
        if worker := get_worker_info():
            self._random = np.random.default_rng([*self._seed, worker.id])
        while True:
            yield self.batch()

    def batch(self) -> Batch:
        raise NotImplementedError

    def _sheet(self, spans: tuple[float, float]) -> Sheet:
        """A scene whose signatures have a length within ``spans``, perhaps turned."""
        random = self._random
        angle = random.uniform(-50, 50) if random.random() < self.skewed else 0
        angle += 180 * (random.random() < _UPSIDE_DOWN)
        # A skewed sheet is a little taller, and its corners stay blank.
        spare = 2 * round(40 * abs(math.sin(math.radians(angle))))
        scene = Scene((self.size[0], self.size[1] + spare), spans, self._supplies, random)
        kind = random.choice(list(self.kinds), p=list(self.kinds.values()))
        if kind != "real_page":
            getattr(scene, kind)()
        elif self._pages:
            scene.real_page(self._group())
        else:
            scene.letter()
        return scene.sheet.turned(angle, self.size)

    def _group(self) -> Sequence[LoadedPage]:
        odds = np.sqrt([len(group) for group in self._pages])
        return self._pages[self._random.choice(len(odds), p=odds / odds.sum())]

    def _image(self, sheet: Sheet) -> Image.Image:
        random, image = self._random, ImageChops.multiply(sheet.background, sheet.pen)
        if random.random() < _PASTED_ON:  # a stamp that was pasted on hides the pen
            cover = sheet.background.convert("L").point(lambda tone: min(255, 600 - 3 * tone))
            image = Image.composite(sheet.background, image, cover)
        if len(sheet.marks) == 1 and random.random() < _CROPPED and self._labels(sheet)[:, 4].sum():
            image = _cropped(image, sheet.marks[0].box + random.exponential(14, 4) * (-1, -1, 1, 1))
        return image

    def _labels(self, sheet: Sheet) -> Tensor:
        whole = torch.tensor(np.array([mark.box for mark in sheet.marks])).float().view(-1, 4)
        seen = whole.clamp(min=0).minimum(torch.tensor(self.size * 2))
        shown = ((seen[:, 2:] - seen[:, :2]) / (whole[:, 2:] - whole[:, :2])).amin(1)
        initials = torch.tensor([mark.is_initials for mark in sheet.marks])
        return torch.column_stack([seen, shown >= _WHOLE, initials])[shown > _FRAGMENT]

    def _quarter_turns(self) -> int:
        return int(self._random.choice((1, 3))) if self._random.random() < _SIDEWAYS else 0


class DetectorExamples(_Examples[DetectorBatch]):
    size = (320, 224)
    kinds: ClassVar = {
        "real_page": 0.36,
        "letter": 0.13,
        "form": 0.11,
        "dated": 0.08,
        "co_signed": 0.08,
        "overprinted": 0.05,
        "cut_out": 0.13,
        "card": 0.03,
        "on_a_desk": 0.02,
        "fragment": 0.01,
    }
    #: The lengths of signatures on a page, and at a glance.
    spans: ClassVar[Sequence[tuple[float, float]]] = ((38, 200), (38, 200), (150, 285))

    def batch(self) -> DetectorBatch:
        random = self._random
        sheets = [self._sheet(pick(self.spans, random)) for _ in range(self._batch_size)]
        images = _stacked([captured(self._image(sheet), random) for sheet in sheets])
        images, labels = images.permute(0, 3, 1, 2), [self._labels(sheet) for sheet in sheets]
        for _ in range(self._quarter_turns()):
            for own in labels:
                left, top, right, bottom = own[:, :4].T
                width = images.shape[-1]
                own[:, :4] = torch.stack([top, width - right, bottom, width - left], 1)
            images = images.rot90(1, (-2, -1))
        return DetectorBatch(images, labels)


class _WideExamples(DetectorExamples):
    """Two fifths of a page, which show what lies around a mark as the search of a page does."""

    size = (512, 384)
    kinds: ClassVar = {
        "real_page": 0.55,
        "cheque": 0.22,
        "clutter": 0.13,
        "letter": 0.04,
        "co_signed": 0.03,
        "card": 0.03,
    }
    spans: ClassVar = ((50, 200), (50, 200), (120, 280))


class _CloseUps(DetectorExamples):
    """What a glance at a field shows, and now and then out of focus or shaken."""

    kinds: ClassVar = {"co_signed": 0.45, "dated": 0.15, "cut_out": 0.4}
    spans: ClassVar = ((110, 280),)

    def batch(self) -> DetectorBatch:
        batch = super().batch()
        if self._random.random() > _BLURRED:
            return batch
        sigmas = self._random.uniform(0.5, 3.5, 2).tolist()
        return batch._replace(images=transforms.gaussian_blur(batch.images, [15, 15], sigmas))


class PageExamples(_Examples[list[DetectorBatch]]):
    """Wide scenes, a page or a field at a glance, and small scenes so that those are kept up."""

    #: The pixels of a page at a glance, and the length below which a signature is not found there.
    _AT_A_GLANCE, _TOO_SHORT = 30_000, 45

    def batch(self) -> list[DetectorBatch]:
        small = self._batch_of(DetectorExamples, self._batch_size // 2)
        wide = self._batch_of(_WideExamples, self._batch_size // 7)
        is_close_up = self._random.random() < _CLOSE_UPS
        glance = self._batch_of(_CloseUps, 1) if is_close_up else self._glance()
        return [self._recoloured(each) for each in (small, wide, glance)]

    def _batch_of(self, kind: type[DetectorExamples], count: int) -> DetectorBatch:
        seed = self._random.integers(2**32, size=1).tolist()
        return kind(self._pages, self._supplies, max(1, count), seed).batch()

    def _recoloured(self, batch: DetectorBatch) -> DetectorBatch:
        """There are few colour pages, and their colours are not to be learned by heart."""
        if self._random.random() < _RECOLOURED:
            return batch._replace(images=batch.images[:, self._random.permutation(3)])
        return batch

    def _glance(self) -> DetectorBatch:
        """A real page or a wide scene from afar. Lying askew, its lines look like a scrawl."""
        random, (image, places, _) = self._random, pick(self._group(), self._random)
        if random.random() < _COMPOSED:
            (pixels,), (own,) = self._batch_of(_WideExamples, 1)
            image, places = transforms.to_pil_image(pixels), own[:, :4].numpy()
        pixels_wanted = self._AT_A_GLANCE * random.lognormal(0, 0.4)
        zoom = math.sqrt(pixels_wanted / (image.width * image.height))
        places = places[zoom * boxes.sides(places).max(-1) > self._TOO_SHORT]
        if not len(places) and random.random() < _ASKEW:
            paper = tuple(ImageStat.Stat(image).median)
            image = image.rotate(random.uniform(-50, 50), expand=True, fillcolor=paper)
        view = View.of(image, boxes.widened(np.array([0, 0, *image.size]), 20 / zoom), zoom)
        places = view.from_image(places)
        labels = np.column_stack([places, np.tile((1, 0), (len(places), 1))])
        return DetectorBatch(view.pixels, [torch.from_numpy(labels).float()])


class LifterExamples(_Examples[LifterBatch]):
    size = (384, 224)
    kinds: ClassVar = {
        "real_page": 0.13,
        "letter": 0.22,
        "form": 0.03,
        "dated": 0.1,
        "co_signed": 0.14,
        "overprinted": 0.18,
        "cut_out": 0.12,
        "clutter": 0.08,
    }
    skewed = 0.25
    _SPANS = (220, 420)

    def batch(self) -> LifterBatch:
        examples = (self._example() for _ in range(self._batch_size))
        images, scene, own, inside, known = map(_stacked, zip(*examples, strict=True))
        images = images.permute(0, 3, 1, 2)
        share, weight = _ink_targets(images, scene[:, None], own[:, None])
        turns, planes = self._quarter_turns(), (images, inside, share, weight * known)
        return LifterBatch(*(plane.rot90(turns, (-2, -1)) for plane in planes))

    def _example(self) -> tuple[Image.Image, ...]:
        """The captured image, the greys of the scene and the signature, and two masks."""
        random, sheet = self._random, self._sheet(self._SPANS)
        while sheet.chosen is None and (sheet.is_written_on or random.random() > _EMPTY):
            sheet = self._sheet(self._SPANS)
        image = self._image(sheet)
        if sheet.chosen is None:
            box = np.tile(self.size, 2) * np.abs(random.uniform(0.05, 0.3, 4) - (0, 0, 1, 1))
        else:
            box = sheet.marks[sheet.chosen].box
        errors = random.laplace(0, _BOX_ERROR, 4).clip(-0.2, 0.2)
        box = box + np.tile(boxes.sides(box), 2) * errors
        inside = Image.fromarray(np.uint8(255) * boxes.mask_of(box, self.size))
        known = Image.new("L", self.size, 255)
        for points in sheet.unsorted:
            ImageDraw.Draw(known).rectangle([*(points.min(0) - 8), *(points.max(0) + 8)], 0)
        return captured(image, self._random), _smeared(image), _smeared(sheet.own), inside, known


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


def _stacked(images: Sequence[Image.Image]) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(image) for image in images])).float().div_(255)


def _ink_targets(images: Tensor, scene: Tensor, signature: Tensor) -> tuple[Tensor, Tensor]:
    """The signature's share of the darkness, weighted by the darkness that the lifter sees."""
    seen = transforms.rgb_to_grayscale(images)
    own, everything = 1 - signature, (1 - scene / paper_of(scene)).clamp_(min=0)
    share = (own / everything.clamp_(min=0.01)).clamp_(max=1)
    weight = (0.95 - seen / paper_of(seen)).clamp_(min=0).sqrt_()
    # Ink far from the signature is plentiful and easy, and would drown out the rest.
    written = avg_pool2d(own, _NEARBY) > 0.003
    nearby = interpolate(max_pool2d(written.float(), 3, 1, 1), scale_factor=_NEARBY)
    return share[:, 0], (weight * nearby.clamp_(min=_FAR_WEIGHT))[:, 0]
