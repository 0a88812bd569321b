"""Running the finder's networks on host tensors, on the accelerator if one is in use."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import send
from rdv_torch.compute.accelerator import Request, accelerator_in_use
from rdv_torch.finder.detector import Detections
from rdv_torch.finder.network import Finder, finder_file, load_finder


def detect(images: Tensor) -> Detections:
    """As ``Detector``, for the pixels of a ``View``."""
    accelerator = accelerator_in_use()
    if accelerator is None:
        return load_finder(finder_file()).detector(images)
    work = _Pass(finder_file(), "detector", tuple(images.shape))
    found = torch.from_numpy(accelerator(work, (_as_bytes(images),)))
    return Detections(found[..., 0], found[..., 1:5], found[..., 5])


def own_ink(images: Tensor, inside: Tensor) -> Tensor:
    """As ``Lifter``, for the pixels of a ``View``."""
    accelerator = accelerator_in_use()
    if accelerator is None:
        return load_finder(finder_file()).lifter(images, inside)
    work = _Pass(finder_file(), "lifter", tuple(images.shape))
    return torch.from_numpy(accelerator(work, (_as_bytes(images), inside.numpy())))


def _as_bytes(images: Tensor) -> np.ndarray:
    """A view was made from bytes, and travels as those, with the colours last."""
    return (255 * images).round_().byte().permute(0, 2, 3, 1).numpy()


@dataclass(frozen=True)
class _Pass:
    """One network's ``Work``. A batch is of one ``shape``, because padding would change results."""

    weights: Path
    network: Literal["detector", "lifter"]
    shape: tuple[int, ...]

    def __call__(self, requests: Sequence[Request], device: torch.device) -> list[np.ndarray]:
        inputs = (np.concatenate(each) for each in zip(*requests, strict=True))
        pixels, *inside = (send(torch.from_numpy(each), device) for each in inputs)
        images, finder = pixels.permute(0, 3, 1, 2) / 255, finder_on(self.weights, device)
        if self.network == "lifter":
            found = finder.lifter(images, *inside)
        else:
            centres, boxes, initials = finder.detector(images)
            found = torch.cat([centres[..., None], boxes, initials[..., None]], -1)
        return np.split(found.cpu().numpy(), len(requests))


@cache
def finder_on(weights: Path, device: torch.device) -> Finder:
    # Without cuDNN, a GPU convolves one plane after another.
    return deepcopy(load_finder(weights)).to(memory_format=torch.contiguous_format).to(device)
