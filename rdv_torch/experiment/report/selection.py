"""Error against how many features and prototypes are kept."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from rdv_torch.experiment import plots
from rdv_torch.experiment.report.runs import Run


def selection_figures(runs: Sequence[Run]) -> Iterator[Figure]:
    """A figure for each count that varies among runs that are otherwise alike."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        config = run.results["config"]
        if "selection" in config["system"]:
            system = config["system"] | {"selection": config["system"]["selection"]["method"]}
            groups[json.dumps([system, config["protocol"], config["data"]])].append(run)
    for group in groups.values():
        for count, other in (("features", "prototypes"), ("prototypes", "features")):
            if len({run.results["cost"][count] for run in group}) > 1:
                yield _figure(group, count, other)


def _figure(runs: list[Run], count: str, other: str) -> Figure:
    """A line for each number of the ``other`` thing, dashed where prototypes are chosen first."""
    rate = "eer_user" if "eer_user" in runs[0].results["metrics"] else "eer_random"
    lines: dict[tuple[bool, int], dict[int, float]] = defaultdict(dict)
    for run in runs:
        cost = run.results["cost"]
        chosen = run.results["config"]["system"]["selection"]
        dashed = bool(chosen[count] and chosen[other]) and chosen["first"] == "prototypes"
        lines[dashed, cost[other]][cost[count]] = run.results["metrics"][rate]
    axes = plots.new_axes(f"{count} kept", f"{rate} (%)")
    numbers = sorted({n for _, n in lines})
    for (dashed, number), errors in sorted(lines.items()):
        axes.semilogx(
            *zip(*sorted(errors.items()), strict=True),
            f"C{numbers.index(number)}.{'--' if dashed else '-'}",
            label=f"{other}: {number}" + (", prototypes first" if dashed else ""),
        )
    ticks = sorted({run.results["cost"][count] for run in runs})
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    return plots.captioned(plots.finished(axes), f"Error against the number of {count}")
