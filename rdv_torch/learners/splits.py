"""The search for each feature's best threshold, over quantile bins."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.learners.standardiser import varying

BINS = 256
_EDGE_SAMPLE = 4096
_CELLS_AT_ONCE = 2**24


class Binned(NamedTuple):
    """Training data with its rows taken in ``order``, which puts the ``negatives`` first.

    ``codes[f, i] > b`` exactly when the value exceeds ``edges[f, b]``.
    """

    codes: Tensor
    edges: Tensor
    order: Tensor
    negatives: int


def bin_features(x: Tensor, y: Tensor, encode: Callable[..., Tensor]) -> Binned:
    """Edges lie midway between neighbouring values, at evenly spaced quantiles."""
    order = y.argsort(stable=True)
    sample = order[:: max(1, len(x) // _EDGE_SAMPLE)]
    ranks = torch.arange(1, BINS, device=x.device) * len(sample) // BINS
    midways = []
    for columns in x.split(max(1, _CELLS_AT_ONCE // len(sample)), dim=1):
        ordered = columns[sample].T.contiguous().sort().values
        lower = ordered[:, (ranks - 1).clamp(min=0)]
        following = torch.searchsorted(ordered, lower, right=True).clamp(max=len(sample) - 1)
        midways.append((lower + ordered.gather(1, following)) / 2)
    edges = torch.cat(midways).where(varying(x, y)[:, None], torch.inf)
    return Binned(encode(x, order, edges), edges, order, int((y < 0).sum()))


def encode(x: Tensor, order: Tensor, edges: Tensor) -> Tensor:
    """The ``codes`` of ``Binned``."""
    codes = torch.empty(x.shape[::-1], dtype=torch.uint8, device=x.device)
    width = max(1, _CELLS_AT_ONCE // len(x))
    for start in range(0, x.shape[1], width):
        part = slice(start, start + width)
        codes[part] = torch.searchsorted(edges[part], x[order, part].T.contiguous())
    return codes


def best_split(binned: Binned, weights: Tensor, used: Tensor) -> tuple[Tensor, Tensor]:
    """The best feature that is not ``used``, and the last bin below its split, each ``(1,)``.

    The ``weights`` sum to 1. They are added as integers, whose sums are the same in any order.
    """
    gains, bins = _best_splits(binned, (weights * 2**52).long())
    feature = gains.masked_fill(used, -1).argmax(keepdim=True)
    return feature, bins[feature]


def _best_splits(binned: Binned, weights: Tensor) -> tuple[Tensor, Tensor]:
    """For each feature, the best gain and the last bin below that split.

    The gain is Σ (w₊ − w₋)² / (w₊ + w₋) over both leaves, the fall in weighted squared error.
    """
    positive = torch.arange(len(weights), device=weights.device) >= binned.negatives
    found = []
    for codes in binned.codes.split(max(1, _CELLS_AT_ONCE // (len(weights) + 8 * BINS))):
        sums = weights.new_zeros(len(codes), 2 * BINS)
        sums.scatter_add_(1, codes + BINS * positive, weights.expand_as(codes))
        below = sums.view(-1, 2, BINS).cumsum(-1)
        leaves = torch.stack([below, below[..., -1:] - below])[..., :-1].double()
        gains = leaves.diff(dim=2)[:, :, 0].square() / leaves.sum(2).clamp(min=1)
        found.append(gains.sum(0).max(-1))
    return torch.cat([gain for gain, _ in found]), torch.cat([last for _, last in found])
