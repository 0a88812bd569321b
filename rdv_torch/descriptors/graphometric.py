"""A document examiner's features on grids, after Santos (2004) and Bertolini (2010)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d
from torch.nn.utils.rnn import pad_sequence

from rdv_torch.descriptors.grids import GridDescriptor, slopes


@dataclass(frozen=True)
class Graphometric(GridDescriptor):
    """Four segments for each grid, padded with zeros. In each cell they hold:

    density, the share of ink; distribution, the ink's centre from the cell's middle, in cells;
    slant, the strokes' mean direction θ as (cos 2θ, sin 2θ); and curvature, how far the edges
    turn in a pixel, in radians.
    """

    grids: Sequence[tuple[int, int]] = ((4, 10), (5, 15))

    kind: ClassVar[str] = "graphometric"

    def features(self, ink: Tensor) -> Tensor:
        from kornia.filters import gaussian_blur2d

        across, down = slopes(gaussian_blur2d(ink[:, None], 7, (1.0, 1.0), "constant")[:, 0])
        (xx, xy), (_, yy) = slopes(across), slopes(down)
        energy = across.square() + down.square()
        bending = (xx * down.square() - 2 * xy * across * down + yy * across.square()).abs()
        turning = (bending / energy.sqrt().clamp(min=1e-6)).minimum(energy)
        slant = down.square() - across.square(), -2 * across * down
        segments = []
        for grid in self.grids:
            y, x = (
                (torch.arange(size, device=ink.device) + 0.5) * cells / size % 1 - 0.5
                for size, cells in zip(ink.shape[1:], grid, strict=True)
            )
            maps = torch.stack([ink, energy, ink * x, ink * y[:, None], *slant, turning], 1)
            means = adaptive_avg_pool2d(maps, (grid[0], grid[1]))
            density, edges, centre, direction, curvature = means.split([1, 1, 2, 2, 1], 1)
            ratios = centre / (density + 1e-3), direction / (edges + 1e-4)
            segments += [density, *ratios, curvature / (edges + 1e-4)]
        return pad_sequence([segment.flatten(1).T for segment in segments]).permute(2, 1, 0)
