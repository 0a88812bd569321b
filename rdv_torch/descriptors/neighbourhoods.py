"""What the strokes look like around a point: how much path runs which way in a grid of cells."""

import math

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, uses_cpu_kernels
from rdv_torch.descriptors import strokes_cpu
from rdv_torch.descriptors.strokes_cpu import BINS, SIDE, SPILL

#: The plain form holds a weight for each point in each cell of each centre, this many at a time.
_WEIGHTS_AT_ONCE = 2**26
#: The outline's grid, and its cell in radii of gyration.
_OUTLINE_SIDE, _OUTLINE_CELL = 9, 0.4


def neighbourhoods(strokes: Tensor, centres: Tensor, cell: Tensor, backend: Backend) -> Tensor:
    """Unit vectors ``(images, centres, 72)``: the roots of the shares of path in 3 × 3 cells.

    ``strokes`` is ``(images, points, 5)``, ``centres`` ``(images, centres, 2)`` and ``cell``
    ``(images,)``. A point counts towards the nearest cells and directions, in proportion.
    """
    if not uses_cpu_kernels(backend, strokes.device):
        return _roots_of_shares(_sums(strokes, centres, cell, SIDE))
    images = zip(_single(strokes), _single(centres), cell.tolist(), strict=True)
    return torch.from_numpy(np.stack([strokes_cpu.neighbourhoods(*image) for image in images]))


def outline(strokes: Tensor, backend: Backend = "auto") -> Tensor:
    """One coarse neighbourhood that covers the whole signature: ``(..., 648)``."""
    flat = strokes.reshape(-1, *strokes.shape[-2:])
    if uses_cpu_kernels(backend, strokes.device):
        sums = torch.empty(len(flat), _OUTLINE_SIDE, _OUTLINE_SIDE, BINS)
        strokes_cpu.outlines(_single(flat), _OUTLINE_CELL, sums.numpy())
    else:
        centres, cell = flat.new_zeros(len(flat), 1, 2), flat.new_full((len(flat),), _OUTLINE_CELL)
        sums = _sums(flat, centres, cell, _OUTLINE_SIDE)
    return _roots_of_shares(sums).reshape(*strokes.shape[:-2], -1)


def _single(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(), np.float32)


def _sums(strokes: Tensor, centres: Tensor, cell: Tensor, side: int) -> Tensor:
    """``(images, centres, side, side, BINS)``: the path in each cell and direction."""
    points, centres = (xy / cell[:, None, None] for xy in (strokes[..., :2], centres))
    directions = _directions(strokes)
    cells = torch.arange(side, device=strokes.device) - (side - 1) / 2
    at_once = _WEIGHTS_AT_ONCE // (centres.shape[1] * strokes.shape[1] * side**2) + 1
    sums = []
    for start in range(0, len(strokes), at_once):
        part = slice(start, start + at_once)
        offsets = points[part, None] - centres[part, :, None]
        across, down = (1 - (offsets[..., None] - cells).abs()).clamp(min=0).unbind(-2)
        sums.append(torch.einsum("icpy,icpx,ipb->icyxb", down, across, directions[part]))
    return torch.cat(sums)


def _directions(strokes: Tensor) -> Tensor:
    """Each point's share of the path, split over two direction bins: ``(images, points, 8)``."""
    place = strokes[..., 2:3] * (BINS / math.pi)
    below = place.floor()
    shares = torch.cat([1 - (place - below), place - below], -1) * strokes[..., 3:4]
    bins = (below.long() + torch.arange(2, device=strokes.device)) % BINS
    return shares.new_zeros(*strokes.shape[:2], BINS).scatter_(-1, bins, shares)


def _roots_of_shares(sums: Tensor) -> Tensor:
    """From ``(..., side, side, BINS)`` to unit vectors."""
    spilled = ((1 - 2 * SPILL) * sums + SPILL * (sums.roll(1, -1) + sums.roll(-1, -1))).flatten(-3)
    return spilled.div_(spilled.sum(-1, keepdim=True).clamp(min=1e-12)).sqrt_()
