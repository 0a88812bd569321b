"""95% intervals by resampling writers, who are the independent units of a benchmark."""

from collections.abc import Sequence

import numpy as np

from rdv_torch.protocol.evaluation import FoldResult, Kind, pooled
from rdv_torch.protocol.rates import accepted, crossing

Array = np.ndarray
Interval = tuple[float, float]

RESAMPLES = 2000
_THRESHOLDS = 256


def writer_weights(writers: int) -> Array:
    """How often each writer is drawn in each resample: ``(RESAMPLES, writers)``."""
    return np.random.default_rng(0).multinomial(writers, [1 / writers] * writers, RESAMPLES)


def interval(estimates: Array) -> Interval:
    low, high = np.nanpercentile(estimates, [2.5, 97.5])
    return float(low), float(high)


def mean_interval(values: Sequence[float]) -> Interval:
    """For the mean of one value a writer."""
    return interval(writer_weights(len(values)) @ np.array(values) / len(values))


def pooled_intervals(folds: Sequence[FoldResult]) -> dict[str, Interval]:
    """For the rates that pool a fold's scores, in percent."""
    names = sorted({trial.writer for fold in folds for trial in fold.trials})
    return {name: interval(rates) for name, rates in resampled_rates(folds, names).items()}


def resampled_rates(folds: Sequence[FoldResult], names: Sequence[str]) -> dict[str, Array]:
    """Each rate's mean over the folds, in percent, in each resample of the writers ``names``.

    The resamples depend on ``names`` alone, so folds share them, and two runs can be paired.
    """
    weights = dict(zip(names, writer_weights(len(names)).T, strict=True))
    estimates: dict[str, list[Array]] = {}
    for fold in folds:
        trials = [trial for trial in fold.trials if trial.writer in weights]
        if not trials:
            continue
        drawn = np.stack([weights[trial.writer] for trial in trials], 1, dtype=np.float64)
        for name, rate in _rates_of_fold(fold._replace(trials=trials), drawn).items():
            estimates.setdefault(name, []).append(100 * rate)
    return {
        name: np.ma.masked_invalid(rates).mean(0).filled(np.nan)
        for name, rates in estimates.items()
    }


def _rates_of_fold(fold: FoldResult, drawn: Array) -> dict[str, Array]:
    """NaN where a resample holds none of the scores that a rate needs."""

    def accepted_share(kind: Kind, thresholds: Array) -> Array:
        counts = drawn @ [
            accepted(trial.of(kind, fold.column), thresholds) for trial in fold.trials
        ]
        return counts / counts[:, :1]

    rates: dict[str, Array] = {}
    genuine = pooled(fold.trials, Kind.GENUINE, fold.column)
    for kind, far, eer in (
        (Kind.SKILLED, "far", "eer_global"),
        (Kind.RANDOM, "far_random", "eer_random"),
    ):
        forged = pooled(fold.trials, kind, fold.column)
        if not len(forged):
            continue
        # Thresholds crowd into the tails that overlap, where the two rates cross.
        tail = np.linspace(0, 1, _THRESHOLDS) ** 3
        grid = np.sort(np.concatenate([np.quantile(genuine, tail), np.quantile(forged, 1 - tail)]))
        thresholds = np.array([-np.inf, *grid, np.inf, fold.thresholds[fold.column]])
        with np.errstate(invalid="ignore"):
            fars = accepted_share(kind, thresholds)
            frrs = 1 - accepted_share(Kind.GENUINE, thresholds)
            rates |= {
                far: fars[:, -1],
                "frr": frrs[:, -1],
                eer: crossing(fars[:, :-1], frrs[:, :-1]),
            }
    return rates
