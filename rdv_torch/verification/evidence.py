"""The page that shows why a verdict fell as it did."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from rdv_torch import __version__
from rdv_torch.errors import InputError
from rdv_torch.pages import render_in_parts
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import all_pairs
from rdv_torch.storage import replacing_privately
from rdv_torch.systems.turning import facing, strokes_of
from rdv_torch.verification import pictures, wording
from rdv_torch.verification.calibration import Scale
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.scans import Scan
from rdv_torch.verification.verdicts import Verdict
from rdv_torch.verification.verifier import Verifier

_TITLE = b"<title>Signature evidence</title>"
#: The question is coloured by its mismatch with this many references.
_CLOSEST = 3


def require_replaceable(path: Path) -> None:
    """An evidence page may take the place of an older one, and of no other file."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so {path} should end in .html")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if _TITLE not in file.read(2000):
                raise InputError(f"{path} exists and is no evidence page; name another file")


def write_evidence(
    path: Path,
    verifier: Verifier,
    enrolment: Enrolment,
    judged: Iterable[tuple[Scan, Verdict]],
    errors: Sequence[str] = (),
) -> None:
    """One self-contained page, readable by its owner alone, for the questions about one writer.

    Each of ``judged`` is written as it comes, and ``errors`` is read after the last.
    """
    reliability: list[str] = []

    def questions() -> Iterator[dict[str, Any]]:
        for scan, verdict in judged:
            reliability[:] = wording.reliability(verdict, verifier.model.calibration)
            yield _question(verifier, enrolment, scan, verdict)

    in_use = [
        pair for form in enrolment.forms for pair in zip(form.exhibits, form.samples, strict=True)
    ]
    parts = render_in_parts(
        files(__package__) / "evidence.html",
        questions=questions(),
        references=[(exhibit, pictures.traced(sample)) for exhibit, sample in in_use],
        left_out=[(exhibit, pictures.traced(exhibit.sample)) for exhibit in enrolment.left_out],
        notes=wording.about_references(enrolment),
        errors=errors,
        reliability=reliability,
        place=wording.place,
        model=verifier.model,
        version=__version__,
    )
    with (
        replacing_privately(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(parts)


def _question(
    verifier: Verifier, enrolment: Enrolment, scan: Scan, verdict: Verdict
) -> dict[str, Any]:
    exhibit = next(e for e in scan.exhibits if (e.page, e.box) == (verdict.page, verdict.box))
    sample = exhibit.sample.turned(verdict.turn)
    # A copy is shown beside its original, even if that is a reference which was left out.
    every = [*enrolment.exhibits, *enrolment.left_out]
    shown = [each for each in every if each.name == verdict.copy_of] or enrolment.exhibits
    known = [facing(each.sample, [sample]) for each in shown]
    mismatches = Matching().mismatches(*all_pairs(strokes_of(known), strokes_of([sample])))
    order = mismatches.mean((1, 2)).argsort()
    calibration = verifier.model.calibration
    return {
        "scan": scan,
        "verdict": verdict,
        "decision": wording.decision(verdict),
        "evidence": wording.evidence(verdict, calibration),
        "page": pictures.boxed_page(scan, exhibit),
        "cutout": pictures.as_scanned(exhibit),
        "traced": pictures.traced(sample, mismatches[order[:_CLOSEST], 1].mean(0)),
        "closest": shown[order[0]],
        "closest_traced": pictures.traced(known[order[0]], mismatches[order[0], 0]),
        "chart": _chart(calibration.scale(verdict.references), verdict),
    }


def _chart(scale: Scale, verdict: Verdict) -> dict[str, Any]:
    """Places along the score axis in percent. The axis ends where the scores are capped."""
    low, high = scale.caps[0] - 0.2, scale.caps[1] + 0.2

    def place(score: float) -> float:
        return round(100 * (float(np.clip(score, *scale.caps)) - low) / (high - low), 2)

    rows = [
        (name, kind, [place(scale.quantile(name, kind, share)) for share in (1, 25, 75, 99)])
        for kind in ("genuine", "forged")
        for name, kinds in scale.quantiles.items()
        if kind in kinds
    ]
    ticks = [(tick, place(tick)) for tick in range(int(scale.caps[0]), int(scale.caps[1]) + 1)]
    thresholds = [place(each) for each in verdict.thresholds]
    return {"rows": rows, "ticks": ticks, "score": place(verdict.score), "thresholds": thresholds}
