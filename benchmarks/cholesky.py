"""Stein's and Jeffrey's Ψ(X, Y) as one would write them in torch. Without ``x`` the pole is I."""

import torch
from torch import Tensor
from torch.linalg import cholesky


def _half_log_det(factor: Tensor) -> Tensor:
    return factor.diagonal(0, -2, -1).log().sum(-1)


def _trace(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1).sum(-1)


def _at_length(direction: Tensor, whitened: Tensor, squared: Tensor) -> Tensor:
    """``whitened`` is X⁻¹ times the ``direction``."""
    return direction * (squared / (whitened * whitened.mT).sum((-2, -1))).sqrt()[..., None, None]


def stein(x: Tensor | None, y: Tensor) -> Tensor:
    pole = torch.eye(y.shape[-1], dtype=y.dtype) if x is None else x
    mean = cholesky((pole + y) / 2)
    squared = 2 * _half_log_det(mean) - _half_log_det(cholesky(y)) - _half_log_det(cholesky(pole))
    whitened = torch.cholesky_solve(y - pole, mean)
    return _at_length(whitened if x is None else x @ whitened, whitened, squared)


def jeffrey(x: Tensor | None, y: Tensor) -> Tensor:
    if x is None:
        there, back = y, torch.cholesky_inverse(cholesky(y))
    else:
        there, back = torch.cholesky_solve(y, cholesky(x)), torch.cholesky_solve(x, cholesky(y))
    squared = (_trace(there) + _trace(back)) / 2 - y.shape[-1]
    whitened = there - back
    return _at_length(whitened if x is None else x @ whitened, whitened, squared)


FORMULAS = {"stein": stein, "jeffrey": jeffrey}
