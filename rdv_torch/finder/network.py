"""The finder's two networks, and the file that holds their weights."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils import fuse_conv_bn_eval

from rdv_torch.errors import InputError
from rdv_torch.finder.detector import Detections, Detector
from rdv_torch.finder.lifter import Lifter
from rdv_torch.storage import source_digest

WEIGHTS = Path(__file__).with_name("finder.safetensors")


class Finder(nn.Module):
    """The ``detector`` boxes the signatures on a page, and the ``lifter`` takes the ink of each."""

    def __init__(self) -> None:
        super().__init__()
        self.detector: nn.Module = Detector()
        self.lifter = Lifter()


def finder_file() -> Path:
    """``$RDV_FINDER``, or the weights that ship."""
    named = os.environ.get("RDV_FINDER")
    return Path(named).expanduser() if named else WEIGHTS


def finder_digest() -> str:
    """A hash of the weights in use, and of the code that leads from a file to lifted ink."""
    return _digest(finder_file())


@cache
def _digest(weights: Path) -> str:
    load_finder(weights)  # which explains a file that is missing or damaged
    code = source_digest("documents/*", "ink/*", "finder/*")
    return sha256(code.encode() + weights.read_bytes()).hexdigest()[:16]


def read_finder(path: Path) -> Finder:
    """New networks with the weights in ``path``."""
    # Their first weights must not use up a caller's seed.
    with torch.random.fork_rng(devices=[]):
        try:
            weights = load_file(path)
            if "boxes.weight" in weights:
                return _from_format_1(weights)
            finder = Finder()
            finder.load_state_dict(weights)
        except (OSError, SafetensorError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{path} holds no weights of the finder ({cause})") from None
    return finder


@cache
def load_finder(path: Path) -> Finder:
    """The networks in ``path``, made fast, which any number of threads may share."""
    finder = read_finder(path).eval().requires_grad_(False)
    for layer in finder.modules():
        if isinstance(layer, nn.Sequential) and isinstance(norm := layer[1], nn.BatchNorm2d):
            layer[0] = fuse_conv_bn_eval(cast(nn.Conv2d, layer[0]), norm)
            layer[1] = nn.Identity()
    return finder.to(memory_format=torch.channels_last)


class _DetectorOfFormat1(nn.Module):
    """Format 1 has one U-Net, whose boxes branch off at a stride of 8. It knows no initials."""

    def __init__(self, trunk: Lifter) -> None:
        super().__init__()
        self.trunk, self.boxes = trunk, nn.Conv2d(64, 5, 1)

    def forward(self, images: Tensor) -> Detections:
        features = self.trunk.features(images, torch.ones_like(images[:, 0]), rises=2)
        return Detections.of(pad(self.boxes(features), (0, 0, 0, 0, 0, 1), value=-torch.inf))


def _from_format_1(weights: dict[str, Tensor]) -> Finder:
    """That U-Net is today's lifter without the box's cues, so it takes all handwriting."""
    renamed = {"up_to_boxes.": "up.", "up_to_ink.0": "up.2", "up_to_ink.1": "up.3"}
    for old, new in renamed.items():
        weights = {name.replace(old, new): value for name, value in weights.items()}
    finder = Finder()
    finder.detector = detector = _DetectorOfFormat1(finder.lifter)
    detector.boxes.load_state_dict({key: weights.pop(f"boxes.{key}") for key in ("weight", "bias")})
    finder.lifter.load_state_dict(weights | finder.lifter.cues.state_dict(prefix="cues."))
    return finder
