"""The verifier as its users meet it: start-up, a large photo, a large gallery, pasted copies."""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from io import BytesIO
from multiprocessing import active_children
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import best, once
from benchmarks.signatures import ON_PAPER, dataset
from rdv_torch import Gallery, NoSignatureError, Registry, Scan, Verifier
from rdv_torch.data import Writer
from rdv_torch.data.synthetic import write_samples
from rdv_torch.desk.desk import Setup
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.pool import Pool
from rdv_torch.desk.sources import Source
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.documents import cheque
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.signers import Signers

WRITERS = 10_000
#: These have more keypoints than a worker keeps in memory.
_WORKERS_WRITERS = 20
SETS = ("cedar", "bengali", "hindi") if inputs.REAL else ("cedar",)

_PEAK = """
import atexit
from rdv_torch.cli import main
def peak():
    line = next(line for line in open("/proc/self/status") if "VmHWM" in line)
    print(int(line.split()[1]) // 1024)
atexit.register(peak)
main()
"""


def _content(name: str, sample: Sample) -> bytes:
    return (inputs.dataset(name).listing.root / sample.name).read_bytes()


def _writers(name: str) -> list[Writer]:
    return [writer for writer in inputs.dataset(name).writers if len(writer.genuine) > 5]


def start_up() -> dict[str, float]:
    """Seconds for whole commands, and the peak memory for a 48-megapixel photo. Linux only."""
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Path(folder))
        small, photo = (
            Image.open(f"{folder}/genuine.png"),
            Image.new("RGB", (8000, 6000), "white"),
        )
        photo.paste(small.resize((4400, 2200)), (1500, 2000))
        photo.save(f"{folder}/photo.jpg")

        def python(*arguments: str) -> bytes:
            return subprocess.check_output([sys.executable, *arguments], cwd=folder)

        commands = {
            "import torch": ("-c", "import torch"),
            "rdv --help": ("-m", "rdv_torch.cli", "--help"),
            "rdv verify": ("-m", "rdv_torch.cli", "verify", "genuine.png", "--references", "alice"),
        }
        seconds = {name: best(lambda a=a: python(*a), 6).seconds for name, a in commands.items()}
        large = once(lambda: python("-c", _PEAK, "verify", "photo.jpg", "--references", "alice"))
    return seconds | {"48 megapixels": large.seconds, "its peak MB": int(large.result.split()[-1])}


