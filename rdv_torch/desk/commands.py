"""What ``rdv verify`` and ``rdv find`` do and say."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from PIL import Image

from rdv_torch import pages
from rdv_torch.compute import map_documents
from rdv_torch.desk.sources import Source, attempt
from rdv_torch.errors import ImageError
from rdv_torch.finder.scan import Scan
from rdv_torch.finder.signature import Signature
from rdv_torch.reporting import answers, evidence, wording
from rdv_torch.storage import replacing_privately
from rdv_torch.verification import JointVerdict, Verifier
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.explanation import about_references, place
from rdv_torch.verification.signers import Requirement
from rdv_torch.verification.verifier import Limits

#: A report of more characters than this waits on disk until it is whole.
_REPORT_IN_MEMORY = 2**25


@dataclass
class Reply:
    """The same answer for programs and for people, and the files that could not be used."""

    document: Any = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    all_accepted: bool = True


def verify(
    verifier: Verifier,
    questions: Iterable[Source | ImageError],
    requirement: Requirement,
    limits: Limits,
    report: evidence.Report | None = None,
) -> Reply:
    """Judge each question, and add it to the ``report``. Few questions are in memory at a time."""
    parties = requirement.parties
    reply = Reply(errors=[str(error) for own in parties.values() for error in own.unusable])
    reliability: list[str] = []

    def judged(source: Source) -> tuple[Scan, JointVerdict | MandateVerdict]:
        scan = source.scan()
        return scan, requirement.judge(verifier, scan.marks, limits)

    for outcome in map_documents(lambda source: attempt(judged, source), questions):
        if isinstance(outcome, ImageError):
            reply.errors.append(str(outcome))
            reply.document.append(answers.unjudged(outcome.name, outcome))
            continue
        scan, joint = outcome
        reply.all_accepted &= joint.accepted
        reply.document.append(joint.as_json())
        reply.lines += wording.judged(joint)
        reliability = wording.reliability(joint.parties[joint.writer])
        if report:
            report.add(scan, joint)
    if reliability:
        notes = [note for own in parties.values() for note in about_references(own)]
        reply.lines += ["", *notes, *reliability]
    return reply


def verify_with_report(
    verifier: Verifier,
    questions: Iterable[Source | ImageError],
    requirement: Requirement,
    limits: Limits,
    path: Path,
    case: evidence.Case,
) -> Reply:
    """``verify``, and write the evidence to ``path``."""
    pages.require_replaceable(path, evidence.TITLE)
    with SpooledTemporaryFile(
        _REPORT_IN_MEMORY, "w+", encoding="utf-8", errors="backslashreplace"
    ) as spool:
        report = evidence.Report(verifier.model, requirement.parties, case, spool)
        reply = verify(verifier, questions, requirement, limits, report)
        try:
            pages.write_privately(path, report.parts(reply.errors))
            reply.lines.append(f"The evidence is in {path}")
        except OSError as error:
            reply.errors.append(f"{path}: cannot be written ({error.strerror})")
    return reply


def find(questions: Iterable[Source | ImageError], folder: Path | None) -> Reply:
    """List all signatures and initials, and save their clean ink in ``folder``."""
    reply = Reply()
    for source in questions:
        signatures = attempt(Source.finds, source)
        if isinstance(signatures, ImageError):
            reply.errors.append(str(signatures))
            continue
        if not signatures:
            reply.lines.append(f"{source.name}: no signature")
        for signature in signatures:
            row = answers.found(signature)
            where = place(signature.page, signature.box)
            line = f"{source.name}: {row['kind']} on {where}, confidence {signature.confidence:.2f}"
            if folder:
                row["ink"] = str(_save_ink(signature, folder, Path(source.name).stem))
                line += f", saved as {row['ink']}"
            reply.document.append(row)
            reply.lines.append(line)
    return reply


def _save_ink(signature: Signature, folder: Path, stem: str) -> Path:
    """Under the first name that is free."""
    names = (folder / f"{stem}_page{signature.page}_{number}.png" for number in count(1))
    path = next(name for name in names if not name.exists())
    with replacing_privately(path) as draft:
        Image.fromarray(~signature.darkness()).save(draft)
    return path
