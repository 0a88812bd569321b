"""Speck removal and thinning of ink masks ``(images, height, width)``, padded with paper."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

#: The depth of a pixel that thinning never removes.
SKELETON = 255
#: How far from a pixel, in stroke widths, other ink still keeps it from being a speck.
SPECK_REACH = 4
#: A pixel's eight neighbours as (row, column) offsets, anticlockwise from the east.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def _removable(code: int, subiteration: int) -> bool:
    """Guo and Hall's (1989) conditions, for the neighbours given as the bits of ``code``."""
    ring = [bool(code >> ((k + 4 * subiteration) % 8) & 1) for k in range(9)]
    sides = range(0, 8, 2)
    crossings = sum(not ring[k] and (ring[k + 1] or ring[k + 2]) for k in sides)
    before = sum(ring[k] or ring[k + 1] for k in sides)
    after = sum(ring[k + 1] or ring[k + 2] for k in sides)
    sheltered = (ring[1] or ring[2] or not ring[7]) and ring[0]
    return crossings == 1 and min(before, after) in (2, 3) and not sheltered


REMOVABLE = torch.tensor([[_removable(code, half) for code in range(256)] for half in range(2)])


def stroke_width(mask: Tensor) -> Tensor:
    """Twice the area over the perimeter. A pixel outline overstates a length by 4/π on average."""
    padded = pad(mask, (1, 1, 1, 1))
    outline = padded.diff(dim=-1).sum((-2, -1)) + padded.diff(dim=-2).sum((-2, -1))
    return 8 * mask.sum((-2, -1)).double() / (math.pi * outline.double())


def drop_specks(mask: Tensor) -> Tensor:
    """Clear each pixel that has less than half a square pen-width of ink within reach."""
    width = stroke_width(mask)
    table = pad(mask.cumsum(-1).cumsum(-2), (1, 0, 1, 0))
    image, row, column = mask.nonzero(as_tuple=True)
    reach = (SPECK_REACH * width).ceil().long()[image]
    top, bottom = (row - reach).clamp(min=0), (row + reach + 1).clamp(max=mask.shape[-2])
    left, right = (column - reach).clamp(min=0), (column + reach + 1).clamp(max=mask.shape[-1])
    near = table[image, bottom, right] - table[image, top, right]
    near -= table[image, bottom, left] - table[image, top, left]
    return mask.index_put((image, row, column), near >= width[image].square() / 2)


def thinning_depth(mask: Tensor, levels: int = SKELETON - 1) -> Tensor:
    """The iteration that removes each pixel: 0 on paper, ``SKELETON`` if none within ``levels``.

    The trace at level k is ``depth > k``, which is MATLAB's ``bwmorph(mask, 'thin', k)``.
    """
    depth = pad(mask, (1, 1, 1, 1)).to(torch.uint8) * SKELETON
    flat = depth.view(-1)
    ink = flat.nonzero()[:, 0]
    steps = torch.tensor([r * depth.shape[-1] + c for r, c in NEIGHBOURS], device=mask.device)
    around, bits = ink[:, None] + steps, 2 ** torch.arange(8, device=mask.device)
    removable = REMOVABLE.to(mask.device)
    for level in range(1, levels + 1):
        for table in removable:
            code = ((flat[around] == SKELETON) * bits).sum(-1)
            flat[ink] = flat[ink].masked_fill(table[code] & (flat[ink] == SKELETON), level)
        if not (flat[ink] == level).any():
            break
    return depth[:, 1:-1, 1:-1]


def patch_density(depth: Tensor) -> Tensor:
    """PD(k), the mean ink share of the 5 × 5 windows on the level-k trace: ``(images, 255)``."""
    padded = pad(depth, (2, 2, 2, 2))
    image, row, column = depth.nonzero(as_tuple=True)
    offsets = torch.arange(5, device=depth.device)
    windows = padded[
        image[:, None, None], row[:, None, None] + offsets[:, None], column[:, None, None] + offsets
    ].flatten(1)
    centres = windows[:, 12:13]

    def surviving(depths: Tensor) -> Tensor:
        bins = (image[:, None] * 256 + depths).flatten()
        counts = bins.bincount(minlength=256 * len(depth)).view(-1, 256)
        return (counts.sum(-1, keepdim=True) - counts.cumsum(-1))[:, :-1].double()

    return surviving(windows.minimum(centres)) / (25 * surviving(centres))


def steepest_drop(density: Tensor) -> Tensor:
    """The k for which PD(k) − PD(k + 1) is largest."""
    return density.diff(dim=-1).argmin(-1)
