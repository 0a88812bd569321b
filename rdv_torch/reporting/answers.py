"""The JSON form of each answer, which the command line, the batch and the service all give."""

from collections.abc import Iterable, Sequence
from typing import Any

from rdv_torch.errors import ImageError, InputError
from rdv_torch.finder.preparation import Signature
from rdv_torch.gallery.records import UNKNOWN_BOX
from rdv_torch.gallery.registry import Candidate
from rdv_torch.reporting import wording
from rdv_torch.verification import verdicts
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.scans import Exhibit
from rdv_torch.verification.verdicts import Verdict
from rdv_torch.verification.verifier import Judgement

Answer = dict[str, Any]


def judged(judgement: Judgement, unusable: Iterable[ImageError] = ()) -> Answer:
    """``unusable`` are the references that could not be read."""
    verifier, enrolment, scan, verdict = judgement
    return _verdict(verdict) | {
        "explanation": wording.evidence(verdict, verifier.model.calibration),
        "sha256": scan.sha256,
        "model": verifier.model.version,
        "reference_warnings": [*map(str, unusable), *wording.about_references(enrolment)],
    }


def unjudged(file: str, error: Exception) -> Answer:
    return verdicts.unjudged(file, error) | refused(error)


def refused(error: Exception) -> Answer:
    code = error.code if isinstance(error, InputError) else InputError.code
    return {"reasons": [code], "error": str(error)}


def identified(candidates: Iterable[Candidate]) -> list[Answer]:
    return [{"writer": writer, **_verdict(verdict)} for writer, verdict in candidates]


def found(file: str, signature: Signature) -> Answer:
    confidence = round(signature.confidence, 3)
    return {"file": file, "page": signature.page, "box": signature.box, "confidence": confidence}


def enrolled(
    writer: str, stored: int, enrolment: Enrolment, unusable: Sequence[ImageError]
) -> Answer:
    """``stored`` counts the references that the writer now has."""
    return {
        "writer": writer,
        "references": stored,
        "forms": len(enrolment.forms),
        "repeats": enrolment.repeats,
        "odd": {exhibit.name: score for exhibit, score in enrolment.left_out.items()},
        "co_signers": [
            {"file": each.file, "page": each.page, "box": each.box} for each in enrolment.co_signers
        ],
        "held_by": enrolment.held_by,
        "warnings": wording.about_references(enrolment),
        "errors": [unjudged(error.name, error) for error in unusable],
    }


def writers(counts: dict[str, int]) -> list[Answer]:
    return [{"writer": name, "references": count} for name, count in counts.items()]


def reference(exhibit: Exhibit) -> Answer:
    return {
        "id": exhibit.id,
        "file": exhibit.name,
        "page": exhibit.page,
        "box": None if exhibit.box == UNKNOWN_BOX else exhibit.box,
        "sha256": exhibit.sha256,
    }


def _verdict(verdict: Verdict) -> Answer:
    return verdict.as_json() | {"strength": wording.strength(verdict)}
