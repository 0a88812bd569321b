"""The verifier's CPU time against that of an earlier commit, on one thread.

Each version runs in a process of its own, and they take turns at each document, because a shared
machine's speed drifts. It needs git and the project's history.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import Row, Timed
from rdv_torch.data import write_collection
from rdv_torch.synthesis.documents import cheque, form
from rdv_torch.synthesis.handwriting import signature

COMMIT = "3a07fc7"

_ROOT = Path(__file__).parents[1]
_DATA = Path(os.environ.get("RDV_DATA", "")).absolute()
_REFERENCES = 5
#: A gallery has this many writers, of whom the second number have references.
_WRITERS, _ENROLLED = 1000, 100


class _Version:
    """The package below ``root``, at work in a ``folder`` of its own."""

    def __init__(self, root: Path, folder: Path) -> None:
        folder.mkdir()
        settings = {"PYTHONPATH": str(root), "RDV_CACHE": str(folder / "cache")}
        settings |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._start = partial(
            subprocess.Popen, cwd=folder, env=os.environ | settings, stdout=subprocess.PIPE
        )
        # -P keeps the script's folder off the path, where its modules would hide others.
        script = _ROOT / "benchmarks" / "stopwatch.py"
        self.process = self._start([sys.executable, "-P", script], stdin=subprocess.PIPE, bufsize=0)

    def do(self, *call: Any) -> Timed:
        self.process.stdin.write(f"{json.dumps(call, default=str)}\n".encode())
        return Timed(*json.loads(self.process.stdout.readline()))

    def command(self, *arguments: Any) -> Timed:
        """A whole ``rdv`` command, from the start of its process."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output, _ = self._start([sys.executable, "-m", "rdv_torch.cli", *arguments]).communicate()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Timed(seconds, json.loads(output))


class _Race(NamedTuple):
    folder: Path
    ours: _Version
    theirs: _Version

    def do(self, *call: Any) -> tuple[Timed, Timed]:
        return self.ours.do(*call), self.theirs.do(*call)

    def saved(self, image: Image.Image, ending: str = "png") -> Path:
        path = self.folder / f"{len(list(self.folder.iterdir()))}.{ending}"
        image.save(path, quality=90)
        return path

    def invented(self, writer: int, count: int) -> list[Path]:
        return [self.saved(Image.fromarray(signature(0, writer, k, False))) for k in range(count)]

    def cedar(self, writer: int, count: int) -> list[Path]:
        if not inputs.REAL:
            return self.invented(writer, count)
        return [_DATA / f"cedar/full_org/original_{writer}_{k + 1}.png" for k in range(count)]

    def verified(self, references: Sequence[Path], files: Sequence[Path]) -> list[Sequence[Timed]]:
        self.do("enroll", references)
        return [self.do("verify", file) for file in files]


@contextmanager
def _race() -> Iterator[_Race]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", "--prefix=code/", COMMIT], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        ours, theirs = (
            _Version(_ROOT, folder / "ours"),
            _Version(folder / "code", folder / "theirs"),
        )
        with ours.process, theirs.process:
            race = _Race(folder, ours, theirs)
            # This compiles the kernels, and loads all that a first document would.
            race.verified(race.invented(0, 3), [race.saved(cheque(signature(0, 1, 0, False)))])
            yield race


def _row(work: str, turns: Sequence[Sequence[Timed]], target: float, wanted: Any = None) -> Row:
    """The mean times. With the results that are ``wanted``, each side says how many it gave."""
    names, seconds = [work, COMMIT], []
    for side, own in enumerate(zip(*turns, strict=True)):
        seconds.append(sum(each.seconds for each in own) / len(own))
        if wanted:
            hits = sum(each.result == right for each, right in zip(own, wanted, strict=True))
            names[side] += f" ({hits} of {len(own)} right)"
    return Row(names[0], seconds[0], names[1], seconds[1], target)


