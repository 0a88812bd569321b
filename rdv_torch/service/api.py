"""The routes. Each hands its work to the library, and logs what was decided or changed."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST

from rdv_torch.arguments import parse_box
from rdv_torch.desk.sources import Source
from rdv_torch.errors import GalleryError, InputError, UnknownReferenceError
from rdv_torch.gallery.store import writer_name
from rdv_torch.reporting import answers
from rdv_torch.reporting.evidence import Case
from rdv_torch.service import jobs, schemas
from rdv_torch.service.office import Office, source_of
from rdv_torch.service.refusals import Refusal, refusal_of
from rdv_torch.service.schemas import answering
from rdv_torch.verification.verdict import Answer

unguarded = APIRouter()
#: The gate checks the token. The scheme here only puts that in the OpenAPI document.
guarded = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={status: {"model": schemas.Error} for status in ("4XX", "5XX")},
)


async def _office(request: Request) -> Office:
    return request.app.state.office


async def _client(request: Request) -> str | None:
    return request.client.host if request.client else None


async def _writer(name: str) -> str:
    return writer_name(unquote(name))


TheOffice = Annotated[Office, Depends(_office)]
Client = Annotated[str | None, Depends(_client)]
Name = Annotated[str, Depends(_writer)]
_MULTIPART = "multipart/form-data"
_REFERENCES = "/v1/writers/{name}/references"
_REFERENCE = _REFERENCES + "/{reference}"


@unguarded.get("/health", responses={503: {"description": "The gallery cannot be read."}})
def health(office: TheOffice, response: Response) -> dict[str, str]:
    """Whether the gallery can be read. Anyone may ask, so the answer names no cause."""
    try:
        office.pool.desk.gallery.require_readable()
    except GalleryError:
        response.status_code = 503
        return {"status": "unavailable"}
    return {"status": "ok"}


@guarded.get("/metrics", response_class=Response)
async def metrics(office: TheOffice) -> Response:
    """For Prometheus."""
    return Response(office.monitor.metrics(), media_type=CONTENT_TYPE_LATEST)


@guarded.post("/v1/verify", **answering(schemas.Verdict))
async def verify(
    form: Annotated[schemas.VerifyForm, Form(media_type=_MULTIPART)],
    office: TheOffice,
    client: Client,
) -> Answer:
    """Did this person, or each of these, sign the document? Nothing of it is kept."""
    try:
        verdict = await _judged(form, office)
    except (InputError, Refusal) as error:
        refusal = refusal_of(error)
        refusal.body = answers.unjudged(form.file.filename or "upload", error) | refusal.body
        office.monitor.judged("verdict", client, refusal.body | {"writer": form.names})
        raise refusal from None
    for each in verdict.get("parties", [verdict]):
        office.monitor.judged("verdict", client, {"writer": form.names} | each)
    return verdict


async def _judged(form: schemas.VerifyForm, office: Office) -> Answer:
    if bool(form.writer) == bool(form.references):
        raise InputError("give either a writer or references")
    if form.writer and form.two_forms:
        raise InputError("a gallery knows who has two forms; give two_forms when enrolling")
    if form.box and not form.page:
        raise InputError("give the page that the box is on")
    question = await _document(form)
    references = [await source_of(upload, form.password) for upload in form.references]
    box = parse_box("box", form.box) if form.box else None
    case = Case(form.names, form.case, form.examiner, form.date) if form.report else None
    sources, asked = [question, *references], (question, box, case)
    if form.writer:
        return await office.search(sources, jobs.verify_writers, *asked, form.writer)
    return await office.search(sources, jobs.verify_references, *asked, references, form.two_forms)


@guarded.post("/v1/find", **answering(list[schemas.Found]))
async def find(
    form: Annotated[schemas.DocumentForm, Form(media_type=_MULTIPART)], office: TheOffice
) -> list[Answer]:
    """The signatures on each page, which may be none."""
    document = await _document(form)
    return await office.search([document], jobs.find, document)


@guarded.post("/v1/identify", **answering(list[schemas.Candidate]))
async def identify(
    form: Annotated[schemas.IdentifyForm, Form(media_type=_MULTIPART)],
    office: TheOffice,
    client: Client,
) -> list[Answer]:
    """The enrolled writers whom the document fits best. None fits if none is accepted."""
    question = await _document(form)
    candidates = await office.search([question], jobs.identify, question, form.top)
    for candidate in candidates:
        office.monitor.judged("identification", client, candidate)
    return candidates


@guarded.post("/v1/preview", **answering(schemas.Preview))
async def preview(
    form: Annotated[schemas.PreviewForm, Form(media_type=_MULTIPART)], office: TheOffice
) -> Answer:
    """A picture of one page, by default the first."""
    return await office.run(jobs.preview, await source_of(form.file, form.password, form.page))


@guarded.get("/v1/writers", **answering(list[schemas.Count]))
def writers(office: TheOffice) -> list[Answer]:
    return answers.writers(office.pool.desk.gallery.writers())


@guarded.get("/v1/writers/{name}", **answering(schemas.Writer))
def writer(writer: Name, office: TheOffice) -> Answer:
    gallery = office.pool.desk.gallery
    with gallery.transaction():
        listed, two_forms = references(writer, office), gallery.has_two_forms(writer)
    return {"writer": writer, "two_forms": two_forms, "references": listed}


@guarded.delete("/v1/writers/{name}", **answering(schemas.Count))
def remove_writer(writer: Name, office: TheOffice, client: Client) -> Answer:
    """Erase a writer and all of the writer's references."""
    return _remove(writer, None, office, client)


