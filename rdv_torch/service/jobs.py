"""The work that the service hands to its workers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from PIL import Image

from rdv_torch.desk.commands import store
from rdv_torch.desk.desk import Desk
from rdv_torch.desk.sources import Source, enrol_once, read_references
from rdv_torch.documents.decoding import MAX_PAGES, decode_page, page_count
from rdv_torch.documents.files import read
from rdv_torch.errors import ImageError, TooManyPagesError
from rdv_torch.pages import data_url
from rdv_torch.reporting import answers, evidence
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification import Enrolment
from rdv_torch.verification.verdict import Answer

Result = TypeVar("Result")

_PREVIEW_SIDE = 1600


def warm_up(desk: Desk) -> None:
    """Load the finder and the kernels, so that the first request does not wait for them."""
    *references, question = (signature(0, 1, index, forged=False) for index in (1, 2, 3))
    desk.verifier.verify(question, references)


def within_pages(
    desk: Desk, most: int, sources: Sequence[Source], job: Callable[..., Result], *arguments: Any
) -> Result:
    """Do another job, unless ``sources`` have more than ``most`` pages to search."""
    counts = [_pages_to_search(source) for source in sources]
    if max(counts, default=0) > MAX_PAGES:  # which is where counting stops
        raise TooManyPagesError(f"a file may have {min(most, MAX_PAGES)} pages; choose a page")
    if sum(counts) > most:
        excess = f"a request may have {most} pages, and this one has {sum(counts)}"
        raise TooManyPagesError(f"{excess}; choose a page, or send fewer files")
    return job(desk, *arguments)


def verify_writers(
    desk: Desk,
    question: Source,
    box: list[int] | None,
    case: evidence.Case | None,
    writers: Sequence[str],
) -> Answer:
    return _verify(desk, question, box, case, desk.registry.parties(writers))


def verify_references(
    desk: Desk,
    question: Source,
    box: list[int] | None,
    case: evidence.Case | None,
    references: Sequence[Source],
    two_forms: bool,
) -> Answer:
    enrolment = enrol_once(desk.verifier.model, references, two_forms)
    return _verify(desk, question, box, case, {"": enrolment})


def find(_: Desk, document: Source) -> list[Answer]:
    return [answers.found(signature) for signature in document.finds()]


def identify(desk: Desk, question: Source, top: int) -> list[Answer]:
    far, frr = desk.limits
    return answers.identified(desk.registry.identify(question.scan(), far, top, frr))


def enroll(
    desk: Desk, writer: str, sources: Sequence[Source], two_forms: bool, replaced: str | None
) -> Answer:
    """It returns only once the enrolment is safely on disk."""
    return store(desk.registry, writer, *read_references(sources), two_forms, replaced).document


def preview(_: Desk, document: Source) -> Answer:
    """One page as any browser can show it, and its size in the pixels that a crop uses."""
    name, content = read(document.file, document.name)
    page = decode_page(content, name, document.page or 1, password=document.password)
    reduced = Image.fromarray(page.pixels)
    reduced.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    width, height = map(round, page.extent[2:])
    return {
        "page": page.number,
        "pages": page_count(content, name, document.password),
        "width": width,
        "height": height,
        "image": data_url(reduced.save, "jpeg"),
    }


def picture(desk: Desk, writer: str, reference: str) -> bytes:
    """A gallery of format 1 holds whole documents, which must be decoded for this."""
    return desk.gallery.picture(writer, reference)


def _pages_to_search(source: Source) -> int:
    if source.page is None and isinstance(source.file, bytes):
        with suppress(ImageError):  # the job will say what is wrong with the file
            return page_count(source.file, source.name, source.password)
    return 1


def _verify(
    desk: Desk,
    question: Source,
    box: list[int] | None,
    case: evidence.Case | None,
    parties: Mapping[str, Enrolment],
) -> Answer:
    scan = question.scan()
    joint = desk.judge(scan, parties, box)
    report = {} if case is None else {"report": evidence.render_one(scan, joint, case)}
    return joint.as_json() | report
