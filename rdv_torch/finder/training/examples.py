"""Scenes as a scanner, a fax or a camera delivers them, with what the network should answer."""

import math
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d
from torch.utils.data import IterableDataset, get_worker_info
from torchvision.transforms.v2 import functional as transforms

from rdv_torch.finder.network import paper_of
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scenes import Scene
from rdv_torch.finder.training.sheet import Sheet
from rdv_torch.finder.training.supplies import Supplies
from rdv_torch.synthesis.printing import smooth_noise

#: The width and height of an example.
SIZE = (384, 256)

_KINDS = {
    "real_page": 0.31,
    "letter": 0.24,
    "form": 0.11,
    "co_signed": 0.08,
    "overprinted": 0.11,
    "cut_out": 0.10,
    "card": 0.03,
    "fragment": 0.02,
}
#: The share of the examples that are of each sort.
_CLOSE_UPS, _CROPPED, _SKEWED, _UPSIDE_DOWN, _SIDEWAYS = 0.62, 0.2, 0.16, 0.07, 0.14
#: By the share of its width and height that shows, a signature is a fragment, not to be boxed,
#: below the first figure, and whole above the second. Between them either answer is right.
_FRAGMENT, _WHOLE = 0.55, 0.75
#: Ink counts in full within about this many pixels of handwriting, and else by this weight.
_NEARBY, _FAR_WEIGHT = 16, 0.12


class Batch(NamedTuple):
    """``share`` is the part of each pixel's darkness that a pen made, and counts by ``weight``."""

    images: Tensor
    share: Tensor
    weight: Tensor
    #: For each image ``(signatures, 5)``: the box, and 1 if it is whole enough to be found.
    boxes: list[Tensor]


class Examples(IterableDataset[Batch]):
    """Endless batches. ``pages`` holds groups of real pages, each drawn by the root of its size."""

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
        random = self._random
        captured, clean, pens, known, boxes = zip(
            *(self._example() for _ in range(self._batch_size)), strict=True
        )
        images = _stacked(captured).permute(0, 3, 1, 2)
        share, weight = _ink_targets(images, _stacked(clean)[:, None], _stacked(pens)[:, None])
        batch = Batch(images, share, weight * _stacked(known), list(boxes))
        if random.random() < _SIDEWAYS:
            for _ in range(random.choice((1, 3))):
                batch = _quarter_turned(batch)
        return batch

    def _example(self) -> tuple[Image.Image, Image.Image, Image.Image, Image.Image, Tensor]:
        """The captured image; the grey of the scene and of its pen; where ink is known; boxes."""
        random = self._random
        angle = random.uniform(-50, 50) if random.random() < _SKEWED else 0
        angle += 180 * (random.random() < _UPSIDE_DOWN)
        sheet = _turned(self._sheet(_room_for(angle)), angle)
        scene = ImageChops.multiply(sheet.background, sheet.pen)
        if random.random() < 0.2:  # a stamp that was pasted on hides the pen
            cover = sheet.background.convert("L").point(
                lambda tone: min(255, 3 * max(0, 200 - tone))
            )
            scene = Image.composite(sheet.background, scene, cover)
        boxes = [np.concatenate([points.min(0), points.max(0) + 1]) for points in sheet.signatures]
        known = Image.new("L", SIZE, 255)
        for points in sheet.unsorted:
            ImageDraw.Draw(known).rectangle([*(points.min(0) - 8), *(points.max(0) + 8)], 0)
        if len(_visible(boxes)) == len(boxes) == 1 and random.random() < _CROPPED:
            scene = _cropped(scene, boxes[0], random)
        captured = _captured(scene, random)
        return captured, _smeared(scene), _smeared(sheet.pen), known, _visible(boxes)

    def _sheet(self, size: tuple[int, int]) -> Sheet:
        random = self._random
        scene = Scene(size, random.random() < _CLOSE_UPS, self._supplies, random)
        kind = random.choice(list(_KINDS), p=list(_KINDS.values()))
        if kind != "real_page":
            getattr(scene, kind)()
        elif self._pages:
            odds = np.sqrt([len(group) for group in self._pages])
            scene.real_page(self._pages[random.choice(len(odds), p=odds / odds.sum())])
        else:
            scene.letter()
        return scene.sheet


def _room_for(degrees: float) -> tuple[int, int]:
    """A skewed sheet is a little taller, and its corners stay blank."""
    return SIZE[0], SIZE[1] + 2 * round(40 * abs(math.sin(math.radians(degrees))))


def _turned(sheet: Sheet, degrees: float) -> Sheet:
    """Anticlockwise, and cut to ``SIZE``."""
    if not degrees:
        return sheet
    spare, paper = (sheet.pen.height - SIZE[1]) // 2, sheet.background.getpixel((0, 0))
    layers = (
        layer.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=fill)
        for layer, fill in ((sheet.background, paper), (sheet.pen, "white"))
    )
    background, pen = (layer.crop((0, spare, SIZE[0], spare + SIZE[1])) for layer in layers)
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn, middle = np.array([[cosine, -sine], [sine, cosine]]), np.divide(sheet.pen.size, 2)
    signatures, unsorted = (
        [(points - middle) @ turn + np.divide(SIZE, 2) for points in marks]
        for marks in (sheet.signatures, sheet.unsorted)
    )
    return Sheet(background, pen, signatures, unsorted)


