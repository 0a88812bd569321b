"""An image to 14 covariance matrices of ten planes each."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import (
    Backend,
    items_at_once,
    map_in_threads,
    resolve_device,
    send,
    serial_device,
    uses_cpu_kernels,
)
from rdv_torch.descriptors import covariance_cpu, covariance_torch
from rdv_torch.descriptors.base import Described, Form
from rdv_torch.descriptors.segments import sample_covariances
from rdv_torch.descriptors.settings import PLANES, SEGMENTS, CovarianceSettings
from rdv_torch.documents.files import ImageLike, is_image_like
from rdv_torch.geometry.spectral import decompose
from rdv_torch.imaging import Sample
from rdv_torch.ink.morphology import SKELETON
from rdv_torch.ink.threshold import histogram, read_tones

#: Whoever has just decoded a sample's grey may leave it in its memo under this key, for one use.
DECODED = "decoded grey"

_IMAGES_A_TASK = 16
#: The plain form's working memory for each pixel of a padded batch, and a CPU's batch in pixels.
_PIXEL_BYTES, _BATCH_PIXELS = 300, 2**21
_SINGULAR = 1e-12
#: Red, green, blue and alpha. A longer axis cannot hold one image's channels.
_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Covariances(CovarianceSettings):
    """The paper's descriptor: float64 ``(14, 10, 10)`` for each image."""

    kind: ClassVar[str] = "covariance"
    form: ClassVar[Form] = "matrices"

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        return self.at_level(samples, None, device, backend).matrices

    def at_level(
        self, samples: Sequence[Sample], level: int | None, device: torch.device, backend: Backend
    ) -> Described:
        if level is None and isinstance(self.thinning, int):
            level = self.thinning
        sums, levels = moments_of(samples, self, level, device, backend)
        return Described(covariances(sums, self), levels)


class Decoded(NamedTuple):
    """A plane of an image, ready to be described."""

    name: str
    pixels: np.ndarray
    histogram: list[int]


def describe(
    paths: ImageLike | Iterable[ImageLike],
    settings: Covariances | None = None,
    device: str | torch.device = "cpu",
    backend: Backend = "auto",
) -> Tensor:
    """The covariance descriptors of signature images, each at its own thinning level.

    Args:
        paths: One image or several, each a path, bytes, a binary stream, a PIL image or an array.
            A batch is a tensor or an array ``(images, channels, height, width)``, or with its
            channels last, of uint8 or of floats from 0 to 1. ``(images, height, width)`` is a
            batch too, but only from five images on: up to four planes are one image's channels.
        settings: How an image becomes matrices. The default is that of the experiments.
        device: Where the result lies. The plain form also computes there.
        backend: ``auto`` for the kernels, or ``torch`` for the plain form.

    Returns:
        Float64 SPD matrices, ``(images, 14, 10, 10)``. No gradient flows back to the pixels,
        because the ink is thresholded and thinned. ``rdv_torch.nn.CovariancePooling`` has one.

    Raises:
        ImageError: An image cannot be read, or is blank. In a batch it is named by its index.
        InputError: The device or the backend is unknown.

    Examples:
        >>> import numpy as np, torch
        >>> from rdv_torch import describe
        >>> from rdv_torch.synthesis.handwriting import signature
        >>> images = [signature(0, 1, index, forged=False) for index in (1, 2)]
        >>> describe(images).shape
        torch.Size([2, 14, 10, 10])
        >>> batch = torch.from_numpy(np.stack(images))[:, None] / 255
        >>> torch.equal(describe(batch), describe(images))
        True
    """
    return (settings or Covariances()).describe(_samples(paths), resolve_device(device), backend)


def _samples(images: ImageLike | Iterable[ImageLike]) -> list[Sample]:
    if isinstance(images, Tensor | np.ndarray) and images.ndim in (3, 4):
        if images.ndim == 4 or min(images.shape[0], images.shape[-1]) > _MOST_CHANNELS:
            return [Sample.from_file(image, f"image {k}") for k, image in enumerate(images)]
        if len(images) > 1 and images.shape[-1] > _MOST_CHANNELS:
            warnings.warn(
                f"the shape {tuple(images.shape)} is read as one image with {len(images)} "
                "channels; give (images, channels, height, width) to say which is meant",
                stacklevel=3,
            )
    several = cast(Iterable[ImageLike], [images] if is_image_like(images) else images)
    return [Sample.from_file(image) for image in several]


def moments_of(
    samples: Sequence[Sample],
    settings: CovarianceSettings,
    level: int | None,
    device: torch.device,
    backend: Backend,
    plane: Callable[[Sample], np.ndarray] = Sample.load,
) -> tuple[Tensor, Tensor]:
    """Σ zzᵀ of each segment for z = (planes, 1), at ``level`` or each image's own; the levels."""
    fixed = None if level is None else min(level, SKELETON - 1)
    # Thinning is serial, and the sums are far smaller than the pixels.
    target, device = device, serial_device(backend, device)
    on_cpu = uses_cpu_kernels(backend, device)
    moments = covariance_cpu.moments if on_cpu else covariance_torch.moments

    def load(sample: Sample) -> Decoded:
        if plane is Sample.load and (kept := sample.memo.pop(DECODED, None)):
            return kept
        pixels = plane(sample)
        return Decoded(sample.name, pixels, histogram(pixels))

    def work(scans: Sequence[Decoded]) -> tuple[Tensor, Tensor]:
        names, images, histograms = zip(*scans, strict=True)
        counts = torch.from_numpy(np.array(histograms)).to(device)
        return moments(images, read_tones(counts, names, settings.divide_paper), settings, fixed)

    if on_cpu:
        size = max(1, min(_IMAGES_A_TASK, len(samples) // torch.get_num_threads()))
        tasks = (samples[start : start + size] for start in range(0, len(samples), size))
        parts = map_in_threads(lambda task: work([load(sample) for sample in task]), tasks)
    else:
        parts = map(
            work,
            _batches(
                map_in_threads(load, samples), items_at_once(device, _PIXEL_BYTES, _BATCH_PIXELS)
            ),
        )

    shape = (len(samples), SEGMENTS, PLANES + 1, PLANES + 1)
    sums = torch.empty(shape, dtype=torch.float64, device=device)
    levels, start = torch.empty(len(samples), dtype=torch.long, device=device), 0
    for part in parts:
        rows = slice(start, start + len(part[0]))
        (sums[rows], levels[rows]), start = part, rows.stop
    return send(sums, target), send(levels, target)


def _batches(scans: Iterable[Decoded], budget: int) -> Iterator[list[Decoded]]:
    """Consecutive scans, as many as fit in ``budget`` pixels once padded to one size."""
    batch: list[Decoded] = []
    for scan in scans:
        extent = np.max([each.pixels.shape for each in (*batch, scan)], axis=0)
        if batch and extent.prod() * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(scan)
    if batch:
        yield batch


def covariances(sums: Tensor, settings: CovarianceSettings) -> Tensor:
    """Regularised sample covariances from Σ zzᵀ, where z is the planes followed by 1."""
    matrices = sample_covariances(sums)
    ridge = settings.ridge * torch.eye(PLANES, dtype=sums.dtype, device=sums.device)
    if settings.regularise == "always":
        return matrices + ridge
    variance = matrices[..., 0, 0]
    variance.masked_fill_(variance < _SINGULAR, 1)
    singular = decompose(matrices).values[..., :1, None] < _SINGULAR
    return matrices + ridge * singular
