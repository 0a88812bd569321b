"""Feature maps to SPD matrices."""

import math

import torch
from torch import Tensor, nn

from rdv_torch.errors import InputError
from rdv_torch.geometry.definite import SAFETY, singular_below
from rdv_torch.geometry.spectral import symmetric

#: The relative error that a float64 sum over many pixels may have.
_SUM_ROUNDING = 1e-12


class CovariancePooling(nn.Module):
    """The sample covariance of the planes over all pixels, as a positive definite matrix.

    The ``ridge`` keeps dead or constant planes on the manifold. Each variance also grows by a few
    roundings, which does the same for planes that repeat one another, however large they are. The
    sums are taken in float64, which neither autocast nor TF32 touches.

    Args:
        ridge: It is added to the diagonal. Variances far below it are drowned.

    Raises:
        InputError: The ridge is not above 0.

    Examples:
        >>> import torch
        >>> from rdv_torch.nn import CovariancePooling
        >>> maps = torch.randn(8, 3, 20, 30)
        >>> maps[:, 0] = 0
        >>> matrices = CovariancePooling()(maps.bfloat16())
        >>> matrices.shape, matrices.dtype
        (torch.Size([8, 3, 3]), torch.float32)
        >>> bool(torch.linalg.eigvalsh(matrices).min() > 0)
        True
    """

    def __init__(self, ridge: float = 1e-4) -> None:
        super().__init__()
        if not 0 < ridge < math.inf:
            raise InputError(f"ridge must be a number above 0, not {ridge!r}")
        self.ridge = ridge

    def forward(self, maps: Tensor) -> Tensor:
        """Pool each image's feature maps.

        Args:
            maps: ``(images, planes, height, width)``, in any precision. Other leading axes, or
                none, may take the place of ``images``.

        Returns:
            ``(images, planes, planes)``, in float64 if the maps are, and else in float32.

        Raises:
            InputError: The maps have too few axes, no plane or no pixel.

        Examples:
            >>> import torch
            >>> from rdv_torch.nn import CovariancePooling
            >>> CovariancePooling(ridge=0.5)(torch.tensor([[[[1.0, 3.0]]]])).round(decimals=4)
            tensor([[[2.5000]]])
        """
        if maps.ndim < 3 or not maps.shape[-3:].numel():
            shape = tuple(maps.shape)
            raise InputError(f"maps must have shape (images, planes, height, width), not {shape}")
        values = maps.flatten(-2).double()
        planes, pixels = values.shape[-2:]
        centred = values - values.mean(-1, keepdim=True)
        covariance = symmetric(centred @ centred.mT) / max(1, pixels - 1)
        dtype = torch.promote_types(maps.dtype, torch.float32)
        growth = SAFETY * singular_below(dtype, planes) + _SUM_ROUNDING
        loading = growth * covariance.diagonal(0, -2, -1) + self.ridge
        return (covariance + loading.diag_embed()).to(dtype)

    def extra_repr(self) -> str:
        return f"ridge={self.ridge}"
