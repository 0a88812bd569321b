"""The routes for writers and their references."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Response

from rdv_torch.desk.sources import Source
from rdv_torch.errors import InputError, UnknownReferenceError
from rdv_torch.gallery.registry import Terms
from rdv_torch.names import writer_name
from rdv_torch.reporting import answers
from rdv_torch.service import forms, jobs, schemas
from rdv_torch.service.callers import Administrator, Caller, Reader, Supervisor
from rdv_torch.service.forms import LONGEST_PAGE, multipart
from rdv_torch.service.office import Office, TheOffice, document_of, source_of
from rdv_torch.service.picks import Pick, fields_of
from rdv_torch.service.schemas import answering
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1/writers", tags=["Managing writers"])


async def _writer(name: Annotated[str, Path(description="The writer's name.")]) -> str:
    return writer_name(unquote(name))


Name = Annotated[str, Depends(_writer)]
ReferenceId = Annotated[str, Path(description="The `id` of one of the writer's references.")]
_REFERENCES = "/{name}/references"
_REFERENCE = _REFERENCES + "/{reference}"


@router.get("", **answering(list[schemas.Count]))
def writers(
    office: TheOffice,
    _: Reader,
    search: Annotated[
        str | None, Query(description="Any parts of a name, in any order, letter case and accents.")
    ] = None,
    like: Annotated[
        str | None, Query(max_length=500, description="Find the names that are nearly this one.")
    ] = None,
    limit: Annotated[
        int, Query(ge=1, le=LONGEST_PAGE, description="The most names that a search gives.")
    ] = 50,
) -> list[Answer]:
    """List all writers, or the best that a search finds.

    A name is nearly another if 80% of their letters match, whatever their case and accents, the
    punctuation and the order of the words. `J. Smith` and `Smith, Jon` are both nearly `John
    Smith`. Names with different numbers in them never are, but leading zeros do not count.
    """
    gallery = office.gallery
    if like is not None:
        names = gallery.directory.resembling(like, limit)
    elif search is not None:
        names = gallery.directory.containing(search, limit)
    else:
        return answers.writers(gallery.writers())
    counts = gallery.writers(names)  # It lacks whoever has just been erased.
    return answers.writers({name: counts[name] for name in names if name in counts})


@router.get("/{name}", **answering(schemas.Writer))
def writer(writer: Name, office: TheOffice, caller: Reader) -> Answer:
    """Get a writer, with their references and accounts."""
    with office.gallery.transaction():
        return {
            "writer": writer,
            "two_forms": office.gallery.has_two_forms(writer),
            "references": references(writer, office, caller),
            "accounts": office.gallery.accounts.signed_by(writer),
        }


@router.delete("/{name}", **answering(schemas.Count))
def remove_writer(writer: Name, office: TheOffice, caller: Administrator) -> Answer:
    """Erase a writer, with their references, pictures in cases and places in mandates."""
    return _remove(writer, None, office, caller)


@router.delete("/{name}/two_forms")
async def unset_two_forms(writer: Name, office: TheOffice, caller: Supervisor) -> Answer:
    """Give a writer one form of signature again.

    First remove the references of the other form. The answer has the `writer` and `two_forms`.
    """
    await office.run(jobs.unset_two_forms, writer, caller.name)
    return {"writer": writer, "two_forms": False}


@router.get(_REFERENCES, **answering(list[schemas.Reference]))
def references(writer: Name, office: TheOffice, _: Reader) -> list[Answer]:
    """List a writer's references."""
    return [answers.reference(each) for each in office.gallery.references(writer)]


@router.post(_REFERENCES, **answering(schemas.Enrolled))
async def enroll(
    writer: Name,
    form: Annotated[forms.EnrolForm, multipart()],
    office: TheOffice,
    caller: Supervisor,
) -> Answer:
    """Add genuine signatures to a new or an enrolled writer.

    A repeat and a signature in another hand are not stored. If the references are not of one hand,
    or no file can be used, nothing is stored and the answer is an error.
    """
    sources = [
        await source_of(upload, form.password, form.page, form.crop) for upload in form.files
    ]
    terms = Terms(form.two_forms, expect=form.expect)
    if form.picks and (form.page or form.crop):
        raise InputError("give either picks, or a page and a crop")
    picks = [_picked(pick, sources) for pick in form.picks]
    return await _store(writer, fields_of(picks) or sources, terms, office, caller, picks)


@router.get(_REFERENCE, **answering(schemas.Reference))
def reference(writer: Name, reference: ReferenceId, office: TheOffice, caller: Reader) -> Answer:
    """Get one reference."""
    for listed in references(writer, office, caller):
        if listed["id"] == reference:
            return listed
    raise UnknownReferenceError(f"{writer} has no reference with the id '{reference}'")


@router.get(_REFERENCE + "/image", response_class=Response)
async def reference_image(
    writer: Name, reference: ReferenceId, office: TheOffice, _: Reader
) -> Response:
    """Get the PNG of a reference, as it is stored."""
    return Response(await office.run(jobs.picture, writer, reference), media_type="image/png")


@router.put(_REFERENCE, **answering(schemas.Enrolled))
async def replace_reference(
    writer: Name,
    reference: ReferenceId,
    form: Annotated[forms.DocumentForm, multipart()],
    office: TheOffice,
    caller: Supervisor,
) -> Answer:
    """Put a new signature in a reference's place. If it cannot be stored, the old one stays."""
    sources = [await document_of(form)]
    return await _store(writer, sources, Terms(replaced=reference), office, caller)


@router.delete(_REFERENCE, **answering(schemas.Count))
def remove_reference(
    writer: Name, reference: ReferenceId, office: TheOffice, caller: Supervisor
) -> Answer:
    """Erase one reference. The last one erases the writer, which needs the right `administer`."""
    return _remove(writer, reference, office, caller)


def _picked(pick: forms.Pick, files: list[Source]) -> Pick:
    if pick.file >= len(files):
        raise InputError(
            f"a pick names file {pick.file}, and they count from 0 to {len(files) - 1}"
        )
    page = replace(files[pick.file], page=pick.page)
    if pick.drawn:
        return Pick(pick.name, replace(page, crop=pick.box), None)
    return Pick(pick.name, page, pick.box)


async def _store(
    writer: str,
    sources: list[Source],
    terms: Terms,
    office: Office,
    caller: Caller,
    picks: Sequence[Pick] = (),
) -> Answer:
    """Enrol the ``picks``, or without any, all that is on the ``sources``."""
    terms = terms._replace(by=caller.name)
    answer = await office.search(sources, jobs.enroll, writer, sources, picks, terms)
    details = {"files": [source.name for source in sources], "references": answer["references"]}
    office.monitor.log("enrolment", caller, writer=writer, replaced=terms.replaced, **details)
    return answer


def _remove(writer: str, reference: str | None, office: Office, caller: Caller) -> Answer:
    with office.gallery.transaction(write=True):
        left = office.gallery.remove(writer, reference, caller.name)
        if not left:
            caller.require("administer")  # A refusal undoes the removal.
    office.monitor.log("removal", caller, reference=reference, writer=writer, references=left)
    return {"writer": writer, "references": left}
