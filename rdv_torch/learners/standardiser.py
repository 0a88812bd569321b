"""Zero mean and unit variance for each feature, safe against constant ones."""

from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.learners.base import balanced

_TINY = 1e-7
_MIN_VARYING_SHARE = 0.1


def varying(x: Tensor, y: Tensor) -> Tensor:
    """Which features leave their median in a tenth of the rows, with the classes weighing the same.

    Two-level images make some coordinates constant. Scaled by the spread of a few stray grey scans,
    they would swamp all others whenever a grey scan is questioned.
    """
    some = slice(None, None, max(1, len(x) // 4096))
    sample = x[some]
    moved = (sample - sample.median(0).values).abs() > _TINY * sample.abs().max()
    return balanced(y[some]).float() @ moved.float() >= _MIN_VARYING_SHARE


class Standardiser(NamedTuple):
    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, x: Tensor, y: Tensor) -> "Standardiser":
        """Learn from ``(n, features)``. A feature that is not ``varying`` maps to zero."""
        spread, mean = torch.std_mean(x, dim=0)
        return cls(mean, spread.reciprocal().where(varying(x, y), 0))

    def __call__(self, x: Tensor) -> Tensor:
        return (x - self.mean).mul_(self.scale)