def documents() -> Iterator[Row]:
    """From a file to the verdict, against five enrolled references."""
    with _race() as race:
        cut_outs, own_cheques = [], []
        for writer in range(20, 26):
            files = race.cedar(writer, _REFERENCES + 8)
            references, questions = files[:_REFERENCES], files[_REFERENCES:]
            cut_outs += race.verified(references, questions[:6])
            greys = (np.array(Image.open(file).convert("L")) for file in questions[6:])
            own_cheques += [race.do("verify", race.saved(cheque(each), "jpg")) for each in greys]
        yield _row("a cut-out", cut_outs, 3, ["accept"] * len(cut_outs))
        yield _row("a drawn cheque of the writer's", own_cheques, 8, ["accept"] * len(own_cheques))
        if inputs.REAL:
            cheques = sorted((_DATA / "cheques").glob("*.jpg"))[::2]
            yield _row("a real cheque of a stranger's", race.verified(references, cheques), 8)
        letters = [turn for each in _letters(race) for turn in race.verified(*each)]
        yield _row("a letter of the writer's", letters, 5, ["accept"] * len(letters))


def _letters(race: _Race) -> Iterator[tuple[list[Path], list[Path]]]:
    """For some writers: references that are cut from their letters, and their other letters."""
    if not inputs.REAL:
        forms = (form(signature(0, 1, k, False)) for k in range(_REFERENCES, 12))
        yield race.invented(1, _REFERENCES), [race.saved(each, "jpg") for each in forms]
        return
    folder, by_signer = _DATA / "letters" / "test", defaultdict(list)
    for page in json.loads((folder / "pages.json").read_bytes()):
        if len(page["signatures"]) == 1 and (own := page["signatures"][0])["signer"]:
            by_signer[own["signer"]].append((folder / page["file"], own["box"]))
    for letters in (each for each in by_signer.values() if len(each) > _REFERENCES + 3):
        cut = [race.saved(Image.open(file).crop(box)) for file, box in letters[:_REFERENCES]]
        yield cut, [file for file, _ in letters[_REFERENCES:]]


def enrolment() -> Iterator[Row]:
    """No real writer has a hundred signatures, so those are invented."""
    with _race() as race:
        turns = [race.do("enroll", race.cedar(writer, 24)) for writer in (30, 31)]
        yield _row("enrolling 24 references", turns, 3)
        yield _row("enrolling 100 references", [race.do("enroll", race.invented(2, 100))], 6)


def identification() -> Iterator[Row]:
    """Each question opens the gallery anew, as the command does."""
    with _race() as race:
        people = {str(k): race.cedar(k, _REFERENCES + 1) for k in range(1, 56)}
        for k in range(len(people) + 1, _ENROLLED + 1):
            real = sorted(_DATA.glob(f"BHSig260/Bengali/{k:03}/*-G-*")) if inputs.REAL else []
            people[str(k)] = real[: _REFERENCES + 1] or race.invented(k, _REFERENCES + 1)
        race.do("store", {name: files[:-1] for name, files in people.items()}, _WRITERS)
        asked = list(people)[::4]
        turns = [race.do("identify", people[name][-1]) for name in asked]
        yield _row(f"identify among {_WRITERS:,} writers", turns, 4, asked)


def evaluation() -> Iterator[Row]:
    with _race() as race:
        data = _DATA / "dutch" if inputs.REAL else race.folder / "invented"
        if not inputs.REAL:
            write_collection(data, 27, 12, 12)
        ours, theirs = (each.command("evaluate", data, "--json") for each in race[1:])
        rates = [
            f"(eer_global {each.result['metrics']['eer_global']:.1f})" for each in (ours, theirs)
        ]
        work = f"rdv evaluate on {data.name}, empty cache {rates[0]}"
        yield Row(work, ours.seconds, f"{COMMIT} {rates[1]}", theirs.seconds, 3)
