"""What the strokes look like around a point: how much path runs which way in a grid of cells."""

import math

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, split_across_threads, uses_cpu_kernels
from rdv_torch.descriptors import strokes_cpu
from rdv_torch.descriptors.strokes_cpu import BIN_SHARES, BINS

#: The plain form holds a weight for each point in each cell of each centre, this many at a time.
_WEIGHTS_AT_ONCE = 2**26
#: Fewer centres than this are done before another thread has woken.
_CENTRES_A_THREAD = 512
#: The outline's grid, and its cell in radii of gyration.
_OUTLINE_SIDE, _OUTLINE_CELL = 9, 0.4


def neighbourhoods(
    strokes: Tensor, centres: Tensor, cell: Tensor, side: int, backend: Backend
) -> Tensor:
    """Unit vectors ``(images, centres, side² · 8)``: the roots of the shares of path.

    ``strokes`` is ``(images, points, 5)``, ``centres`` ``(images, centres, 2)`` and ``cell``
    ``(images,)``. A point counts towards the nearest cells and directions, in proportion.
    """
    if uses_cpu_kernels(backend, strokes.device):
        arrays = [each.float().contiguous().numpy() for each in (strokes, centres, cell)]
        arrays.append(np.empty((*centres.shape[:2], side, side, BINS), np.float32))
        split_across_threads(
            lambda part: strokes_cpu.neighbourhoods(*(array[part] for array in arrays)),
            len(strokes),
            _CENTRES_A_THREAD // centres.shape[1] + 1,
        )
        return torch.from_numpy(arrays[-1]).flatten(2)
    points, centres = (xy / cell[:, None, None] for xy in (strokes[..., :2], centres))
    directions = _directions(strokes)
    sums = strokes.new_empty(*centres.shape[:2], side, side, BINS)
    cells = torch.arange(side, device=strokes.device) - (side - 1) / 2
    at_once = _WEIGHTS_AT_ONCE // (centres.shape[1] * strokes.shape[1] * side**2) + 1
    for start in range(0, len(sums), at_once):
        part = slice(start, start + at_once)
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
    shares = torch.cat([at_bin + slope * rest for at_bin, slope in BIN_SHARES], -1)
    bins = (below.long() + torch.arange(-1, 3, device=strokes.device)) & (BINS - 1)
    return shares.new_zeros(*strokes.shape[:2], BINS).scatter_(-1, bins, shares * strokes[..., 3:4])
