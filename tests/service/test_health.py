"""The check of the workers, on workers that do as a test tells them."""

import asyncio
from concurrent.futures import Future

from rdv_torch.desk.pool import WorkerError
from rdv_torch.service import health


class Workers:
    def __init__(self):
        self.jobs = []

    def submit(self, _):
        self.jobs.append(Future())
        return self.jobs[-1]


def test_busy_workers_pass_and_failing_or_stalled_ones_do_not(monkeypatch):
    async def day():
        assert [await check.passes() for _ in range(3)] == [True] * 3
        assert len(workers.jobs) == 1

        workers.jobs[-1].set_exception(WorkerError("it died"))
        assert [await check.passes() for _ in range(2)] == [False, False]

        workers.jobs[-1].set_result(None)
        assert await check.passes()

        monkeypatch.setattr(health, "STALLED_SECONDS", 0)
        assert not await check.passes()

    monkeypatch.setattr(health, "WAIT_SECONDS", 0.05)
    workers = Workers()
    check = health.WorkerCheck(workers)
    asyncio.run(day())
