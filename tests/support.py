"""Inputs and commands that several test files use."""

import csv
import json
import sqlite3
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pypdf import PdfWriter
from typer.testing import CliRunner

from rdv_torch.cli import app
from rdv_torch.desk.pool import outcome_of
from rdv_torch.experiment.config import build, compose_config
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.postgres import is_url
from rdv_torch.synthesis.handwriting import signature

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
QUICK = ["protocol.repeats=1", "protocol.references=4", "protocol.draws=3"]
MANDATE = {
    "groups": {"A": ["ann", "ben"], "B": ["cy"]},
    "rules": [
        {"up_to": 10000, "needs": {"A": 1}},
        {"needs": {"A": 2}},
        {"needs": {"A": 1, "B": 1}},
    ],
}


def signed(index, writer=1, forged=False):
    """Grey pixels of an invented signature. Writer 1 is the Alice of ``rdv samples``."""
    return signature(0, writer, index, forged)


def saved(image, form="PNG", **options):
    file = BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def locked_pdf(grey, password):
    """A PDF of one image, which opens only with the password."""
    writer = PdfWriter(clone_from=BytesIO(saved(Image.fromarray(grey), "PDF", quality=95)))
    writer.encrypt(password, algorithm="AES-128")
    file = BytesIO()
    writer.write(file)
    return file.getvalue()


def pasted(grey, angle=7, zoom=(0.8, 0.85)):
    """The JPEG of a signature that was rescaled and turned, as whoever pastes one does."""
    image = Image.fromarray(grey)
    image = image.resize([int(s * z) for s, z in zip(image.size, zoom, strict=True)], 3)
    return saved(image.rotate(angle, 3, True, fillcolor=int(grey[0, 0])), "JPEG", quality=50)


def random_spd(*batch, size=10, condition=100.0, seed=0):
    """Float64 matrices with random eigenvectors, and eigenvalues from 1 / condition to 1."""
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(*batch, size, size, generator=generator, dtype=torch.float64)
    basis = torch.linalg.qr(noise).Q
    exponents = torch.rand(*batch, 1, size, generator=generator, dtype=torch.float64)
    exponents[..., 0], exponents[..., -1] = 0, 1
    matrices = basis * condition**-exponents @ basis.mT
    return (matrices + matrices.mT) / 2


def relative_error(found, expected):
    """The worst error of a vector, relative to its length."""
    found, expected = found.cpu().double(), torch.as_tensor(expected).cpu()
    return ((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()


def on_folder(folder):
    return ["data=folder", f"data.root='{folder}'", *QUICK]


def system_of(*settings):
    return build(compose_config(*settings)["system"], without="name")


def run_module(module, *arguments, cwd, **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)


def rdv(*arguments):
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout) if "--json" in arguments else result.stdout


def noise(side):
    """A reference that takes ``side`` squared bytes."""
    pixels = np.random.default_rng().integers(256, size=(side, side), dtype=np.uint8)
    box = (0, 0, side, side)
    return Signature(1, box, 1.0, (pixels, box), name="noise")


def run_sql(place, statement):
    """As another program would, in SQLite or in PostgreSQL."""
    connect = pytest.importorskip("psycopg").connect if is_url(place) else sqlite3.connect
    with closing(connect(place)) as database, database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else []


def rows_of(path, delimiter=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


class OneProcess:
    """A pool that spares a test the seconds in which a worker starts."""

    size = 1

    def __init__(self, desk):
        self.desk, self.judged = desk, []

    def submit(self, job, source, *arguments):
        self.judged.append(source.name)
        future, outcome = Future(), outcome_of(lambda: self.desk, job, (source, *arguments))
        (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
        return future