def worker() -> dict[str, int]:
    """The megabytes of a batch's worker after each document, at most. Linux only.

    Its own memory is what each further worker adds. The rest is libraries, which all of them share.
    """
    pages = [cheque(signature(0, k, 9, False)) for k in range(_WORKERS_WRITERS)]
    sources = [Source("cheque", _jpeg(page)) for page in pages]
    if inputs.REAL:
        data = Path(os.environ["RDV_DATA"])
        files = [
            *sorted(data.glob("cheques/*.jpg"))[::3],
            *sorted(data.glob("letters/test/*.tif"))[::13],
        ]
        sources += [Source(file.name, file) for file in files]
    most = {"RssAnon": 0, "VmRSS": 0}
    with tempfile.TemporaryDirectory() as folder, Pool(Setup(f"{folder}/g"), 1, True) as pool:
        for k in range(_WORKERS_WRITERS):
            pool.desk.registry.enroll(str(k), [signature(0, k, each, False) for each in range(5)])
        for number, source in enumerate(sources):
            question = Question(Signers.of([str(number % _WORKERS_WRITERS)]))
            pool.submit(draft_case, source, question, False).result()
            (process,) = active_children()
            status = Path(f"/proc/{process.pid}/status").read_text()
            for name, kilobytes in re.findall(r"(RssAnon|VmRSS):\s+(\d+)", status):
                most[name] = max(most[name], int(kilobytes) // 1024)
    return {"documents": len(sources), "its own MB": most["RssAnon"], "all MB": most["VmRSS"]}


def _jpeg(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def gallery() -> dict[str, float]:
    """Identification among all the benchmarks' writers, then times with 10 and 10,000 enrolled.

    The large gallery repeats those writers under other names, so it shows speed and not accuracy.
    """
    people = [(name, writer) for name in SETS for writer in _writers(name)]
    questions = [_content(name, writer.genuine[5]) for name, writer in people]
    found: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder, Gallery(f"{folder}/g", create=True) as stored:
        registry = Registry(stored, Verifier.load())

        def time_questions(label: str) -> None:
            registry.identify(questions[0])
            jobs = {
                "identify": lambda k: registry.identify(questions[k]),
                "verify": lambda k: registry.verifier.verify(
                    questions[k], registry.references(str(k))
                ),
            }
            for job, work in jobs.items():
                seconds = median(once(partial(work, k)).seconds for k in range(10))
                found[f"{job} among {label}, seconds"] = seconds

        for k, (name, writer) in enumerate(people):
            stored.add(
                str(k), [Scan.open(_content(name, s)).signatures[0] for s in writer.genuine[:5]]
            )
            if k == 9:
                time_questions("10")
        asked = range(0, len(people), 5)
        hits = sum(registry.identify(questions[k], top=1)[0].writer == str(k) for k in asked)
        found[f"right of {len(asked)} questions among {len(people)} writers"] = hits
        repeat_writers(stored, len(people), WRITERS)
        time_questions(f"{WRITERS:,}")
    return found


def repeat_writers(stored: Gallery, count: int, total: int) -> None:
    """Copy the first ``count`` writers' rows under new names, until there are ``total``."""
    with closing(sqlite3.connect(stored.path)) as database, database:
        for offset in range(count, total, count):
            shifts = {"w": offset, "i": 5 * offset, "writers": min(count, total - offset)}
            for statement in (
                "INSERT INTO writers SELECT id + :w, id + :w - 1, outline_code, outline, two_forms "
                "FROM writers WHERE id <= :writers",
                "INSERT INTO images SELECT id + :i, writer + :w, name, sha256, page, crop, "
                "content, cutout FROM images WHERE writer <= :writers",
                "INSERT INTO descriptors SELECT image + :i, recipe, record FROM descriptors "
                "WHERE image IN (SELECT id FROM images WHERE writer <= :writers)",
            ):
                database.execute(statement, shifts)


def _pasted(sample: Sample, random: Random) -> Sample:
    image, zoom, file = Image.fromarray(sample.load()), random.uniform(0.5, 1.6), BytesIO()
    size = round(image.width * zoom), round(image.height * zoom * random.uniform(0.9, 1.1))
    paper, angle = int(np.median(image)), random.choice((0, 3, -8, 25, 90))
    image = image.resize(size, Image.Resampling.BICUBIC)
    turned = image.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=paper)
    turned.save(file, "JPEG", quality=50)
    return Sample.from_file(file.getvalue(), sample.name)


def _is_caught(original: Sample, random: Random) -> bool:
    try:
        return any(are_copies([original], _pasted(original, random)))
    except NoSignatureError:
        return False


def copies() -> dict[str, dict[str, float]]:
    """Two pasted copies a writer, and all pairs among six of each writer's genuine files."""
    random, found = Random(0), {}
    for name in ON_PAPER if inputs.REAL else SETS:
        caught, called = [], []
        data = dataset(name) if inputs.REAL else inputs.dataset(name)
        for writer in (each for each in data.writers if len(each.genuine) > 5):
            caught += [_is_caught(sample, random) for sample in writer.genuine[:2]]
            for later in range(1, 6):
                called += are_copies(writer.genuine[:later], writer.genuine[later])
        found[name] = {
            "copies": len(caught),
            "copies found": sum(caught),
            "genuine pairs": len(called),
            "genuine pairs called copies": sum(called),
        }
    return found
