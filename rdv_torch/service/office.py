"""What the routes share: the workers, the limits and the log."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from fastapi import UploadFile

from rdv_torch.arguments import parse_box
from rdv_torch.desk.pool import Pool
from rdv_torch.desk.sources import Source
from rdv_torch.documents.decoding import page_count
from rdv_torch.errors import ImageError
from rdv_torch.service.gate import Capacity
from rdv_torch.service.monitor import Monitor
from rdv_torch.service.refusals import Refusal

Result = TypeVar("Result")


class Office(NamedTuple):
    pool: Pool
    capacity: Capacity
    monitor: Monitor

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """``job(desk, *arguments)`` in a worker."""
        return await asyncio.wrap_future(self.pool.submit(job, *arguments))

    async def admit(self, sources: Sequence[Source]) -> None:
        """Refuse too many pages before any is decoded, and before the request waits its turn."""
        pages = await asyncio.to_thread(sum, map(_pages_to_search, sources))
        if pages > self.capacity.pages:
            message = f"a request may have {self.capacity.pages} pages, and this one has {pages}"
            raise Refusal(413, "too_many_pages", f"{message}; choose a page, or send fewer files")


async def source_of(upload: UploadFile, page: int | None = None, crop: str | None = None) -> Source:
    """The upload's bytes. Its name is only ever shown, and never opened."""
    field = parse_box("crop", crop) if crop else None
    return Source(upload.filename or "upload", await upload.read(), page, field)


def _pages_to_search(source: Source) -> int:
    if source.page is None and isinstance(source.file, bytes):
        with suppress(ImageError):  # the worker will say what is wrong with the file
            return page_count(source.file, source.name)
    return 1
