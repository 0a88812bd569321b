"""The choices that turn an image into covariance matrices. docs/method.md gives the reasons."""

from dataclasses import dataclass
from typing import Literal

from rdv_torch.errors import InputError, require_choice, require_count

PLANES = 10
#: A signature is cut into 1 × 1, 2 × 2 and 3 × 3 segments of equal trace mass.
GRIDS = (1, 2, 3)
SEGMENTS = sum(grid * grid for grid in GRIDS)


@dataclass(frozen=True)
class CovarianceSettings:
    """The defaults are those of ``conf/descriptor/covariance.yaml``."""

    divide_paper: bool = True
    drop_specks: bool = True
    #: The start or the end of the patch density's steepest drop, which for a grey image is at
    #: least 1; or one level for every image.
    thinning: Literal["start", "end"] | int = "start"
    zero_off_trace: bool = True
    smoothing: float = 0.0
    #: ``auto`` is ``sobel`` for a two-level image, whose edges are staircases, else ``diff``.
    stencil: Literal["auto", "sobel", "diff"] = "auto"
    angle: Literal["atan2", "atan"] = "atan2"
    split_first: Literal["columns", "rows"] = "columns"
    ridge: float = 1e-4
    #: ``singular`` also sets the variance of a constant darkness plane to 1, as the paper does.
    regularise: Literal["always", "singular"] = "always"

    def __post_init__(self) -> None:
        if isinstance(self.thinning, str):
            require_choice("descriptor.thinning", self.thinning, ("start", "end"))
        else:
            require_count("descriptor.thinning", self.thinning, least=0)
        require_choice("descriptor.stencil", self.stencil, ("auto", "sobel", "diff"))
        require_choice("descriptor.angle", self.angle, ("atan2", "atan"))
        require_choice("descriptor.split_first", self.split_first, ("columns", "rows"))
        require_choice("descriptor.regularise", self.regularise, ("always", "singular"))
        if not (self.ridge > 0 and self.smoothing >= 0):
            raise InputError("descriptor.ridge must be above 0, and descriptor.smoothing not below")

    def stencil_for(self, two_level: bool) -> str:
        return self.stencil if self.stencil != "auto" else "sobel" if two_level else "diff"
