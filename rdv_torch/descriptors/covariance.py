"""An image to 14 covariance matrices of ten planes each."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, map_in_threads, resolve_device, uses_cpu_kernels
from rdv_torch.descriptors import covariance_cpu, covariance_torch
from rdv_torch.descriptors.settings import PLANES, SEGMENTS, CovarianceSettings
from rdv_torch.imaging import Sample, read_tones
from rdv_torch.imaging.morphology import SKELETON
from rdv_torch.imaging.threshold import histogram

_IMAGES_A_TASK = 16
#: Pixels in one padded batch of the plain form, which needs about 300 bytes for each.
_BATCH_PIXELS = {"cpu": 2**21, "cuda": 2**24}
_SINGULAR = 1e-12


class Described(NamedTuple):
    """Float64 ``matrices`` ``(images, 14, 10, 10)``, and the thinning ``levels`` they are from."""

    matrices: Tensor
    levels: Tensor


class _Scan(NamedTuple):
    name: str
    pixels: np.ndarray
    histogram: list[int]


def describe(
    paths: Iterable[str | PathLike[str]] | str | PathLike[str],
    settings: CovarianceSettings | None = None,
    device: str | torch.device = "cpu",
    backend: Backend = "auto",
) -> Tensor:
    """The descriptors of image files, ``(N, 14, 10, 10)``, each at its own thinning level."""
    files = [paths] if isinstance(paths, str | PathLike) else paths
    samples = [Sample.from_file(path) for path in files]
    chosen = settings or CovarianceSettings()
    return describe_samples(samples, chosen, None, resolve_device(device), backend).matrices


def describe_samples(
    samples: Sequence[Sample],
    settings: CovarianceSettings,
    level: int | None,
    device: torch.device,
    backend: Backend,
) -> Described:
    """Describe at thinning ``level``, or at the level that ``settings`` picks for each image."""
    if level is None and isinstance(settings.thinning, int):
        level = settings.thinning
    fixed = None if level is None else min(level, SKELETON - 1)
    on_cpu = uses_cpu_kernels(backend, device)
    moments = covariance_cpu.moments if on_cpu else covariance_torch.moments

    def work(scans: Sequence[_Scan]) -> Described:
        names, images, histograms = zip(*scans, strict=True)
        counts = torch.from_numpy(np.array(histograms)).to(device)
        sums, levels = moments(
            images, read_tones(counts, names, settings.divide_paper), settings, fixed
        )
        return Described(_covariances(sums, settings), levels)

    if on_cpu:
        size = max(1, min(_IMAGES_A_TASK, len(samples) // torch.get_num_threads()))
        tasks = (samples[start : start + size] for start in range(0, len(samples), size))
        parts = map_in_threads(lambda task: work([_scan(sample) for sample in task]), tasks)
    else:
        parts = map(work, _batches(map_in_threads(_scan, samples), _BATCH_PIXELS[device.type]))

    shape = (len(samples), SEGMENTS, PLANES, PLANES)
    matrices = torch.empty(shape, dtype=torch.float64, device=device)
    levels, start = torch.empty(len(samples), dtype=torch.long, device=device), 0
    for part in parts:
        rows = slice(start, start + len(part.levels))
        matrices[rows], levels[rows], start = part.matrices, part.levels, rows.stop
    return Described(matrices, levels)


def _scan(sample: Sample) -> _Scan:
    pixels = sample.load()
    return _Scan(sample.name, pixels, histogram(pixels))


def _batches(scans: Iterable[_Scan], budget: int) -> Iterator[list[_Scan]]:
    """Consecutive scans, as many as fit in ``budget`` pixels once padded to one size."""
    batch: list[_Scan] = []
    for scan in scans:
        extent = np.max([each.pixels.shape for each in (*batch, scan)], axis=0)
        if batch and extent.prod() * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(scan)
    if batch:
        yield batch


def _covariances(sums: Tensor, settings: CovarianceSettings) -> Tensor:
    """Regularised sample covariances from Σ zzᵀ, where z is the planes followed by 1."""
    count, total = sums[..., -1:, -1:], sums[..., :-1, -1:]
    scatter = sums[..., :-1, :-1] - total * total.mT / count.clamp(min=1)
    matrices = (scatter + scatter.mT) / (2 * (count - 1).clamp(min=1))
    ridge = settings.ridge * torch.eye(PLANES, dtype=sums.dtype, device=sums.device)
    if settings.regularise == "always":
        return matrices + ridge
    variance = matrices[..., 0, 0]
    variance.masked_fill_(variance < _SINGULAR, 1)
    singular = torch.linalg.eigvalsh(matrices)[..., :1, None] < _SINGULAR
    return matrices + ridge * singular
