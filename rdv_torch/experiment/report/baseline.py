"""Each run against one baseline, writer by writer."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from rich.table import Column, Table

from rdv_torch.experiment import terminal
from rdv_torch.experiment.report.runs import Run
from rdv_torch.experiment.results import SCORES_FILE, as_text, read_scores
from rdv_torch.protocol import FoldResult
from rdv_torch.protocol.resampling import Interval, interval, mean_interval, resampled_rates
from rdv_torch.protocol.summary import METRICS, rates_among
from rdv_torch.text import plain

#: One writer, drawn again and again, would give an interval of no width.
_FEWEST_WRITERS = 2


class Difference(NamedTuple):
    """One error rate over the writers that both runs tested. ``interval`` is of ``change``."""

    baseline: float
    run: float
    interval: Interval

    @property
    def change(self) -> float:
        """In points; below zero the run errs less than the baseline."""
        return self.run - self.baseline

    @property
    def outcome(self) -> str:
        low, high = self.interval
        if high < 0:
            return "better"
        if low > 0:
            return "worse"
        return "same" if low == high else "unresolved"


class Comparison(NamedTuple):
    """``notes`` say what else differs between the two, or why there are no ``differences``."""

    run: Run
    writers: int
    differences: dict[str, Difference]
    notes: list[str]


def compare_with(baseline: Run, runs: Sequence[Run]) -> list[Comparison]:
    """A comparison for each of ``runs`` but the baseline itself."""
    baseline_folds = cache(lambda: _folds(baseline))
    comparisons = []
    for run in runs:
        if run.file == baseline.file:
            continue
        writers = sorted(run.results["by_writer"].keys() & baseline.results["by_writer"].keys())
        if reason := _why_not(baseline, run, writers):
            comparisons.append(Comparison(run, 0, {}, [f"Not compared: {reason}."]))
            continue
        found = dict(_by_writer(baseline, run, writers))
        found |= _pooled(baseline_folds(), _folds(run), writers)
        ordered = {name: found[name] for name in METRICS if name in found}
        comparisons.append(Comparison(run, len(writers), ordered, [*_notes(baseline, run)]))
    return comparisons


def show_comparisons(baseline: Run, comparisons: Sequence[Comparison]) -> None:
    output = terminal.console()
    output.print(plain(f"Baseline: {baseline.title}"))
    for run, writers, differences, notes in comparisons:
        shared = [f"Over {writers} writers, in percent."] if writers else []
        output.print("", plain(run.title), " ".join([*shared, *notes]), sep="\n")
        headings = ("baseline", "run", "change", "paired 95% interval")
        table = Table("rate", *(Column(text, justify="right") for text in headings), "", box=None)
        for name, found in differences.items():
            rates = f"{found.baseline:.2f}", f"{found.run:.2f}", f"{found.change:+.2f}"
            table.add_row(name, *rates, "{:+.2f} to {:+.2f}".format(*found.interval), found.outcome)
        if differences:
            output.print(table)
    output.print()


def _why_not(baseline: Run, run: Run, writers: Sequence[str]) -> str | None:
    # Two collections can give different people the same names.
    marks = ("fingerprint", "published", "root")
    if not any(run.tested[mark] and run.tested[mark] == baseline.tested[mark] for mark in marks):
        return "it tested another collection"
    if len(writers) < _FEWEST_WRITERS:
        return "it tested other writers"
    return None


def _notes(baseline: Run, run: Run) -> Iterator[str]:
    if run.settings == baseline.settings:
        changes = " and ".join(run.changes_from(baseline))
        yield f"A rerun of the baseline{', with other ' + changes if changes else ''}."
    elif run.tested["fingerprint"] != baseline.tested["fingerprint"]:
        yield "The two runs did not use exactly the same images."
    own, theirs = (each.results["config"]["protocol"]["references"] for each in (run, baseline))
    if own != theirs:
        yield f"It had {own} references, and the baseline {theirs}."


def _by_writer(baseline: Run, run: Run, writers: Sequence[str]) -> Iterator[tuple[str, Difference]]:
    """The rates that each writer has for itself."""
    rows = [[each.results["by_writer"][name] for each in (baseline, run)] for name in writers]
    for rate in METRICS:
        pairs = [(old[rate], new[rate]) for old, new in rows if rate in old and rate in new]
        if len(pairs) >= _FEWEST_WRITERS:
            before, after = zip(*pairs, strict=True)
            changes = [new - old for old, new in pairs]
            yield rate, Difference(fmean(before), fmean(after), mean_interval(changes))


def _pooled(
    baseline: Sequence[FoldResult], run: Sequence[FoldResult], writers: Sequence[str]
) -> dict[str, Difference]:
    """The equal error rates at one threshold, with the same resamples of writers for both."""
    names = sorted(map(as_text, writers))
    before, after = (rates_among(folds, names) for folds in (baseline, run))
    old, new = (resampled_rates(folds, names) for folds in (baseline, run))
    return {
        rate: Difference(before[rate], after[rate], interval(new[rate] - old[rate]))
        for rate in ("eer_global", "eer_random")
        if rate in before and rate in after
    }


def _folds(run: Run) -> list[FoldResult]:
    """None, where only the run's ``results.json`` was kept."""
    path = run.file.with_name(SCORES_FILE)
    trials = read_scores(path) if path.exists() else {}
    return [
        FoldResult(row["fold"], trials[row["fold"]], np.array([row["threshold"]]), 0, {})
        for row in run.results["by_fold"]
        if row["fold"] in trials
    ]
