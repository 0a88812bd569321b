"""Zero mean and unit variance for each feature, safe against constant ones."""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-7
_MIN_VARYING_SHARE = 0.1


def varying(x: Tensor) -> Tensor:
    """Which features leave their median in at least a tenth of the rows of ``x``.

    Two-level images make some coordinates constant. Scaled by the spread of a few stray grey scans,
    they would swamp all others whenever a grey scan is questioned.
    """
    sample = x[:: max(1, len(x) // 4096)]
    moved = (sample - sample.median(0).values).abs() > _TINY * sample.abs().max()
    return moved.float().mean(0) >= _MIN_VARYING_SHARE


class Standardiser(NamedTuple):
    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, x: Tensor) -> "Standardiser":
        """Learn from ``(n, features)``. A feature that is not ``varying`` maps to zero."""
        spread, mean = torch.std_mean(x, dim=0)
        return cls(mean, spread.reciprocal().where(varying(x), 0))

    def __call__(self, x: Tensor) -> Tensor:
        return (x - self.mean).mul_(self.scale)
