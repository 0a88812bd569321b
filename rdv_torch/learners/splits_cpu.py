"""The CPU kernel for ``splits.best_splits``."""

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import split_across_threads
from rdv_torch.compute.lanes import kernel
from rdv_torch.learners.splits import BINS, Binned

Array = np.ndarray

_GROUP = 4  # features counted in one pass, so that they share the reading of the weights


def best_splits(binned: Binned, weights: Tensor) -> tuple[Tensor, Tensor]:
    """For each feature, the best gain and the last bin below that split."""
    codes = binned.codes.numpy()
    shares = weights.numpy()
    gains = np.empty(len(codes))
    bins = np.empty(len(codes), np.int64)
    split_across_threads(
        lambda part: _search(codes[part], shares, binned.negatives, gains[part], bins[part]),
        len(codes),
        grain=max(1, 2**20 // len(weights)),
    )
    return torch.from_numpy(gains), torch.from_numpy(bins)


@kernel
def _search(codes: Array, weights: Array, negatives: int, gains: Array, bins: Array) -> None:
    sums = np.empty((2, _GROUP, BINS), np.int64)
    for first in range(0, len(codes), _GROUP):
        sums[:] = 0
        for label, (start, stop) in enumerate(((0, negatives), (negatives, len(weights)))):
            a, b, c, d = [codes[min(first + k, len(codes) - 1), start:stop] for k in range(_GROUP)]
            counts = sums[label].ravel()
            for row, weight in enumerate(weights[start:stop]):
                counts[a[row]] += weight
                counts[np.uint64(b[row] + BINS)] += weight
                counts[np.uint64(c[row] + 2 * BINS)] += weight
                counts[np.uint64(d[row] + 3 * BINS)] += weight
        for k in range(min(_GROUP, len(codes) - first)):
            gains[first + k], bins[first + k] = _best(sums[0, k], sums[1, k])


@kernel
def _best(negative: Array, positive: Array) -> tuple[float, int]:
    total = positive.sum() + negative.sum()
    balance = positive.sum() - negative.sum()
    best = -1.0
    best_bin = 0
    weight = 0
    lean = 0
    for last in range(BINS - 1):
        weight += positive[last] + negative[last]
        lean += positive[last] - negative[last]
        gain = float(lean) ** 2 / max(weight, 1)
        gain += float(balance - lean) ** 2 / max(total - weight, 1)
        if gain > best:
            best = gain
            best_bin = last
    return best, best_bin
