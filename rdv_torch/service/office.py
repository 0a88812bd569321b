"""What the routes share: the workers, the limits and the log."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends, Request, UploadFile

from rdv_torch.arguments import parse_box
from rdv_torch.desk.desk import Focus
from rdv_torch.desk.pool import Pool
from rdv_torch.desk.sources import Source
from rdv_torch.errors import InputError
from rdv_torch.gallery import Gallery
from rdv_torch.service import forms, jobs
from rdv_torch.service.callers import Caller
from rdv_torch.service.gate import Capacity
from rdv_torch.service.health import WorkerCheck
from rdv_torch.service.monitor import Monitor
from rdv_torch.verification.verifier import Limits

Result = TypeVar("Result")


class Office(NamedTuple):
    """Only the workers decode an image, so that no file can stall or crash the front process."""

    pool: Pool
    capacity: Capacity
    monitor: Monitor
    worker_check: WorkerCheck

    @property
    def gallery(self) -> Gallery:
        """This process's own. It blocks, so a route that uses it is a plain function."""
        return self.pool.desk.gallery

    def focus_of(self, form: forms.QuestionForm, caller: Caller) -> Focus:
        """Anyone may ask for stricter limits than the service's, and a supervisor for looser."""
        desk, limits = self.pool.desk, Limits(form.far, form.frr)
        if limits != Limits():
            desk.require_supported(limits)
        if desk.loosened(limits) != desk.limits:
            caller.require("supervise")
        if form.box and not form.page:
            raise InputError("give the page that the box is on")
        return Focus(limits, parse_box("box", form.box) if form.box else None)

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """``job(desk, *arguments)`` in a worker."""
        return await asyncio.wrap_future(self.pool.submit(job, *arguments))

    async def search(
        self, sources: Sequence[Source], job: Callable[..., Result], *arguments: Any
    ) -> Result:
        """``run`` a job that searches ``sources``, unless they have too many pages."""
        return await self.run(jobs.within_pages, self.capacity.pages, sources, job, *arguments)


async def _office(request: Request) -> Office:
    return request.app.state.office


TheOffice = Annotated[Office, Depends(_office)]


async def document_of(form: forms.DocumentForm) -> Source:
    return await source_of(form.file, form.password, form.page, form.crop)


async def source_of(
    upload: UploadFile, password: str | None, page: int | None = None, crop: str | None = None
) -> Source:
    """The upload's bytes. Its name is only ever shown, and never opened."""
    field = parse_box("crop", crop) if crop else None
    return Source(upload.filename or "upload", await upload.read(), page, field, password)
