"""What ``rdv verify``, ``enroll``, ``identify`` and ``find`` do and say."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from PIL import Image

from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging.files import read
from rdv_torch.imaging.preparation import Signature
from rdv_torch.storage import replacing_privately
from rdv_torch.text import counted
from rdv_torch.verification import wording
from rdv_torch.verification.enrolment import Enrolment, enrol
from rdv_torch.verification.folders import questions_in, references_in
from rdv_torch.verification.gallery import Gallery, writer_name
from rdv_torch.verification.registry import Registry
from rdv_torch.verification.scans import Exhibit, Scan, signatures_in
from rdv_torch.verification.verdicts import Verdict, unjudged
from rdv_torch.verification.verifier import Verifier

Result = TypeVar("Result")


@dataclass
class Reply:
    """The same answer for programs and for people, and the files that could not be used."""

    document: Any = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    all_accepted: bool = True


class Limits(NamedTuple):
    """The most wrong decisions of each kind, in percent, or None for the default."""

    far: float | None = None
    frr: float | None = None


class Files(NamedTuple):
    """Files and folders, and the page and the field of each file to search."""

    places: Sequence[Path]
    page: int | None = None
    crop: Sequence[int] | None = None

    def each(
        self, work: Callable[[Path], Result], but: Path | None = None
    ) -> Iterator[Result | ImageError]:
        """``work`` on every file, one at a time, so that memory does not grow with their number.

        The files are listed at once, so that none that the command itself writes is among them.
        """
        skipped = but and but.absolute()
        listed = [path for place in self.places for path in questions_in(place)]
        paths = [p for p in listed if isinstance(p, ImageError) or p.absolute() != skipped]
        return (path if isinstance(path, ImageError) else _attempt(work, path) for path in paths)

    def scan(self, path: Path) -> Scan:
        return Scan.open(path, self.page, self.crop)

    def as_references(self) -> tuple[list[Sequence[Exhibit]], list[ImageError]]:
        """The signatures on each usable document, and what is wrong with the others."""
        found: list[Sequence[Exhibit] | ImageError] = []
        for place in self.places:
            paths = _attempt(references_in, place)
            if isinstance(paths, ImageError):
                found.append(paths)
            else:
                found += [_attempt(lambda path: self.scan(path).exhibits, path) for path in paths]
        errors = [each for each in found if isinstance(each, ImageError)]
        if len(errors) == len(found):
            raise InputError(f"no reference can be used: {'; '.join(map(str, errors))}")
        return [each for each in found if not isinstance(each, ImageError)], errors


def verify(
    verifier: Verifier,
    questions: Files,
    references: Files | tuple[Path, str],
    limits: Limits,
    report: Path | None,
    two_forms: bool = False,
) -> Reply:
    """``references`` are files, or a gallery and a writer."""
    if report:
        from rdv_torch.verification import evidence

        evidence.require_replaceable(report)
    enrolment, unusable = _enrolment(verifier, references, two_forms)
    calibration, notes = verifier.model.calibration, wording.about_references(enrolment)
    reply, closing = Reply(errors=[*map(str, unusable)]), list[str]()
    shared = {"model": verifier.model.version, "reference_warnings": [*reply.errors, *notes]}

    scans = questions.each(questions.scan, but=report)

    def judge() -> Iterator[tuple[Scan, Verdict]]:
        for scan in scans:
            if isinstance(scan, ImageError):
                reply.errors.append(str(scan))
                reply.document.append(unjudged(scan.name, scan))
                continue
            verdict = verifier.verify(scan, enrolment, *limits)
            reply.all_accepted &= verdict.accepted
            reply.document.append(_row(verdict) | shared)
            reply.lines.append(f"{scan.name}: {wording.decision(verdict).upper()}")
            reply.lines += [f"  {line}" for line in wording.evidence(verdict, calibration)]
            closing[:] = ["", *notes, *wording.reliability(verdict, calibration)]
            yield scan, verdict

    judged = judge()
    if report:
        try:
            evidence.write_evidence(report, verifier, enrolment, judged, reply.errors)
            closing.append(f"The evidence is in {report}")
        except OSError as error:
            reply.errors.append(f"{report}: cannot be written ({error.strerror})")
    deque(judged, maxlen=0)  # whatever the report has not asked for
    reply.lines += closing
    return reply


def enroll(
    verifier: Verifier, path: Path, writer: str, references: Files, two_forms: bool = False
) -> Reply:
    name, (documents, errors) = writer_name(writer), references.as_references()
    with Gallery(path, create=True) as gallery:
        enrolment = Registry(gallery, verifier).add(name, documents, two_forms, strict=False)
        stored = gallery.writers()[name]
    errors += enrolment.unusable
    document = {
        "writer": name,
        "references": stored,
        "forms": len(enrolment.forms),
        "repeats": enrolment.repeats,
        "odd": {exhibit.name: score for exhibit, score in enrolment.left_out.items()},
        "co_signers": [
            {"file": e.file, "page": e.page, "box": e.box} for e in enrolment.co_signers
        ],
        "held_by": enrolment.held_by,
        "errors": [unjudged(error.name, error) for error in errors],
    }
    line = f"{name} now has {counted(stored, 'reference')} in {path}."
    return Reply(document, [line, *wording.about_references(enrolment)], [*map(str, errors)])


def identify(verifier: Verifier, path: Path, scan: Scan, limits: Limits, top: int) -> Reply:
    with Gallery(path) as gallery:
        candidates = Registry(gallery, verifier).identify(scan, limits.far, top, limits.frr)
    document = [{"writer": writer, **_row(verdict)} for writer, verdict in candidates]
    return Reply(document, wording.ranking(candidates))


def find(files: Files, folder: Path | None) -> Reply:
    """List every signature, and save its clean ink in ``folder``."""

    def search(path: Path) -> tuple[Path, list[Signature]]:
        name, content = read(path)
        return path, signatures_in(content, name, files.page, files.crop)

    reply = Reply()
    for found in files.each(search):
        if isinstance(found, ImageError):
            reply.errors.append(str(found))
            continue
        path, signatures = found
        if not signatures:
            reply.lines.append(f"{path}: no signature")
        for signature in signatures:
            page, box, confidence = signature.page, signature.box, round(signature.confidence, 3)
            row = {"file": str(path), "page": page, "box": box, "confidence": confidence}
            line = f"{path}: {wording.place(page, box)}, confidence {confidence:.2f}"
            if folder:
                row["ink"] = str(_save_ink(signature, folder, path.stem))
                line += f", saved as {row['ink']}"
            reply.document.append(row)
            reply.lines.append(line)
    return reply


def _save_ink(signature: Signature, folder: Path, stem: str) -> Path:
    """Under the first name that is free."""
    names = (folder / f"{stem}_page{signature.page}_{number}.png" for number in count(1))
    path = next(name for name in names if not name.exists())
    with replacing_privately(path) as draft:
        Image.fromarray(~signature.ink.darkness).save(draft)
    return path


def _enrolment(
    verifier: Verifier, references: Files | tuple[Path, str], two_forms: bool
) -> tuple[Enrolment, Iterable[ImageError]]:
    if isinstance(references, Files):
        documents, errors = references.as_references()
        enrolment = enrol(verifier.model, documents, two_forms)
        return enrolment, [*errors, *enrolment.unusable]
    path, writer = references
    with Gallery(path) as gallery:
        return Registry(gallery, verifier).references(writer), []


def _attempt(work: Callable[[Path], Result], path: Path) -> Result | ImageError:
    try:
        return work(path)
    except ImageError as error:
        return type(error)(error.name, error.reason)  # without the frames that hold its pixels
    except MemoryError:
        return ImageError(str(path), "needs more memory than is free; crop or reduce it")


def _row(verdict: Verdict) -> dict[str, Any]:
    return verdict.as_json() | {"strength": wording.strength(verdict)}
