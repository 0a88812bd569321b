"""What runs and audits show in the terminal."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from rdv_torch.data.audit import SUSPICIOUS
from rdv_torch.experiment.published import published_error
from rdv_torch.progress import listening
from rdv_torch.protocol.probes import UNALTERED
from rdv_torch.text import plain

MEANINGS = {
    "min_hter_user": "least mean error, own threshold*",
    "eer_user": "equal errors, own threshold*",
    "eer_global": "equal errors, one threshold",
    "far": "skilled forgeries accepted†",
    "frr": "genuine not accepted†",
    "far_random": "other writers accepted†",
    "eer_random": "equal errors against other writers",
    "genuine_rejected": "genuine rejected outright†",
    "forged_rejected": "skilled forgeries rejected outright†",
    "top1": "own writer ranked first",
    "top5": "own writer among the first five",
    "strangers_named": "strangers taken for an enrolled writer†",
}
_FAULTS = {
    "copies": "duplicates",
    "unusable_images": "unusable images",
    "skipped_writers": "skipped writers",
}
_LISTED = 10
#: In seconds, between two lines of progress in a log.
_LONGEST_SILENCE = 15
_NOTES = (
    "* Chosen for each writer with its forgeries in hand, which no user can do.\n"
    "† At a threshold fixed before the test."
)


def console(stderr: bool = False) -> Console:
    """One that prints names as they are, whatever brackets or colons they hold."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress() -> Progress:
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    output = console(stderr=True)
    return Progress(*columns, console=output, transient=True, disable=not output.is_terminal)


@contextmanager
def activity(title: str) -> Iterator[None]:
    """Show the block's progress: in one line on a terminal, and in a log by a line now and then."""
    output = console(stderr=True)
    last_line = time.monotonic()

    def show(report: str) -> None:
        nonlocal last_line
        status.update(Text(f"{title}: {report}"))
        if not output.is_terminal and time.monotonic() - last_line >= _LONGEST_SILENCE:
            output.print(f"{title}: {report}")
            last_line = time.monotonic()

    with output.status(Text(title)) as status, listening(show):
        yield


def data_line(summary: Mapping[str, Any]) -> str:
    """What was used of a dataset, and how much was not."""
    counts = summary["counts"]
    line = "{writers} writers, {genuine} genuine, {forged} forged".format(**counts)
    others = [f"{counts[key]} {words}" for key, words in _FAULTS.items() if counts[key]]
    return f"{plain(summary['name'])}: {line}" + (f"; found {', '.join(others)}" if others else "")


def rates_table(results: Mapping[str, Any]) -> Table:
    """All error rates. The paper's figure stands beside both rates that it may be."""
    paper = published_error(results) if "labels" in results else None
    table = Table(
        title=plain(results["name"]), caption=_NOTES, caption_justify="left", min_width=76, box=None
    )
    table.add_column("rate")
    for heading in ("%", "95% interval", *(["paper"] if paper is not None else [])):
        table.add_column(heading, justify="right")
    table.add_column("")
    for name, rate in results["metrics"].items():
        if name not in MEANINGS:
            continue
        low, high = results["intervals"][name]
        cells = [name, f"{rate:.2f}", f"{low:.2f}–{high:.2f}"]
        if paper is not None:
            cells.append(f"{paper:.2f}" if name.endswith("_user") else "")
        table.add_row(*cells, MEANINGS[name])
    return table


def show_results(results: Mapping[str, Any]) -> None:
    console().print(rates_table(results))
    if altered := results.get("by_alteration"):
        table = Table(
            "question", *(Column(n, justify="right") for n in altered[UNALTERED]), box=None
        )
        for case, rates in altered.items():
            rises = ((rate, rate - altered[UNALTERED][name]) for name, rate in rates.items())
            table.add_row(case, *(f"{rate:.2f} ({rise:+.2f})" for rate, rise in rises))
        console().print("", table)


def show_evaluation(results: Mapping[str, Any]) -> None:
    show_results(results)
    if "cllr" in results["metrics"]:
        console().print(f"Cllr {results['metrics']['cllr']:.3f} (0 is perfect, and 1 says nothing)")
    if refused := results["refused_draws"]:
        console().print(f"The verifier refused {refused} of the draws of references.")
    if results["fitted_on_this"]:
        console().print("The model was fitted on writers of this collection, which flatters it.")


def show_audit(findings: Mapping[str, Any]) -> None:
    output = console()
    output.print(plain("{root}: {layout} layout, {writers} writers".format(**findings)))
    for kind in ("genuine", "forged"):
        counts = [row[kind] for row in findings["samples_by_writer"].values()]
        output.print(
            f"{findings[kind]} distinct {kind} images, {min(counts)} to {max(counts)} a writer"
        )
    for key, title, link in (
        ("unreadable", "unusable files", ":"),
        ("copies", "duplicates", " ="),
    ):
        lines = [plain(f"  {name}{link} {detail}") for name, detail in findings[key].items()]
        more = ["  … --json lists them all"] if len(lines) > _LISTED else []
        output.print(f"{len(lines)} {title}", *lines[:_LISTED], *more, sep="\n")
    if not findings["leaks"]:
        output.print("No forgeries, so no cue can be measured.")
        return
    table = Table("cue", "AUC", "within writers", "", box=None)
    for cue, area in findings["leaks"].items():
        within = findings["leaks_by_writer"].get(cue, 0.5)
        warning = "gives the label away" if max(area, within) >= SUSPICIOUS else ""
        table.add_row(cue, f"{area:.3f}", f"{within:.3f}", warning)
    output.print(
        "\nHow well cues that are not handwriting tell genuine from forged (0.5: not at all)"
    )
    output.print(table)
