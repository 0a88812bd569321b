"""The network that tells the ink of one boxed signature from all other ink."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle

from rdv_torch.finder.layers import Residual, Rise, against_paper, layer

_WIDTHS = (16, 32, 64, 96, 128)
#: The box's cues start at nothing, and this lets them grow as fast as they are needed.
_CUE_GAIN = 8


class Lifter(nn.Module):
    """A U-Net of five levels, each of which is told where the signature's box is.

    >>> tuple(Lifter().eval()(torch.ones(1, 3, 64, 96), torch.ones(1, 64, 96)).shape)
    (1, 64, 96)
    """

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                layer(3, 16, size=4, stride=2),
                _stage(16, 32, gaps=(1,)),
                _stage(32, 64, gaps=(1,)),
                _stage(64, 96, gaps=(1, 1)),
                _stage(96, 128, gaps=(1, 2, 3)),
            ]
        )
        #: What is added to each level's features outside the box.
        self.cues = nn.ParameterList(torch.zeros(width, 1, 1) for width in _WIDTHS)
        self.up = nn.ModuleList([Rise(128, 96), Rise(96, 64), Rise(64, 32), Rise(32, 16)])
        self.ink = nn.Conv2d(16, 4, 1)

    def forward(self, images: Tensor, inside: Tensor) -> Tensor:
        """The logit of the share of each pixel's darkness that is the boxed signature's.

        Args:
            images: ``(images, 3, height, width)``, RGB from 0 to 1.
            inside: ``(images, height, width)``, 1 within the box and 0 around it.
        """
        features = self.features(images, inside, rises=len(self.up))
        return pixel_shuffle(self.ink(features).float(), 2)[:, 0]

    def features(self, images: Tensor, inside: Tensor, rises: int) -> Tensor:
        """Those of the way back up, after that many levels."""
        levels, outside = [against_paper(images)], _CUE_GAIN * (1 - inside[:, None])
        for stage, cue in zip(self.down, self.cues, strict=True):
            outside = avg_pool2d(outside, 2)
            cued = (cue * outside).contiguous(memory_format=torch.channels_last)
            levels.append(stage(levels[-1]) + cued)
        features = levels.pop()
        for rise in self.up[:rises]:
            features = rise(features, levels.pop())
        return features


def _stage(inputs: int, outputs: int, gaps: tuple[int, ...]) -> nn.Module:
    residuals = (Residual(layer(outputs, outputs, gap=gap)) for gap in gaps)
    return nn.Sequential(layer(inputs, outputs, stride=2), *residuals)
