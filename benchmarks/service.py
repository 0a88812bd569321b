"""``python -m benchmarks.service``: a load test of ``rdv serve``. Linux only, about ten minutes.

It starts a service of its own on the loopback address, with a gallery of invented writers, and
sends requests on a fixed schedule whatever the answers. The client shares the cores with it.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
import numpy as np
import typer
from PIL import Image

from benchmarks.verifier import repeat_writers
from rdv_torch import Gallery, Registry, Verifier
from rdv_torch.synthesis.documents import form
from rdv_torch.synthesis.handwriting import signature

#: The gallery repeats this many hands under other names, and each request names another writer.
HANDS, WRITERS = 10, 1000
#: Requests a second, and how many times as many are an overload.
CUT_OUTS, PAGES, OVERLOAD = 20, 3, 10

_HOST, _TOKEN = "127.0.0.1", "load-test"
_PATIENCE_SECONDS = 60
#: The kill comes the moment that this many enrolments are confirmed, with others under way.
_KILL_AFTER = 10


class Reply(NamedTuple):
    status: int
    seconds: float


class Service(NamedTuple):
    process: subprocess.Popen[str]
    port: int

    async def send(self, request: bytes, due: float) -> Reply:
        """The time counts from when the request was due. Status 0 stands for no answer."""
        status = 0
        with suppress(OSError, asyncio.IncompleteReadError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                reader, writer = await asyncio.open_connection(_HOST, self.port)
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                writer.close()
                status = int(head.split()[1])
        return Reply(status, time.perf_counter() - due)

    def megabytes(self) -> int:
        """The memory of the service and its workers, with what they share counted once."""
        reports = ((folder / "smaps_rollup").read_text() for folder in self._processes())
        return sum(int(report.split("Pss:")[1].split()[0]) for report in reports) // 1000

    def cpu_seconds(self) -> float:
        """What the service and its workers have used so far."""
        stats = ((folder / "stat").read_text().rpartition(")")[2] for folder in self._processes())
        ticks = sum(int(each) for stat in stats for each in stat.split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _processes(self) -> list[Path]:
        own = Path(f"/proc/{self.process.pid}")
        children = (pid for f in own.glob("task/*/children") for pid in f.read_text().split())
        return [own, *(Path("/proc", pid) for pid in children)]


@contextmanager
def serving(gallery: Path) -> Iterator[Service]:
    """With the default settings."""
    command = [sys.executable, "-m", "rdv_torch.cli", "serve", "--gallery", gallery, "--port", "0"]
    with (
        gallery.with_suffix(".log").open("w") as log,
        subprocess.Popen(
            command,
            env=os.environ | {"RDV_TOKEN": _TOKEN},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            link = next(line.split()[1] for line in process.stdout if line.startswith("Open"))
            service = Service(process, urlsplit(link).port)
            asyncio.run(service.send(upload("/v1/find", "file", [_cut_out(0, 1)]), 0))
            yield service
        finally:
            process.kill()


def upload(path: str, field: str, contents: Sequence[bytes], **fields: str) -> bytes:
    """A whole request. It is sent as it is, which costs the client almost nothing."""
    files = [(field, (f"{number}.jpg", content)) for number, content in enumerate(contents)]
    headers = {"Authorization": f"Bearer {_TOKEN}"}
    request = httpx.Request("POST", f"http://{_HOST}", headers=headers, files=files, data=fields)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()


def questions(documents: Sequence[bytes]) -> Iterator[bytes]:
    """Each writer in turn, so that none is still in a worker's memory."""
    for writer in cycle(range(WRITERS)):
        yield upload("/v1/verify", "file", [documents[writer % HANDS]], writer=str(writer))


async def paced(service: Service, requests: Iterator[bytes], rate: int, seconds: float) -> dict:
    start, sent = time.perf_counter(), []
    for number, request in enumerate(islice(requests, round(rate * seconds))):
        due = start + number / rate
        await asyncio.sleep(due - time.perf_counter())
        sent.append(asyncio.create_task(service.send(request, due)))
    return {"offered a second": rate} | _summary(await asyncio.gather(*sent), start)