@guarded.get(_REFERENCES, **answering(list[schemas.Reference]))
def references(writer: Name, office: TheOffice) -> list[Answer]:
    return [answers.reference(each) for each in office.pool.desk.gallery.references(writer)]


@guarded.post(_REFERENCES, **answering(schemas.Enrolled))
async def enroll(
    writer: Name,
    form: Annotated[schemas.EnrolForm, Form(media_type=_MULTIPART)],
    office: TheOffice,
    client: Client,
) -> Answer:
    """Add genuine signatures to a new or an enrolled writer."""
    sources = [
        await source_of(upload, form.password, form.page, form.crop) for upload in form.files
    ]
    return await _store(writer, sources, form.two_forms, None, office, client)


@guarded.get(_REFERENCE, **answering(schemas.Reference))
def reference(writer: Name, reference: str, office: TheOffice) -> Answer:
    for listed in references(writer, office):
        if listed["id"] == reference:
            return listed
    raise UnknownReferenceError(f"{writer} has no reference with the id '{reference}'")


@guarded.get(_REFERENCE + "/image", response_class=Response)
async def reference_image(writer: Name, reference: str, office: TheOffice) -> Response:
    """The signature as it is stored, as a PNG."""
    return Response(await office.run(jobs.picture, writer, reference), media_type="image/png")


@guarded.put(_REFERENCE, **answering(schemas.Enrolled))
async def replace_reference(
    writer: Name,
    reference: str,
    form: Annotated[schemas.DocumentForm, Form(media_type=_MULTIPART)],
    office: TheOffice,
    client: Client,
) -> Answer:
    """Put a new signature in its place. If that cannot be stored, the old one stays."""
    return await _store(writer, [await _document(form)], False, reference, office, client)


@guarded.delete(_REFERENCE, **answering(schemas.Count))
def remove_reference(writer: Name, reference: str, office: TheOffice, client: Client) -> Answer:
    """Erase one reference. A writer who has no other is erased too."""
    return _remove(writer, reference, office, client)


async def _document(form: schemas.DocumentForm) -> Source:
    return await source_of(form.file, form.password, form.page, form.crop)


async def _store(
    writer: str,
    sources: list[Source],
    two_forms: bool,
    replaced: str | None,
    office: Office,
    client: str | None,
) -> Answer:
    answer = await office.search(sources, jobs.enroll, writer, sources, two_forms, replaced)
    details = {"files": [source.name for source in sources], "references": answer["references"]}
    office.monitor.log("enrolment", client, writer=writer, replaced=replaced, **details)
    return answer


def _remove(writer: str, reference: str | None, office: Office, client: str | None) -> Answer:
    answer = {"writer": writer, "references": office.pool.desk.gallery.remove(writer, reference)}
    office.monitor.log("removal", client, reference=reference, **answer)
    return answer
