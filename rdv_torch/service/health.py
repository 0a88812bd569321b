"""Whether the workers can take a job."""

import asyncio
import time

from rdv_torch.desk.desk import Desk
from rdv_torch.desk.pool import Workers

#: The check waits this long for its job. After that the workers are taken to be busy.
WAIT_SECONDS = 1.0
#: Workers that keep a job waiting this long are of no use to a caller, whatever holds them up.
STALLED_SECONDS = 120.0


class WorkerCheck:
    """It sends the workers an empty job. Anyone may ask for it, so one at a time is under way."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._job: asyncio.Task[None] | None = None
        self._sent_at, self._last_was_done = 0.0, True

    async def passes(self) -> bool:
        if self._job is None or self._job.done():
            self._job, self._sent_at = asyncio.create_task(self._send()), time.monotonic()
        done, _ = await asyncio.wait([self._job], timeout=WAIT_SECONDS)
        is_stalled = not done and time.monotonic() - self._sent_at > STALLED_SECONDS
        return self._last_was_done and not is_stalled

    async def _send(self) -> None:
        job = asyncio.wrap_future(self._workers.submit(_nothing))
        await asyncio.wait([job])
        self._last_was_done = job.exception() is None


def _nothing(_: Desk) -> None:
    """To run this, a worker must be alive and have opened the model and the gallery."""
