"""What the finder's two networks are built from."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

#: Both sides of an input are multiples of this, the stride of the deepest features.
MULTIPLE = 32

#: Paper is judged in windows of five cells of this many pixels, which is wider than any stroke.
_PAPER_CELL, _PAPER_WINDOW = 8, 5
#: What is darker than this is no paper, so its texture is not magnified.
_DARKEST_PAPER = 0.2


def paper_of(images: Tensor) -> Tensor:
    """The colour of the paper under each pixel: the image with its strokes filled in."""
    half = _PAPER_CELL // 2
    cells = images[..., ::2, ::2].unflatten(2, (-1, half)).amax(3).unflatten(3, (-1, half)).amax(4)
    closed = _sliding(torch.amin, _sliding(torch.amax, cells.contiguous()))
    paper = closed.clamp(min=_DARKEST_PAPER).contiguous(memory_format=torch.channels_last)
    return interpolate(paper, scale_factor=_PAPER_CELL, mode="bilinear")


def _sliding(extreme: Callable[[Tensor, int], Tensor], cells: Tensor) -> Tensor:
    """Over each window. With so few channels this is ten times as fast as pooling."""
    padded = pad(cells, [_PAPER_WINDOW // 2] * 4, mode="replicate")
    down = extreme(padded.unfold(2, _PAPER_WINDOW, 1), -1)
    return extreme(down.unfold(3, _PAPER_WINDOW, 1), -1)


def against_paper(images: Tensor) -> Tensor:
    """The root of each colour's darkness against the paper, so that faint ink shows."""
    # The offset keeps the root from magnifying the paper's grain.
    darkness = (1.04 - images / paper_of(images)).clamp_(min=0.04).sqrt_().sub_(0.2)
    return darkness.contiguous(memory_format=torch.channels_last)


def layer(
    inputs: int,
    outputs: int,
    size: int = 3,
    stride: int = 1,
    gap: int = 1,
    groups: int = 1,
    linear: bool = False,
) -> nn.Sequential:
    """A convolution and its batch normalisation, and a ReLU unless it is ``linear``."""
    padding = gap * ((size - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, gap, groups, bias=False)
    activation = nn.Identity() if linear else nn.ReLU(inplace=True)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation)


class Residual(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.layer = inner

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layer(features)


class Rise(nn.Module):
    """Doubles the resolution of coarse features, and mixes them with the finer ones."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.mix = layer(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(fine + interpolate(self.narrow(coarse), scale_factor=2))
