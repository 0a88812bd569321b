"""What the verifier answers about a document, and the rule that turns a score into a decision."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rdv_torch.documents.decoding import Box
from rdv_torch.errors import ImageError
from rdv_torch.verification.calibration import ErrorRates, Thresholds

Decision = Literal["accept", "review", "reject"]
#: Stable codes. docs/verifier.md explains them.
Reason = Literal[
    "inconclusive",
    "cluttered",
    "low_resolution",
    "missed_signature",
    "references_disagree",
    "loose_references",
    "like_left_out",
    "possible_copy",
    "copy",
    "unlike",
]
#: With one of these doubts, a high score says as little as a low one.
_VOIDING: set[Reason] = {"references_disagree", "loose_references", "possible_copy"}


class Other(NamedTuple):
    """A further signature on the document, which is less like the writer's."""

    page: int
    box: Box
    score: float


@dataclass(frozen=True)
class Verdict:
    """The answer about one document. As a truth value it is ``accepted``.

    Attributes:
        file: The document's name.
        decision: ``accept``, ``review`` by a person, or ``reject``.
        reasons: Why it was not accepted.
        score: A log₁₀ likelihood ratio, this writer against a skilled forger. A copy gets the
            lowest, and what could not be seen properly never gets less than 0.
        thresholds: The scores from which it is accepted, and down from which it is rejected.
        page: Where the signature that was judged is, counted from 1.
        box: Its left, top, right and bottom, in the pixels that a crop uses.
        turn: The degrees clockwise by which it was turned to stand as the references do.
        others: The document's other signatures.
        references: How many distinct references the score rests on.
        left_out: The references that were not used, because they are unlike the others.
        copy_of: The reference that the signature is a copy of, if any.
        error_rates: How often decisions at these thresholds were wrong, by collection.
        resembles: The reference that it may be a worn copy of, with the reason ``possible_copy``.
    """

    file: str
    decision: Decision
    reasons: tuple[Reason, ...]
    score: float
    thresholds: Thresholds
    page: int
    box: Box
    turn: int
    others: tuple[Other, ...]
    references: int
    left_out: tuple[str, ...]
    copy_of: str | None
    error_rates: dict[str, ErrorRates] = field(repr=False)
    resembles: str | None = None

    @property
    def accepted(self) -> bool:
        return self.decision == "accept"

    @property
    def threshold(self) -> float:
        """The least score that is accepted."""
        return self.thresholds.accept

    @property
    def copy(self) -> bool:
        return self.copy_of is not None

    def __bool__(self) -> bool:
        return self.accepted

    def as_json(self) -> dict[str, Any]:
        names = "file decision accepted reasons score threshold page box turn copy copy_of"
        return {
            **{name: getattr(self, name) for name in names.split()},
            "resembles": self.resembles,
            "reject_threshold": self.thresholds.reject,
            "others": [other._asdict() for other in self.others],
            "references": self.references,
            "left_out": self.left_out,
            "error_rates": {name: rates._asdict() for name, rates in self.error_rates.items()},
        }


def unjudged(file: str, error: Exception) -> dict[str, Any]:
    """The JSON row of a file that could not be judged."""
    return {
        "file": file,
        "decision": "unjudged",
        "accepted": False,
        "reasons": [error.code if isinstance(error, ImageError) else "bad_request"],
        **dict.fromkeys(("score", "threshold", "page", "box")),
        "error": str(error),
    }


class Ruling(NamedTuple):
    decision: Decision
    reasons: tuple[Reason, ...]
    score: float


def rule(score: float, thresholds: Thresholds, doubts: tuple[Reason, ...] = ()) -> Ruling:
    """Decide on a score. What the verifier has ``doubts`` about is never evidence against anyone.

    >>> rule(-2.0, Thresholds(accept=1, reject=-1))
    Ruling(decision='reject', reasons=('unlike',), score=-2.0)
    >>> rule(-2.0, Thresholds(accept=1, reject=-1), doubts=("cluttered",))
    Ruling(decision='review', reasons=('cluttered',), score=0.0)
    """
    if _VOIDING.intersection(doubts):
        return Ruling("review", doubts, 0.0)
    if score >= thresholds.accept:
        return Ruling("accept", (), score)
    if doubts:
        return Ruling("review", doubts, max(score, 0.0))
    if score <= thresholds.reject:
        return Ruling("reject", ("unlike",), score)
    return Ruling("review", ("inconclusive",), score)
