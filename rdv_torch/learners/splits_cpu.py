"""The CPU kernels for ``splits``. The search keeps its histograms from one round to the next.

A round of boosting multiplies the weights of one class on one side of the split by one factor. So
each class's histograms are scaled by the factor of its larger side, and only the rows of its
smaller side are counted again. Rounding errors gather that way, so the histograms only shortlist
the features. The plain form decides among them, and both forms find the same split.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import split_across_threads
from rdv_torch.compute.kernels import inlined
from rdv_torch.compute.lanes import LANE_BYTES, kernel, load, splat, store, where, work_array
from rdv_torch.learners import splits
from rdv_torch.learners.splits import BINS, Binned

Array = np.ndarray

#: The features whose histograms lie side by side, one to a SIMD lane.
_GROUP = LANE_BYTES // 8
#: All rows are counted again before the rounding errors exceed those of one count by this factor.
_MOST_DRIFT = 1000.0
#: A gain is off by at most this for each row and unit of drift, with room to spare.
_ROUNDING = 16 * np.finfo(np.float64).eps
#: The least number of cells that is worth a thread.
_GRAIN = 2**18
#: The rows that are encoded together. A line of cache for each fits in the first level.
_RUN = 256


def encode(x: Tensor, order: Tensor, edges: Tensor) -> Tensor:
    """As ``splits.encode``."""
    values, limits = (each.contiguous().numpy(force=True) for each in (x, edges))
    codes = np.empty(x.shape[::-1], np.uint8)

    def work(features: slice) -> None:
        _encode(values, order.numpy(), features.start, limits[features], codes[features])

    split_across_threads(work, len(codes), max(_GROUP, _GRAIN // len(x)))
    return torch.from_numpy(codes)


@kernel
def _encode(x: Array, order: Array, first: int, edges: Array, codes: Array) -> None:
    """Binary searches for the features from ``first`` on.

    Those of a run of rows advance together, so that the processor can overlap them.
    """
    for start in range(0, len(order), _RUN):
        rows = order[start : start + _RUN]
        values = np.empty(len(rows), x.dtype)
        for feature in range(len(codes)):
            limits, found = edges[feature], codes[feature, start : start + _RUN]
            for place, row in enumerate(rows):
                values[place] = x[row, first + feature]
                found[place] = 0
            step = BINS // 2
            while step:
                for place, value in enumerate(values):
                    found[place] += step * (value > limits[np.uint64(found[place] + step - 1)])
                step //= 2


class Search:
    """The best split of each round of one boosting run.

    Between two calls, the weights of one class on one side of the last split must all change by
    the same factor.
    """

    def __init__(self, binned: Binned) -> None:
        self._binned = binned
        features, rows = binned.codes.shape
        self._classes = slice(0, binned.negatives), slice(binned.negatives, rows)
        self._weights = np.zeros(rows)
        self._exceeds = np.zeros(rows, bool)
        self._sums = work_array(self._weights, (-(-features // _GROUP), 2, BINS))
        self._drift = np.zeros(2)

    def best_split(self, weights: Tensor, used: Tensor) -> tuple[Tensor, Tensor]:
        """As ``splits.best_split``."""
        gains, slack = self._estimate(weights.numpy())
        gains[used.numpy()] = -np.inf
        shortlist = torch.from_numpy(np.flatnonzero(gains >= gains.max() - 2 * slack))
        codes = self._binned.codes
        shortlisted = self._binned._replace(codes=codes[shortlist])
        place, last_bin = splits.best_split(shortlisted, weights, used[shortlist])
        feature = shortlist[place]
        self._exceeds = codes.numpy()[int(feature)] > int(last_bin)
        return feature, last_bin

    def _estimate(self, weights: Array) -> tuple[Array, float]:
        """Each feature's best gain, and how far it may be from the plain form's."""
        factors, rows = zip(*(self._plan(label, weights) for label in range(2)), strict=True)
        changes = tuple(
            weights[some] - factor * self._weights[some]
            for factor, some in zip(factors, rows, strict=True)
        )
        self._weights = weights.copy()
        self._drift = self._drift * factors + 1
        slack = _ROUNDING * len(weights) * self._drift.max()
        codes = self._binned.codes.numpy()
        gains = np.empty((len(self._sums), _GROUP))

        def work(groups: slice) -> None:
            own = codes[groups.start * _GROUP : groups.stop * _GROUP]
            _update(own, self._sums[groups], factors, rows, changes, slack, gains[groups])

        cells = _GROUP * (sum(map(len, rows)) + 2 * BINS)
        split_across_threads(work, len(gains), max(1, _GRAIN // cells))
        return gains.ravel()[: len(codes)], slack

    def _plan(self, label: int, weights: Array) -> tuple[float, Array]:
        """The factor for the histograms of one class, and the rows that must be counted again."""
        rows = self._classes[label]
        above = self._exceeds[rows]
        smaller = above if 2 * np.count_nonzero(above) < len(above) else ~above
        before, now = (np.sum(each[rows] * ~smaller) for each in (self._weights, weights))
        if self._drift[label] * now >= _MOST_DRIFT * before:
            return 0.0, np.arange(rows.start, rows.stop)
        return float(now / before), np.flatnonzero(smaller) + rows.start


@kernel
def _update(
    codes: Array,
    sums: Array,
    factors: tuple[float, ...],
    rows: tuple[Array, ...],
    changes: tuple[Array, ...],
    slack: float,
    gains: Array,
) -> None:
    for group in range(len(sums)):
        for label in range(2):
            histograms = sums[group, label]
            for each in range(BINS):
                store(histograms, each, load(histograms, each) * factors[label])
            _count(codes[group * _GROUP :], rows[label], changes[label], histograms)
        store(gains, group, _best_gains(sums[group, 0], sums[group, 1], slack))


@kernel
def _count(codes: Array, rows: Array, changes: Array, histograms: Array) -> None:
    """Add each row's change to its bins. Lanes beyond the last feature repeat it."""
    last = len(codes) - 1
    cells = histograms.ravel()
    for place in range(len(rows)):
        row, change = np.uint64(rows[place]), changes[place]
        for lane in range(_GROUP):
            cells[np.uint64(codes[min(lane, last), row] * _GROUP + lane)] += change


@inlined
def _best_gains(negative: Array, positive: Array, slack: float) -> Any:
    """The gain of each lane's best split."""
    total = balance = weight = lean = best = splat(negative, 0.0)
    for each in range(BINS):
        total += load(positive, each) + load(negative, each)
        balance += load(positive, each) - load(negative, each)
    for last in range(BINS - 1):
        weight += load(positive, last) + load(negative, last)
        lean += load(positive, last) - load(negative, last)
        # The slack keeps a leaf that holds only rounding errors from gaining more than they weigh.
        below, above = weight + slack / 2, total - weight + slack / 2
        gain = (lean * lean * above + (balance - lean) * (balance - lean) * below) / (below * above)
        best = where(gain > best, gain, best)
    return best
