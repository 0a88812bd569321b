"""A verdict in plain words, for the terminal and the evidence page alike."""

from collections.abc import Iterable, Sequence

from rdv_torch.documents.decoding import Box
from rdv_torch.gallery.registry import Candidate
from rdv_torch.text import counted
from rdv_torch.verification.calibration import Calibration, ErrorRates
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.verdicts import Reason, Verdict

NEVER_MEASURED = (
    "Never measured: a writer who disguises the signature, and change with age or illness."
)

#: The least size of a log₁₀ likelihood ratio for each word.
STRENGTHS = ((2.0, "strong"), (1.0, "moderate"), (0.5, "weak"))
_DECISIONS = {"accept": "accepted", "review": "needs review", "reject": "rejected"}
_DOUBTS: dict[Reason, str] = {
    "cluttered": "Print, a stamp or other writing is in the way, so a low score says nothing.",
    "missed_signature": "Another mark on the page may be this writer's; choose it with a crop.",
    "low_resolution": "A signature has too few pixels, so a low score says nothing; scan it finer.",
    "references_disagree": "The references are not of one hand, so no score can be trusted.",
    "loose_references": "The references vary so much that a stranger's signature can fit as well.",
    "like_left_out": "It is most like a reference that was left out; check whose that one is.",
}
#: What the built-in model's collections are, for someone who has never heard of them.
_COLLECTIONS = {
    "cedar": "American names",
    "bengali": "names in Bengali script",
    "hindi": "names in Hindi",
    "dutch": "quick Dutch flourishes",
    "ssbi": "signatures in changing pens",
    "letters": "letters signed years apart",
    "tablet": "a tablet against paper",
}


def decision(verdict: Verdict) -> str:
    return "rejected as a copy" if verdict.copy else _DECISIONS[verdict.decision]


def strength(verdict: Verdict) -> str:
    if verdict.copy:
        return "none"
    return next((word for least, word in STRENGTHS if abs(verdict.score) >= least), "inconclusive")


def place(page: int, box: Box) -> str:
    """The box is spelled as a crop takes it."""
    return f"page {page}, box {','.join(map(str, box))}"


def collection(name: str) -> str:
    return f"{_COLLECTIONS[name]} ({name})" if name in _COLLECTIONS else name


def evidence(verdict: Verdict, calibration: Calibration) -> list[str]:
    """What the score means, and what was judged."""
    turned = f", turned {verdict.turn}° clockwise" if verdict.turn else ""
    judged = [f"Judged the signature on {place(verdict.page, verdict.box)}{turned}."]
    judged += [
        f"Less like this writer: {place(other.page, other.box)}." for other in verdict.others
    ]
    if verdict.copy:
        return [
            f"It lies on {verdict.copy_of} more closely than a hand repeats itself, so it is that "
            "same signature, pasted or scanned again.",
            *judged,
        ]
    doubts = [_DOUBTS[reason] for reason in verdict.reasons if reason in _DOUBTS]
    if verdict.resembles:
        doubts.append(
            f"It lies on {verdict.resembles} unusually closely, and may be a copy of it; "
            "look at the original document."
        )
    ratio = [] if doubts and not verdict.score else _ratio(verdict, calibration)
    return [*doubts, *ratio, *judged]


def _ratio(verdict: Verdict, calibration: Calibration) -> list[str]:
    score, word, (accept, reject) = verdict.score, strength(verdict), verdict.thresholds
    capped = score in calibration.scale(verdict.references).caps
    times = f"{'at least' if capped else 'about'} {float(f'{10 ** abs(score):.2g}'):,g} times"
    rival = "a skilled forger" if calibration.against == "skilled" else "another writer"
    if score >= 0:
        likelier = f"from this writer as from {rival}"
    else:
        likelier = "if it is a forgery or a disguise as if this writer signed as usual"
    opening = (
        "The evidence is inconclusive" if word == "inconclusive" else f"{word.title()} evidence"
    )
    return [
        f"{opening}: such a signature is {times} as likely {likelier}.",
        f"Score {score:+.2f} from {counted(verdict.references, 'reference')}; "
        f"{accept:+.2f} or more is accepted, and {reject:+.2f} or less rejected.",
    ]


def mistakes(rates: ErrorRates, calibration: Calibration) -> str:
    rivals = "skilled forgeries" if calibration.against == "skilled" else "other writers"
    accepted = "" if rates.far is None else f"about {rates.far:.1f}% of {rivals} accepted; "
    return (
        f"{accepted}{rates.frr:.1f}% of genuine signatures not accepted, and "
        f"{rates.genuine_rejected:.1f}% rejected"
    )


def reliability(verdict: Verdict, calibration: Calibration) -> list[str]:
    """How often such decisions were wrong, from the best collection to the worst."""
    count = counted(calibration.measured_count(verdict.references), "reference")
    rates, skilled = verdict.error_rates, calibration.against == "skilled"
    rivals = "skilled forgeries" if skilled else "other writers"
    ranges = {
        f"of {rivals} were accepted": ((r.far, n) for n, r in rates.items() if r.far is not None),
        "of genuine signatures were rejected": ((r.genuine_rejected, n) for n, r in rates.items()),
        "of genuine signatures were not accepted": ((r.frr, n) for n, r in rates.items()),
    }
    lines = [f"In tests with {count} at these thresholds:"]
    lines += [f"  {_range(shares, what)}" for what, shares in ranges.items()]
    if not skilled:
        lines.append("This model never saw a skilled forgery, and may accept many.")
    return [*lines, NEVER_MEASURED]


def _range(shares: Iterable[tuple[float, str]], what: str) -> str:
    ordered = sorted(shares)
    (least, _), (most, worst) = ordered[0], ordered[-1]
    if len(ordered) == 1:
        return f"about {most:.1f}% {what}, on {collection(worst)}"
    return f"{least:.1f} to {most:.1f}% {what}, the most among {collection(worst)}"


def about_references(enrolment: Enrolment) -> list[str]:
    return [
        *(f"{name} repeats {first}, and counts once." for name, first in enrolment.repeats.items()),
        *(
            f"{exhibit.name} does not resemble the other references (score {score:+.2f}), and was "
            "left out; check whose it is."
            for exhibit, score in enrolment.left_out.items()
        ),
        *(
            f"The signature on {each.file}, {place(each.page, each.box)}, is taken for another "
            "person's, and was not used."
            for each in enrolment.co_signers
        ),
        *(f"{name} is also a reference of {other}." for name, other in enrolment.held_by.items()),
        *([] if enrolment.agree else ["The references are not of one hand; check whose they are."]),
    ]


def ranking(candidates: Sequence[Candidate]) -> list[str]:
    writer, best = candidates[0]
    if best.copy:
        opening = f"{best.file} is a copy of {best.copy_of}, a reference of {writer}."
    elif fitting := [name for name, verdict in candidates if verdict.accepted]:
        opening = f"{best.file} fits {', '.join(fitting)}."
    else:
        opening = f"{best.file} fits no enrolled writer."
    rows = [
        f"  {verdict.score:+.2f}  {decision(verdict)}  {name}  ({place(verdict.page, verdict.box)})"
        for name, verdict in candidates
    ]
    notes = [
        f"{reference} of {name} is unlike that writer's other references, and was left out."
        for name, verdict in candidates
        for reference in verdict.left_out
    ]
    return [opening, *rows, *notes]
