"""What ``rdv verify``, ``enroll`` and ``identify`` do and say."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rdv_torch.errors import ImageError, InputError, failure
from rdv_torch.text import counted
from rdv_torch.verification import wording
from rdv_torch.verification.gallery import Gallery, writer_name
from rdv_torch.verification.registry import Registry
from rdv_torch.verification.scans import Scan, files_in
from rdv_torch.verification.verifier import Verdict, Verifier


class Reply(NamedTuple):
    """The same answer for programs and for people, and the files that could not be used."""

    document: Any
    lines: list[str]
    errors: Sequence[Exception] = ()
    rejected: bool = False


class Files(NamedTuple):
    """Files and folders, and where in each image the signature is."""

    places: Sequence[Path]
    page: int | None = None
    crop: Sequence[int] | None = None

    def open(self) -> list[Scan | ImageError]:
        found: list[Scan | ImageError] = []
        for place in self.places:
            try:
                found += [self._open(path) for path in files_in(place)]
            except ImageError as error:
                found.append(error)
        return found

    def _open(self, path: Path) -> Scan | ImageError:
        try:
            return Scan.open(path, self.page, self.crop)
        except ImageError as error:
            return error


def verify(
    verifier: Verifier,
    questions: Files,
    references: Files | tuple[Path, str],
    far: float | None,
    report: Path | None,
) -> Reply:
    """``references`` are files, or a gallery and a writer."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so {report} should end in .html")
    if isinstance(references, Files):
        known, unusable = _usable(references.open())
    else:
        with Gallery(references[0]) as gallery:
            known, unusable = gallery.scans(references[1]), []
    enrolment, calibration = verifier.enroll(known), verifier.model.calibration
    notes = wording.about_references(enrolment, verifier.odd_references(enrolment))
    document, lines, judged, errors = [], [], [], list(unusable)
    for scan in questions.open():
        if isinstance(scan, ImageError):
            errors.append(scan)
            document.append(failure(scan.name, str(scan)))
            continue
        verdict = verifier.verify(scan, enrolment, far)
        judged.append((scan, verdict))
        warnings = [*map(str, unusable), *notes]
        document.append(
            _row(verdict) | {"model": verifier.model.version, "reference_warnings": warnings}
        )
        lines.append(f"{scan.name}: {wording.decision(verdict).upper()}")
        lines += [f"  {line}" for line in wording.evidence(verdict, calibration)]
    if judged:
        lines += ["", *notes, *wording.reliability(judged[0][1], calibration)]
    if report:
        from rdv_torch.verification.evidence import write_evidence

        try:
            write_evidence(report, verifier, enrolment, judged, errors)
            lines.append(f"The evidence is in {report}")
        except OSError as error:
            errors.append(ImageError(str(report), f"cannot be written ({error.strerror})"))
    return Reply(document, lines, errors, not all(verdict for _, verdict in judged))


def enroll(verifier: Verifier, path: Path, writer: str, references: Files) -> Reply:
    name, (scans, errors) = writer_name(writer), _usable(references.open())
    with Gallery(path, create=True) as gallery:
        enrolment = Registry(gallery, verifier).enroll(name, scans)
    count, odd = len(enrolment.scans), verifier.odd_references(enrolment)
    document = {"writer": name, "references": count, "repeats": enrolment.repeats, "odd": odd}
    document["errors"] = [failure(error.name, str(error)) for error in errors]
    line = f"{name} now has {counted(count, 'reference')} in {path}."
    return Reply(document, [line, *wording.about_references(enrolment, odd)], errors)


def identify(verifier: Verifier, path: Path, scan: Scan, far: float | None, top: int) -> Reply:
    with Gallery(path) as gallery:
        candidates = Registry(gallery, verifier).identify(scan, far, top)
    document = [{"writer": writer, **_row(verdict)} for writer, verdict in candidates]
    return Reply(document, wording.ranking(candidates))


def _row(verdict: Verdict) -> dict[str, Any]:
    plain = ("file", "accepted", "score", "threshold", "copy", "copy_of", "references")
    return {
        **{name: getattr(verdict, name) for name in plain},
        "strength": wording.strength(verdict),
        "error_rates": {name: rates._asdict() for name, rates in verdict.error_rates.items()},
    }


def _usable(opened: Sequence[Scan | ImageError]) -> tuple[list[Scan], list[ImageError]]:
    scans = [each for each in opened if isinstance(each, Scan)]
    errors = [each for each in opened if isinstance(each, ImageError)]
    if not scans:
        raise InputError(f"no reference can be used: {'; '.join(map(str, errors))}")
    return scans, errors
