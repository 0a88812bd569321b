"""Opening each of a dataset's images once: can it be used, and is it another's duplicate?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.caching.cache import Cache, Record
from rdv_torch.compute import map_in_threads
from rdv_torch.descriptors.covariance import DECODED, Decoded
from rdv_torch.errors import ImageError
from rdv_torch.finder.preparation import MAX_SIDE
from rdv_torch.imaging import OnPage, Sample, pixel_digest
from rdv_torch.ink.threshold import BLANK, histogram, is_blank
from rdv_torch.storage import source_digest


class Finding(NamedTuple):
    """Why an image cannot be used, or else the hash of its pixels."""

    fault: str = ""
    pixels: str = ""


@dataclass
class _Room:
    """Decoding is most of describing, so the first images' pixels are left for the descriptor."""

    free: int = 640 * 2**20

    def keep(self, sample: Sample, decoded: Decoded) -> None:
        if decoded.pixels.nbytes <= self.free:
            self.free -= decoded.pixels.nbytes
            sample.memo[DECODED] = decoded


def inspect(samples: Sequence[Sample], cleaned: bool) -> list[Finding]:
    """With ``cleaned``, each signature is also found and lifted, and the cache keeps its ink."""
    cache = Cache(f"inspection {cleaned} {source_digest('data/*')}", torch.device("cpu"))
    records = cache.get(samples, partial(_records, cleaned, _Room()))
    findings = []
    for sample, record in zip(samples, records, strict=True):
        texts = (record[name].numpy().tobytes().decode() for name in Finding._fields)
        findings.append(Finding(*texts))
        _planes(sample).record |= {k: v for k, v in record.items() if k not in Finding._fields}
    return findings


def _records(cleaned: bool, room: _Room, samples: list[Sample]) -> list[Record]:
    findings, histograms = [], []
    looked = map_in_threads(partial(_look, cleaned), samples)
    for sample, (finding, decoded) in zip(samples, looked, strict=True):
        findings.append(finding)
        histograms.append(decoded.histogram if decoded else [0] * 256)
        if decoded and not cleaned:
            room.keep(sample, decoded)
    blanks = is_blank(torch.from_numpy(np.array(histograms))).tolist()
    records = []
    for sample, finding, blank in zip(samples, findings, blanks, strict=True):
        if blank and not cleaned and not finding.fault:
            finding = Finding(fault=BLANK)
        texts = {name: _bytes_of(text) for name, text in finding._asdict().items()}
        records.append(_planes(sample).record | texts)
    return records


def _look(cleaned: bool, sample: Sample) -> tuple[Finding, Decoded | None]:
    """What was found, and the grey plane if there is one."""
    planes = _planes(sample)
    try:
        page = planes.decode()
        is_large = max(page.grey.shape) > MAX_SIDE
        if cleaned or is_large:
            planes.prepare(page)
    except ImageError as error:
        return Finding(fault=error.reason), None
    grey = planes.grey() if is_large else page.grey
    return Finding(pixels=pixel_digest(page.grey)), Decoded(sample.name, grey, histogram(grey))


def _planes(sample: Sample) -> OnPage:
    assert isinstance(sample.planes, OnPage)
    return sample.planes


def _bytes_of(text: str) -> Tensor:
    return torch.from_numpy(np.frombuffer(bytearray(text.encode()), np.uint8))
