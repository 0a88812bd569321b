"""The rules that turn measurements into decisions. They are pure, and measure nothing.

docs/reference/reasons.md explains each reason to users.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.comparison import Comparison

Decision = Literal["accept", "review", "reject"]
Reason = Literal[
    "inconclusive",
    "cluttered",
    "low_resolution",
    "blurred",
    "cut_off",
    "tilted",
    "too_simple",
    "unfamiliar_ink",
    "missed_signature",
    "references_disagree",
    "loose_references",
    "like_left_out",
    "possible_copy",
    "another_attempt",
    "reused",
    "copy",
    "unlike",
    "other_hand",
    "mandate_unmet",
]

#: Above this name match, a signature is taken for an attempt at the writer's. It is about where
#: skilled forgeries and other people's signatures are confused equally often.
_SAME_NAME = 0.265
#: A signature is accepted only above this resemblance. Scores are set against the references' own,
#: so very loose references would otherwise make a stranger look good.
_AKIN = 0.66
#: Any scrap of ink can be more alike than a stranger's signature, but seldom by this much likeness.
_CLEAR_LEAD = 2.0


class Ruling(NamedTuple):
    """A ``decision``, the ``reasons`` for it, and what they rest on."""

    decision: Decision
    reasons: tuple[Reason, ...]
    comparison: Comparison
    thresholds: Thresholds

    @property
    def score(self) -> float:
        return self.comparison.score

    @property
    def page(self) -> int:
        return self.comparison.signature.page

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.comparison.signature.box

    @property
    def is_attempt(self) -> bool:
        """Whether the signature is in this writer's name, be it genuine, forged or copied."""
        seen = self.comparison
        if seen.other_party or seen.signature.passed_over:
            return False
        return _bears_the_name(seen) or _may_be_a_copy(self)


def decide(seen: Comparison, thresholds: Thresholds) -> Ruling:
    """The decision on one signature. The first row that applies gives it."""
    is_high, is_low = seen.score >= thresholds.accept, seen.score <= thresholds.reject
    is_attempt = _bears_the_name(seen)
    poor_view = _poor_view(seen)
    table: list[tuple[object, Decision, tuple[Reason, ...]]] = [
        (seen.other_party, "reject", ("other_hand",)),
        (seen.signature.passed_over, "review", ("missed_signature",)),
        # A copy scores high, and references of two hands give any score, so these come first.
        (seen.copy_of, "reject", ("copy",)),
        (seen.resembles, "review", ("possible_copy",)),
        (seen.too_simple, "review", ("too_simple", *poor_view)),
        (not seen.references_agree, "review", ("references_disagree", *poor_view)),
        (seen.unfamiliar_ink, "review", ("unfamiliar_ink", *poor_view)),
        (is_high and seen.resemblance <= _AKIN, "review", ("loose_references",)),
        (is_high, "accept", ()),
        # What could not be seen properly is never evidence against a person.
        (poor_view, "review", poor_view),
        (not is_low, "review", ("inconclusive",)),
        (seen.unerased_score > thresholds.reject, "review", ("cluttered",)),
        (not is_attempt and seen.left_out_name_match > _SAME_NAME, "review", ("like_left_out",)),
        (not is_attempt, "reject", ("other_hand",)),
        (True, "reject", ("unlike",)),
    ]
    decision, reasons = next((decision, reasons) for applies, decision, reasons in table if applies)
    return Ruling(decision, reasons, seen, thresholds)


def decide_document(rulings: Sequence[Ruling]) -> Ruling:
    """The decision on a document, which points at the signature that it rests on."""
    rulings = sorted(rulings, key=lambda each: each.comparison.likeness, reverse=True)
    accepted = [each for each in rulings if each.decision == "accept"]
    doubted = [each for each in rulings if each.decision == "review"]
    rejected = [each for each in rulings if each.decision == "reject"]
    if accepted:
        if rival := _rival(accepted, [each for each in rulings if each.is_attempt]):
            return rival._replace(decision="review", reasons=("another_attempt",))
        return accepted[0]
    if not rejected:
        return next((each for each in doubted if each.is_attempt), doubted[0])
    against = next((each for each in rejected if each.is_attempt), rejected[0])
    return next((each for each in doubted if _may_be_the_writers(each, against)), against)


def _rival(accepted: Sequence[Ruling], attempts: Sequence[Ruling]) -> Ruling | None:
    """The attempt that keeps a document with an accepted signature from being accepted."""
    if copies := [each for each in attempts if _may_be_a_copy(each)]:
        return copies[0]
    # An attempt whose own ink was seen poorly says nothing against one that was seen well.
    if any(map(_is_legible, accepted)):
        attempts = list(filter(_is_legible, attempts))
    margins = [each.score - each.thresholds.accept for each in attempts]
    worst = attempts[margins.index(min(margins))]
    # The best of many attempts would favour a forger, whereas their mean does not.
    return worst if worst.score < 0 or fmean(margins) < 0 else None


def _may_be_the_writers(doubted: Ruling, rejected: Ruling) -> bool:
    """Whether the writer may have signed in the ``doubted`` place, and not in the ``rejected``."""
    seen = doubted.comparison
    lead = seen.likeness - rejected.comparison.likeness
    is_forged = "unlike" in rejected.reasons
    # Neither another party's signature nor a mark that is even less alike excuses a forgery.
    if is_forged and (lead <= 0 or (not doubted.is_attempt and "inconclusive" in doubted.reasons)):
        return False
    return (
        doubted.is_attempt
        or "like_left_out" in doubted.reasons
        or max(seen.score, seen.unerased_score) > doubted.thresholds.reject
        or lead > _CLEAR_LEAD
    )


def _bears_the_name(seen: Comparison) -> bool:
    return seen.name_match > _SAME_NAME or (seen.score > 0 and seen.resemblance > _AKIN)


def _may_be_a_copy(ruling: Ruling) -> bool:
    return bool(ruling.comparison.copy_of or ruling.comparison.resembles)


def _is_legible(ruling: Ruling) -> bool:
    seen = ruling.comparison
    return not (seen.cluttered or seen.small or seen.blurred)


def _poor_view(seen: Comparison) -> tuple[Reason, ...]:
    faults: dict[Reason, bool] = {
        "cluttered": seen.cluttered or seen.crowded,
        "low_resolution": seen.small,
        "blurred": seen.blurred,
        "cut_off": seen.cut_off,
        "tilted": seen.tilted,
    }
    return tuple(reason for reason, is_present in faults.items() if is_present)
