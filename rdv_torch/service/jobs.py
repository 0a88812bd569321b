"""The work that the service hands to its workers. Each job answers in JSON."""

from collections.abc import Sequence

from PIL import Image

from rdv_torch.desk.commands import store
from rdv_torch.desk.judging import Judgement, Source, enrol_once, judge, read_references
from rdv_torch.desk.pool import Desk
from rdv_torch.documents.decoding import decode_page, page_count
from rdv_torch.documents.files import read
from rdv_torch.pages import data_url
from rdv_torch.reporting import answers, evidence
from rdv_torch.reporting.answers import Answer
from rdv_torch.synthesis.handwriting import signature

_PREVIEW_SIDE = 1600


def warm_up(desk: Desk) -> None:
    """Load the finder and the kernels, so that the first request does not wait for them."""
    *references, question = (signature(0, 1, index, forged=False) for index in (1, 2, 3))
    desk.verifier.verify(question, references)


def verify_writer(
    desk: Desk, question: Source, box: list[int] | None, case: evidence.Case | None, writer: str
) -> Answer:
    judgement = desk.judge(question, writer, box)
    return answers.judged(judgement) | _report(judgement, case)


def verify_references(
    desk: Desk,
    question: Source,
    box: list[int] | None,
    case: evidence.Case | None,
    references: Sequence[Source],
    two_forms: bool,
) -> Answer:
    enrolment, unusable = enrol_once(desk.verifier, references, two_forms)
    judgement = judge(desk.verifier, question, enrolment, desk.limits, box)
    return answers.judged(judgement, unusable) | _report(judgement, case)


def find(_: Desk, document: Source) -> list[Answer]:
    return [answers.found(document.name, each) for each in document.signatures()]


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
    page = decode_page(content, name, document.page or 1)
    picture = Image.fromarray(page.pixels)
    picture.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    width, height = map(round, page.extent[2:])
    return {
        "page": page.number,
        "pages": page_count(content, name),
        "width": width,
        "height": height,
        "image": data_url(picture.save, "jpeg"),
    }


def _report(judgement: Judgement, case: evidence.Case | None) -> Answer:
    return {} if case is None else {"report": "".join(evidence.render_one(judgement, case))}
