"""From a system's score to a log₁₀ likelihood ratio, and how often decisions on it were wrong."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from rdv_torch.errors import InputError
from rdv_torch.protocol.rates import curve

Array = np.ndarray

#: The shares, in percent, at which score quantiles are kept.
PERCENTILES = (0.1, 0.3, 1, 2, 5, 10, 25, 50, 75, 90, 95, 98, 99, 99.7, 99.9)
#: Without forgeries to balance against, the threshold rejects at least this share of the genuine.
BLIND_FRR = 0.05
#: A log₁₀ likelihood ratio nearer to 0 than this is inconclusive, and never decides.
INCONCLUSIVE = 0.5
#: The default limits in percent, on the worst collection: of forgeries that are accepted, and of
#: genuine signatures that are rejected.
DEFAULT_FAR, DEFAULT_FRR = 3.0, 3.0
#: How many times as many may be rejected in a collection without forgeries.
#: These show how far genuine signatures drift over years or on a tablet, some into another form
#: altogether, and a limit as strict would leave nothing to reject.
DRIFT_ALLOWANCE = 4
#: The next collection may be worse than the worst so far. So by default a decision also needs
#: moderate evidence, or this share of the cap where the sample is too small to show that.
_MODERATE, _SHARE_OF_CAP = 1.0, 0.6
#: Fewer references than this can look loose by chance, which raises every score against them. So by
#: default their threshold is never lower than it is with this many. One alone cannot look loose.
_STEADY = 4

_NORMAL = NormalDist()
_DEVIATES = [_NORMAL.inv_cdf(share / 100) for share in PERCENTILES]
_POOLED = 4000


class Scores(NamedTuple):
    """A collection's raw scores with one number of references. It may have no ``forged`` ones."""

    genuine: Array
    forged: Array


class Thresholds(NamedTuple):
    """A score is accepted from the first up, and rejected from the second down."""

    accept: float
    reject: float


class ErrorRates(NamedTuple):
    """In percent: forgeries accepted, if any were tested; genuine not accepted, and rejected."""

    far: float | None
    frr: float
    genuine_rejected: float


@dataclass(frozen=True)
class Scale:
    """The calibration for one number of references.

    A line takes the system's raw score to a *likeness*, which is 0 where the two errors balance.
    No sample confirms a ratio of any size, so the *score* is the likeness held within ``caps``.

    Attributes:
        centre: The raw score at which the line is 0.
        slope: The line's slope.
        caps: The lowest and the highest log₁₀ ratio that the sample bears out.
        quantiles: By collection, its ``genuine`` and ``forged`` likenesses at ``PERCENTILES``.
        bends: Whether the score bends towards the caps, and so keeps the order of all likenesses.
            In a model of format 1 it is cut off at them.
    """

    centre: float
    slope: float
    caps: tuple[float, float]
    quantiles: Mapping[str, Mapping[str, list[float]]]
    bends: bool = True

    def uncapped(self, raw: Any) -> Any:
        """The likeness."""
        return self.slope * (raw - self.centre)

    def capped(self, likeness: Any) -> Any:
        """The score."""
        return _bent(likeness, self.caps) if self.bends else np.clip(likeness, *self.caps)

    def score(self, raw: Any) -> Any:
        return self.capped(self.uncapped(raw))

    def quantile(self, collection: str, kind: str, percent: float) -> float:
        """The score below which ``percent`` of one kind lay."""
        return float(self.capped(np.interp(percent, PERCENTILES, self.quantiles[collection][kind])))

    def share_below(self, collection: str, kind: str, score: float) -> float:
        """The inverse of ``quantile``."""
        likeness = score
        if self.bends:
            room = 1 - (score / self.caps[score > 0]) ** 2
            likeness /= math.sqrt(max(room, 1e-12))
        return 100 * _NORMAL.cdf(np.interp(likeness, self.quantiles[collection][kind], _DEVIATES))

    @classmethod
    def fit(cls, scores: Mapping[str, Scores], images: tuple[int, int], blind: bool) -> "Scale":
        """Collections weigh the same. ``images`` counts the distinct genuine and forged ones."""
        shares = (np.arange(_POOLED) + 0.5) / _POOLED
        genuine, forged = (
            np.concatenate([np.quantile(own, shares) for own in side if len(own)])
            for side in zip(*scores.values(), strict=True)
        )
        centre = curve(genuine, forged).eer_threshold
        centre = max(centre, float(np.quantile(genuine, BLIND_FRR))) if blind else centre
        caps = -_cap(-forged, -genuine, images[0]), _cap(genuine, forged, images[1])
        slope = _slope(genuine - centre, forged - centre, images, caps)
        quantiles = {
            name: {
                kind: (slope * (np.percentile(raw, PERCENTILES) - centre)).round(3).tolist()
                for kind, raw in own._asdict().items()
                if len(raw)
            }
            for name, own in scores.items()
        }
        return cls(centre, slope, caps, quantiles)


