"""The page that shows why a verdict fell as it did."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from rdv_torch import __version__
from rdv_torch.descriptors.strokes import locate
from rdv_torch.errors import ImageError
from rdv_torch.pages import data_url, render
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import all_pairs
from rdv_torch.storage import replacing
from rdv_torch.verification import wording
from rdv_torch.verification.calibration import Scale
from rdv_torch.verification.scans import Scan
from rdv_torch.verification.verifier import Enrolment, Verdict, Verifier

#: Mismatches from the first to the last figure are drawn from the first to the last colour.
_MISMATCHES = (0.4, 0.55, 0.7)
_COLOURS = np.array([(40, 100, 190), (235, 170, 30), (200, 20, 30)])
_ZOOM, _CLOSEST = 2, 3
_PAPER_SIDE = 700


def write_evidence(
    path: Path,
    verifier: Verifier,
    enrolment: Enrolment,
    judged: Sequence[tuple[Scan, Verdict]],
    errors: Sequence[ImageError] = (),
) -> None:
    """One self-contained page for all the questions that were put to one writer's references."""
    odd = verifier.odd_references(enrolment)
    text = render(
        files(__package__) / "evidence.html",
        questions=[_question(verifier, enrolment, *each) for each in judged],
        references=[(scan, _traced(scan)) for scan in enrolment.scans],
        notes=wording.about_references(enrolment, odd),
        errors=errors,
        reliability=wording.reliability(judged[0][1], verifier.model.calibration) if judged else [],
        model=verifier.model,
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def _question(
    verifier: Verifier, enrolment: Enrolment, scan: Scan, verdict: Verdict
) -> dict[str, Any]:
    pairs = all_pairs(verifier.strokes(enrolment.scans), verifier.strokes([scan]))
    mismatches, calibration = Matching().mismatches(*pairs), verifier.model.calibration
    order = mismatches.mean((1, 2)).argsort()
    closest, paper = enrolment.scans[order[0]], Image.fromarray(scan.sample.load())
    paper.thumbnail((_PAPER_SIDE, _PAPER_SIDE))
    return {
        "scan": scan,
        "verdict": verdict,
        "decision": wording.decision(verdict),
        "evidence": wording.evidence(verdict, calibration),
        "paper": data_url(paper.save),
        "traced": _traced(scan, mismatches[order[:_CLOSEST], 1].mean(0)),
        "closest": closest,
        "closest_traced": _traced(closest, mismatches[order[0], 0]),
        "chart": _chart(calibration.scale(verdict.references), verdict),
    }


def _traced(scan: Scan, mismatches: Tensor | None = None) -> str:
    """The clean ink at the standard size, and on it the pen's path, coloured by its keypoints."""
    skeleton, points = locate(scan.sample)
    darkness = Image.fromarray(255 - skeleton.darkness // 4).convert("RGB")
    picture = darkness.resize([_ZOOM * side for side in darkness.size], Image.Resampling.BILINEAR)
    colours = np.full((len(skeleton.points), 3), 40)
    if mismatches is not None:
        keypoints = torch.tensor(points[: len(mismatches), :2])
        apart = torch.cdist(torch.tensor(skeleton.points).double(), keypoints)
        values = (-apart / 4).softmax(1) @ mismatches.double()
        colours = np.stack([np.interp(values, _MISMATCHES, shade) for shade in _COLOURS.T], 1)
    pen = ImageDraw.Draw(picture)
    for place, colour in zip(_ZOOM * (skeleton.points + 0.5), colours.astype(int), strict=True):
        pen.circle(place.tolist(), _ZOOM, tuple(colour.tolist()))
    return data_url(picture.save)


def _chart(scale: Scale, verdict: Verdict) -> dict[str, Any]:
    """Places along the score axis in percent. Scores stop at the caps."""
    low, high = scale.caps[0] - 0.2, scale.caps[1] + 0.2

    def place(score: float) -> float:
        return round(100 * (float(np.clip(score, *scale.caps)) - low) / (high - low), 2)

    rows = [
        (name, kind, [place(scale.quantile(name, kind, share)) for share in (1, 25, 75, 99)])
        for kind in ("genuine", "forged")
        for name in scale.quantiles
    ]
    ticks = [(tick, place(tick)) for tick in range(int(scale.caps[0]), int(scale.caps[1]) + 1)]
    marks = {"score": place(verdict.score), "threshold": place(verdict.threshold)}
    return {"rows": rows, "ticks": ticks, **marks}
