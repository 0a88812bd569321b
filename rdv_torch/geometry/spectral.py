"""Functions of symmetric matrices, all built on one primitive that maps eigenvalues."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rdv_torch.compute import items_at_once

#: CUDA's batched eigensolver fails at about twice this many matrices.
MAX_BATCH = 16_384
#: That solver's workspace is reported at 275 kB for each small float32 matrix.
_WORKSPACE_BYTES = 600_000


class Spectrum(NamedTuple):
    """Eigenvalues ``(..., d)``, and eigenvectors as the columns of ``(..., d, d)``."""

    values: Tensor
    vectors: Tensor


def symmetric(matrix: Tensor) -> Tensor:
    """(M + Mᵀ) / 2."""
    return (matrix + matrix.mT) / 2


def vec(matrix: Tensor) -> Tensor:
    """vec_I: the upper triangle row by row, with off-diagonal entries times √2.

    ``(..., d, d)`` to ``(..., d(d+1)/2)``. The vector's length is the matrix's Frobenius norm.

    >>> vec(torch.tensor([[1.0, 2.0], [2.0, 3.0]]))
    tensor([1.0000, 2.8284, 3.0000])
    """
    size = matrix.shape[-1]
    rows, columns = torch.triu_indices(size, size, device=matrix.device)
    return matrix[..., rows, columns] * (1 + (rows != columns).to(matrix.dtype)).sqrt()


def unvec(vector: Tensor, size: int) -> Tensor:
    """The symmetric matrices of ``size`` rows that have this ``vec``."""
    rows, columns = torch.triu_indices(size, size, device=vector.device)
    upper = vector.new_zeros(*vector.shape[:-1], size, size)
    upper[..., rows, columns] = vector * (1 + (rows != columns).to(vector.dtype)).sqrt()
    return symmetric(upper)


def decompose(matrix: Tensor) -> Spectrum:
    """The spectrum of each symmetric matrix, in a batch of any size."""
    flat = matrix.reshape(-1, *matrix.shape[-2:])
    size = min(MAX_BATCH, items_at_once(matrix.device, _WORKSPACE_BYTES, MAX_BATCH))
    parts = [torch.linalg.eigh(part) for part in flat.split(size)]
    values = torch.cat([part.eigenvalues for part in parts])
    vectors = torch.cat([part.eigenvectors for part in parts])
    return Spectrum(values.reshape(matrix.shape[:-1]), vectors.reshape(matrix.shape))


def _divided_differences(values: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """(f(λᵢ) − f(λⱼ)) / (λᵢ − λⱼ), and the slope of f where the two nearly coincide."""
    mapped, pull_back, *_ = torch.func.vjp(function, values)
    (slope,) = pull_back(torch.ones_like(values))
    gap = values[..., :, None] - values[..., None, :]
    tied = gap.abs() <= torch.finfo(values.dtype).eps ** (1 / 3) * values[..., None].abs()
    quotient = (mapped[..., :, None] - mapped[..., None, :]) / gap.where(~tied, 1)
    return quotient.where(~tied, (slope[..., :, None] + slope[..., None, :]) / 2)


class _MapEigenvalues(torch.autograd.Function):
    """Autograd through ``eigh`` divides by eigenvalue gaps; this backward pass does not."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, function: Any, spectrum: Spectrum) -> Tensor:
        ctx.save_for_backward(matrix)
        ctx.function = function
        ctx.spectrum = spectrum
        values, vectors = spectrum
        return vectors * function(values)[..., None, :] @ vectors.mT

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        # A second derivative needs a spectrum that autograd has seen being made.
        second = torch.is_grad_enabled()
        values, vectors = decompose(*ctx.saved_tensors) if second else ctx.spectrum
        rotated = vectors.mT @ symmetric(grads[0]) @ vectors
        weighted = rotated * _divided_differences(values, ctx.function)
        return vectors @ weighted @ vectors.mT, None, None


def map_eigenvalues(
    matrix: Tensor, function: Callable[[Tensor], Tensor], spectrum: Spectrum | None = None
) -> Tensor:
    """V f(Λ) Vᵀ for an element-wise ``function``, with finite gradients at repeated eigenvalues.

    Args:
        matrix: Symmetric matrices V Λ Vᵀ, ``(..., d, d)``. The result has the same shape.
        function: f, in torch operations, from eigenvalues ``(..., d)`` to ``(..., d)``.
        spectrum: That of ``matrix``, for callers that already have it.

    >>> map_eigenvalues(torch.tensor([[5.0, 4.0], [4.0, 5.0]]), torch.sqrt).round(decimals=4)
    tensor([[2., 1.],
            [1., 2.]])
    """
    matrix = symmetric(matrix)
    return _MapEigenvalues.apply(matrix, function, spectrum or decompose(matrix.detach()))


def logm(matrix: Tensor) -> Tensor:
    """The logarithm of SPD matrices, ``(..., d, d)`` to ``(..., d, d)``.

    >>> logm(torch.tensor([[torch.e, 0.0], [0.0, 1.0]])).round(decimals=4)
    tensor([[1., 0.],
            [0., 0.]])
    """
    return map_eigenvalues(matrix, torch.log)


def powm(matrix: Tensor, exponent: float) -> Tensor:
    """SPD matrices to any real power, ``(..., d, d)`` to ``(..., d, d)``.

    >>> powm(4 * torch.eye(2), -0.5).diagonal()
    tensor([0.5000, 0.5000])
    """
    return map_eigenvalues(matrix, lambda values: values**exponent)
