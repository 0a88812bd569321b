"""How many of a desk's own genuine signatures each limit on forgeries would hold back."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from rdv_torch.desk.desk import Desk
from rdv_torch.errors import InputError, UnknownWriterError
from rdv_torch.protocol.resampling import interval, writer_weights
from rdv_torch.storage import replacing
from rdv_torch.text import counted
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.enrolment import enrol
from rdv_torch.verification.verdict import Answer

#: The limits that are tried, in percent. None stands for the default thresholds.
FARS = (0.3, 0.5, 1.0, 2.0, None, 5.0, 10.0)
#: How many writers of the gallery are drawn by default. Each takes a few tenths of a second.
WRITERS = 50

#: This many signatures bring the intervals near one point, and older ones say less about today.
_LATEST_SIGNATURES = 5000
#: This many of a writer's references are each questioned against the others.
_QUESTIONED_A_WRITER = 5
_NORMAL_95 = 1.96
_SOURCES = {
    "gallery": "references, each against its writer's others",
    "cases": "signatures on accepted cases",
}


class Genuine(NamedTuple):
    """A signature that is taken to be the ``writer``'s, and its score from so many references."""

    writer: str
    score: float
    references: int


def own_rates(desk: Desk, writers: int = WRITERS) -> Answer:
    """For the gallery and for the cases: the share that each far holds back, in percent."""
    model = desk.verifier.model
    of_cases = desk.gallery.cases.genuine_scores(model.version, _LATEST_SIGNATURES)
    found = {"gallery": _left_out_in_turn(desk, writers), "cases": [Genuine(*e) for e in of_cases]}
    if not any(found.values()):
        raise InputError("there is nothing to measure; enrol writers with two references or more")
    sources = {
        name: {
            "signatures": len(genuine),
            "writers": len({each.writer for each in genuine}),
            "rates": [row for far in FARS if (row := _held_back(desk, genuine, far))],
        }
        for name, genuine in found.items()
        if genuine
    }
    note = (
        "A desk has no skilled forgeries to measure, so each limit on them is the model's own, "
        "from the collections that it was calibrated on."
    )
    return {"model": model.version, "sources": sources, "note": note}


def in_words(rates: Answer) -> list[str]:
    lines = ["Genuine signatures whose score is too low to be accepted, with 95% intervals."]
    for name, source in rates["sources"].items():
        writers = counted(source["writers"], "writer")
        lines += ["", f"{source['signatures']} {_SOURCES[name]}, of {writers}:"]
        for row in source["rates"]:
            low, high = row["interval"]
            lines.append(
                f"  far {_label(row):<8} {row['held_back']:5.1f}%  ({low:.1f} to {high:.1f})"
            )
    return [*lines, "", rates["note"]]


def plot(rates: Answer, path: Path) -> None:
    """Save the rates as a chart, in the format that the ending of ``path`` names."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    for name, source in rates["sources"].items():
        rows = source["rates"]
        labels, label = [*map(_label, rows)], f"{source['signatures']} {_SOURCES[name]}"
        axes.plot(labels, [row["held_back"] for row in rows], "o-", label=label, clip_on=False)
        lows, highs = zip(*(row["interval"] for row in rows), strict=True)
        axes.fill_between(labels, lows, highs, alpha=0.15)
    axes.set_xlabel("Limit on accepted forgeries (the model's own, not measured at this desk)")
    axes.set_ylabel("Genuine signatures not accepted (%), with 95% interval")
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as draft:
        figure.savefig(draft)


def _label(row: Answer) -> str:
    return "default" if row["far"] is None else f"{row['far']:g}%"


def _left_out_in_turn(desk: Desk, count: int) -> list[Genuine]:
    model, found = desk.verifier.model, []
    names = [name for name, references in desk.gallery.writers().items() if references > 1]
    for name in Random(0).sample(names, min(count, len(names))):
        with suppress(UnknownWriterError):  # The writer has just been erased.
            stored, two_forms = desk.gallery.references(name), desk.gallery.has_two_forms(name)
            for questioned in stored[-_QUESTIONED_A_WRITER:]:
                others = [[each] for each in stored if each is not questioned]
                if others:
                    enrolment = enrol(model, others, two_forms, distinct=len(others))
                    ((seen,),) = compare(model, [questioned], [enrolment])
                    found.append(Genuine(name, seen.score, len(seen.form.signatures)))
    return found


def _held_back(desk: Desk, genuine: Sequence[Genuine], far: float | None) -> Answer | None:
    """None if the model cannot keep that limit."""
    calibration, counts = desk.verifier.model.calibration, {each.references for each in genuine}
    try:
        least = {count: calibration.thresholds(count, far).accept for count in counts}
    except InputError:
        return None
    is_low = np.array([each.score < least[each.references] for each in genuine])
    low, high = _interval(is_low, [each.writer for each in genuine])
    return {
        "far": far,
        "held_back": 100 * float(is_low.mean()),
        "interval": [100 * low, 100 * high],
    }


def _interval(is_low: np.ndarray, writers: list[str]) -> tuple[float, float]:
    """Writers are resampled, since one writer's signatures fare alike.

    That gives no width if there is one writer or no low score, so Wilson's interval is the least.
    """
    names, owners = np.unique(writers, return_inverse=True)
    weights = writer_weights(len(names))
    low, high = interval(weights @ np.bincount(owners, is_low) / (weights @ np.bincount(owners)))
    share, spread = float(is_low.mean()), _NORMAL_95**2 / len(is_low)
    centre = (share + spread / 2) / (1 + spread)
    reach = (spread * share * (1 - share) + spread**2 / 4) ** 0.5 / (1 + spread)
    return max(0.0, min(low, centre - reach)), min(1.0, max(high, centre + reach))
