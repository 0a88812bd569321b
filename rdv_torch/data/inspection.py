"""Opening each of a dataset's images once: can it be used, and is it another's duplicate?"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.caching.cache import Cache, Record
from rdv_torch.compute import map_in_threads
from rdv_torch.errors import ImageError
from rdv_torch.imaging import Sample
from rdv_torch.imaging.preparation import MAX_SIDE
from rdv_torch.imaging.sample import OnPage, pixel_digest
from rdv_torch.imaging.threshold import BLANK, histogram, is_blank
from rdv_torch.storage import source_digest


class Finding(NamedTuple):
    """Why an image cannot be used, or else the hash of its pixels."""

    fault: str = ""
    pixels: str = ""


def inspect(samples: Sequence[Sample], cleaned: bool) -> list[Finding]:
    """With ``cleaned``, each signature is also found and lifted, and the cache keeps its ink."""
    cache = Cache(f"inspection {cleaned} {source_digest('data')}", torch.device("cpu"))
    records = cache.get(samples, partial(_records, cleaned))
    findings = []
    for sample, record in zip(samples, records, strict=True):
        arrays = {name: value.numpy() for name, value in record.items()}
        findings.append(Finding(*(arrays.pop(name).tobytes().decode() for name in Finding._fields)))
        _planes(sample).packed.update(arrays)
    return findings


def _records(cleaned: bool, samples: list[Sample]) -> list[Record]:
    findings, histograms = zip(*map_in_threads(partial(_look, cleaned), samples), strict=True)
    records = []
    for sample, finding, blank in zip(
        samples, findings, is_blank(torch.tensor(histograms)), strict=True
    ):
        if blank and not cleaned and not finding.fault:
            finding = Finding(fault=BLANK)
        planes = {name: torch.from_numpy(plane) for name, plane in _planes(sample).packed.items()}
        records.append(planes | {name: _bytes_of(text) for name, text in finding._asdict().items()})
    return records


def _look(cleaned: bool, sample: Sample) -> tuple[Finding, list[int]]:
    """What was found, and the histogram of the grey plane."""
    planes = _planes(sample)
    try:
        page = planes.decode()
        is_large = max(page.grey.shape) > MAX_SIDE
        if cleaned or is_large:
            planes.prepare(page)
    except ImageError as error:
        return Finding(fault=error.reason), [0] * 256
    return Finding(pixels=pixel_digest(page.grey)), histogram(
        planes.grey() if is_large else page.grey
    )


def _planes(sample: Sample) -> OnPage:
    assert isinstance(sample.planes, OnPage)
    return sample.planes


def _bytes_of(text: str) -> Tensor:
    return torch.tensor(list(text.encode()), dtype=torch.uint8)
