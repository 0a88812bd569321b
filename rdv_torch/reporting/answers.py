"""The JSON form of the answers other than a verdict, which all interfaces give alike."""

from collections.abc import Iterable, Sequence

from rdv_torch.documents.files import quotable
from rdv_torch.errors import ImageError, InputError
from rdv_torch.finder.signature import UNKNOWN_BOX, Signature
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.explanation import about_references
from rdv_torch.verification.verdict import Answer, Verdict


def unjudged(file: str, error: Exception) -> Answer:
    """What stands in the place of a verdict on a file that could not be judged."""
    return {
        "file": quotable(file),
        "decision": "unjudged",
        "accepted": False,
        **dict.fromkeys(("score", "threshold", "page", "box")),
        **refused(error),
    }


def refused(error: Exception) -> Answer:
    code = error.code if isinstance(error, InputError) else InputError.code
    return {"reasons": [code], "error": str(error)}


def identified(candidates: Iterable[tuple[str, Verdict]]) -> list[Answer]:
    return [{"writer": writer, **verdict.as_json()} for writer, verdict in candidates]


def found(signature: Signature) -> Answer:
    kind = "initials" if signature.is_initials else "signature"
    return _place(signature) | {"kind": kind, "confidence": round(signature.confidence, 3)}


def enrolled(
    writer: str, stored: int, enrolment: Enrolment, unusable: Sequence[ImageError]
) -> Answer:
    """``stored`` counts the references that the writer now has."""
    return {
        "writer": writer,
        "references": stored,
        "forms": len(enrolment.forms),
        "repeats": enrolment.repeats,
        "odd": {signature.name: score for signature, score in enrolment.left_out.items()},
        "co_signers": [_place(signature) for signature in enrolment.co_signers],
        "held_by": enrolment.held_by,
        "warnings": about_references(enrolment),
        "errors": [unjudged(error.name, error) for error in unusable],
    }


def writers(counts: dict[str, int]) -> list[Answer]:
    return [{"writer": name, "references": count} for name, count in counts.items()]


def reference(signature: Signature) -> Answer:
    return {"id": signature.id, **_place(signature), "sha256": signature.sha256}


def _place(signature: Signature) -> Answer:
    box = None if signature.box == UNKNOWN_BOX else signature.box
    return {"file": signature.file, "page": signature.page, "box": box}
