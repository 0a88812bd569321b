"""Error rates, as shares, from genuine and forged scores. A score at the threshold is accepted."""

from typing import NamedTuple

import numpy as np

Array = np.ndarray


class Curve(NamedTuple):
    """The two error rates at every threshold that changes them, in rising order."""

    thresholds: Array
    far: Array
    frr: Array

    @property
    def eer(self) -> float:
        """Where the two rates are equal, interpolated between the thresholds on either side."""
        return float(crossing(self.far, self.frr))

    @property
    def eer_threshold(self) -> float:
        """The middle of the gap between scores in which the two rates come closest."""
        return self._below(int(np.abs(self.far - self.frr)[1:].argmin()) + 1)

    def threshold_at_far(self, far: float) -> float:
        """The middle of the lowest gap between scores at which ``far`` is not exceeded.

        >>> curve(np.array([5.0, 6.0]), np.array([0.0, 1.0, 2.0, 3.0])).threshold_at_far(0.25)
        2.5
        """
        return self._below(int(np.flatnonzero(self.far <= far)[0]))

    def threshold_at_frr(self, frr: float) -> float:
        """The middle of the highest gap between scores at which ``frr`` is not exceeded.

        >>> curve(np.array([5.0, 6.0]), np.array([0.0, 1.0, 2.0, 3.0])).threshold_at_frr(0.1)
        4.0
        """
        return self._below(int(np.flatnonzero(self.frr <= frr)[-1]))

    def _below(self, place: int) -> float:
        """The middle of the gap below the threshold at ``place``."""
        return float(self.thresholds[place - 1 : place + 1].mean()) if place else -np.inf


def accepted(scores: Array, thresholds: Array) -> Array:
    """How many ``scores`` reach each of ``thresholds``."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def curve(genuine: Array, forged: Array) -> Curve:
    """The detection error trade-off.

    >>> rates = curve(np.array([2.0, 4.0, 5.0, 6.0]), np.array([0.0, 1.0, 1.5, 3.0]))
    >>> rates.eer, rates.eer_threshold
    (0.25, 2.5)
    """
    distinct = np.unique(np.concatenate([genuine, forged]).astype(np.float64))
    thresholds = np.append(distinct, np.nextafter(distinct[-1], np.inf) + 1e-6)
    far = accepted(forged, thresholds) / len(forged)
    return Curve(thresholds, far, 1 - accepted(genuine, thresholds) / len(genuine))


def best_rates(genuine: Array, forged: Array) -> tuple[Array, Array]:
    """The least (FAR + FRR) / 2 and the EER of many small sets of scores along the last axis."""
    beyond = np.full_like(genuine[..., :1], np.inf)
    thresholds = np.sort(np.concatenate([genuine, forged, beyond], -1))[..., None]
    far = (forged[..., None, :] >= thresholds).mean(-1)
    frr = (genuine[..., None, :] < thresholds).mean(-1)
    return (far + frr).min(-1) / 2, crossing(far, frr)


def crossing(far: Array, frr: Array) -> Array:
    """The equal error rate of curves along the last axis that run from FAR = 1 to FRR = 1."""
    after = (frr >= far).argmax(-1)[..., None]
    around = np.concatenate([after - 1, after], -1)
    lead = np.take_along_axis(far - frr, around, -1)
    far = np.take_along_axis(far, around, -1)
    share = lead[..., 0] / (lead[..., 0] - lead[..., 1])
    return far[..., 0] + share * (far[..., 1] - far[..., 0])
