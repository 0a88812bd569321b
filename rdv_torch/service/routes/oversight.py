"""The routes for those who run and check the desk: its health, tokens, record and rates."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST

from rdv_torch.batch.export import record_as_csv
from rdv_torch.desk.rates import own_rates
from rdv_torch.errors import GalleryError
from rdv_torch.gallery.record import Search
from rdv_torch.reporting.reasons import DECISIONS, REASONS
from rdv_torch.service import schemas
from rdv_torch.service.callers import Administrator, Anyone, Auditor, Reader
from rdv_torch.service.office import TheOffice
from rdv_torch.service.schemas import answering
from rdv_torch.verification.verdict import Answer

router, unguarded = APIRouter(), APIRouter()


@unguarded.get("/health", responses={503: {"description": "No document can be judged now."}})
async def health(office: TheOffice, response: Response) -> dict[str, str]:
    """Whether the gallery can be read and the workers work. It is open, so it names no cause."""
    with suppress(GalleryError):
        await asyncio.to_thread(office.gallery.require_readable)
        if await office.worker_check.passes():
            return {"status": "ok"}
    response.status_code = 503
    return {"status": "unavailable"}


@router.get("/metrics", response_class=Response)
async def metrics(office: TheOffice, _: Anyone) -> Response:
    """For Prometheus."""
    return Response(office.monitor.metrics(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/me")
async def me(caller: Anyone) -> Answer:
    """The `name`, the `role` and the `rights` of the request's token."""
    return {"name": caller.name, "role": caller.role, "rights": caller.rights}


@router.get("/v1/words")
async def words(_: Anyone) -> Answer:
    """For people: a name for each of the `decisions`, and a `label` and `advice` for `reasons`."""
    reasons = {code: plain._asdict() for code, plain in REASONS.items()}
    return {"decisions": DECISIONS, "reasons": reasons}


@router.get("/v1/tokens")
def tokens(office: TheOffice, _: Administrator) -> list[dict[str, str]]:
    """Each token's `name` and `role`, and the `time` when it was made."""
    return office.gallery.tokens.listed()


@router.post("/v1/tokens")
def add_token(given: schemas.NewToken, office: TheOffice, caller: Administrator) -> Answer:
    """A new `token`, which is shown only this once."""
    token = office.gallery.tokens.add(given.name, given.role, caller.name)
    return {"name": given.name, "role": given.role, "token": token}


@router.delete("/v1/tokens/{name}")
def revoke_token(name: str, office: TheOffice, caller: Administrator) -> Answer:
    office.gallery.tokens.revoke(unquote(name), caller.name)
    return {"name": unquote(name)}


@router.get("/v1/record", **answering(schemas.Entries))
def record(wanted: Annotated[schemas.RecordPage, Query()], office: TheOffice, _: Auditor) -> Answer:
    """A page of the record."""
    entries = office.gallery.record.page(
        _search(wanted), wanted.after, wanted.limit + 1, wanted.newest_first
    )
    return schemas.paged("entries", [entry._asdict() for entry in entries], wanted.limit)


@router.get("/v1/record.csv", response_class=Response)
def export(
    wanted: Annotated[schemas.RecordQuery, Query()], office: TheOffice, _: Auditor
) -> Response:
    """All that the search finds, as `rdv audit` exports it."""
    office.gallery.require_readable()  # Once the answer has begun, it can no longer be a refusal.
    lines = record_as_csv(office.gallery.record, _search(wanted))
    return StreamingResponse(lines, media_type="text/csv")


@router.get("/v1/counts")
def counts(office: TheOffice, _: Reader, day: date | None = None) -> Answer:
    """How many cases are `open`, and those `kept` on a day in UTC by their verdict and outcome."""
    return office.gallery.cases.counts(day or datetime.now(UTC).date())


@router.get("/v1/rates")
async def rates(office: TheOffice, _: Auditor) -> Answer:
    """As `rdv calibrate --json`. It takes a worker some seconds."""
    return await office.run(own_rates)


@router.post("/v1/purge")
def purge(given: schemas.Purge, office: TheOffice, caller: Administrator) -> Answer:
    """Erase and count the `pictures` of the cases that were settled at least so many days ago."""
    return {"pictures": office.gallery.cases.purge(given.days, caller.name)}


def _search(query: schemas.RecordQuery) -> Search:
    return Search(*(getattr(query, name) for name in Search._fields))
