"""Where on an image there is ink of any kind, judged from a small copy."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from rdv_torch.finder.straightening import Straightening, deskewing, straightening
from rdv_torch.ink import boxes
from rdv_torch.ink.light import even_darkness, is_light_on_dark

Array = np.ndarray

#: The most pixels along the small copy's long side.
_SIDE = 600
#: Ink is what has this share of the darkest ink's darkness.
_FAINT = 1 / 6
#: This share of the ink at each end may be dust.
_DUST = 0.004


@dataclass(frozen=True, eq=False)
class Overview:
    """``image`` is dark on light, and ``ink`` its mask at one pixel for ``factor`` each way."""

    image: Image.Image
    ink: Array
    factor: int
    #: How ``image`` lies in the photo that it was straightened from, if it was.
    straightened: Straightening | None = None

    @classmethod
    def of(cls, image: Image.Image) -> "Overview":
        """A slanting or skewed page is straightened, and light ink on a dark ground is inverted."""
        small, factor = _small_copy(image)
        if straightened := straightening(small, factor):
            return cls.as_it_lies(straightened.of(image), straightened)
        overview = cls.as_it_lies(image, None, (small, factor))
        if straightened := deskewing(overview.ink, image.size):
            return cls.as_it_lies(straightened.of(overview.image), straightened)
        return overview

    @classmethod
    def as_it_lies(
        cls,
        image: Image.Image,
        straightened: Straightening | None = None,
        small_copy: tuple[Array, int] | None = None,
    ) -> "Overview":
        """Without straightening it any further."""
        small, factor = small_copy or _small_copy(image)
        if is_light_on_dark(small):
            image, small = ImageOps.invert(image), ~small
        darkness = even_darkness(small)
        return cls(image, darkness > _FAINT * darkness.max(), factor, straightened)

    def to_original(self, box: Array) -> Array:
        """Where a box of ``image`` lies in the image that was given."""
        return self.straightened.to_photo(box) if self.straightened else box

    @cached_property
    def extent(self) -> Array:
        """The box around the ink, or around the image if it has none."""
        ends = []
        for axis in (0, 1):
            totals = self.ink.sum(axis).cumsum()
            first = totals.searchsorted(_DUST * totals[-1], "left")
            last = totals.searchsorted((1 - _DUST) * totals[-1], "right")
            ends.append((first, last + 1))
        return np.minimum(self.factor * np.array(ends, float).T.ravel(), self.image.size * 2)

    def share_in(self, places: list[Array]) -> float:
        """The share of the ink that lies in any of some boxes."""
        size = self.ink.shape[1], self.ink.shape[0]
        inside = np.any([boxes.mask_of(box / self.factor, size) for box in places], 0)
        within, everywhere = (int(np.count_nonzero(ink)) for ink in (self.ink & inside, self.ink))
        return within / max(1, everywhere)


def _small_copy(image: Image.Image) -> tuple[Array, int]:
    factor = math.ceil(max(image.size) / _SIDE)
    return np.asarray(image.reduce(factor).convert("L")), factor
