"""What the terminal and the evidence page say around a verdict's own sentences."""

from collections.abc import Iterable, Sequence

from rdv_torch.text import counted, plain
from rdv_torch.verification import JointVerdict, Verdict
from rdv_torch.verification.authority import MandateVerdict, signers_of
from rdv_torch.verification.calibration import Calibration, ErrorRates
from rdv_torch.verification.explanation import decision, place

NEVER_MEASURED = (
    "Never measured: a writer who disguises the signature, and change with age or illness."
)

#: What the built-in model's collections are, for someone who has never heard of them.
_COLLECTIONS = {
    "cedar": "American names",
    "bengali": "names in Bengali script",
    "hindi": "names in Hindi",
    "dutch": "quick Dutch flourishes",
    "ssbi": "signatures in changing pens",
    "pads": "a pen on a signature pad",
    "pads_without_pressure": "a signature pad that senses no pressure",
    "letters": "letters signed years apart",
    "tablet": "a tablet against paper",
}


def judged(verdict: JointVerdict | MandateVerdict) -> list[str]:
    """The decision on a document and why; with several parties, also who signed on which page."""
    joint, worst = signers_of(verdict), verdict.parties[verdict.writer]
    ruling, lines = worst.ruling, []
    if isinstance(verdict, MandateVerdict):
        ruling = ruling._replace(decision=verdict.decision, reasons=verdict.reasons)
        lines = verdict.explanation
    if len(joint.parties) > 1:
        lines += _by_party_and_page(joint)
    for name, own in joint.parties.items():
        is_alone = len(verdict.parties) == 1
        lines += own.explanation if is_alone else [f"{name}:", *_indented(own.explanation)]
    return [f"{worst.file}: {decision(ruling).upper()}", *_indented(lines)]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _by_party_and_page(joint: JointVerdict) -> list[str]:
    """A table with a column for each page that bears a signature."""
    pages = sorted({ruling.page for ruling in joint.parties[joint.writer].signatures})
    rows = [["party", "verdict", *(f"page {page}" for page in pages)]]
    for name, verdict in joint.parties.items():
        attempts = [ruling for ruling in verdict.signatures if ruling.is_attempt]
        cells = [", ".join(decision(r) for r in attempts if r.page == page) for page in pages]
        overall = "not signed" if "other_hand" in verdict.reasons else decision(verdict.ruling)
        rows.append([plain(name), overall, *(cell or "-" for cell in cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def collection(name: str) -> str:
    """Its plain name. One of a user's own is called as they called it."""
    return _COLLECTIONS.get(name, name)


def mistakes(rates: ErrorRates, calibration: Calibration) -> str:
    rivals = "skilled forgeries" if calibration.against == "skilled" else "other writers"
    accepted = "" if rates.far is None else f"about {rates.far:.1f}% of {rivals} accepted; "
    return (
        f"{accepted}{rates.frr:.1f}% of genuine signatures not accepted, and "
        f"{rates.genuine_rejected:.1f}% rejected"
    )


def reliability(verdict: Verdict) -> list[str]:
    """How often such decisions were wrong, from the best collection to the worst."""
    calibration = verdict.model.calibration
    count = counted(calibration.measured_count(verdict.references), "reference")
    rates, skilled = verdict.error_rates, calibration.against == "skilled"
    rivals = "skilled forgeries" if skilled else "other writers"
    ranges = {
        f"of {rivals} were accepted": ((r.far, n) for n, r in rates.items() if r.far is not None),
        "of genuine signatures were rejected": ((r.genuine_rejected, n) for n, r in rates.items()),
        "were rejected or sent to review": ((r.frr, n) for n, r in rates.items()),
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
    return f"{least:.1f} to {most:.1f}% {what}, highest for {collection(worst)}"


def ranking(candidates: Sequence[tuple[str, Verdict]]) -> list[str]:
    writer, best = candidates[0]
    if best.copy:
        opening = f"{best.file} is a copy of {best.copy_of}, a reference of {writer}."
    elif fitting := [name for name, verdict in candidates if verdict.accepted]:
        opening = f"{best.file} fits {', '.join(fitting)}."
    else:
        opening = f"{best.file} fits no enrolled writer."
    rows = [
        f"  {own.score:+.2f}  {decision(own.ruling)}  {name}  ({place(own.page, own.box)})"
        for name, own in candidates
    ]
    notes = [
        f"{reference} of {name} is unlike that writer's other references, and was left out."
        for name, verdict in candidates
        for reference in verdict.left_out
    ]
    return [opening, *rows, *notes]