def _cropped(scene: Image.Image, box: np.ndarray, random: Generator) -> Image.Image:
    """Cut off around a signature, and laid on plain paper."""
    kept = (box + random.exponential(14, 4) * (-1, -1, 1, 1)).clip(0, SIZE * 2).astype(int).tolist()
    paper = np.median(np.asarray(scene)[::9, ::9], (0, 1)).astype(int).tolist()
    padded = Image.new("RGB", SIZE, tuple(paper))
    padded.paste(scene.crop(kept), kept[:2])
    return padded


def _smeared(layer: Image.Image) -> Image.Image:
    """Optics smear a stroke, so the pen's share beside a stroke is that of the stroke."""
    grey = layer.convert("L")
    return Image.blend(grey, grey.filter(ImageFilter.BoxBlur(1)), 0.25)


def _visible(boxes: list[np.ndarray]) -> Tensor:
    whole = torch.tensor(np.array(boxes), dtype=torch.float32).view(-1, 4)
    seen = whole.clamp(min=0).minimum(torch.tensor(SIZE * 2))
    shown = ((seen[:, 2:] - seen[:, :2]) / (whole[:, 2:] - whole[:, :2])).amin(1)
    return torch.column_stack([seen, shown >= _WHOLE])[shown > _FRAGMENT]


def _captured(image: Image.Image, random: Generator) -> Image.Image:
    """Through poor optics, and then a fax's threshold or a camera's light, noise and JPEG."""
    if random.random() < 0.2:
        coarse = [round(side * random.uniform(0.4, 0.8)) for side in SIZE]
        image = image.resize(coarse, Image.Resampling.BILINEAR).resize(SIZE)
    elif random.random() < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.4, 1.0)))
    if random.random() < 0.1:
        for x, y, radius in random.uniform(0, (*SIZE, 2), (random.integers(3, 60), 3)):
            ImageDraw.Draw(image).circle((x, y), radius**2 / 2, (40, 40, 40))
    if random.random() < 0.3:
        image = image.convert("L").convert("RGB")
        if random.random() < 0.4:
            cut, steepness = np.median(np.asarray(image)[::9, ::9]) - 45, random.choice((3, 6, 99))
            return image.point(lambda tone: min(255, max(0, 128 + steepness * (tone - cut))))
    if random.random() < 0.25:
        image = _in_uneven_light(image, random)
    if random.random() < 0.25:
        image = transforms.adjust_gamma(image, random.lognormal(0, 0.35))
    if random.random() < 0.35:
        file = BytesIO()
        image.save(file, "JPEG", quality=int(random.integers(30, 90)))
        image = Image.open(file)
    return image


def _in_uneven_light(image: Image.Image, random: Generator) -> Image.Image:
    """With a shadow's edge, or the edge of the desk, and the sensor's noise."""
    shade = np.tanh(smooth_noise(SIZE, 400, random) * random.choice((1, 3, 40)))
    light = random.uniform(0.55, 1) * (1 - random.uniform(0, 0.3) * (1 + shade))
    light = light + random.uniform(0, 0.03) * smooth_noise(SIZE, random.uniform(1, 3), random)
    mask = Image.fromarray(np.uint8(255 * light.clip(0, 1))).convert("RGB")
    return ImageChops.multiply(image, mask)


def _stacked(images: Sequence[Image.Image]) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(image) for image in images])).float().div_(255)


def _ink_targets(captured: Tensor, scene: Tensor, pen: Tensor) -> tuple[Tensor, Tensor]:
    """The pen's share of the darkness, and the darkness that the network sees as its weight."""
    seen = transforms.rgb_to_grayscale(captured)
    own, everything = 1 - pen, (1 - scene / paper_of(scene)).clamp_(min=0)
    share = (own / everything.clamp_(min=0.01)).clamp_(max=1)
    weight = (0.95 - seen / paper_of(seen)).clamp_(min=0).sqrt_()
    # Print far from any handwriting is plentiful and easy, and would drown out the rest.
    written = avg_pool2d(own, _NEARBY) > 0.003
    nearby = interpolate(max_pool2d(written.float(), 3, 1, 1), scale_factor=_NEARBY)
    return share[:, 0], (weight * nearby.clamp_(min=_FAR_WEIGHT))[:, 0]


def _quarter_turned(batch: Batch) -> Batch:
    """Anticlockwise."""
    width = batch.images.shape[-1]
    boxes = [
        torch.stack([b[:, 1], width - b[:, 2], b[:, 3], width - b[:, 0], b[:, 4]], 1)
        for b in batch.boxes
    ]
    images, share, weight = (planes.rot90(1, (-2, -1)) for planes in batch[:3])
    return Batch(images, share, weight, boxes)
