"""Shadow codes and directional densities on many grids, after Rivard, Granger and Sabourin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from rdv_torch.descriptors.grids import CANVAS, INK_LEVEL, GridDescriptor, gradient, whole_levels


class _Shadows(NamedTuple):
    """A slot is one pixel's length of a bar."""

    slots_of_pixel: Tensor
    bar_of_slot: Tensor
    bar_lengths: Tensor


@dataclass(frozen=True)
class Multiscale(GridDescriptor):
    """All grids' shadow codes, then all their directional densities: 30,201 features by default.

    A grid of I × J cells has (I + 1)J horizontal, I(J + 1) vertical and 2IJ diagonal bars. Ink
    casts a shadow on the nearest bar of each direction, and a bar's code is the share in shadow.
    A cell's densities are its mean Sobel magnitude at gradients of 0°, 45°, 90° and 135°.
    """

    rows: Sequence[int] = (1, 2, 5, 10, 20)
    columns: Sequence[int] = (1, 3, 6, 12, 25, 50)

    kind: ClassVar[str] = "multiscale"

    def features(self, ink: Tensor) -> Tensor:
        grids = tuple(product(self.rows, self.columns))
        slots, bars, lengths = _shadows(grids, ink.device)
        levels = whole_levels(ink)
        image, pixel = (levels.flatten(1) > INK_LEVEL).nonzero(as_tuple=True)
        shaded = ink.new_zeros(len(ink), len(bars))
        shaded.view(-1).index_fill_(0, (slots[pixel] + image[:, None] * len(bars)).flatten(), 1)
        codes = ink.new_zeros(len(ink), len(lengths)).index_add_(1, bars, shaded) / lengths

        size, angle = gradient(levels)
        direction = (angle * (4 / math.pi)).round().long() % 4
        maps = ink.new_zeros(len(ink), 4, *CANVAS)
        maps.scatter_(1, direction[:, None], size.float()[:, None])
        densities = [adaptive_avg_pool2d(maps, grid).flatten(1) for grid in grids]
        return torch.cat([codes, *densities], 1)[:, None]


@cache
def _shadows(grids: tuple[tuple[int, int], ...], device: torch.device) -> _Shadows:
    y, x = (torch.cartesian_prod(*map(torch.arange, CANVAS)) + 0.5).unbind(1)
    longest, places, first = 2 * max(CANVAS), [], 0
    for rows, columns in grids:
        height, width = CANVAS[0] / rows, CANVAS[1] / columns
        row, column = y // height, x // width
        down, across = y - row * height, x - column * width
        cell, diagonal = row * columns + column, math.hypot(height, width)
        falling = (across * width + down * height) / diagonal
        rising = (across * width + (height - down) * height) / diagonal
        for count, bar, along in (
            ((rows + 1) * columns, (y / height + 0.5).floor() * columns + column, across),
            (rows * (columns + 1), row * (columns + 1) + (x / width + 0.5).floor(), down),
            (rows * columns, cell, falling),
            (rows * columns, cell, rising),
        ):
            places.append((first + bar.long()) * longest + along.long())
            first += count
    used, slots = torch.stack(places, 1).unique(return_inverse=True)
    bars = used // longest
    lengths = bars.bincount(minlength=first).clamp(min=1)
    return _Shadows(slots.to(device), bars.to(device), lengths.to(device))
