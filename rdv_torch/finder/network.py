"""The finder: one small network that boxes signatures, and tells handwriting from the rest."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d, pixel_shuffle
from torch.nn.utils import fuse_conv_bn_eval

from rdv_torch.errors import InputError
from rdv_torch.storage import source_digest

WEIGHTS = Path(__file__).with_name("finder.safetensors")
#: Both sides of an input are multiples of this, the stride of the deepest features.
MULTIPLE = 32
#: One box is proposed for each square cell of this many pixels.
CELL = 8

#: Paper is judged in windows of this many cells, which is wider than any stroke of a pen.
_PAPER_WINDOW = 5
#: What is darker than this is no paper, so its texture is not magnified.
_DARKEST_PAPER = 0.2
#: A box's sides start this many pixels from its cell, and no cell is thought to hold a signature.
_FIRST_REACH, _FIRST_LOGIT = 32, -4.0


class Seen(NamedTuple):
    """What the network makes of ``(images, 3, height, width)``."""

    #: ``(images, rows, columns)``: the logit that a signature's centre lies in each cell.
    centres: Tensor
    #: ``(images, rows, columns, 4)``: that signature's left, top, right and bottom, in pixels.
    boxes: Tensor
    #: ``(images, height, width)``: the logit of the share of each pixel's darkness that a pen made.
    handwriting: Tensor | None


class Finder(nn.Module):
    """A U-Net of five levels. Boxes branch off at a stride of 8, and the ink goes back up to 1.

    >>> seen = Finder().eval()(torch.ones(1, 3, 64, 96))
    >>> tuple(seen.boxes.shape), tuple(seen.handwriting.shape)
    ((1, 8, 12, 4), (1, 64, 96))
    """

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                _layer(3, 16, size=4, stride=2),
                nn.Sequential(_layer(16, 32, stride=2), _Residual(32)),
                nn.Sequential(_layer(32, 64, stride=2), _Residual(64)),
                nn.Sequential(_layer(64, 96, stride=2), _Residual(96), _Residual(96)),
                nn.Sequential(
                    _layer(96, 128, stride=2), *(_Residual(128, gap) for gap in (1, 2, 3))
                ),
            ]
        )
        self.up_to_boxes = nn.ModuleList([_Rise(128, 96, 96), _Rise(96, 64, 64)])
        self.up_to_ink = nn.ModuleList([_Rise(64, 32, 32), _Rise(32, 16, 16)])
        self.boxes = nn.Conv2d(64, 5, 1)
        self.ink = nn.Conv2d(16, 4, 1)
        self.boxes.bias = nn.Parameter(torch.tensor([_FIRST_LOGIT, 0, 0, 0, 0]))

    def forward(self, images: Tensor, handwriting: bool = True) -> Seen:
        """``images`` are RGB from 0 to 1. Leaving out ``handwriting`` saves a third of the time."""
        features = _against_paper(images).contiguous(memory_format=torch.channels_last)
        finer = []
        for stage in self.down:
            finer.append(features)
            features = stage(features)
        for rise in self.up_to_boxes:
            features = rise(features, finer.pop())
        centres, boxes = _decoded(self.boxes(features).float())
        if not handwriting:
            return Seen(centres, boxes, None)
        for rise in self.up_to_ink:
            features = rise(features, finer.pop())
        return Seen(centres, boxes, pixel_shuffle(self.ink(features).float(), 2)[:, 0])


def finder_file() -> Path:
    """``$RDV_FINDER``, or the weights that ship."""
    return Path(os.environ.get("RDV_FINDER") or WEIGHTS).expanduser()


def finder_digest() -> str:
    """A hash of the weights in use, and of the code that leads from a file to lifted ink."""
    return _digest(finder_file())


@cache
def _digest(weights: Path) -> str:
    load_finder(weights)  # which explains a file that is missing or damaged
    code = source_digest("documents/*", "ink/*", "finder/*")
    return sha256(code.encode() + weights.read_bytes()).hexdigest()[:16]


def read_finder(path: Path) -> Finder:
    """A new network with the weights in ``path``."""
    with torch.random.fork_rng(devices=[]):  # its first weights must not use up a caller's seed
        finder = Finder()
    try:
        finder.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} holds no weights of the finder ({cause})") from None
    return finder


@cache
def load_finder(path: Path) -> Finder:
    """The network in ``path``, made fast, which any number of threads may share."""
    finder = read_finder(path).eval().requires_grad_(False)
    for layer in finder.modules():
        if isinstance(layer, nn.Sequential) and isinstance(norm := layer[1], nn.BatchNorm2d):
            layer[0] = fuse_conv_bn_eval(cast(nn.Conv2d, layer[0]), norm)
            layer[1] = nn.Identity()
    return finder.to(memory_format=torch.channels_last)


def cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """``(rows, columns, 2)``: the x and y of each cell's middle, in pixels."""
    x, y = ((torch.arange(count, device=device) + 0.5) * CELL for count in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def paper_of(images: Tensor) -> Tensor:
    """The colour of the paper under each pixel: the image with its strokes filled in."""
    reach = _PAPER_WINDOW // 2
    cells = max_pool2d(images[..., ::2, ::2], CELL // 2)
    closed = -max_pool2d(-max_pool2d(cells, _PAPER_WINDOW, 1, reach), _PAPER_WINDOW, 1, reach)
    return interpolate(closed.clamp(min=_DARKEST_PAPER), scale_factor=CELL, mode="bilinear")


def _against_paper(images: Tensor) -> Tensor:
    """The root of each colour's darkness against the paper, so that faint ink shows."""
    # The offset keeps the root from magnifying the paper's grain.
    return (1.04 - images / paper_of(images)).clamp_(min=0.04).sqrt_().sub_(0.2)


def _decoded(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The five channels are a logit, and the logarithms of the distances to the box's sides."""
    outputs = outputs.permute(0, 2, 3, 1)
    middles = cell_centres(outputs.shape[1], outputs.shape[2], outputs.device)
    before, after = (_FIRST_REACH * outputs[..., 1:].clamp(max=4).exp()).split(2, -1)
    return outputs[..., 0], torch.cat([middles - before, middles + after], -1)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, gap * ((size - 1) // 2), gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int, gap: int = 1) -> None:
        super().__init__()
        self.layer = _layer(channels, channels, gap=gap)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layer(features)


class _Rise(nn.Module):
    """Doubles the resolution of coarse features, and mixes them with the finer ones."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.mix = _layer(fine, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(fine + interpolate(self.narrow(coarse), scale_factor=2))
