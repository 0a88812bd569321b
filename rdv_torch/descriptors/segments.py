"""The paper's 14 segments of equal ink, and the covariance of any planes within each."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from rdv_torch.descriptors.settings import GRIDS


def segment_moments(features: Tensor, first: Tensor, second: Tensor, real: Tensor) -> Tensor:
    """Each segment's Σ zzᵀ, ``(images, 14, planes + 1, planes + 1)``.

    Args:
        features: Float64 z = (planes, 1) of each pixel, ``(images, pixels, planes + 1)``.
        first: The coordinate along which strips are cut, ``(images, pixels)``.
        second: The coordinate along which each strip is cut again.
        real: Which pixels are ink, and not the padding of a batch.
    """
    members = torch.cat([_members(first, second, real, grid) for grid in GRIDS], -1).double()
    sums = [members.mT @ (features * plane[..., None]) for plane in features.unbind(-1)]
    return torch.stack(sums, -1)


def sample_covariances(sums: Tensor) -> Tensor:
    """The planes' covariances from Σ zzᵀ. A segment of fewer than two pixels gives zero."""
    count, total = sums[..., -1:, -1:], sums[..., :-1, -1:]
    scatter = sums[..., :-1, :-1] - total * total.mT / count.clamp(min=1)
    return (scatter + scatter.mT) / (2 * (count - 1).clamp(min=1))


def _members(first: Tensor, second: Tensor, real: Tensor, grid: int) -> Tensor:
    """One-hot membership ``(images, pixels, grid²)``: strips along ``first``, each cut again."""
    strip = _equal_shares(first, torch.where(real, 0, grid), grid).where(real, grid)
    cell = strip * grid + _equal_shares(second, strip, grid)
    return one_hot(cell.where(real, 0), grid * grid) * real[..., None]


def _equal_shares(coordinate: Tensor, group: Tensor, shares: int) -> Tensor:
    """Which of ``shares`` equal parts of its group a pixel is in; ties go by reading order."""
    rank = (group * 2**24 + coordinate).argsort(stable=True).argsort()
    sizes = one_hot(group, shares + 1).sum(1)
    starts = sizes.cumsum(-1) - sizes
    return (rank - starts.gather(1, group)) * shares // sizes.gather(1, group)
