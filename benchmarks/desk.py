"""``python -m benchmarks.desk scale`` and ``faults``: a desk that is large, and one that breaks.

Both start services of their own on the loopback address, and send them invented signatures.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import typer
from PIL import Image
from sqlalchemy import Table, Text, cast, literal, select, true

from rdv_torch import Gallery
from rdv_torch.desk import cases
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.desk.drafts import Question
from rdv_torch.desk.sources import Source
from rdv_torch.gallery import copy, tables
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification.signers import Signers
from tests.servers import running_postgres

app = typer.Typer()

HANDS, CLIENTS = 10, 8
#: Of each ten cloned cases, one is open.
_TEMPLATES = 10
_TOKEN = "benchmark"


@cache
def image(hand: int, index: int, forged: bool = False, small: bool = False) -> bytes:
    """A PNG. A ``small`` one is black and white, so that 100,000 of them fit on any disk."""
    picture, file = Image.fromarray(signature(0, hand, index, forged)), BytesIO()
    (picture.point(lambda grey: 255 * (grey > 170)) if small else picture).save(file, "PNG")
    return file.getvalue()


class Service:
    """``rdv serve`` with one worker."""

    def __init__(self, gallery: object) -> None:
        self._gallery, self._port = str(gallery), 0
        self.start()
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{self._port}/v1/",
            headers={"Authorization": f"Bearer {_TOKEN}"},
            timeout=120,
            trust_env=False,
        )

    def start(self) -> None:
        options = "--gallery", self._gallery, "--port", str(self._port), "--workers", "1"
        self._process = subprocess.Popen(
            [sys.executable, "-m", "rdv_torch.cli", "serve", *options],
            env=os.environ | {"RDV_TOKEN": _TOKEN},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        link = next(line.split()[1] for line in self._process.stdout if line.startswith("Open"))
        self._port = httpx.URL(link).port

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


@contextmanager
def services(*galleries: object) -> Iterator[list[Service]]:
    with ExitStack() as stack:
        started = []
        for gallery in galleries:
            started.append(Service(gallery))
            stack.callback(started[-1].kill)
        yield started


@app.command()
def scale(writers: int = 100_000, kept: int = 1_000_000, postgres: bool = False) -> None:
    """Time the same requests, in turn, on ten writers and on a gallery filled by cloning."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        places = [folder / "small.db", folder / "large.db"]
        if postgres:
            server = stack.enter_context(running_postgres())
            places = [server.new_database(), server.new_database()]
        _write_templates(folder / "templates.db")
        for place in places:
            copy(folder / "templates.db", place)
        with Gallery(places[1]) as gallery:
            _clone(gallery, writers, kept)
            size = {"writers": len(gallery.writers()), "cases": kept + _TEMPLATES}
        small, large = (each.client for each in stack.enter_context(services(*places)))

        def question(route: str, client: httpx.Client, turn: int) -> httpx.Response:
            hand, index = 1 + turn % HANDS, 6 + turn // HANDS
            return client.post(
                route, files={"file": image(hand, index)}, data={"writer": str(hand)}
            )

        figures: dict[str, Any] = {}
        for turn in range(6 * HANDS):
            image(1 + turn % HANDS, 6 + turn // HANDS)  # so that drawing them is not timed
        for route in ("verify", "cases"):
            pairs = [
                [_milliseconds(partial(question, route, client, turn)) for client in (small, large)]
                for turn in range(6 * HANDS)
            ]
            few, many = map(median, zip(*pairs, strict=True))
            figures[f"POST {route}"] = {"small, ms": few, "large, ms": many, "ratio": many / few}
        for query in (
            "cases?state=open",
            f"cases?state=open&after={kept * 9 // 10}",
            "cases?state=open&writer=clone 77",
            "writers?search=ne 777",
        ):
            times = [_milliseconds(partial(large.get, query)) for _ in range(30)]
            figures[f"GET {query}"] = {"median, ms": median(times), "longest, ms": max(times)}
    print(json.dumps(size | figures, indent=1))


def _milliseconds(request: Callable[[], httpx.Response]) -> float:
    start = time.perf_counter()
    request().raise_for_status()
    return round(1000 * (time.perf_counter() - start), 1)


def _write_templates(path: Path) -> None:
    """The first writer, with one reference and ten cases, is cloned. Ten others are questioned."""
    desk = Desk(Setup(path), create=True)
    with desk.gallery as gallery:
        desk.registry.enroll("template", image(11, 1, small=True))
        for number in range(_TEMPLATES):
            source = Source("cheque.png", image(11, 1 + number, forged=True, small=True))
            case = cases.submit(desk, source, Question(Signers(("template",))))
            if number and case["state"] == "open":
                gallery.cases.settle(case["id"], "reject", "Not hers.")
        for hand in range(1, HANDS + 1):
            desk.registry.enroll(str(hand), [image(hand, index) for index in range(1, 6)])


def _clone(gallery: Gallery, writers: int, kept: int) -> None:
    """Copy the template's rows in bulk. The cloned cases are spread over the cloned writers."""

    def repeat(table: Table, times: int, template: Any, changed: Callable[[Any], dict]) -> None:
        counter = select(literal(1).label("k")).cte(recursive=True)
        counter = counter.union_all(select(counter.c.k + 1).where(counter.c.k < times))
        new = changed(counter.c.k)
        columns = [new.get(column.name, column) for column in table.columns]
        rows = select(*columns).select_from(counter.join(table, true())).where(template)
        gallery.database.change(table.insert().from_select(list(table.columns), rows))

    def owner(k: Any) -> Any:
        return 100 + 1 + k % writers

    def of_case(table: Table, k: Any) -> dict:
        return {"case_number": table.c.case_number + _TEMPLATES * k, "writer": owner(k)}

    def name(prefix: str, number: Any) -> Any:
        return literal(prefix) + cast(number, Text)

    people, images, own, record = tables.writers, tables.images, tables.cases, tables.record
    rounds = kept // _TEMPLATES
    repeat(people, writers, people.c.id == 1, lambda k: {"id": 100 + k, "name": name("clone ", k)})
    repeat(images, writers, images.c.id == 1, lambda k: {"id": 100 + k, "writer": 100 + k})
    repeat(
        own,
        rounds,
        own.c.number <= _TEMPLATES,
        lambda k: {
            "number": own.c.number + _TEMPLATES * k,
            "id": name("clone ", own.c.number + _TEMPLATES * k),
        },
    )
    for table in (tables.parties, tables.pictures):
        repeat(table, rounds, table.c.case_number <= _TEMPLATES, partial(of_case, table))
    is_of_a_template = (record.c.event == "verdict") & (record.c.number < 100)
    repeat(record, rounds, is_of_a_template, lambda k: {"number": record.c.number + 100 * k})


@app.command()
def faults(kills: int = 20) -> None:
    """Kill one of two services on one PostgreSQL under load, then the database, and count."""
    random = Random(0)
    with running_postgres() as server, ExitStack() as stack:
        url = server.new_database()
        steady, victim = stack.enter_context(services(url, url))
        clients = Clients([steady, victim])
        for turn in range(kills):
            with clients.at_work(f"kill {turn}"):
                clients.await_answers(random.randrange(1, 3 * CLIENTS))
                victim.kill()
            victim.start()
        with clients.at_work("outage"):
            clients.await_answers(CLIENTS)
            server.stop()
            time.sleep(5)
            server.start()
        health = [
            each.client.get(each.client.base_url.join("/health")).status_code
            for each in (steady, victim)
        ]
        with Gallery(url) as gallery:
            print(json.dumps(clients.against(gallery) | {"health": health}, indent=1))


class Clients:
    """Each enrols a writer, sends a case and settles it, trying the other service on a fault."""

    def __init__(self, services: list[Service]) -> None:
        self._services, self._answers = services, 0
        self._names: set[str] = set()
        self._settled: list[tuple[str, str]] = []
        self._faults = Counter[str]()

    @contextmanager
    def at_work(self, turn: str) -> Iterator[None]:
        self._answers = 0
        with ThreadPoolExecutor(CLIENTS) as pool:
            done = pool.map(self._work, [turn] * CLIENTS, range(CLIENTS))
            yield
            self._names.update(done)

    def await_answers(self, count: int) -> None:
        while self._answers < count:
            time.sleep(0.005)

    def against(self, gallery: Gallery) -> dict[str, Any]:
        """What was confirmed, and how much of that the gallery holds other than exactly once."""
        recorded = Counter((entry.event, entry.subject) for entry in gallery.record.entries())
        references = gallery.writers()
        notes = {
            n: [each["note"] for each in gallery.cases.get(n)["decisions"]] for n in self._names
        }
        events = "enrolment", "verdict", "decision"
        return {
            "enrolments and cases confirmed, each": len(self._names),
            "decisions confirmed": len(self._settled),
            "enrolments lost or doubled": sum(references.get(name) != 2 for name in self._names),
            "decisions lost or doubled": sum(notes[name] != [note] for name, note in self._settled),
            "rows of the record lost or doubled": sum(
                recorded[event, name] != 1 for event in events for name in self._names
            ),
            "faults that clients met": dict(self._faults),
        }

    def _work(self, turn: str, client: int) -> str:
        """Two clients send the same case, and both try to settle it."""
        name, send = f"{turn} {client // 2}", partial(self._send, client)
        send(f"writers/{name}/references", files=[("files", image(1, k)) for k in (1, 2)])
        send("cases", files={"file": image(2, 1)}, data={"writer": name, "id": name})
        decision = {"decision": "reject", "note": f"client {client}"}
        if send(f"cases/{name}/decision", json=decision).status_code == 200:
            self._settled.append((name, decision["note"]))
        return name

    def _send(self, first: int, path: str, **request: Any) -> httpx.Response:
        for attempt in range(first, first + 500):
            try:
                response = self._services[attempt % 2].client.post(path, **request)
            except httpx.ConnectError:
                self._faults["no service"] += 1
            except httpx.TransportError:
                self._faults["cut off"] += 1
            else:
                if response.status_code in (200, 409):
                    self._answers += 1
                    return response
                self._faults[f"{response.status_code} {response.json()['reasons'][0]}"] += 1
                time.sleep(0.3)
        raise RuntimeError(f"{path} never succeeded: {self._faults}")


if __name__ == "__main__":
    app()
