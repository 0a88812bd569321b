"""The error rates of a whole run, in percent."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from statistics import fmean
from typing import Any

import numpy as np

from rdv_torch.protocol.evaluation import FoldResult, Kind, Trial, pooled
from rdv_torch.protocol.rates import best_rates, curve
from rdv_torch.protocol.resampling import mean_interval, pooled_intervals
from rdv_torch.protocol.splits import Outcomes

Rates = dict[str, float]

#: In the order in which they are shown. Without skilled forgeries only the last three exist.
METRICS = ("min_hter_user", "eer_user", "eer_global", "far", "frr", "far_random", "eer_random")

_QUESTIONS = (Kind.GENUINE, Kind.SKILLED, Kind.RANDOM)
_FAR_GRID = np.geomspace(1e-4, 1, 81)


def _mean(rows: Iterable[Rates]) -> Rates:
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: fmean(columns[name]) for name in METRICS if name in columns}


def _user_rates(trial: Trial) -> list[Rates]:
    """For each a, the rates at the best threshold for this writer in each draw."""
    draws, _, width = trial.scores.shape
    if Kind.SKILLED not in trial.kinds:
        return [{}] * width
    genuine, forged = (
        trial.scores[trial.kinds == kind].reshape(draws, -1, width).swapaxes(1, 2)
        for kind in (Kind.GENUINE, Kind.SKILLED)
    )
    rates = 100 * np.mean(best_rates(genuine, forged), axis=1)
    return [{"min_hter_user": least, "eer_user": equal} for least, equal in rates.T.tolist()]


def _shared_rates(trials: Sequence[Trial], column: int, threshold: float) -> Rates:
    """The rates at one threshold for all of ``trials``."""
    genuine = pooled(trials, Kind.GENUINE, column)
    rates: dict[str, Any] = {"frr": np.mean(genuine < threshold)}
    for kind, far, eer in (
        (Kind.SKILLED, "far", "eer_global"),
        (Kind.RANDOM, "far_random", "eer_random"),
    ):
        forged = pooled(trials, kind, column)
        if len(forged):
            rates[far] = np.mean(forged >= threshold)
            rates[eer] = curve(genuine, forged).eer
    return {name: 100 * float(rate) for name, rate in rates.items()}


def trade_off(folds: Sequence[FoldResult]) -> dict[str, list[float]]:
    """The folds' mean ``frr`` at each ``far``, of skilled forgeries if there are any."""
    curves = []
    for fold in folds:
        genuine, skilled, random = (pooled(fold.trials, kind, fold.column) for kind in _QUESTIONS)
        rates = curve(genuine, skilled if len(skilled) else random)
        curves.append(rates.frr[np.searchsorted(-rates.far, -_FAR_GRID)])
    return {"far": (100 * _FAR_GRID).tolist(), "frr": (100 * np.mean(curves, 0)).tolist()}


def _probed(folds: Sequence[FoldResult]) -> Outcomes:
    """The folds' outcomes together, without the rates that no decision counts towards."""
    joined: Outcomes = {}
    for fold in folds:
        for case, rates in fold.outcomes.items():
            for name, by_writer in rates.items():
                for writer, flags in filter(itemgetter(1), by_writer.items()):
                    rows = joined.setdefault(case, {}).setdefault(name, {})
                    rows.setdefault(writer, []).extend(flags)
    return joined


def _shares(rates: dict[str, dict[str, list[bool]]]) -> Rates:
    return {name: 100 * fmean(chain(*by_writer.values())) for name, by_writer in rates.items()}


def rates_among(folds: Sequence[FoldResult], writers: Container[str]) -> Rates:
    """The rates at one threshold, over some of the test writers alone."""
    rows = []
    for fold in folds:
        trials = [trial for trial in fold.trials if trial.writer in writers]
        if trials:
            rows.append(_shared_rates(trials, fold.column, fold.thresholds[fold.column]))
    return _mean(rows)


def _rates_by_a(fold: FoldResult, users: list[list[Rates]]) -> list[Rates]:
    shares = [
        _shared_rates(fold.trials, column, threshold)
        for column, threshold in enumerate(fold.thresholds)
    ]
    return [_mean(rows) for rows in zip(*users, shares, strict=True)]


def _numbered(by_a: list[Rates]) -> dict[str, Rates]:
    return {str(a): rates for a, rates in enumerate(by_a, 1)} if len(by_a) > 1 else {}


def summarise_fold(fold: FoldResult) -> dict[str, Any]:
    """The ``metrics``, ``by_a`` and ``det`` of one fold."""
    by_a = _rates_by_a(fold, [_user_rates(trial) for trial in fold.trials])
    metrics = by_a[fold.column] | _shares(_probed([fold]).get("identification", {}))
    return {"metrics": metrics, "by_a": _numbered(by_a), "det": trade_off([fold])}


def summarise(folds: Sequence[FoldResult]) -> dict[str, Any]:
    """The figures of ``results.json``."""
    column = folds[0].column
    table = []
    by_writer = defaultdict(list)
    curves = defaultdict(list)
    for fold in folds:
        users = [_user_rates(trial) for trial in fold.trials]
        table.append(_rates_by_a(fold, users))
        for trial, user in zip(fold.trials, users, strict=True):
            shared = _shared_rates([trial], column, fold.thresholds[column])
            own = {name: rate for name, rate in shared.items() if not name.startswith("eer")}
            by_writer[trial.writer].append(user[column] | own)
            if "min_hter_user" in user[column]:
                curves[trial.writer].append([rates["min_hter_user"] for rates in user])
    by_a = [_mean(rows) for rows in zip(*table, strict=True)]
    trials = [trial for fold in folds for trial in fold.trials]
    writers = {writer: _mean(rows) for writer, rows in by_writer.items()}
    intervals = pooled_intervals(folds)
    for name in ("min_hter_user", "eer_user"):
        if values := [rates[name] for rates in writers.values() if name in rates]:
            intervals[name] = mean_interval(values)
    probed = _probed(folds)
    identification = probed.pop("identification", {})
    for name, by_name in identification.items():
        intervals[name] = mean_interval([100 * fmean(flags) for flags in by_name.values()])
    return {
        "metrics": by_a[column] | _shares(identification),
        "by_alteration": {case: _shares(rates) for case, rates in probed.items()},
        "intervals": intervals,
        "by_a": _numbered(by_a),
        "by_fold": [
            {
                "fold": fold.name,
                "threshold": float(fold.thresholds[column]),
                "threshold_from": fold.threshold_from,
                **row[column],
            }
            for fold, row in zip(folds, table, strict=True)
        ],
        "by_writer": writers,
        "min_hter_by_writer_and_a": {w: np.mean(rows, 0).tolist() for w, rows in curves.items()},
        "det": trade_off(folds),
        "questions": {kind.name.lower(): len(pooled(trials, kind, column)) for kind in _QUESTIONS},
    }
