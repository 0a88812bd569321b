"""What the strokes look like around a point: how much path runs which way in a grid of cells."""

import math

import torch
from torch import Tensor

from rdv_torch.compute import Backend, split_across_threads, uses_cpu_kernels
from rdv_torch.descriptors import strokes_cpu
from rdv_torch.descriptors.strokes_cpu import BINS

_IMAGES_AT_ONCE = 32
#: The outline's grid, and its cell in radii of gyration.
_OUTLINE_SIDE, _OUTLINE_CELL = 9, 0.4


def neighbourhoods(
    strokes: Tensor, centres: Tensor, cell: Tensor, side: int, backend: Backend
) -> Tensor:
    """Unit vectors ``(images, centres, side² · 8)``: the roots of the shares of path.

    ``strokes`` is ``(images, points, 5)``, ``centres`` ``(images, centres, 2)`` and ``cell``
    ``(images,)``. A point counts towards the nearest cells and directions, in proportion.
    """
    points, centres = (xy / cell[:, None, None] for xy in (strokes[..., :2], centres))
    directions = _directions(strokes)
    sums = strokes.new_empty(*centres.shape[:2], side, side, BINS)
    if uses_cpu_kernels(backend, strokes.device):
        arrays = [tensor.contiguous().numpy() for tensor in (points, directions, centres, sums)]
        split_across_threads(
            lambda part: strokes_cpu.add_to_cells(*(array[part] for array in arrays)), len(sums), 4
        )
    else:
        cells = torch.arange(side, device=strokes.device) - (side - 1) / 2
        for start in range(0, len(sums), _IMAGES_AT_ONCE):
            part = slice(start, start + _IMAGES_AT_ONCE)
            offsets = points[part, None] - centres[part, :, None]
            across, down = (1 - (offsets[..., None] - cells).abs()).clamp(min=0).unbind(-2)
            sums[part] = torch.einsum("icpy,icpx,ipb->icyxb", down, across, directions[part])
    sums = sums.flatten(2)
    return sums.div_(sums.sum(-1, keepdim=True).clamp(min=1e-12)).sqrt_()


def outline(strokes: Tensor, backend: Backend = "auto") -> Tensor:
    """One coarse neighbourhood that covers the whole signature: ``(..., 648)``."""
    flat = strokes.reshape(-1, *strokes.shape[-2:])
    centres, cell = flat.new_zeros(len(flat), 1, 2), flat.new_full((len(flat),), _OUTLINE_CELL)
    found = neighbourhoods(flat, centres, cell, _OUTLINE_SIDE, backend)
    return found.reshape(*strokes.shape[:-2], -1)


def _directions(strokes: Tensor) -> Tensor:
    """Each point's share of the path, split over the direction bins: ``(images, points, 8)``."""
    place = strokes[..., 2:3] * (BINS / math.pi)
    below = place.floor()
    rest = place - below
    # A tenth of each bin's weight goes to either neighbour.
    shares = torch.cat([0.1 - 0.1 * rest, 0.8 - 0.7 * rest, 0.1 + 0.7 * rest, 0.1 * rest], -1)
    bins = (below.long() + torch.arange(-1, 3, device=strokes.device)) & (BINS - 1)
    return shares.new_zeros(*strokes.shape[:2], BINS).scatter_(-1, bins, shares * strokes[..., 3:4])
