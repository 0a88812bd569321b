"""The work that the service hands to its workers."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from rdv_torch.desk import cases
from rdv_torch.desk.desk import Desk, Focus
from rdv_torch.desk.drafts import page_picture
from rdv_torch.desk.sources import Source, enrol_once, loaded, read_references
from rdv_torch.desk.writers import store
from rdv_torch.documents.decoding import MAX_PAGES, page_count
from rdv_torch.errors import ImageError, InputError, TooManyPagesError
from rdv_torch.gallery.registry import Terms
from rdv_torch.reporting import answers, evidence
from rdv_torch.service.picks import Pick, read_picks
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification.signers import Requirement, Signers
from rdv_torch.verification.verdict import Answer

Result = TypeVar("Result")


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


def verify_signers(
    desk: Desk, question: Source, focus: Focus, case: evidence.Case | None, signers: Signers
) -> Answer:
    return _verify(desk, question, focus, case, desk.registry.requirement(signers))


def verify_references(
    desk: Desk,
    question: Source,
    focus: Focus,
    case: evidence.Case | None,
    references: Sequence[Source],
    two_forms: bool,
) -> Answer:
    enrolment = enrol_once(desk.verifier.model, references, two_forms)
    return _verify(desk, question, focus, case, Requirement({"": enrolment}))


def find(_: Desk, document: Source) -> list[Answer]:
    return [answers.found(signature) for signature in document.finds()]


def identify(desk: Desk, question: Source, top: int) -> list[Answer]:
    far, frr = desk.limits
    return answers.identified(desk.registry.identify(question.scan(), far, top, frr))


def enroll(
    desk: Desk, writer: str, sources: Sequence[Source], picks: Sequence[Pick], terms: Terms
) -> Answer:
    """It returns only once the enrolment is safely on disk."""
    documents, errors = read_picks(picks) if picks else read_references(sources)
    return store(desk.registry, writer, documents, errors, terms).document


def learn(desk: Desk, case: str, writer: str, picture: int | None, by: str) -> Answer:
    return cases.learn(desk.registry, case, writer, picture, by)


def unset_two_forms(desk: Desk, writer: str, by: str) -> None:
    desk.registry.unset_two_forms(writer, by)


def preview(_: Desk, document: Source) -> Answer:
    """One page as any browser can show it, and its size in the pixels that a crop uses."""
    document = loaded(document)
    page = page_picture(document, document.page or 1).row
    assert page.box is not None
    return {
        "page": page.page,
        "pages": page_count(document.content, document.name, document.password),
        "width": page.box[2],
        "height": page.box[3],
        "image": f"data:image/jpeg;base64,{b64encode(page.content).decode()}",
    }


def picture(desk: Desk, writer: str, reference: str) -> bytes:
    """A gallery of format 1 holds whole documents, which must be decoded for this."""
    return desk.gallery.picture(writer, reference)


def overlay(desk: Desk, case: str, questioned: int, reference: int) -> bytes:
    """A PNG of one of a case's pictures laid over another, as a report draws it."""
    pictures = [desk.gallery.cases.picture(case, number) for number in (questioned, reference)]
    if any(each.kind == "page" for each in pictures):
        raise InputError("an overlay is of two signatures, and not of a page")
    return evidence.overlay_png(*(each.signature() for each in pictures))


def _pages_to_search(source: Source) -> int:
    if source.page is None and isinstance(source.file, bytes):
        with suppress(ImageError):  # the job will say what is wrong with the file
            return page_count(source.file, source.name, source.password)
    return 1


def _verify(
    desk: Desk,
    question: Source,
    focus: Focus,
    case: evidence.Case | None,
    requirement: Requirement,
) -> Answer:
    scan = question.scan()
    joint = desk.judge(scan, requirement, focus)
    report = {} if case is None else {"report": evidence.render_one(scan, joint, case)}
    return joint.as_json() | report
