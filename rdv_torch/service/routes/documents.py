"""The routes that look at a document and keep nothing of it."""

from typing import Annotated

from fastapi import APIRouter

from rdv_torch.errors import InputError
from rdv_torch.reporting import answers
from rdv_torch.reporting.evidence import Case
from rdv_torch.service import forms, jobs, schemas
from rdv_torch.service.callers import Caller, Searcher, Sender
from rdv_torch.service.forms import multipart
from rdv_torch.service.office import Office, TheOffice, document_of, source_of
from rdv_torch.service.refusals import Refusal, refusal_of
from rdv_torch.service.schemas import answering
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1", tags=["Judging documents"])


@router.post("/verify", **answering(schemas.Verdict))
async def verify(
    form: Annotated[forms.VerifyForm, multipart()], office: TheOffice, caller: Sender
) -> Answer:
    """Judge whether a document is properly signed. Nothing is kept.

    Name the signers in one of three ways: by one or several `writer`, by `account` and `amount`, or
    by uploading `references`. Once the form is valid, an error is also a whole verdict, with the
    decision `unjudged`.
    """
    try:
        verdict = await _judged(form, office, caller)
    except (InputError, Refusal) as error:
        refusal = refusal_of(error)
        refusal.body = answers.unjudged(form.file.filename or "upload", error) | refusal.body
        office.monitor.judged("verdict", caller, refusal.body | {"writer": form.names})
        raise refusal from None
    for each in [verdict] if form.account else verdict.get("parties", [verdict]):
        office.monitor.judged("verdict", caller, {"writer": form.names} | each)
    return verdict


async def _judged(form: forms.VerifyForm, office: Office, caller: Caller) -> Answer:
    if [*map(bool, (form.writer, form.account, form.references))].count(True) != 1:
        raise InputError("give either a writer, an account or references")
    question, focus = await document_of(form), office.focus_of(form, caller)
    case = Case(form.names, form.case, form.examiner, form.date) if form.report else None
    if form.references:
        references = [await source_of(upload, form.password) for upload in form.references]
        arguments = question, focus, case, references, form.two_forms
        return await office.search([question, *references], jobs.verify_references, *arguments)
    if form.two_forms:
        raise InputError("a gallery knows who has two forms; give two_forms when enrolling")
    if form.report:
        caller.require("read")  # The report shows the references, which is all that a forger needs.
    signers = Signers.of(form.writer, form.account, form.amount)
    return await office.search([question], jobs.verify_signers, question, focus, case, signers)


@router.post("/find", **answering(list[schemas.Found]))
async def find(
    form: Annotated[forms.DocumentForm, multipart()], office: TheOffice, _: Sender
) -> list[Answer]:
    """List the signatures and initials on each page, which may be none."""
    document = await document_of(form)
    return await office.search([document], jobs.find, document)


@router.post("/identify", **answering(list[schemas.Verdict]))
async def identify(
    form: Annotated[forms.IdentifyForm, multipart()], office: TheOffice, caller: Searcher
) -> list[Answer]:
    """List the enrolled writers who fit a document best. None fits if none is accepted."""
    question = await document_of(form)
    candidates = await office.search([question], jobs.identify, question, form.top)
    for candidate in candidates:
        office.monitor.judged("identification", caller, candidate)
    return candidates


@router.post("/preview", **answering(schemas.Preview))
async def preview(
    form: Annotated[forms.PreviewForm, multipart()], office: TheOffice, _: Sender
) -> Answer:
    """Get a picture of one page, by default the first."""
    return await office.run(jobs.preview, await source_of(form.file, form.password, form.page))
