"""What ``rdv verify``, ``enroll``, ``identify``, ``find`` and ``references`` do and say."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from rdv_torch import pages
from rdv_torch.desk.judging import (
    Judgement,
    Limits,
    Source,
    attempt,
    enrol_once,
    judge,
    read_references,
)
from rdv_torch.errors import ImageError
from rdv_torch.finder.preparation import Signature
from rdv_torch.gallery.registry import Registry
from rdv_torch.gallery.store import Gallery, writer_name
from rdv_torch.reporting import answers, evidence, wording
from rdv_torch.storage import replacing_privately
from rdv_torch.text import counted
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.folders import questions_in, references_in
from rdv_torch.verification.scans import Exhibit, Scan
from rdv_torch.verification.verifier import Verifier

_NO_CASE = evidence.Case()


@dataclass
class Reply:
    """The same answer for programs and for people, and the files that could not be used."""

    document: Any = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    all_accepted: bool = True


class Files(NamedTuple):
    """Files and folders, and the page and the field of each file to search."""

    places: Sequence[Path]
    page: int | None = None
    crop: Sequence[int] | None = None

    def as_questions(self, but: Path | None = None) -> list[Source | ImageError]:
        """They are listed at once, so that no file that the command writes is among them."""
        skipped = but and but.absolute()
        listed = (path for place in self.places for path in questions_in(place))
        kept = (p for p in listed if isinstance(p, ImageError) or p.absolute() != skipped)
        return [attempt(self._source_of, path) for path in kept]

    def as_references(self) -> tuple[list[Sequence[Exhibit]], list[ImageError]]:
        """The signatures on each usable document, and what is wrong with the others."""
        return read_references(self.reference_sources())

    def reference_sources(self) -> Iterator[Source | ImageError]:
        for place in self.places:
            paths = attempt(references_in, place)
            yield from [paths] if isinstance(paths, ImageError) else map(self._source_of, paths)

    def _source_of(self, path: Path) -> Source:
        return Source(str(path), path, self.page, self.crop)


def verify(
    verifier: Verifier,
    questions: Files,
    references: Files | tuple[Path, str],
    limits: Limits,
    report: Path | None,
    two_forms: bool = False,
    case: evidence.Case = _NO_CASE,
) -> Reply:
    """``references`` are files, or a gallery and a writer. One question is in memory at a time."""
    if report:
        pages.require_replaceable(report, evidence.TITLE)
    enrolment, unusable = _enrolment(verifier, references, two_forms)
    calibration, notes = verifier.model.calibration, wording.about_references(enrolment)
    reply, closing = Reply(errors=[*map(str, unusable)]), list[str]()
    sources = questions.as_questions(but=report)

    def judge_each() -> Iterator[Judgement]:
        for source in sources:
            judgement = attempt(lambda each: judge(verifier, each, enrolment, limits), source)
            if isinstance(judgement, ImageError):
                reply.errors.append(str(judgement))
                reply.document.append(answers.unjudged(judgement.name, judgement))
                continue
            verdict, answer = judgement.verdict, answers.judged(judgement, unusable)
            reply.all_accepted &= verdict.accepted
            reply.document.append(answer)
            reply.lines.append(f"{verdict.file}: {wording.decision(verdict).upper()}")
            reply.lines += [f"  {line}" for line in answer["explanation"]]
            closing[:] = ["", *notes, *wording.reliability(verdict, calibration)]
            yield judgement

    judged = judge_each()
    if report:
        try:
            page = evidence.render(verifier, enrolment, judged, case, reply.errors)
            pages.write_privately(report, page)
            closing.append(f"The evidence is in {report}")
        except OSError as error:
            reply.errors.append(f"{report}: cannot be written ({error.strerror})")
    deque(judged, maxlen=0)  # whatever the report has not asked for
    reply.lines += closing
    return reply


def enroll(
    verifier: Verifier,
    path: Path,
    writer: str,
    references: Files,
    two_forms: bool = False,
    replaced: str | None = None,
) -> Reply:
    """The gallery is made only once there is something to put in it."""
    name, read = writer_name(writer), references.as_references()
    with Gallery(path, create=replaced is None) as gallery:
        return store(Registry(gallery, verifier), name, *read, two_forms, replaced)


def store(
    registry: Registry,
    writer: str,
    documents: Sequence[Sequence[Exhibit]],
    unusable: Sequence[ImageError],
    two_forms: bool = False,
    replaced: str | None = None,
) -> Reply:
    """Enrol what ``read_references`` gave."""
    enrolment = registry.add(writer, documents, two_forms, strict=False, replaced=replaced)
    stored, errors = len(registry.gallery.references(writer)), [*unusable, *enrolment.unusable]
    answer = answers.enrolled(writer_name(writer), stored, enrolment, errors)
    line = f"{answer['writer']} now has {counted(stored, 'reference')} in {registry.gallery.path}."
    return Reply(answer, [line, *answer["warnings"]], [*map(str, errors)])


def identify(verifier: Verifier, path: Path, scan: Scan, limits: Limits, top: int) -> Reply:
    with Gallery(path) as gallery:
        candidates = Registry(gallery, verifier).identify(scan, limits.far, top, limits.frr)
    return Reply(answers.identified(candidates), wording.ranking(candidates))


def references(path: Path, writer: str) -> Reply:
    with Gallery(path) as gallery:
        rows = [answers.reference(exhibit) for exhibit in gallery.references(writer)]
    lines = []
    for row in rows:
        place = wording.place(row["page"], row["box"]) if row["box"] else "the whole file"
        lines.append(f"{row['id']}  {row['file']}: {place}")
    return Reply(rows, lines)


def find(files: Files, folder: Path | None) -> Reply:
    """List every signature, and save its clean ink in ``folder``."""
    reply = Reply()
    for source in files.as_questions():
        signatures = attempt(Source.signatures, source)
        if isinstance(signatures, ImageError):
            reply.errors.append(str(signatures))
            continue
        if not signatures:
            reply.lines.append(f"{source.name}: no signature")
        for signature in signatures:
            row = answers.found(source.name, signature)
            place = wording.place(signature.page, signature.box)
            line = f"{source.name}: {place}, confidence {signature.confidence:.2f}"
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
        Image.fromarray(~signature.ink.darkness).save(draft)
    return path


def _enrolment(
    verifier: Verifier, references: Files | tuple[Path, str], two_forms: bool
) -> tuple[Enrolment, Iterable[ImageError]]:
    if isinstance(references, Files):
        return enrol_once(verifier, references.reference_sources(), two_forms)
    path, writer = references
    with Gallery(path) as gallery:
        return Registry(gallery, verifier).references(writer), []
