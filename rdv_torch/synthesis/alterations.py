"""The same signature as another pen, form, scanner or camera would give it.

Each takes grey pixels, and gives grey or colour ones. Resolutions assume a scan of 300 dpi.
"""

import math
from collections.abc import Callable
from functools import partial
from io import BytesIO
from random import Random

import numpy as np
import torch
from PIL import Image

from rdv_torch.documents.decoding import Page
from rdv_torch.imaging import Sample
from rdv_torch.ink.morphology import stroke_width
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import skeleton
from rdv_torch.storage import source_digest
from rdv_torch.synthesis import overprints

Array = np.ndarray
Alteration = Callable[[Array, Random], Array]

_OVERSAMPLING = 2


def _paper(grey: Array) -> int:
    return int(np.median(grey[::3, ::3]))


def _ink(grey: Array) -> Array:
    return ~grey > ink_threshold(~grey)


def _transformed(function: str, grey: Array, _: Random, **settings: object) -> Array:
    from torchvision.transforms.v2 import functional

    return getattr(functional, function)(torch.tensor(grey)[None], **settings)[0].numpy()


def _rescanned(grey: Array, _: Random, dpi: int) -> Array:
    size = [round(side * dpi / 300) for side in grey.shape[::-1]]
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BICUBIC))


def _jpeg(grey: Array, _: Random) -> Array:
    file = BytesIO()
    Image.fromarray(grey).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file))


def _two_level(grey: Array, _: Random) -> Array:
    return np.where(_ink(grey), 0, 255).astype(np.uint8)


def _darkest_within(grey: Array, radius: float) -> Array:
    reach = math.floor(radius)
    padded, (height, width) = np.pad(grey, reach, constant_values=255), grey.shape
    darkest = grey.copy()
    for row, column in np.ndindex(2 * reach + 1, 2 * reach + 1):
        if math.hypot(row - reach, column - reach) <= radius:
            np.minimum(darkest, padded[row : row + height, column : column + width], out=darkest)
    return darkest


def _other_pen(grey: Array, random: Random, factor: float) -> Array:
    """A wider pen spreads the ink; a narrower one keeps what is near the middle of each stroke."""
    width = _OVERSAMPLING * float(stroke_width(torch.from_numpy(_ink(grey))))
    fine = _rescanned(grey, random, 300 * _OVERSAMPLING)
    if factor > 1:
        fine = _darkest_within(fine, width * (factor - 1) / 2)
    else:
        path = _middle_line(fine, grey)
        fine = np.where(_darkest_within(path, width * factor / 2), np.uint8(_paper(grey)), fine)
    return np.asarray(Image.fromarray(fine).reduce(_OVERSAMPLING))


def _even_pen(grey: Array, random: Random) -> Array:
    """The path redrawn in one width and one tone, as a signature pad draws it."""
    width = _OVERSAMPLING * float(stroke_width(torch.from_numpy(_ink(grey))))
    path = _middle_line(_rescanned(grey, random, 300 * _OVERSAMPLING), grey)
    return np.asarray(Image.fromarray(_darkest_within(path, width / 2)).reduce(_OVERSAMPLING))


def _middle_line(fine: Array, grey: Array) -> Array:
    """Black on white. A low threshold keeps the faint strokes, which any pen draws too."""
    columns, rows = skeleton(fine < (_paper(grey) + 255 - ink_threshold(~grey)) / 2).T
    path = np.full_like(fine, 255)
    path[rows, columns] = 0
    return path


def _turned(grey: Array, random: Random, degrees: float) -> Array:
    angle = random.choice((-degrees, degrees))
    image = Image.fromarray(grey)
    return np.asarray(image.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=_paper(grey)))


def _uneven_light(grey: Array, random: Random) -> Array:
    """The light falls by 30% across the image, and by another 40% behind a shadow's edge."""
    y, x = np.ix_(*(np.linspace(-0.5, 0.5, side) for side in grey.shape))
    ramp, edge = (
        x * math.cos(angle) + y * math.sin(angle) for angle in (random.uniform(0, 7) for _ in "ab")
    )
    shadow = 0.8 + 0.2 * np.tanh((edge - random.uniform(-0.2, 0.2)) * 40)
    return (grey * (0.85 + 0.3 * ramp).clip(max=1) * shadow).round().astype(np.uint8)


ALTERATIONS: dict[str, Alteration] = {
    "dpi_150": partial(_rescanned, dpi=150),
    "dpi_600": partial(_rescanned, dpi=600),
    "blur": partial(_transformed, "gaussian_blur", kernel_size=[7, 7], sigma=[1.0, 1.0]),
    "gamma_0.6": partial(_transformed, "adjust_gamma", gamma=0.6),
    "gamma_1.6": partial(_transformed, "adjust_gamma", gamma=1.6),
    "jpeg": _jpeg,
    "two_level": _two_level,
    "pen_half": partial(_other_pen, factor=0.5),
    "pen_double": partial(_other_pen, factor=2),
    "pen_even": _even_pen,
    "turn_10": partial(_turned, degrees=10),
    "turn_30": partial(_turned, degrees=30),
    "turn_90": partial(_turned, degrees=90),
    "turn_180": partial(_turned, degrees=180),
    "uneven_light": _uneven_light,
    "box": partial(overprints.ruled, box=True),
    "line": partial(overprints.ruled, box=False),
    "caption": overprints.captioned,
    "label_and_date": overprints.labelled,
    "stamp": overprints.stamped,
    "shared_stamp": partial(overprints.stamped, alike=True),
    "notebook": overprints.in_a_notebook,
    "cheque_pattern": overprints.on_a_pattern,
}
#: These alter the references too.
SHARED = ("shared_stamp",)


def altered(sample: Sample, alteration: str) -> Sample:
    """The signature as it is found on the altered image. Random choices follow from the content."""
    name, seed = f"{sample.name} ({alteration})", f"{alteration} {sample.digest}"
    digest = f"{source_digest('synthesis/*')} {seed}"

    def decode() -> Page:
        return Page.of(ALTERATIONS[alteration](sample.load(), Random(seed)))

    return Sample.on_page(name, digest, decode, sample.in_dataset)
