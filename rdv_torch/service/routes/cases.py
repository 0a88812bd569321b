"""The routes for kept cases."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Response

from rdv_torch.desk import cases
from rdv_torch.desk.drafts import Question
from rdv_torch.gallery.cases import Filter
from rdv_torch.names import case_id
from rdv_torch.service import forms, jobs, schemas
from rdv_torch.service.callers import Anyone, Clerk, Reader, Sender, Supervisor
from rdv_torch.service.forms import LARGEST_NUMBER, multipart
from rdv_torch.service.office import TheOffice, document_of
from rdv_torch.service.schemas import answering
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1/cases", tags=["Keeping cases"])


async def _id(id: Annotated[str, Path(description="The case's `id`.")]) -> str:
    return case_id(unquote(id))


Id = Annotated[str, Depends(_id)]
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER, description="A picture's `number`.")]


@router.post("", **answering(schemas.Case))
async def submit(
    form: Annotated[forms.CaseForm, multipart()], office: TheOffice, caller: Sender
) -> Answer:
    """Judge a document by `writer` or by `account`, and keep the verdict as a case.

    A document on which no signature is found is kept too. Any other error keeps nothing. It is safe
    to send a request again: the same `id` gives the case as it was kept. An `id` that comes with
    another document, signer or amount is refused as `id_taken`.
    """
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
def listed(wanted: Annotated[forms.CasesQuery, Query()], office: TheOffice, _: Reader) -> Answer:
    """List one page of cases."""
    narrowed = Filter(wanted.state, wanted.account, wanted.writer, wanted.reason)
    found = office.gallery.cases.page(narrowed, wanted.after, wanted.limit + 1, wanted.newest_first)
    return schemas.paged("cases", found, wanted.limit)


@router.get("/{id}", **answering(schemas.Case))
def case(case: Id, office: TheOffice, caller: Anyone) -> Answer:
    """Get a case. Without the right `read`, a caller sees only the cases that it sent."""
    found = office.gallery.cases.get(case)
    if found["sender"] != caller.name:
        caller.require("read")
    return found


@router.get("/{id}/pictures/{number}", response_class=Response)
def picture(case: Id, number: Number, office: TheOffice, _: Reader) -> Response:
    """Get a PNG of a signature or a reference, or a JPEG of a page."""
    found = office.gallery.cases.picture(case, number)
    return Response(
        found.row.content, media_type="image/jpeg" if found.kind == "page" else "image/png"
    )


@router.get("/{id}/pictures/{number}/over/{reference}", response_class=Response)
async def overlay(
    case: Id, number: Number, reference: Number, office: TheOffice, _: Reader
) -> Response:
    """Get a PNG of a signature's ink in blue, fitted onto a reference's in orange."""
    png = await office.run(jobs.overlay, case, number, reference)
    return Response(png, media_type="image/png")


@router.post("/{id}/decision", **answering(schemas.Case))
def decide(case: Id, given: forms.Decision, office: TheOffice, caller: Clerk) -> Answer:
    """Settle an open case. One `accept` leaves it open if its mandate needs a second person."""
    return office.gallery.cases.settle(case, given.decision, given.note, caller.name)


@router.post("/{id}/references", **answering(schemas.Count))
async def learn(case: Id, given: forms.Learning, office: TheOffice, caller: Supervisor) -> Answer:
    """Make the signature on an accepted case one of its writer's references.

    Once the writer has ten, the oldest gives way. The answer also has the ids of the new
    `reference` and of any that it `replaced`.
    """
    return await office.run(jobs.learn, case, given.writer, given.picture, caller.name)
