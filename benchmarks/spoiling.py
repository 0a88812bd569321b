"""Signatures as a forger's image editor, a careless crop or a poor photo would leave them."""

import math
from collections.abc import Callable
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from kornia.geometry.transform import remap
from numpy.random import Generator
from PIL import Image, ImageFilter, ImageOps

from rdv_torch.documents.decoding import Page
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.printing import smooth_noise

#: From a signature on white, cut close around its ink, to the spoiled image.
Spoiling = Callable[[Image.Image, Generator], Image.Image]

_CODE = Path(__file__).read_text(encoding="utf-8")
_MARGIN = 0.1


def spoiled(sample: Sample, spoiling: Spoiling) -> Sample:
    """Its random choices follow from the sample. The cache keeps it like a dataset's."""

    def decode() -> Page:
        ink = Image.fromarray(sample.darkness())
        close = ImageOps.invert(ink.crop(ink.point(lambda dark: 255 * (dark > 30)).getbbox()))
        random = np.random.default_rng(list(sample.digest.encode()))
        return Page.of(np.asarray(spoiling(close, random)))

    digest = f"{spoiling.__name__} {sha256(_CODE.encode()).hexdigest()} {sample.digest}"
    return Sample.on_page(f"{sample.name} ({spoiling.__name__})", digest, decode, sample.in_dataset)


def rescanned(image: Image.Image, random: Generator) -> Image.Image:
    """Turned a little, stretched by up to a fifth, 150 to 600 pixels long, and a JPEG."""
    image = _on_paper(image).rotate(
        random.uniform(-5, 5), Image.Resampling.BICUBIC, True, fillcolor=255
    )
    zoom = random.uniform(180, 720) / image.width
    size = round(zoom * image.width), round(zoom * image.height * random.uniform(0.83, 1.2))
    file = BytesIO()
    image.resize(size, Image.Resampling.BILINEAR).save(file, "JPEG", quality=70)
    return Image.open(file)


def warped(image: Image.Image, random: Generator) -> Image.Image:
    """By 0.5 to 1% of its width, as a root mean square, in waves of a twelfth to a third of it."""
    reach, grain = image.width * random.uniform(0.005, 0.01), image.width / random.uniform(3, 12)
    image = _on_paper(image)
    y, x = np.indices(image.size[::-1], np.float32)
    for axis in (x, y):
        noise = smooth_noise(image.size, grain, random)
        axis += reach / math.sqrt(2) * noise / noise.std()
    ink = torch.from_numpy(255 - np.asarray(image, np.float32))[None, None]
    bent = remap(ink, torch.from_numpy(x)[None], torch.from_numpy(y)[None], align_corners=True)
    return Image.fromarray(255 - bent[0, 0].round().byte().numpy())


def cut(image: Image.Image, random: Generator) -> Image.Image:
    """A tenth to half of it lies beyond one edge, which is mostly the left or the right."""
    paper, side = _on_paper(image), random.choice(4, p=(0.35, 0.15, 0.35, 0.15))
    lost = random.uniform(0.1, 0.5) * image.size[side % 2] + (paper.width - image.width) / 2
    return ImageOps.crop(paper, tuple(round(lost) * (k == side) for k in range(4)))


def blurred(image: Image.Image, random: Generator) -> Image.Image:
    """Out of focus by a σ of 0.4 to 1.5% of its length, or smeared one way over 1.5 to 5%."""
    length, image = max(image.size), _on_paper(image)
    if random.random() < 0.6:
        return image.filter(ImageFilter.GaussianBlur(length * random.uniform(0.004, 0.015)))
    reach = length * random.uniform(0.015, 0.05) / 2
    return image.filter(ImageFilter.BoxBlur(tuple(random.permutation([0, reach]))))


def tilted(image: Image.Image, random: Generator) -> Image.Image:
    """Seen from 20 to 55° in any direction, with no edge of the page in the picture."""
    angle, slant = random.uniform(0, math.pi), math.radians(random.uniform(20, 55))
    across = np.array([math.cos(angle), math.sin(angle)])
    # From the picture to the paper, about their middles. The camera is three lengths away.
    back = np.eye(3)
    back[:2, :2] += (1 / math.cos(slant) - 1) * np.outer(across, across)
    back[2, :2] = across * math.tan(slant) / (3 * max(image.size))
    size = np.array(image.size) + max(image.size) * np.array([0.3, 0.45])
    to_middle, from_middle = np.eye(3), np.eye(3)
    to_middle[:2, 2], from_middle[:2, 2] = -size / 2, np.divide(image.size, 2)
    whole = from_middle @ back @ to_middle
    arguments = (whole / whole[2, 2]).ravel()[:8].tolist(), Image.Resampling.BICUBIC
    return image.transform(
        size.astype(int).tolist(), Image.Transform.PERSPECTIVE, *arguments, fillcolor=255
    )


def _on_paper(image: Image.Image) -> Image.Image:
    return ImageOps.expand(image, round(_MARGIN * max(image.size)), 255)
