"""The network that boxes signatures and initials.

Its backbone is MobileNetV4-Conv-Small (Qin et al. 2024). It is written out here, because importing
timm would add seconds to every verification. Training fetches the published weights with timm.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rdv_torch.finder.layers import Residual, Rise, against_paper, layer

#: One box is proposed for each square cell of this many pixels.
CELL = 8

#: A box's sides start this many pixels from its cell, and no cell is thought to hold a signature.
_FIRST_REACH, _FIRST_LOGIT = 32, -4.0
#: This makes ink darker than paper, by about as much as the backbone knows from photos.
_CONTRAST = -4
#: The blocks of the two deep stages: the kernels before and after widening, and the widening.
_AT_STRIDE_16 = ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4))
_AT_STRIDE_32 = ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))


class Detections(NamedTuple):
    """What the detector makes of ``(images, 3, height, width)``."""

    #: ``(images, rows, columns)``: the logit that a mark's centre lies in each cell.
    centres: Tensor
    #: ``(images, rows, columns, 4)``: that mark's left, top, right and bottom, in pixels.
    boxes: Tensor
    #: ``(images, rows, columns)``: the logit that the mark is initials, and not a signature.
    initials: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> "Detections":
        """From six channels: a logit, the log distances to the four sides, and a logit."""
        outputs = outputs.float().permute(0, 2, 3, 1)
        middles = cell_centres(outputs.shape[1], outputs.shape[2], outputs.device)
        before, after = (_FIRST_REACH * outputs[..., 1:5].clamp(max=4).exp()).split(2, -1)
        boxes = torch.cat([middles - before, middles + after], -1)
        return cls(outputs[..., 0], boxes, outputs[..., 5])


class Detector(nn.Module):
    """The backbone's features at strides of 8, 16 and 32, merged at the finest.

    >>> tuple(Detector().eval()(torch.ones(1, 3, 64, 96)).boxes.shape)
    (1, 8, 12, 4)
    """

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(
            layer(3, 32, stride=2),
            layer(32, 32, stride=2),
            layer(32, 32, size=1),
            layer(32, 96, stride=2),
            layer(96, 64, size=1),
        )
        self.backbone = nn.ModuleList(
            [stem, _stage(64, 96, _AT_STRIDE_16), _stage(96, 128, _AT_STRIDE_32)]
        )
        self.context = Residual(layer(128, 128, gap=2))
        self.up = nn.ModuleList([Rise(128, 96), Rise(96, 64)])
        self.head = nn.Conv2d(64, 6, 1)
        self.head.bias = nn.Parameter(torch.tensor([_FIRST_LOGIT, 0, 0, 0, 0, 0]))

    def freeze_first_layers(self) -> None:
        """They see the most pixels and have the least to learn, so this saves much of a step."""
        self.backbone.get_submodule("0")[:3].requires_grad_(False)  # type: ignore[index]

    def forward(self, images: Tensor) -> Detections:
        """``images`` are RGB from 0 to 1."""
        levels = [_CONTRAST * against_paper(images)]
        for stage in self.backbone:
            levels.append(stage(levels[-1]))
        features = self.context(levels.pop())
        for rise in self.up:
            features = rise(features, levels.pop())
        return Detections.of(self.head(features))


def cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """``(rows, columns, 2)``: the x and y of each cell's middle, in pixels."""
    x, y = ((torch.arange(count, device=device) + 0.5) * CELL for count in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def _stage(inputs: int, outputs: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Module:
    first, *rest = blocks
    kept_in_size = (Residual(_bottleneck(outputs, outputs, *block)) for block in rest)
    return nn.Sequential(_bottleneck(inputs, outputs, *first, stride=2), *kept_in_size)


def _bottleneck(
    inputs: int, outputs: int, before: int, after: int, widening: int, stride: int = 1
) -> nn.Module:
    """MobileNetV4's inverted bottleneck. A kernel of 0 leaves that convolution out."""
    wide = widening * inputs
    return nn.Sequential(
        layer(inputs, inputs, before, groups=inputs, linear=True) if before else nn.Identity(),
        layer(inputs, wide, size=1),
        layer(wide, wide, after, stride, groups=wide) if after else nn.Identity(),
        layer(wide, outputs, size=1, linear=True),
    )
