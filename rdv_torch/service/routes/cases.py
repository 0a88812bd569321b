"""The routes for kept cases."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Response

from rdv_torch.desk import cases
from rdv_torch.desk.drafts import Question
from rdv_torch.gallery.cases import Filter
from rdv_torch.names import case_id
from rdv_torch.service import jobs, schemas
from rdv_torch.service.callers import Anyone, Clerk, Reader, Sender, Supervisor
from rdv_torch.service.office import TheOffice, document_of
from rdv_torch.service.schemas import LARGEST_NUMBER, answering, multipart
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1/cases")


async def _id(id: str) -> str:
    return case_id(unquote(id))


Id = Annotated[str, Depends(_id)]
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]


@router.post("", **answering(schemas.Case))
async def submit(
    form: Annotated[schemas.CaseForm, multipart()], office: TheOffice, caller: Sender
) -> Answer:
    """As `/v1/verify`, but kept. It is safe to send again. A page with no signature is kept too."""
    signers, source = Signers.of(form.writer, form.account, form.amount), await document_of(form)
    question = Question(
        signers, case_id(form.id) if form.id else None, office.focus_of(form, caller)
    )
    case = await office.search([source], cases.submit, source, question, caller.name)
    if not case["repeated"]:
        office.monitor.judged("case", caller, case)
    elif case["sender"] != caller.name:
        caller.require("read")
    return case


@router.get("", **answering(schemas.Cases))
def listed(wanted: Annotated[schemas.CasesQuery, Query()], office: TheOffice, _: Reader) -> Answer:
    """A page of cases."""
    narrowed = Filter(wanted.state, wanted.account, wanted.writer, wanted.reason)
    found = office.gallery.cases.page(narrowed, wanted.after, wanted.limit + 1, wanted.newest_first)
    return schemas.paged("cases", found, wanted.limit)


@router.get("/{id}", **answering(schemas.Case))
def case(case: Id, office: TheOffice, caller: Anyone) -> Answer:
    """The verdict, the decisions and a list of the pictures. An app sees only the cases it sent."""
    found = office.gallery.cases.get(case)
    if found["sender"] != caller.name:
        caller.require("read")
    return found


@router.get("/{id}/pictures/{number}", response_class=Response)
def picture(case: Id, number: Number, office: TheOffice, _: Reader) -> Response:
    """A PNG of a signature or a reference, or a JPEG of a page."""
    found = office.gallery.cases.picture(case, number)
    return Response(
        found.row.content, media_type="image/jpeg" if found.kind == "page" else "image/png"
    )


@router.get("/{id}/pictures/{number}/over/{reference}", response_class=Response)
async def overlay(
    case: Id, number: Number, reference: Number, office: TheOffice, _: Reader
) -> Response:
    """A PNG of a signature's ink in blue, fitted onto a reference's in orange."""
    png = await office.run(jobs.overlay, case, number, reference)
    return Response(png, media_type="image/png")


@router.post("/{id}/decision", **answering(schemas.Case))
def decide(case: Id, given: schemas.Decision, office: TheOffice, caller: Clerk) -> Answer:
    """Settle an open case. One `accept` leaves it open if its mandate needs a second person."""
    return office.gallery.cases.settle(case, given.decision, given.note, caller.name)


@router.post("/{id}/references", **answering(schemas.Count))
async def learn(case: Id, given: schemas.Learning, office: TheOffice, caller: Supervisor) -> Answer:
    """Make the signature on an accepted case one of its writer's references."""
    return await office.run(jobs.learn, case, given.writer, given.picture, caller.name)
