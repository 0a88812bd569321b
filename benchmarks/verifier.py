"""The verifier as its users meet it: start-up, a large photo, a large gallery, pasted copies."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
import torch
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import best, once
from rdv_torch import Gallery, Registry, Scan, Verifier
from rdv_torch.caching.cache import code_digest
from rdv_torch.data import Writer
from rdv_torch.data.synthetic import write_samples
from rdv_torch.imaging import Sample
from rdv_torch.verification.copies import COPY_MISFIT, misfit

WRITERS = 10_000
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


def _scan(name: str, sample: Sample) -> Scan:
    return Scan(sample.name, (inputs.dataset(name).listing.root / sample.name).read_bytes())


def _writers(name: str) -> list[Writer]:
    return [writer for writer in inputs.dataset(name).writers if len(writer.genuine) > 5]


def start_up() -> dict[str, float]:
    """Seconds for whole commands, and the peak memory for a 48-megapixel photo. Linux only."""
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Path(folder))
        signature, photo = (
            Image.open(f"{folder}/genuine.png"),
            Image.new("RGB", (8000, 6000), "white"),
        )
        photo.paste(signature.resize((4400, 2200)), (1500, 2000))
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


def gallery() -> dict[str, float]:
    """Identification among all the benchmarks' writers, then times with 10 and 10,000 enrolled.

    The large gallery repeats those writers under other names, so it shows speed and not accuracy.
    """
    people = [(name, writer) for name in SETS for writer in _writers(name)]
    questions = [_scan(name, writer.genuine[5]) for name, writer in people]
    found: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder, Gallery(f"{folder}/g", create=True) as stored:
        registry = Registry(stored, Verifier.load())

        def time_questions(label: str) -> None:
            registry.identify(questions[0])
            jobs = {
                "identify": lambda k: registry.identify(replace(questions[k])),
                "verify": lambda k: registry.verifier.verify(
                    replace(questions[k]), registry.references(str(k))
                ),
            }
            for job, work in jobs.items():
                seconds = median(once(lambda k=k, f=work: f(k)).seconds for k in range(10))
                found[f"{job} among {label}, seconds"] = seconds

        for k, (name, writer) in enumerate(people):
            registry.enroll(str(k), [_scan(name, sample) for sample in writer.genuine[:5]])
            if k == 9:
                time_questions("10")
        asked = range(0, len(people), 5)
        hits = sum(registry.identify(questions[k], top=1)[0].writer == str(k) for k in asked)
        found[f"right of {len(asked)} questions among {len(people)} writers"] = hits

        outlines = stored.outlines(code_digest())
        with stored.transaction(write=True):
            for k in range(len(people)):
                scans = stored.scans(str(k))
                for alias in range(k + len(people), WRITERS, len(people)):
                    stored.add(str(alias), scans)
                    stored.cache(str(alias), scans, code_digest(), outlines[str(k)])
        time_questions(f"{WRITERS:,}")
    return found


def _pasted(scan: Scan, random: Random) -> Scan:
    image, zoom, file = Image.fromarray(scan.sample.load()), random.uniform(0.5, 1.6), BytesIO()
    size = round(image.width * zoom), round(image.height * zoom * random.uniform(0.9, 1.1))
    paper, angle = int(np.median(image)), random.choice((0, 3, -8, 25, 90))
    image = image.resize(size, Image.Resampling.BICUBIC)
    image.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=paper).save(
        file, "JPEG", quality=50
    )
    return Scan(scan.name, file.getvalue())


def copies() -> dict[str, dict[str, float]]:
    """Two pasted copies a writer, and all pairs among six of each writer's genuine files."""
    verifier, random, found = Verifier.load(), Random(0), {}
    later, earlier = torch.tril_indices(6, 6, -1)
    for name in SETS:
        pastes, hands = [], []
        for writer in _writers(name):
            scans = [_scan(name, sample) for sample in writer.genuine[:6]]
            own = verifier.strokes(scans)
            pastes.append(
                misfit(verifier.strokes([_pasted(s, random) for s in scans[:2]]), own[:2])
            )
            hands.append(misfit(own[later], own[earlier]))
        pasted, written = torch.cat(pastes), torch.cat(hands)
        found[name] = {
            "copies": len(pasted),
            "copies found": int((pasted < COPY_MISFIT).sum()),
            "genuine pairs": len(written),
            "genuine pairs called copies": int((written < COPY_MISFIT).sum()),
            "largest misfit among those": float(written.where(written < COPY_MISFIT, 0).max()),
            "least misfit among the others": float(written[written >= COPY_MISFIT].min()),
        }
    return found
