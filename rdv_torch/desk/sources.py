"""The documents that a command, a manifest or a request names, and reading them one by one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from rdv_torch.compute import map_documents
from rdv_torch.documents.files import read
from rdv_torch.errors import ImageError, InputError
from rdv_torch.finder.scan import Scan, marks_in
from rdv_torch.finder.signature import Signature
from rdv_torch.verification.enrolment import Enrolment, enrol
from rdv_torch.verification.folders import questions_in, references_in
from rdv_torch.verification.model import Model

Given = TypeVar("Given")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Source:
    """A document that has not been opened yet, and the page and the field of it to search."""

    name: str
    file: Path | bytes
    page: int | None = None
    crop: Sequence[int] | None = None
    password: str | None = field(default=None, repr=False)

    @property
    def content(self) -> bytes:
        return read(self.file, self.name).content

    def scan(self) -> Scan:
        with self._within_memory():
            return Scan.open(self.file, self.page, self.crop, self.name, self.password)

    def finds(self) -> list[Signature]:
        """Its signatures and its initials, which may be none."""
        with self._within_memory():
            name, content = read(self.file, self.name)
            marks = marks_in(content, name, self.page, self.crop, self.password)
            return [m for m in marks if not m.passed_over or (m.is_initials and m.is_writing)]

    @contextmanager
    def _within_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            reason = "needs more memory than is free; crop or reduce it"
            raise ImageError(self.name, reason) from None


@dataclass(frozen=True)
class Files:
    """Files and folders, and the page and the field of each file to search."""

    places: Sequence[Path]
    page: int | None = None
    crop: Sequence[int] | None = None
    password: str | None = field(default=None, repr=False)

    def as_questions(self, but: Path | None = None) -> list[Source | ImageError]:
        """They are listed at once, so that no file that the command writes is among them."""
        skipped = but and but.absolute()
        listed = (path for place in self.places for path in questions_in(place))
        kept = (p for p in listed if isinstance(p, ImageError) or p.absolute() != skipped)
        return [attempt(self._source_of, path) for path in kept]

    def as_references(self) -> Iterator[Source | ImageError]:
        for place in self.places:
            paths = attempt(references_in, place)
            yield from [paths] if isinstance(paths, ImageError) else map(self._source_of, paths)

    def reference_scans(self) -> Iterator[Scan]:
        """One at a time. A reference that cannot be used raises its error."""
        for source in self.as_references():
            if isinstance(source, ImageError):
                raise source
            yield source.scan()

    def _source_of(self, path: Path) -> Source:
        return Source(str(path), path, self.page, self.crop, self.password)


def read_references(
    sources: Iterable[Source | ImageError],
) -> tuple[list[Sequence[Signature]], list[ImageError]]:
    """The signatures on each usable document, and what is wrong with the others."""
    found = list(map_documents(lambda source: attempt(_signatures_on, source), sources))
    errors = [each for each in found if isinstance(each, ImageError)]
    documents: list[Sequence[Signature]] = [e for e in found if not isinstance(e, ImageError)]
    require_some(documents, errors)
    return documents, errors


def require_some(documents: Sequence[Sequence[Signature]], errors: Sequence[ImageError]) -> None:
    """Refuse an enrolment for which all that was given came to ``errors``."""
    if not documents:
        causes = "; ".join(map(str, errors))
        raise InputError(f"no reference can be used: {causes}").coded(errors[0].code)


def _signatures_on(source: Source) -> Sequence[Signature]:
    return source.scan().signatures


def enrol_once(model: Model, sources: Iterable[Source | ImageError], two_forms: bool) -> Enrolment:
    """References that no gallery keeps. Those that cannot be read are among its ``unusable``."""
    try:
        documents, errors = read_references(sources)
        enrolment = enrol(model, documents, two_forms)
    except InputError as error:  # in a verdict, its code would be taken for the question's
        raise InputError(str(error)) from None
    return replace(enrolment, unusable=[*errors, *enrolment.unusable])


def attempt(work: Callable[[Given], Result], given: Given | ImageError) -> Result | ImageError:
    """The result of ``work``, or the error that it raised or that came in place of ``given``."""
    try:
        return given if isinstance(given, ImageError) else work(given)
    except ImageError as error:
        return type(error)(error.name, error.reason)  # without the frames that hold its pixels


def loaded(source: Source) -> Source:
    """With the bytes of its file, which can then neither change nor be out of a worker's reach."""
    return replace(source, file=source.content)