async def flat_out(service: Service, requests: Iterator[bytes], total: int) -> dict:
    """As fast as they are answered, from two clients for each core."""
    start, left, replies, memory = time.perf_counter(), islice(requests, total), [], []
    used = service.cpu_seconds()

    async def client() -> None:
        for request in left:
            replies.append(await service.send(request, time.perf_counter()))
            if len(replies) % max(1, total // 10) == 0:
                memory.append(service.megabytes())

    await asyncio.gather(*(client() for _ in range(2 * len(os.sched_getaffinity(0)))))
    each = round(1000 * (service.cpu_seconds() - used) / total)
    return _summary(replies, start) | {"ms of CPU for each": each, "MB after each tenth": memory}


def _summary(replies: Sequence[Reply], start: float) -> dict[str, Any]:
    statuses = Counter(reply.status for reply in replies)
    found: dict[str, Any] = {
        "statuses": dict(statuses),
        "verdicts a second": round(statuses[200] / (time.perf_counter() - start), 1),
    }
    for status in statuses:
        times = [1000 * reply.seconds for reply in replies if reply.status == status]
        found[f"median and 99th percentile ms of {status}"] = [
            round(each) for each in np.percentile(times, (50, 99))
        ]
    return found


async def killed_while_enrolling(service: Service, gallery: Path) -> dict[str, int]:
    confirmed, names = [], (f"new{number}" for number in count())
    cards = [_cut_out(HANDS, index) for index in (1, 2, 3)]

    async def client() -> None:
        for name in islice(names, 1000):
            request = upload(f"/v1/writers/{name}/references", "files", cards)
            if (await service.send(request, 0)).status != 200:
                return
            confirmed.append(name)
            if len(confirmed) == _KILL_AFTER:
                service.process.kill()

    await asyncio.gather(*(client() for _ in range(4)))
    with Gallery(gallery) as stored:
        kept = sum(name in stored and len(stored.references(name)) == 3 for name in confirmed)
    return {"enrolments confirmed": len(confirmed), "of those in the gallery": kept}


def _jpeg(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def _cut_out(hand: int, index: int) -> bytes:
    return _jpeg(Image.fromarray(signature(0, hand + 1, index, False)))


def _fill(path: Path) -> None:
    with Gallery(path, create=True) as gallery:
        registry = Registry(gallery, Verifier.load())
        for hand in range(HANDS):
            registry.enroll(str(hand), [_cut_out(hand, index) for index in range(1, 6)])
        repeat_writers(gallery, HANDS, WRITERS)


def main(requests: int = 10_000, seconds: float = 20) -> None:
    """``requests`` cut-outs go flat out, and each phase at a fixed rate lasts ``seconds``."""
    results = {}

    def record(phase: str, work: Any) -> None:
        results[phase] = asyncio.run(work)
        print(phase, json.dumps(results[phase]), flush=True)

    cut_outs = questions([_cut_out(hand, 6) for hand in range(HANDS)])
    pages = questions([_jpeg(form(signature(0, hand + 1, 6, False))) for hand in range(HANDS)])
    with TemporaryDirectory() as folder:
        gallery = Path(folder, "people.db")
        _fill(gallery)
        with serving(gallery) as service:
            for name, stream, rate in (("cut-outs", cut_outs, CUT_OUTS), ("pages", pages, PAGES)):
                record(name, paced(service, stream, rate, seconds))
                record(f"{name}, overload", paced(service, stream, OVERLOAD * rate, seconds / 2))
                record(f"{name}, right after", paced(service, stream, rate, seconds / 2))
            record("pages, flat out", flat_out(service, pages, requests // 100))
            record("cut-outs, flat out", flat_out(service, cut_outs, requests))
            record("kill", killed_while_enrolling(service, gallery))
    Path("benchmarks/out").mkdir(exist_ok=True)
    Path("benchmarks/out/service.json").write_text(json.dumps(results, indent=1), encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
