"""Gradient, structural and concavity bits, after Srihari, Xu and Kalera (2004)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, one_hot, pad

from rdv_torch.descriptors.grids import HAIR, INK_LEVEL, GridDescriptor, gradient, whole_levels

_DIRECTIONS = 12
#: Steps to the eight neighbours as (x, y), by angle: 0°, 45°, … with y pointing down.
_STEPS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


@dataclass(frozen=True)
class Gsc(GridDescriptor):
    """32 bits for each cell of an equal-mass grid, cells in reading order.

    Bits 0–11: edges whose gradient points at 0°, 30°, …; 12–19: straight edges at 0°, 45°, …;
    20–23: corners; 24: dense ink; 25, 26: a long horizontal, a long vertical stroke; 27–30: paper
    enclosed but for an opening to the left, right, top, bottom; 31: a hole.
    """

    rows: int = 4
    columns: int = 8
    #: The share of a cell's edge pixels that sets a gradient, a line and a corner bit.
    edge_shares: tuple[float, float, float] = (0.06, 0.06, 0.004)
    #: The share of a cell's area that sets the density bit, a stroke bit and a concavity bit.
    area_shares: tuple[float, float, float] = (0.15, 0.01, 0.1)
    #: In pixels of the canvas.
    long_stroke: int = 13

    kind: ClassVar[str] = "gsc"

    def features(self, ink: Tensor) -> Tensor:
        levels = whole_levels(ink)
        mask = levels > INK_LEVEL
        size, angle = gradient(levels)
        edge = size > 0.1 + HAIR
        direction = (angle * (_DIRECTIONS / (2 * math.pi))).round().long() % _DIRECTIONS
        gradients = [edge & (direction == k) for k in range(_DIRECTIONS)]
        maps = [*gradients, *_structures(edge, angle), mask, *self._strokes(mask), *_cavities(mask)]
        rows, columns = _strips(levels.sum(2), self.rows), _strips(levels.sum(1), self.columns)
        stacked = torch.stack([*maps, edge, torch.ones_like(edge)], 1).float()
        counts = rows.mT[:, None] @ stacked @ columns[:, None]
        counts, edges, areas = counts.flatten(2).mT.split([32, 1, 1], -1)
        repeats = torch.tensor([12, 8, 4, 1, 2, 5])
        shares = torch.tensor([*self.edge_shares, *self.area_shares]).repeat_interleave(repeats)
        wholes = torch.cat([edges.expand(-1, -1, 24), areas.expand(-1, -1, 8)], -1)
        return (counts > shares.to(ink.device) * wholes).float().flatten(1)[:, None]

    def _strokes(self, mask: Tensor) -> list[Tensor]:
        length = self.long_stroke | 1
        return [
            avg_pool2d(mask.float(), window, 1, (window[0] // 2, window[1] // 2)) > 1 - 0.5 / length
            for window in ((1, length), (length, 1))
        ]


def _structures(edge: Tensor, angle: Tensor) -> list[Tensor]:
    """Twelve rules, each on the gradient directions of two of a pixel's neighbours."""
    alike = [(angle - k * math.pi / 4).cos() > 0.8 + HAIR for k in range(8)]
    facing = [pad(edge & each, (1, 1, 1, 1)) for each in alike]
    height, width = edge.shape[1:]

    def neighbour(step: int, direction: int) -> Tensor:
        x, y = _STEPS[step % 8]
        return facing[direction % 8][:, 1 + y : 1 + y + height, 1 + x : 1 + x + width]

    lines = [neighbour(k + 2, k) & neighbour(k - 2, k) for k in range(8)]
    corners = [neighbour(k, k + 2) & neighbour(k + 2, k) for k in range(0, 8, 2)]
    return [edge & rule for rule in lines + corners]


def _cavities(mask: Tensor) -> list[Tensor]:
    before = [mask.cumsum(axis, dtype=torch.int16) for axis in (2, 1)]
    sides = [before[0] > 0, before[0] < before[0][:, :, -1:]]
    sides += [before[1] > 0, before[1] < before[1][:, -1:]]
    walls = torch.stack(sides).sum(0, dtype=torch.uint8) * ~mask
    return [*((walls == 3) & ~side for side in sides), walls == 4]


def _strips(mass: Tensor, count: int) -> Tensor:
    """One-hot ``(images, lines, count)``: which strip of equal mass each line is in."""
    mass = mass.long()
    strip = (2 * mass.cumsum(1) - mass) * count // (2 * mass.sum(1, keepdim=True)).clamp(min=1)
    return one_hot(strip.clamp(max=count - 1), count).float()
