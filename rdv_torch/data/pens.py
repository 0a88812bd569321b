"""A collection in which every image has a pen and a scanner of its own.

A writer keeps one pen within a sitting, and a forger seldom has that pen. A system can therefore
score well by reading the pen. Redrawing takes that cue away, and shows how much the hand is worth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from statistics import median
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch

from rdv_torch.caching.cache import Cache, Record
from rdv_torch.compute import map_in_threads
from rdv_torch.data.dataset import Dataset, Half, Source, Writer, load_dataset
from rdv_torch.data.inspection import inspect
from rdv_torch.data.redrawing import Capture, pen_width, redraw, scan
from rdv_torch.documents.decoding import Page
from rdv_torch.errors import require_choice
from rdv_torch.finder.signature import packed, unpacked
from rdv_torch.imaging import Sample
from rdv_torch.storage import source_digest

#: Which images are redrawn: none, all, only the learning writers', or only the test writers'.
Pens = Literal["original", "varied", "varied_learning", "varied_testing"]

#: About this many images tell a collection's usual stroke width.
_MEASURED = 50


class Sides(NamedTuple):
    """One collection as it is learned from and as it is tested. Both have the same files."""

    learning: Dataset
    tested: Dataset


def load_with_pens(
    source: Source,
    pens: Pens,
    seed: int = 0,
    writers: Half = "all",
    drop_copies: bool = True,
    cleaned: bool = False,
) -> Sides:
    """As ``load_dataset``, with the images of either side or of both redrawn.

    Duplicates are told by their original pixels. An image that is unusable once it is redrawn is
    left out of both sides.
    """
    require_choice("data.pens", pens, get_args(Pens))
    data = load_dataset(source, writers, drop_copies, cleaned=cleaned and pens != "varied")
    if pens == "original":
        return Sides(data, data)

    samples = [sample for writer in data.writers for sample in writer.genuine + writer.forged]
    redrawn = dict(zip(samples, _redrawn(samples, seed), strict=True))
    findings = zip(samples, inspect(list(redrawn.values()), cleaned), strict=True)
    faults = {sample.name: f"once redrawn, {each.fault}" for sample, each in findings if each.fault}
    # The paper's figures are of the collection as it was scanned.
    listing = data.listing._replace(published=None)
    data = replace(data, listing=listing, unusable=data.unusable | faults)

    original = _with_samples(data, {sample: sample for sample in samples})
    varied = _with_samples(data, redrawn)
    return Sides(
        learning=original if pens == "varied_testing" else varied,
        tested=original if pens == "varied_learning" else varied,
    )


def _with_samples(data: Dataset, new: Mapping[Sample, Sample]) -> Dataset:
    def replaced(samples: Sequence[Sample]) -> tuple[Sample, ...]:
        return tuple(new[sample] for sample in samples if sample.name not in data.unusable)

    writers = (Writer(w.name, replaced(w.genuine), replaced(w.forged)) for w in data.writers)
    return replace(data, writers=tuple(writers))


def _redrawn(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """An image's pen follows from the seed and the file's content, and never from its label."""
    if not samples:
        return []
    width = _usual_width(samples)
    code = source_digest("data/pens.py", "data/redrawing.py", "ink/*")
    recipe = f"redrawn {seed} {width} {code}"

    def capture_of(sample: Sample) -> Capture:
        digest = sha256(f"{seed} {sample.digest}".encode()).digest()
        return Capture.at_random(np.random.default_rng(list(digest)), width)

    def ink_of(sample: Sample) -> Record:
        return {"ink": packed(redraw(sample.load(), capture_of(sample)))}

    # The cache keeps the ink before it is scanned, because grain cannot be compressed.
    cache = Cache(recipe, torch.device("cpu"))
    records = cache.get(samples, lambda batch: list(map_in_threads(ink_of, batch)))
    redrawn = []
    for sample, record in zip(samples, records, strict=True):
        decode = partial(_page, record, capture_of(sample))
        digest = sha256(f"{recipe} {sample.digest}".encode()).hexdigest()
        redrawn.append(Sample.on_page(sample.name, digest, decode, in_dataset=True))
    return redrawn


def _page(record: Record, capture: Capture) -> Page:
    return Page.of(scan(unpacked(record["ink"]), capture))


def _usual_width(samples: Sequence[Sample]) -> float:
    """In pixels. It is rounded to a half, so that a few files more or fewer change no pen."""
    some = samples[:: max(1, len(samples) // _MEASURED)]
    widths = map_in_threads(lambda sample: pen_width(sample.load()), some)
    return round(2 * median(widths)) / 2
