"""What counts as positive definite.

Rounding its entries can leave a singular matrix with a tiny positive eigenvalue, whose logarithm
would be noise. So a matrix must stay definite when its diagonal shrinks by a few roundings. The
test does not depend on the matrix's scale, nor on the units of its rows.
"""

import torch
from torch import Tensor

from rdv_torch.geometry.spectral import symmetric

#: A kernel rounds in the input's precision, so it passes only what is this much clear of the limit.
SAFETY = 4


def singular_below(dtype: torch.dtype, size: int) -> float:
    """The least eigenvalue that a matrix may have once it is scaled to a unit diagonal."""
    return size * torch.finfo(dtype).eps


def is_definite(matrix: Tensor, margin: float | None = None) -> Tensor:
    """``(..., d, d)`` to ``(...)``. By default the ``margin`` is that of its precision and size.

    >>> is_definite(torch.tensor([[[1.0, 0.0], [0.0, 1e-30]], [[0.3, 0.6], [0.6, 1.2]]]))
    tensor([ True, False])
    """
    shrunk = symmetric(matrix.detach().double())
    shrunk.diagonal(0, -2, -1).mul_(1 - (margin or singular_below(matrix.dtype, matrix.shape[-1])))
    return (torch.linalg.cholesky_ex(shrunk).info == 0) & shrunk.isfinite().flatten(-2).all(-1)
