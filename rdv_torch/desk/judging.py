"""From a document and a writer's references to a verdict: the one way that every command takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from rdv_torch.documents.files import read
from rdv_torch.errors import ImageError, InputError
from rdv_torch.finder.preparation import Signature
from rdv_torch.verification.enrolment import Enrolment, enrol
from rdv_torch.verification.scans import Exhibit, Scan, signatures_in
from rdv_torch.verification.verifier import Judgement, Verifier

Given = TypeVar("Given")
Result = TypeVar("Result")


class Limits(NamedTuple):
    """The most wrong decisions of each kind, in percent, or None for the default."""

    far: float | None = None
    frr: float | None = None


class Source(NamedTuple):
    """A document that has not been opened yet, and the page and the field of it to search."""

    name: str
    file: Path | bytes
    page: int | None = None
    crop: Sequence[int] | None = None

    def scan(self) -> Scan:
        with self._within_memory():
            return Scan.open(self.file, self.page, self.crop, self.name)

    def signatures(self) -> list[Signature]:
        """Unlike a scan's, they may be none."""
        with self._within_memory():
            return signatures_in(
                read(self.file, self.name).content, self.name, self.page, self.crop
            )

    @contextmanager
    def _within_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            reason = "needs more memory than is free; crop or reduce it"
            raise ImageError(self.name, reason) from None


def judge(
    verifier: Verifier,
    question: Source,
    enrolment: Enrolment,
    limits: Limits,
    box: Sequence[int] | None = None,
) -> Judgement:
    """Judge the signature that was found at ``box``, or else the one most like the writer's.

    Raises:
        ImageError: The file cannot be read or bears no signature.
    """
    scan = question.scan()
    matches = verifier.matches(scan, enrolment)
    if box is not None:
        matches = [match for match in matches if match.exhibit.box == tuple(box)]
        if not matches:
            raise InputError(f"{scan.name}: no signature was found at that box; give it as a crop")
    return Judgement(verifier, enrolment, scan, verifier.verdict(scan, enrolment, matches, *limits))


def read_references(
    sources: Iterable[Source | ImageError],
) -> tuple[list[Sequence[Exhibit]], list[ImageError]]:
    """The signatures on each usable document, and what is wrong with the others."""
    found = [attempt(lambda source: source.scan().exhibits, source) for source in sources]
    errors = [each for each in found if isinstance(each, ImageError)]
    if len(errors) == len(found):
        causes = "; ".join(map(str, errors))
        raise InputError(f"no reference can be used: {causes}").coded(errors[0].code)
    return [each for each in found if not isinstance(each, ImageError)], errors


def enrol_once(
    verifier: Verifier, sources: Iterable[Source | ImageError], two_forms: bool
) -> tuple[Enrolment, list[ImageError]]:
    """References that no gallery keeps, and what is wrong with those that cannot be used."""
    try:
        documents, errors = read_references(sources)
        enrolment = enrol(verifier.model, documents, two_forms)
    except InputError as error:  # in a verdict, its code would be taken for the question's
        raise InputError(str(error)) from None
    return enrolment, [*errors, *enrolment.unusable]


def attempt(work: Callable[[Given], Result], given: Given | ImageError) -> Result | ImageError:
    """The result of ``work``, or the error that it raised or that came in place of ``given``."""
    try:
        return given if isinstance(given, ImageError) else work(given)
    except ImageError as error:
        return type(error)(error.name, error.reason)  # without the frames that hold its pixels
