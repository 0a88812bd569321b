"""The report's page and its CSV."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rdv_torch.errors import InputError
from rdv_torch.experiment import plots
from rdv_torch.experiment.published import Cell
from rdv_torch.experiment.report.baseline import Comparison, compare_with
from rdv_torch.experiment.report.claims import assess_claims
from rdv_torch.experiment.report.latex import latex_table
from rdv_torch.experiment.report.runs import Run, differences, find_run, load_runs
from rdv_torch.experiment.report.selection import selection_figures
from rdv_torch.experiment.results import as_text
from rdv_torch.experiment.terminal import MEANINGS
from rdv_torch.pages import data_url, render
from rdv_torch.storage import replacing

_CURVES_A_FIGURE = 8
_WORDS_A_NAME = 5
_HARDEST = 8
_ENDS = ("", "_low", "_high")
_LABELS = ("system", "protocol", *Cell._fields)
_FIRST_COLUMNS = (*_LABELS, "departures", "table", "published")


class Report(NamedTuple):
    """The ``runs`` that were reported on, the CSV's path, and what was found on the baseline."""

    runs: list[Run]
    table: Path
    baseline: Run | None
    comparisons: list[Comparison]


def write_report(
    places: Sequence[Path], page: Path, baseline: Path | None = None, latex: Path | None = None
) -> Report:
    """Write ``page``, and a CSV of the same name.

    Args:
        places: Run folders, or folders above them.
        page: The HTML file.
        baseline: The folder of one run, against which every other is set.
        latex: A ``.tex`` file for the table of error rates and their intervals.
    """
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so {page} should end in .html")
    if latex and latex.suffix.lower() != ".tex":
        raise InputError(f"the LaTeX table {latex} should end in .tex")
    table_path = page.with_suffix(".csv")
    _require_replaceable(table_path)
    base_file = find_run(baseline) if baseline else None
    runs = load_runs([*places, base_file] if base_file else places)
    base = next((run for run in runs if run.file == base_file), None)
    if base and len(runs) == 1:
        raise InputError(f"{baseline} is the only run; name another to set against this baseline")
    comparisons = compare_with(base, runs) if base else []
    tables: dict[int | None, list[Run]] = defaultdict(list)
    by_data: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        tables[run.paper[0]].append(run)
        by_data[run.tested["name"], run.tested["fingerprint"]].append(run)
    text = render(
        files(__package__) / "report.html",
        runs=runs,
        differences=differences(runs),
        baseline=base,
        comparisons=comparisons,
        meanings={
            name: text
            for name, text in MEANINGS.items()
            if any(name in r.results["metrics"] for r in runs)
        },
        tables=sorted(tables.items(), key=lambda table: table[0] or 99),
        assessments=assess_claims(runs),
        collections=[_collection(group) for group in by_data.values()],
        other_methods=_other_methods(runs),
    )
    with replacing(page) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    _write_table(table_path, runs, comparisons)
    if latex:
        with replacing(latex) as draft:
            draft.write_text(latex_table(runs), encoding="utf-8")
    return Report(runs, table_path, base, comparisons)


def _require_replaceable(table: Path) -> None:
    """The user named only the page, so the CSV may replace an earlier report's and no other."""
    if not table.exists():
        return
    if table.is_file():
        header = ",".join(_FIRST_COLUMNS).encode()
        with table.open("rb") as file:
            if file.read(len(header)) == header:
                return
    raise InputError(f"{table} exists and is no report's table; give the report another name")


def _collection(runs: list[Run]) -> dict[str, Any]:
    """The figures of every run that tested one collection, and its hardest writers."""
    groups: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for run in runs:
        kind = tuple(run.labels.get(key, "") for key in ("protocol", "measure", "fusion", "pole"))
        groups[kind].append(run)
    figures = [data_url(figure.savefig) for figure in selection_figures(runs)]
    for group in groups.values():
        for start in range(0, len(group), _CURVES_A_FIGURE):
            figures += _figures(group[start : start + _CURVES_A_FIGURE])
    by_writer = defaultdict(list)
    for run in runs:
        for writer, rates in run.results["by_writer"].items():
            by_writer[writer].append(rates)
    means = {
        writer: {name: fmean(row[name] for row in rows) for name in rows[0]}
        for writer, rows in by_writer.items()
    }
    hardest = sorted(
        means.items(), key=lambda row: (-row[1].get("min_hter_user", 0), -row[1]["frr"])
    )
    return {
        "data": runs[0].tested,
        "runs": len(runs),
        "figures": figures,
        "hardest": hardest[:_HARDEST],
    }


