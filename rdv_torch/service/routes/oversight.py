"""The routes for those who run and check the desk: its health, tokens, record and rates."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST

from rdv_torch.batch.export import record_as_csv
from rdv_torch.desk.rates import own_rates
from rdv_torch.errors import GalleryError
from rdv_torch.gallery.record import Search
from rdv_torch.reporting.reasons import DECISIONS, REASONS
from rdv_torch.service import forms, schemas
from rdv_torch.service.callers import Administrator, Anyone, Auditor, Reader
from rdv_torch.service.office import TheOffice
from rdv_torch.service.schemas import answering
from rdv_torch.verification.verdict import Answer

router, unguarded = APIRouter(tags=["Running the desk"]), APIRouter(tags=["Running the desk"])


@unguarded.get("/health", responses={503: {"description": "No document can be judged now."}})
async def health(office: TheOffice, response: Response) -> dict[str, str]:
    """Tell whether documents can be judged now.

    The answer is `{"status": "ok"}`, or 503 and `{"status": "unavailable"}`, and comes within about
    a second. The service is unavailable while the gallery cannot be read, a worker cannot do an
    empty job, or that job has waited for two minutes. Workers that are merely busy count as
    healthy.
    """
    with suppress(GalleryError):
        await asyncio.to_thread(office.gallery.require_readable)
        if await office.worker_check.passes():
            return {"status": "ok"}
    response.status_code = 503
    return {"status": "unavailable"}


@router.get("/metrics", response_class=Response)
async def metrics(office: TheOffice, _: Anyone) -> Response:
    """Get the metrics for Prometheus.

    They are `rdv_requests_total`, `rdv_request_seconds`, `rdv_verdicts_total`, `rdv_uploads_held`
    and those of the front process. None names a writer.
    """
    return Response(office.monitor.metrics(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/me")
async def me(caller: Anyone) -> Answer:
    """Get the `name`, the `role` and the `rights` of the request's token."""
    return {"name": caller.name, "role": caller.role, "rights": caller.rights}


@router.get("/v1/words")
async def words(_: Anyone) -> Answer:
    """Get the page's words: a name for the `decisions`, and `label` and `advice` for `reasons`."""
    reasons = {code: {"label": own.label, "advice": own.advice} for code, own in REASONS.items()}
    return {"decisions": DECISIONS, "reasons": reasons}


@router.get("/v1/tokens")
def tokens(office: TheOffice, _: Administrator) -> list[dict[str, str]]:
    """List each token's `name` and `role`, and the `time` when it was made."""
    return office.gallery.tokens.listed()


@router.post("/v1/tokens")
def add_token(given: forms.NewToken, office: TheOffice, caller: Administrator) -> Answer:
    """Make a token. The answer has its `name`, its `role` and, only this once, the `token`."""
    token = office.gallery.tokens.add(given.name, given.role, caller.name)
    return {"name": given.name, "role": given.role, "token": token}


@router.delete("/v1/tokens/{name}")
def revoke_token(
    name: Annotated[str, Path(description="The name of the token's holder.")],
    office: TheOffice,
    caller: Administrator,
) -> Answer:
    """Revoke a token. Every service refuses it from its next request on."""
    office.gallery.tokens.revoke(unquote(name), caller.name)
    return {"name": unquote(name)}


@router.get("/v1/record", **answering(schemas.Entries))
def record(wanted: Annotated[forms.RecordPage, Query()], office: TheOffice, _: Auditor) -> Answer:
    """List one page of the record."""
    entries = office.gallery.record.page(
        _search(wanted), wanted.after, wanted.limit + 1, wanted.newest_first
    )
    return schemas.paged("entries", [entry._asdict() for entry in entries], wanted.limit)


@router.get("/v1/record.csv", response_class=Response)
def export(
    wanted: Annotated[forms.RecordQuery, Query()], office: TheOffice, _: Auditor
) -> Response:
    """Export all entries that a search finds as a CSV, as `rdv audit` does."""
    office.gallery.require_readable()  # Once the answer has begun, it can no longer be a refusal.
    lines = record_as_csv(office.gallery.record, _search(wanted))
    return StreamingResponse(lines, media_type="text/csv")


@router.get("/v1/counts")
def counts(
    office: TheOffice,
    _: Reader,
    day: Annotated[date | None, Query(description="A day in UTC. The default is today.")] = None,
) -> Answer:
    """Count the cases that are `open`, and those `kept` on a day by `decision` and `outcome`."""
    return office.gallery.cases.counts(day or datetime.now(UTC).date())


@router.get("/v1/rates")
async def rates(office: TheOffice, _: Auditor) -> Answer:
    """Measure the desk's own rates, as `rdv calibrate --json` does. It takes some seconds."""
    return await office.run(own_rates)


@router.post("/v1/purge")
def purge(given: forms.Purge, office: TheOffice, caller: Administrator) -> Answer:
    """Erase the pictures of old settled cases. The answer counts those `pictures`."""
    return {"pictures": office.gallery.cases.purge(given.days, caller.name)}


def _search(query: forms.RecordQuery) -> Search:
    return Search(*(getattr(query, name) for name in Search._fields))
