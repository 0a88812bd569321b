"""Which grey values are ink and how dark each is, decided per image from its own histogram."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute.lanes import kernel
from rdv_torch.errors import ImageError

BLANK = "blank: no ink stands out from the paper; scan it again"

_MIN_INK_PIXELS = 50
_MIN_CONTRAST = 0.08
#: In standard deviations of the paper. Otsu's split of mere noise gives 2.7, of a ramp 3.5.
_MIN_SEPARATION = 4.0
_EIGHT_ONES = 0x0101010101010101


class Tones(NamedTuple):
    """Look-up tables ``(images, 256)`` from a grey value, and whether all ink has one value."""

    is_ink: Tensor
    darkness: Tensor
    two_level: Tensor


def histogram(pixels: np.ndarray) -> list[int]:
    """The count of each of the 256 grey values in uint8 ``pixels``."""
    return _counts(pixels.flatten()).tolist()


@kernel
def _counts(pixels: np.ndarray) -> np.ndarray:
    """Eight pixels at a time, because blank paper is long runs of one value."""
    counts, whole = np.zeros(256, np.int64), len(pixels) // 8 * 8
    words = pixels[:whole].view(np.uint64)
    for word in words:
        first = word & np.uint64(255)
        if word == first * np.uint64(_EIGHT_ONES):
            counts[first] += 8
        else:
            for shift in range(0, 64, 8):
                counts[word >> np.uint64(shift) & np.uint64(255)] += 1
    for value in pixels[whole:]:
        counts[value] += 1
    return counts


def otsu(histograms: Tensor) -> Tensor:
    """Otsu's threshold for each row of ``(images, 256)``: the last grey value of the dark class."""
    return _between_classes(histograms).argmax(-1)


def ink_threshold(darkness: np.ndarray) -> int:
    """Otsu's threshold on one image's darkness: the last value that is paper.

    Between two lone values every threshold ties, and this takes the middle one.
    """
    between = _between_classes(torch.from_numpy(_counts(darkness.flatten())[None]))[0].numpy()
    return int(np.flatnonzero(between == between.max()).mean())


def _between_classes(histograms: Tensor) -> Tensor:
    """The variance between the two classes that each threshold makes."""
    counts = histograms.double()
    dark = counts.cumsum(-1)
    dark_sum = (counts * torch.arange(256, device=counts.device)).cumsum(-1)
    light, light_sum = dark[:, -1:] - dark, dark_sum[:, -1:] - dark_sum
    return (dark * light * (dark_sum / dark - light_sum / light).square()).nan_to_num(0)


def is_blank(histograms: Tensor) -> Tensor:
    """Whether no ink stands out from the paper, for each row of ``(images, 256)``."""
    grey = torch.arange(256, device=histograms.device)
    counts, is_ink, _ = _split(histograms)
    ink, paper = counts * is_ink, counts * ~is_ink
    ink_mean, paper_mean = ((side * grey).sum(-1) / side.sum(-1) for side in (ink, paper))
    noise = ((paper * (grey - paper_mean[:, None]).square()).sum(-1) / paper.sum(-1)).sqrt()
    needed = torch.maximum(_MIN_CONTRAST * paper_mean, _MIN_SEPARATION * noise)
    return ~((ink.sum(-1) >= _MIN_INK_PIXELS) & (paper_mean - ink_mean > needed))


def _split(histograms: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The counts with ink at the dark end, which of them are ink, and which rows were reversed."""
    grey = torch.arange(256, device=histograms.device)
    counts = histograms.double()
    negative = (2 * (counts * (grey <= otsu(counts)[:, None])).sum(-1) > counts.sum(-1))[:, None]
    counts = counts.where(~negative, counts.flip(-1))
    return counts, grey <= otsu(counts)[:, None], negative


def read_tones(histograms: Tensor, names: Sequence[str], divide_paper: bool = True) -> Tones:
    """Split each image into ink and paper. Raises ``ImageError`` for the first blank one.

    Ink is the smaller of Otsu's classes, so light ink on dark reads like its negative. Darkness is
    ``clip(1 − grey / paper, 0, 1)``, where paper is the larger class's median, or plain white
    without ``divide_paper``.
    """
    for name, blank in zip(names, is_blank(histograms).tolist(), strict=True):
        if blank:
            raise ImageError(name, BLANK)
    grey = torch.arange(256, device=histograms.device)
    counts, is_ink, negative = _split(histograms)
    ink, paper = counts * is_ink, counts * ~is_ink
    median = (2 * paper.cumsum(-1) < paper.sum(-1, keepdim=True)).sum(-1, keepdim=True)
    white = median if divide_paper else torch.full_like(median, 255)
    darkness = (1 - grey.double() / white).clamp(0, 1)
    is_ink, darkness = (table.where(~negative, table.flip(-1)) for table in (is_ink, darkness))
    return Tones(is_ink, darkness, ink.count_nonzero(-1) == 1)
