"""The sentences that a verdict carries. They are no part of a model's version."""

from collections.abc import Callable, Sequence

from rdv_torch.text import counted
from rdv_torch.verification.calibration import Calibration
from rdv_torch.verification.copies import LEAST_COMPLEXITY
from rdv_torch.verification.decision import Reason, Ruling
from rdv_torch.verification.enrolment import Enrolment

#: The least size of a log₁₀ likelihood ratio for each word.
STRENGTHS = ((2.0, "strong"), (1.0, "moderate"), (0.5, "weak"))

_DECISIONS = {"accept": "accepted", "review": "needs review", "reject": "rejected"}
#: With any of these reasons, no conclusion is drawn from the score.
_WITHHOLDING: dict[Reason, str] = {
    "copy": "It lies on {copy_of} more closely than a hand repeats itself, so it is that same "
    "signature, pasted or scanned again.",
    "possible_copy": "It lies on {resembles} unusually closely, and may be a copy of it; look at "
    "the original document.",
    "other_hand": "No signature on the document was recognised as this writer's{besides}, so the "
    "writer seems not to have signed it.",
    "another_attempt": "Although {accepted} would be accepted, {judged} is in this writer's name "
    "too, and {fault}.",
    "cluttered": "Print, a stamp or other writing is in the way, so a low score says nothing.",
    "missed_signature": "The writer may have made {judged}; choose it with a crop.",
    "low_resolution": "A signature has too few pixels, so a low score says nothing; scan it finer.",
    "blurred": "A signature is blurred, so a low score says nothing; take the picture again, with "
    "the camera held still.",
    "cut_off": "A part of the signature seems to be missing, so a low score says nothing; widen "
    "the box, or take the picture again with the whole signature in it.",
    "tilted": "The signature looks as if it were seen from a slant, so a low score says nothing; "
    "take the picture again from straight above.",
    "too_simple": "The signature or its references are as simple as a cross, a line or plain "
    "initials, which anyone can repeat; ask for a full signature.",
    "unfamiliar_ink": "This model reads the ink, and was calibrated on other pens or another "
    "scanner, so no score can be trusted; use the built-in model, or fit one on such scans.",
    "references_disagree": "The references are not of one hand, so no score can be trusted.",
    "loose_references": "The references vary so much that a stranger's signature can fit as well.",
    "like_left_out": "It is most like a reference that was left out; check whose that one is.",
}


def sentences(ruling: Ruling, others: Sequence[Ruling], calibration: Calibration) -> list[str]:
    """Why a document got its ``ruling``, and what became of its ``others`` signatures."""
    turn = ruling.comparison.whole_turn
    turned = f", turned {turn}° clockwise" if turn else ""
    judged = (
        "The closest signature is" if "other_hand" in ruling.reasons else "Judged the signature"
    )
    return [
        *grounds(ruling, others, calibration, _by_its_box),
        f"{judged} on {place(ruling.page, ruling.box)}{turned}.",
        *(f"Also on {place(other.page, other.box)}: {summary(other)}." for other in others),
    ]


def grounds(
    ruling: Ruling,
    others: Sequence[Ruling],
    calibration: Calibration,
    name: Callable[[Ruling], str],
) -> list[str]:
    """The doubts that withhold a conclusion, or else the score. ``name`` names a signature."""
    seen = ruling.comparison
    is_shared = seen.other_party and seen.score > 0
    details = {
        "judged": name(ruling),
        "copy_of": seen.copy_of,
        "resembles": seen.resembles,
        "accepted": next((name(other) for other in others if other.decision == "accept"), None),
        "fault": _fault(ruling),
        "besides": f", except one that is counted for {seen.other_party}" if is_shared else "",
    }
    withheld = [_WITHHOLDING[r].format(**details) for r in ruling.reasons if r in _WITHHOLDING]
    return withheld or _ratio(ruling, calibration)


def decision(ruling: Ruling) -> str:
    return "rejected as a copy" if "copy" in ruling.reasons else _DECISIONS[ruling.decision]


def summary(ruling: Ruling) -> str:
    """What one of a document's signatures is to this writer."""
    if party := ruling.comparison.other_party:
        return f"the signature of {party}"
    if ruling.is_attempt:
        return f"in this writer's name, {decision(ruling)}"
    return "another person's signature" if ruling.decision == "reject" else "an unclear mark"


def strength(ruling: Ruling) -> str:
    """How strong the evidence is, or ``none`` if no conclusion is drawn from the score."""
    if any(reason in _WITHHOLDING for reason in ruling.reasons):
        return "none"
    return next((word for least, word in STRENGTHS if abs(ruling.score) >= least), "inconclusive")


def support(strength: str, score: float) -> str:
    """A ``strength`` in words, with the side that the score takes.

    >>> support("moderate", 1.3), support("weak", -0.7)
    ('moderate support for the writer', 'weak support for another hand')
    """
    sided = f"{strength} support for {'the writer' if score > 0 else 'another hand'}"
    return {"none": "no conclusion", "inconclusive": "no support either way"}.get(strength, sided)


def place(page: int, box: Sequence[int]) -> str:
    """The box is spelled as a crop takes it."""
    return f"page {page}, box {','.join(map(str, box))}"


def about_references(enrolment: Enrolment) -> list[str]:
    return [
        *(f"{name} repeats {first}, and counts once." for name, first in enrolment.repeats.items()),
        *(
            f"{reference.name} does not resemble the other references (score {score:+.2f}), and "
            "was left out; check whose it is."
            for reference, score in enrolment.left_out.items()
        ),
        *(
            f"{each.name}, on page {each.page}, is taken for another person's, and was not used."
            for each in enrolment.co_signers
        ),
        *(
            f"{reference.name} is too simple: anyone can repeat a cross, a line or plain initials, "
            "so no such signature is ever accepted."
            for reference, complexity in enrolment.complexities.items()
            if complexity < LEAST_COMPLEXITY
        ),
        *(f"{name} is also a reference of {other}." for name, other in enrolment.held_by.items()),
        *([] if enrolment.agree else ["The references are not of one hand; check whose they are."]),
    ]


def _by_its_box(ruling: Ruling) -> str:
    kind = "mark" if ruling.comparison.signature.passed_over else "signature"
    return f"the {kind} on {place(ruling.page, ruling.box)}"


def _fault(attempt: Ruling) -> str:
    if attempt.comparison.copy_of:
        return f"is a copy of {attempt.comparison.copy_of}"
    if attempt.comparison.resembles:
        return f"may be a copy of {attempt.comparison.resembles}"
    return f"scores only {attempt.score:+.2f}"


def _ratio(ruling: Ruling, calibration: Calibration) -> list[str]:
    score, word, (accept, reject) = ruling.score, strength(ruling), ruling.thresholds
    references = len(ruling.comparison.form.signatures)
    capped = score in calibration.scale(references).caps
    times = f"{'at least' if capped else 'about'} {float(f'{10 ** abs(score):.2g}'):,g} times"
    rival = "a skilled forger" if calibration.against == "skilled" else "another writer"
    if score >= 0:
        likelier = f"from this writer as from {rival}"
    else:
        likelier = "from a forger, or in disguise, as in this writer's usual hand"
    return [
        f"{support(word, score).capitalize()}: such a signature is {times} as likely {likelier}.",
        f"Score {score:+.2f} from {counted(references, 'reference')}; "
        f"{accept:+.2f} or more is accepted, and {reject:+.2f} or less rejected.",
    ]
