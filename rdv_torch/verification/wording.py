"""A verdict in plain words, for the terminal and the evidence page alike."""

from collections.abc import Sequence

from rdv_torch.text import counted
from rdv_torch.verification.calibration import Calibration, ErrorRates
from rdv_torch.verification.registry import Candidate
from rdv_torch.verification.verifier import Enrolment, Verdict

NEVER_MEASURED = (
    "Never measured: a writer who disguises the signature, and change with age or illness."
)

#: The least size of a log₁₀ likelihood ratio for each word.
_STRENGTHS = ((2.0, "strong"), (1.0, "moderate"), (0.5, "weak"))


def decision(verdict: Verdict) -> str:
    if verdict.copy:
        return "rejected as a copy"
    return "accepted" if verdict.accepted else "rejected"


def strength(verdict: Verdict) -> str:
    if verdict.copy:
        return "none"
    return next((word for least, word in _STRENGTHS if abs(verdict.score) >= least), "inconclusive")


def evidence(verdict: Verdict, calibration: Calibration) -> list[str]:
    """What the score means."""
    if verdict.copy:
        return [
            f"It lies on {verdict.copy_of} more closely than a hand repeats itself, so it is that "
            "same signature, pasted or scanned again."
        ]
    score, word = verdict.score, strength(verdict)
    rival = "a skilled forger" if calibration.against == "skilled" else "another writer"
    favoured, other = ("this writer", rival) if score >= 0 else (rival, "this writer")
    capped = score in calibration.scale(verdict.references).caps
    ratio = f"{'at least' if capped else 'about'} {float(f'{10 ** abs(score):.2g}'):,g} times"
    opening = (
        "The evidence is inconclusive" if word == "inconclusive" else f"{word.title()} evidence"
    )
    return [
        f"{opening}: such a signature is {ratio} as likely from {favoured} as from {other}.",
        f"Score {score:+.2f} against the threshold {verdict.threshold:+.2f}, from "
        f"{counted(verdict.references, 'reference')}.",
    ]


def mistakes(rates: ErrorRates, calibration: Calibration) -> str:
    rivals = "skilled forgeries" if calibration.against == "skilled" else "other writers"
    return (
        f"about {rates.far:.1f}% of {rivals} accepted, "
        f"{rates.frr:.1f}% of genuine signatures rejected"
    )


def reliability(verdict: Verdict, calibration: Calibration) -> list[str]:
    """How often such decisions were wrong, and on which collections."""
    count = counted(calibration.measured_count(verdict.references), "reference")
    lines = [f"Measured with {count} at this threshold:"] + [
        f"  {name} ({counted(calibration.collections[name]['writers'], 'writer')}): "
        f"{mistakes(rates, calibration)}"
        for name, rates in verdict.error_rates.items()
    ]
    if calibration.against != "skilled":
        lines.append("This model never saw a skilled forgery, and may accept many.")
    return [*lines, NEVER_MEASURED]


def about_references(enrolment: Enrolment, odd: dict[str, float]) -> list[str]:
    return [
        *(f"{name} repeats {first}, and counts once." for name, first in enrolment.repeats.items()),
        *(
            f"{name} does not resemble the other references (score {score:+.2f}); check that it is "
            "this writer's."
            for name, score in odd.items()
        ),
    ]


def ranking(candidates: Sequence[Candidate]) -> list[str]:
    writer, best = candidates[0]
    if best.copy:
        opening = f"{best.file} is a copy of {best.copy_of}, a reference of {writer}."
    elif fitting := [name for name, verdict in candidates if verdict.accepted]:
        opening = f"{best.file} fits {', '.join(fitting)}."
    else:
        opening = f"{best.file} fits no enrolled writer."
    rows = (f"  {verdict.score:+.2f}  {decision(verdict)}  {name}" for name, verdict in candidates)
    return [opening, *rows]
