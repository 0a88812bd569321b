"""The claims of the paper's Section 5, each judged by a paired interval over test writers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from rdv_torch.experiment.report.runs import Run
from rdv_torch.protocol.resampling import Interval, mean_interval

#: A writer's error under the setting that the paper favours, and under the other one.
Errors = dict[str, tuple[float, float]]
Comparison = tuple[str, Errors]


class Assessment(NamedTuple):
    """``gain`` is the other setting's ``min_hter_user`` less the favoured one's, in points."""

    claim: str
    data: str
    comparisons: int
    gain: float
    interval: Interval

    @property
    def outcome(self) -> str:
        low, high = self.interval
        if low > 0:
            return "holds"
        return "reversed" if high < 0 else "unresolved"


def _errors(run: Run) -> dict[str, float]:
    rows = run.results["by_writer"].items()
    return {writer: rates["min_hter_user"] for writer, rates in rows if "min_hter_user" in rates}


def _matches(run: Run, labels: Mapping[str, str]) -> bool:
    return all(run.labels.get(key) == value for key, value in labels.items())


def _contrast(
    favoured: dict[str, str], other: dict[str, str], **within: str
) -> Callable[..., Iterator[Comparison]]:
    """Pairs the runs that tested the same files and differ in nothing but the two settings."""

    def rest(run: Run, *ignored: str) -> Any:
        labels = sorted(
            (k, v) for k, v in run.labels.items() if k not in (*favoured, *other, *ignored)
        )
        return labels, run.departures, run.tested["fingerprint"]

    def comparisons(runs: Sequence[Run]) -> Iterator[Comparison]:
        inside = [run for run in runs if _matches(run, within)]
        rivals = {repr(rest(run)): run for run in inside if _matches(run, other)}
        for run in inside:
            if _matches(run, favoured) and (rival := rivals.get(repr(rest(run)))):
                theirs = _errors(rival)
                yield run.labels["test_data"], {w: (e, theirs[w]) for w, e in _errors(run).items()}

    return comparisons


def _by_a(favoured: int, other: int, protocol: str) -> Callable[..., Iterator[Comparison]]:
    wanted = {"protocol": protocol, "fusion": "serial", "pole": "common", "measure": "airm"}

    def comparisons(runs: Sequence[Run]) -> Iterator[Comparison]:
        for run in runs:
            if _matches(run, wanted):
                rows = run.results["min_hter_by_writer_and_a"].items()
                yield run.labels["test_data"], {w: (e[favoured - 1], e[other - 1]) for w, e in rows}

    return comparisons


_TWO_LEVEL_PEER = {"bengali": "hindi", "hindi": "bengali"}


def _grey_teaches_better(runs: Sequence[Run]) -> Iterator[Comparison]:
    for tested, learned in _TWO_LEVEL_PEER.items():
        yield from _contrast(
            {"data": "cedar"}, {"data": learned}, protocol="cross", test_data=tested
        )(runs)


CLAIMS = {
    "The common pole beats the local pole, serial": _contrast(
        {"pole": "common"}, {"pole": "local"}, fusion="serial"
    ),
    "The common pole beats the local pole, parallel": _contrast(
        {"pole": "common"}, {"pole": "local"}, fusion="parallel"
    ),
    "Serial beats parallel fusion": _contrast(
        {"fusion": "serial"}, {"fusion": "parallel"}, pole="common", protocol="intra"
    ),
    "AIRM beats Stein": _contrast({"measure": "airm"}, {"measure": "stein"}),
    "AIRM beats Jeffrey": _contrast({"measure": "airm"}, {"measure": "jeffrey"}),
    "AIRM beats the Euclidean control": _contrast({"measure": "airm"}, {"measure": "euclidean"}),
    "The SVM beats stumps": _contrast({"learner": "svm"}, {"learner": "stumps"}, protocol="intra"),
    "0rf beats 100rf": _contrast(
        {"random_forgeries": "0"}, {"random_forgeries": "100"}, protocol="intra"
    ),
    "a = 8 beats a = 1": _by_a(8, 1, "intra"),
    "a = 8 beats a = 14": _by_a(8, 14, "intra"),
    "In transfer, a = 14 beats a = 8": _by_a(14, 8, "cross"),
    "In transfer, 100rf beats 0rf": _contrast(
        {"random_forgeries": "100"}, {"random_forgeries": "0"}, protocol="cross"
    ),
    "In transfer, serial beats parallel": _contrast(
        {"fusion": "serial"}, {"fusion": "parallel"}, protocol="cross"
    ),
    "In transfer, grey scans teach better than two-level ones": _grey_teaches_better,
}


def assess_claims(runs: Sequence[Run]) -> list[Assessment]:
    """One for each claim and tested collection; a writer's gains are averaged before resampling."""
    runs = [
        run
        for run in runs
        if run.labels["system"] == "dichotomizer" and run.labels["protocol"] in ("intra", "cross")
    ]
    found = []
    for claim, comparisons in CLAIMS.items():
        by_data = defaultdict(list)
        for data, errors in comparisons(runs):
            if errors:
                by_data[data].append(errors)
        for data, tables in sorted(by_data.items()):
            writers = sorted({writer for table in tables for writer in table})
            gains = [_mean_gain(writer, tables) for writer in writers]
            found.append(Assessment(claim, data, len(tables), fmean(gains), mean_interval(gains)))
    return found


def _mean_gain(writer: str, tables: Sequence[Errors]) -> float:
    pairs = (table[writer] for table in tables if writer in table)
    return fmean(other - favoured for favoured, other in pairs)
