"""From a system's score to a log₁₀ likelihood ratio, and how often decisions on it were wrong."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from rdv_torch.errors import InputError
from rdv_torch.protocol.rates import curve

Array = np.ndarray

#: The shares, in percent, at which score quantiles are kept.
PERCENTILES = (0.1, 0.3, 1, 2, 5, 10, 25, 50, 75, 90, 95, 98, 99, 99.7, 99.9)
#: Without forgeries to balance against, the threshold rejects at least this share of the genuine.
BLIND_FRR = 0.05

_NORMAL = NormalDist()
_DEVIATES = [_NORMAL.inv_cdf(share / 100) for share in PERCENTILES]
_POOLED = 4000


class Scores(NamedTuple):
    """A collection's raw scores with one number of references."""

    genuine: Array
    forged: Array


class ErrorRates(NamedTuple):
    """In percent."""

    far: float
    frr: float


@dataclass(frozen=True)
class Scale:
    """The calibration for one number of references. A score of 0 balances the two errors.

    ``quantiles[collection]`` holds the ``genuine`` and ``forged`` scores at ``PERCENTILES``.
    """

    centre: float
    slope: float
    #: The weakest and the strongest support that the sample bears out.
    caps: tuple[float, float]
    quantiles: Mapping[str, Mapping[str, list[float]]]

    def uncapped(self, raw: Any) -> Any:
        return self.slope * (raw - self.centre)

    def score(self, raw: Any) -> Any:
        return np.clip(self.uncapped(raw), *self.caps)

    def quantile(self, collection: str, kind: str, percent: float) -> float:
        return float(np.interp(percent, PERCENTILES, self.quantiles[collection][kind]))

    def share_below(self, collection: str, kind: str, score: float) -> float:
        """In percent."""
        return 100 * _NORMAL.cdf(np.interp(score, self.quantiles[collection][kind], _DEVIATES))

    @classmethod
    def fit(cls, scores: Mapping[str, Scores], images: tuple[int, int], blind: bool) -> "Scale":
        """Collections weigh the same. ``images`` counts the distinct genuine and forged ones."""
        shares = (np.arange(_POOLED) + 0.5) / _POOLED
        genuine, forged = (
            np.concatenate([np.quantile(own, shares) for own in side])
            for side in zip(*scores.values(), strict=True)
        )
        centre = curve(genuine, forged).eer_threshold
        centre = max(centre, float(np.quantile(genuine, BLIND_FRR))) if blind else centre
        slope = _slope(genuine - centre, forged - centre, images)
        quantiles = {
            name: {
                kind: (slope * (np.percentile(raw, PERCENTILES) - centre)).round(3).tolist()
                for kind, raw in own._asdict().items()
            }
            for name, own in scores.items()
        }
        caps = -_cap(-forged, -genuine, images[0]), _cap(genuine, forged, images[1])
        return cls(centre, slope, caps, quantiles)


@dataclass(frozen=True)
class Calibration:
    """``scales`` by the number of references, and the ``collections`` that they were fitted on.

    A collection has its ``writers``, its ``genuine`` and ``forged`` images and its ``fingerprint``.
    """

    against: Literal["skilled", "random"]
    collections: Mapping[str, Mapping[str, Any]]
    scales: Mapping[int, Scale]

    def measured_count(self, references: int) -> int:
        """The largest number of references that was measured and is not above ``references``."""
        return max(count for count in self.scales if count <= references)

    def scale(self, references: int) -> Scale:
        return self.scales[self.measured_count(references)]

    def threshold(self, references: int, far: float | None = None) -> float:
        """0, or the higher score that at most ``far`` percent of the forgeries reached."""
        if far is None:
            return 0.0
        if not 0 < far < 100:
            raise InputError(f"--far is a percentage between 0 and 100, not {far:g}")
        if self.against != "skilled":
            raise InputError("this model never saw a skilled forgery, so --far cannot be promised")
        scale = self.scale(references)
        for threshold in (step / 100 for step in range(1 + math.floor(100 * scale.caps[1]))):
            if (least := fmean(r.far for r in self.rates(references, threshold).values())) <= far:
                return threshold
        raise InputError(
            f"the model's sample cannot support --far {far:g}; the least with this number of "
            f"references is {math.ceil(100 * least) / 100:g}"
        )

    def rates(self, references: int, threshold: float) -> dict[str, ErrorRates]:
        """For each collection. No rate is given as less than one image in its sample."""
        scale = self.scale(references)
        return {
            name: ErrorRates(
                max(100 - scale.share_below(name, "forged", threshold), 100 / (1 + size["forged"])),
                max(scale.share_below(name, "genuine", threshold), 100 / (1 + size["genuine"])),
            )
            for name, size in self.collections.items()
            if name in scale.quantiles
        }


def cllr(genuine: Array, forged: Array) -> float:
    """The cost of log₁₀ likelihood ratios in bits: 0 is perfect, and 1 says nothing.

    >>> cllr(np.zeros(3), np.zeros(5))
    1.0
    """
    costs = (np.logaddexp2(0, scores * math.log2(10)).mean() for scores in (-genuine, forged))
    return float(sum(costs) / 2)


def _slope(genuine: Array, forged: Array, images: tuple[int, int]) -> float:
    """The least Cllr, with one image in the sample taken as misleading, so that it stays finite."""
    doubt = 1 / (2 + min(images))
    slopes = np.geomspace(0.01, 30, 400) / max(np.concatenate([genuine, forged]).std(), 1e-9)

    def cost(slope: float) -> float:
        right, wrong = (cllr(s * genuine, s * forged) for s in (slope, -slope))
        return (1 - doubt) * right + doubt * wrong

    return float(min(slopes, key=cost))


def _cap(favoured: Array, other: Array, images: int) -> float:
    """The largest ratio of the two upper tails, once one more of ``other`` has landed there."""
    rates = curve(favoured, other)
    return round(math.log10(((1 - rates.frr) * (images + 1) / (rates.far * images + 1)).max()), 2)