@dataclass(frozen=True)
class Calibration:
    """``scales`` by the number of references, and the ``collections`` that they were fitted on.

    A collection has its ``writers``, its ``genuine`` and ``forged`` images and its ``fingerprint``.
    A system that reads the ink has their ``captures`` too, and accepts no other ink.
    """

    against: Literal["skilled", "random"]
    collections: Mapping[str, Mapping[str, Any]]
    scales: Mapping[int, Scale]
    captures: Sequence[Mapping[str, Any]] = ()

    def measured_count(self, references: int) -> int:
        """The largest number of references that was measured and is not above ``references``."""
        return max(count for count in self.scales if count <= references)

    def scale(self, references: int) -> Scale:
        return self.scales[self.measured_count(references)]

    def thresholds(
        self, references: int, far: float | None = None, frr: float | None = None
    ) -> Thresholds:
        """The mildest that keep each kind of wrong decision within its limit on every collection.

        Args:
            references: How many the score rests on.
            far: The most forgeries to accept, in percent.
            frr: The most genuine signatures to reject, in percent.
        """
        if far is not None and self.against != "skilled":
            raise InputError("this model never saw a skilled forgery, so no far can be promised")
        self._require_support("far", far, "forged")
        self._require_support("frr", frr, "genuine")
        accept = self._accept_threshold(references, far)
        reject = self._reject_threshold(references, frr)
        # Thresholds are quoted to two decimals, so both are rounded to the strict side.
        return Thresholds(
            math.ceil(round(100 * accept, 6)) / 100, math.floor(round(100 * reject, 6)) / 100
        )

    def _accept_threshold(self, references: int, far: float | None) -> float:
        scale = self.scale(references)
        forgery_limit = max(
            scale.quantile(name, "forged", 100 - (far or DEFAULT_FAR))
            for name, kinds in scale.quantiles.items()
            if "forged" in kinds
        )
        if far is not None:
            return max(INCONCLUSIVE, forgery_limit)
        least_evidence = max(INCONCLUSIVE, min(_MODERATE, _SHARE_OF_CAP * scale.caps[1]))
        if 1 < references < _STEADY and _STEADY in self.scales:
            least_evidence = max(least_evidence, self._accept_threshold(_STEADY, far))
        return max(least_evidence, forgery_limit)

    def _reject_threshold(self, references: int, frr: float | None) -> float:
        scale, percent = self.scale(references), frr or DEFAULT_FRR
        genuine_limit = min(
            scale.quantile(name, "genuine", percent * (1 if "forged" in kinds else DRIFT_ALLOWANCE))
            for name, kinds in scale.quantiles.items()
        )
        if frr is not None:
            return min(-INCONCLUSIVE, genuine_limit)
        least_evidence = max(INCONCLUSIVE, min(_MODERATE, _SHARE_OF_CAP * -scale.caps[0]))
        return min(-least_evidence, genuine_limit)

    def rates(self, references: int, thresholds: Thresholds) -> dict[str, ErrorRates]:
        """For each collection. No rate is given as less than one image in its sample."""
        scale, rates = self.scale(references), {}
        accept, reject = thresholds
        for name, kinds in scale.quantiles.items():
            least = {kind: 100 / (1 + self.collections[name][kind]) for kind in kinds}
            far = None
            if "forged" in kinds:
                far = max(100 - scale.share_below(name, "forged", accept), least["forged"])
            below = (scale.share_below(name, "genuine", score) for score in (accept, reject))
            rates[name] = ErrorRates(far, *(max(share, least["genuine"]) for share in below))
        return rates

    def _require_support(self, name: str, limit: float | None, kind: str) -> None:
        if limit is None:
            return
        if not 0 < limit < 100:
            raise InputError(f"{name} is a percentage between 0 and 100, not {limit:g}")
        images = sum(size[kind] for size in self.collections.values())
        least = math.ceil(100 * max(PERCENTILES[0], 100 / (1 + images))) / 100
        if limit < least:
            raise InputError(
                f"the model's sample cannot support a {name} of {limit:g}%; the least is {least:g}"
            )


def cllr(genuine: Array, forged: Array) -> float:
    """The cost of log₁₀ likelihood ratios in bits: 0 is perfect, and 1 says nothing.

    >>> cllr(np.zeros(3), np.zeros(5))
    1.0
    """
    costs = (np.logaddexp2(0, scores * math.log2(10)).mean() for scores in (-genuine, forged))
    return float(sum(costs) / 2)


def _bent(likeness: Any, caps: Sequence[float]) -> Any:
    """Unchanged near 0, and ever nearer to the cap on its side.

    >>> _bent(np.array([-1000, 0.01, 4]), caps=(-1, 3)).round(3).tolist()
    [-1.0, 0.01, 2.4]
    """
    return likeness / np.hypot(1, likeness / np.where(likeness < 0, *caps))


def _slope(genuine: Array, forged: Array, images: tuple[int, int], caps: Sequence[float]) -> float:
    """The least Cllr, with one image in the sample taken as misleading, so that it stays finite."""
    doubt = 1 / (2 + min(images))
    slopes = np.geomspace(0.01, 30, 400) / max(np.concatenate([genuine, forged]).std(), 1e-9)

    def cost(slope: float) -> float:
        sides = _bent(slope * genuine, caps), _bent(slope * forged, caps)
        right, wrong = cllr(*sides), cllr(*sides[::-1])
        return (1 - doubt) * right + doubt * wrong

    return float(min(slopes, key=cost))


def _cap(favoured: Array, other: Array, images: int) -> float:
    """The largest ratio of the two upper tails, once one more of ``other`` has landed there."""
    rates = curve(favoured, other)
    ratio = ((1 - rates.frr) * (images + 1) / (rates.far * images + 1)).max()
    return max(0.01, round(math.log10(ratio), 2))