def _figures(runs: list[Run]) -> list[str]:
    """Curves are named by whatever tells their runs apart; the title holds the rest."""
    words = [[*run.results["name"].split("_"), *run.details] for run in runs]
    shared = [word for word in words[0] if all(word in others for others in words)]
    telling = [[word for word in own if word not in shared] for own in words]
    names = [", ".join(own[:_WORDS_A_NAME]) or "test writers" for own in telling]
    names = [n if names.count(n) == 1 else f"{n} #{k + 1}" for k, n in enumerate(names)]
    drawn = [plots.det_figure({n: run.results["det"] for n, run in zip(names, runs, strict=True)})]
    series = {
        name: [rates["min_hter_user"] for rates in run.results["by_a"].values()]
        for name, run in zip(names, runs, strict=True)
        if run.results["by_a"] and "min_hter_user" in run.results["metrics"]
    }
    if series:
        drawn.append(plots.by_a_figure(series, "min_hter_user (%)"))
    return [data_url(plots.captioned(figure, ", ".join(shared)).savefig) for figure in drawn]


def _other_methods(runs: Sequence[Run]) -> list[list[str]]:
    """The paper's Table 9 on the collections that were run, with our matching runs below it."""
    ours: dict[str, dict[str, str]] = defaultdict(dict)
    for run in runs:
        if _competes(run):
            system = f"Ours, {run.labels['system']}, {run.labels['random_forgeries']}rf"
            method = ", ".join([system, *run.details])
            for name in ("min_hter_user", "eer_user", "eer_global"):
                row = ours[f"{method}|{name}"]
                row |= {"method": method, "measure": name}
                row[run.labels["data"]] = f"{run.results['metrics'][name]:.2f} (10)"
    lines = (files(__package__) / "other_methods.csv").read_text(encoding="utf-8").splitlines()
    columns = [name for name in lines[0].split(",") if any(name in row for row in ours.values())]
    methods = [*csv.DictReader(lines), *ours.values()]
    rows = [[method.get(name, "") for name in columns] for method in methods]
    with_figures = [row for row in rows if any(row[2:])]
    return [columns, *with_figures] if ours else []


def _competes(run: Run) -> bool:
    """Whether it tested a whole benchmark as the paper did. Of the paper's grid, one cell does."""
    if run.labels["system"] == "dichotomizer":
        is_chosen = (run.labels["fusion"], run.labels["learner"]) == ("serial", "svm")
        return run.paper[0] == 4 and is_chosen
    return (
        run.labels["protocol"] in ("intra", "fixed")
        and bool(run.tested["published"])
        and run.results["config"]["protocol"]["references"] == 10
    )


def _changes(comparison: Comparison) -> dict[str, str]:
    """The CSV's cells for one run against the baseline."""
    return {
        f"{name}_change{end}": f"{value:.3f}"
        for name, difference in comparison.differences.items()
        for end, value in zip(_ENDS, (difference.change, *difference.interval), strict=True)
    }


def _write_table(path: Path, runs: Sequence[Run], comparisons: Sequence[Comparison]) -> None:
    changes = {comparison.run.file: _changes(comparison) for comparison in comparisons}
    paired = dict.fromkeys(column for cells in changes.values() for column in cells)
    rates = [f"{name}{end}" for name in MEANINGS for end in _ENDS]
    costs = list(runs[0].results["cost"])
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.DictWriter(file, [*_FIRST_COLUMNS, *rates, *costs, "folder", *paired])
        table.writeheader()
        for run in runs:
            row: dict[str, Any] = {key: as_text(run.labels.get(key, "")) for key in _LABELS}
            row |= {
                "departures": as_text(" ".join(run.departures)),
                "table": run.paper[0],
                "published": run.paper[1],
                "folder": as_text(str(run.file.parent)),
                **changes.get(run.file, {}),
            }
            for name, rate in run.results["metrics"].items():
                low, high = run.results["intervals"][name]
                row |= {
                    name: f"{rate:.3f}",
                    f"{name}_low": f"{low:.3f}",
                    f"{name}_high": f"{high:.3f}",
                }
            table.writerow(row | {name: f"{n:.5g}" for name, n in run.results["cost"].items()})
