"""The paper's 14 segments, over the feature maps of a pretrained network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from rdv_torch.compute import Backend, map_in_threads
from rdv_torch.descriptors.backbones import FeatureMaps
from rdv_torch.descriptors.base import Form
from rdv_torch.descriptors.segments import sample_covariances, segment_moments
from rdv_torch.descriptors.settings import SEGMENTS
from rdv_torch.errors import ImageError, InputError, require_count
from rdv_torch.imaging import Sample
from rdv_torch.ink.threshold import BLANK, histogram, read_tones
from rdv_torch.ink.tracing import skeleton

#: Pixels of paper around the ink, so that the outermost strokes have paper on both sides.
_MARGIN = 8
#: At this size the scribble's strokes are about as wide as a signature's at the default size.
_SCRIBBLE_SIZE = 400
#: A direction with less than this share of the greatest variance holds only rounding noise.
_NOISE = 1e-10


class _Canvas(NamedTuple):
    """The ``darkness`` that the network sees, and the (x, y) of its ``ink``, ``(pixels, 2)``."""

    darkness: Tensor
    ink: Tensor


@dataclass
class DeepCovariances:
    """Float64 ``(14, planes, planes)``: each segment's covariance of deep features on the ink.

    The layer's channels are reduced to their principal components on a fixed scribble. So nothing
    is learned from any signature, and an image's matrices do not depend on the other images.

    Args:
        backbone: A convolutional network's name in timm or ``hf-hub:OWNER/NAME``, whose weights
            come from the model hub. Or a file with a ``state_dict``, which is named after its
            network up to the first dot or hyphen, such as ``resnet18-mine.safetensors``.
        layer: Which of its feature maps, from 0. Each usually has half the last one's resolution.
        planes: How many principal components are kept.
        size: The ink's box is scaled to the area of a square of this side, and keeps its shape.
        ridge: It is added to the diagonal. On the scribble each plane has the variance 1.
        cleans: Whether it reads the clean ink, and not the scan.
    """

    backbone: str = "resnet18"
    layer: int = 2
    planes: int = 16
    size: int = 224
    ridge: float = 0.03
    cleans: bool = False
    #: Of the weights that were loaded. It stands in the ``repr``, which keys the cache.
    digest: str = field(init=False)

    form: ClassVar[Form] = "matrices"
    paper_segments: ClassVar[bool] = True
    why_no_model: ClassVar[str] = "a backbone is for experiments: a model file does not hold one"

    def __post_init__(self) -> None:
        require_count("descriptor.layer", self.layer, least=0)
        require_count("descriptor.planes", self.planes)
        require_count("descriptor.size", self.size, least=32)
        if not (isinstance(self.ridge, int | float) and 0 < self.ridge < math.inf):
            raise InputError(f"descriptor.ridge must be a number above 0, not {self.ridge!r}")
        self._maps = FeatureMaps(str(self.backbone), self.layer)
        self.digest = self._maps.digest
        self._axes = self._principal_axes()

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        def canvas_of(sample: Sample) -> _Canvas:
            grey = ~sample.darkness() if self.cleans else sample.load()
            return _canvas(grey, sample.name, self.size, backend)

        axes = self._axes.to(device)
        shape = (len(samples), SEGMENTS, self.planes + 1, self.planes + 1)
        sums = torch.empty(shape, dtype=torch.float64, device=device)
        # One image at a time, as each canvas has a shape of its own and padding would show.
        for index, canvas in enumerate(map_in_threads(canvas_of, samples)):
            darkness, ink = (part.to(device) for part in canvas)
            planes = torch.einsum("cp,chw->phw", axes, self._maps(darkness))
            features = pad(_on_ink(planes, ink, darkness.shape), (0, 1), value=1)
            x, y = ink.T[:, None]
            sums[index] = segment_moments(features[None], x, y, torch.ones_like(x).bool())[0]
        ridge = self.ridge * torch.eye(self.planes, dtype=sums.dtype, device=device)
        return sample_covariances(sums) + ridge

    def _principal_axes(self) -> Tensor:
        """``(channels, planes)``, each scaled to give the variance 1 on the scribble."""
        darkness, ink = _canvas(_scribble(), "scribble", _SCRIBBLE_SIZE, "auto")
        features = _on_ink(self._maps(darkness), ink, darkness.shape)
        if not features.isfinite().all():
            raise InputError(f"descriptor.backbone: {self.backbone} gives NaN or infinity")
        variances, axes = torch.linalg.eigh(features.T.cov())
        variances, axes = variances.flip(-1), axes.flip(-1)
        usable = int((variances > _NOISE * variances[0]).sum())
        if self.planes > usable:
            raise InputError(
                f"descriptor.planes is {self.planes}, but layer {self.layer} of {self.backbone} "
                f"has only {usable} independent planes"
            )
        # An eigenvector's sign is arbitrary, and cached matrices must agree with new ones.
        signs = axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()
        return (axes * signs / variances.sqrt())[:, : self.planes].float()


def _canvas(grey: np.ndarray, name: str, size: int, backend: Backend) -> _Canvas:
    """The ink's box, with the paper's tone divided out, at an area of ``size`` squared."""
    tones = read_tones(torch.tensor([histogram(grey)]), [name])
    ink = skeleton(tones.is_ink[0].numpy()[grey], levels=0, kernels=backend != "torch")
    if not len(ink):
        raise ImageError(name, BLANK)
    (left, top), (right, bottom) = ink.min(0), ink.max(0) + 1
    box = Image.fromarray(tones.darkness[0].float().numpy()[grey[top:bottom, left:right]])
    zoom = size / math.sqrt(box.width * box.height)
    width, height = (max(1, round(side * zoom)) for side in box.size)
    darkness = np.array(box.resize((width, height), Image.Resampling.BILINEAR))

    x, y = ((ink - (left, top) + 0.5) * (width / box.width, height / box.height)).astype(int).T
    inked = np.zeros((height, width), bool)
    inked[y, x] = True
    places = torch.from_numpy(inked).nonzero().flip(-1)
    return _Canvas(pad(torch.from_numpy(darkness), [_MARGIN] * 4), places + _MARGIN)


def _on_ink(maps: Tensor, ink: Tensor, canvas: torch.Size) -> Tensor:
    """Coarse ``(planes, rows, columns)``, interpolated at the ink: float64 ``(pixels, planes)``."""
    height, width = canvas
    places = (2 * ink + 1) / ink.new_tensor([width, height]) - 1
    values = grid_sample(maps[None], places[None, None], padding_mode="border", align_corners=False)
    return values[0, :, 0].T.double()


def _scribble() -> np.ndarray:
    """Twelve looping strokes in pens of several widths and tones, the same every time."""
    random = np.random.default_rng(0)
    page = Image.new("L", (1000, 500), 255)
    time = np.linspace(0, 1, 400)[:, None, None]
    for _ in range(12):
        frequencies, phases = random.uniform(0.5, 5, (4, 2)), random.uniform(0, 7, (4, 2))
        waves = np.sin(2 * np.pi * frequencies * time + phases) / frequencies
        path = 60 * waves.sum(1) + random.uniform((150, 120), (850, 380))
        tone, width = int(random.uniform(0, 100)), int(random.integers(3, 8))
        ImageDraw.Draw(page).line(path.ravel().tolist(), tone, width, joint="curve")
    return np.array(page)
