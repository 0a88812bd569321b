"""What the routes share: the workers, the limits and the log."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from fastapi import UploadFile

from rdv_torch.arguments import parse_box
from rdv_torch.desk.pool import Pool
from rdv_torch.desk.sources import Source
from rdv_torch.service import jobs
from rdv_torch.service.gate import Capacity
from rdv_torch.service.monitor import Monitor

Result = TypeVar("Result")


class Office(NamedTuple):
    """Only the workers decode an image, so that no file can stall or crash the front process."""

    pool: Pool
    capacity: Capacity
    monitor: Monitor

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """``job(desk, *arguments)`` in a worker."""
        return await asyncio.wrap_future(self.pool.submit(job, *arguments))

    async def search(
        self, sources: Sequence[Source], job: Callable[..., Result], *arguments: Any
    ) -> Result:
        """``run`` a job that searches ``sources``, unless they have too many pages."""
        return await self.run(jobs.within_pages, self.capacity.pages, sources, job, *arguments)


async def source_of(
    upload: UploadFile, password: str | None, page: int | None = None, crop: str | None = None
) -> Source:
    """The upload's bytes. Its name is only ever shown, and never opened."""
    field = parse_box("crop", crop) if crop else None
    return Source(upload.filename or "upload", await upload.read(), page, field, password)
