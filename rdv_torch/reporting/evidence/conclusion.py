"""A verdict as an examiner states it: as support for one of two propositions."""

from itertools import pairwise

from rdv_torch.verification import explanation
from rdv_torch.verification.calibration import Calibration
from rdv_torch.verification.verdict import Verdict


def propositions(calibration: Calibration) -> tuple[str, str]:
    """The two that the model's likelihood ratio weighs."""
    how = "in imitation of it" if calibration.against == "skilled" else "in a hand of their own"
    return (
        "The writer of the references wrote the questioned signature, in their usual way.",
        f"Another person wrote it, {how}.",
    )


def conclusion(verdict: Verdict) -> str:
    if "other_hand" in verdict.reasons:
        return (
            "The writer of the references seems not to have signed this document. No signature on "
            "it was recognised as theirs or as an imitation, so neither proposition applies."
        )
    if verdict.copy:
        return (
            "The questioned signature is a reproduction of a reference. It was not written on this "
            "document, so neither proposition applies."
        )
    strength = explanation.strength(verdict.ruling)
    if strength == "none":
        return "No conclusion is drawn from the comparison, for the reason above."
    if strength == "inconclusive":
        return "The comparison supports neither proposition over the other."
    if verdict.score > 0:
        return (
            f"The comparison gives {strength} support to proposition 1, that the writer of the "
            "references wrote it, over proposition 2."
        )
    return (
        f"The comparison gives {strength} support to proposition 2, that another person wrote it, "
        "over proposition 1. It cannot exclude that the writer disguised the signature."
    )


def verbal_scale() -> list[tuple[str, str]]:
    """Each range of likelihood ratios with its words, from the weakest up."""
    steps = [(f"{10**least:.0f}", word) for least, word in sorted(explanation.STRENGTHS)]
    between = [
        (f"{low} to {high}", f"{word} support") for (low, word), (high, _) in pairwise(steps)
    ]
    (lowest, _), (highest, strongest) = steps[0], steps[-1]
    return [
        (f"1 to {lowest}", explanation.support("inconclusive", 0)),
        *between,
        (f"{highest} or more", f"{strongest} support"),
    ]
