"""Functions of symmetric matrices, all built on one primitive that maps eigenvalues."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rdv_torch.compute import items_at_once

#: CUDA's batched eigensolver fails at about twice this many matrices.
MAX_BATCH = 16_384
#: That solver's workspace is reported at 275 kB for each small float32 matrix.
_WORKSPACE_BYTES = 600_000

Elementwise = Callable[[Tensor], Tensor]


class Spectrum(NamedTuple):
    """Eigenvalues ``(..., d)``, and eigenvectors as the columns of ``(..., d, d)``."""

    values: Tensor
    vectors: Tensor


def symmetric(matrix: Tensor) -> Tensor:
    """(M + Mᵀ) / 2."""
    return (matrix + matrix.mT) / 2


def vec(matrix: Tensor) -> Tensor:
    """vec_I: the upper triangle row by row, with off-diagonal entries times √2.

    Args:
        matrix: Symmetric matrices, ``(..., d, d)``. The lower triangle is not read.

    Returns:
        ``(..., d(d+1)/2)``. The vector's length is the matrix's Frobenius norm.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import vec
        >>> vec(torch.tensor([[1.0, 2.0], [2.0, 3.0]]))
        tensor([1.0000, 2.8284, 3.0000])
    """
    size = matrix.shape[-1]
    rows, columns = torch.triu_indices(size, size, device=matrix.device)
    return matrix[..., rows, columns] * (1 + (rows != columns).to(matrix.dtype)).sqrt()


def unvec(vector: Tensor, size: int) -> Tensor:
    """The symmetric matrices of ``size`` rows that have this ``vec``."""
    rows, columns = torch.triu_indices(size, size, device=vector.device)
    numbers = torch.arange(len(rows), device=vector.device)
    places = numbers.new_empty(size, size)
    places[rows, columns] = places[columns, rows] = numbers
    entries = vector / (1 + (rows != columns).to(vector.dtype)).sqrt()
    return entries.gather(-1, places.flatten().expand(*vector.shape[:-1], -1)).unflatten(
        -1, (size, size)
    )


def whiten(pole: Tensor, matrix: Tensor) -> Tensor:
    """L⁻¹ M L⁻ᵀ, where LLᵀ is the ``pole``. Each pole is factored once, however it broadcasts."""
    identity = torch.eye(pole.shape[-1], dtype=pole.dtype, device=pole.device)
    factor = torch.linalg.cholesky_ex(symmetric(pole)).L
    whitener = torch.linalg.solve_triangular(factor, identity, upper=False)
    return whitener @ matrix @ whitener.mT


def decompose(matrix: Tensor) -> Spectrum:
    """The spectrum of each symmetric matrix, in a batch of any size."""
    flat = matrix.reshape(-1, *matrix.shape[-2:])
    size = min(MAX_BATCH, items_at_once(matrix.device, _WORKSPACE_BYTES, MAX_BATCH))
    parts = [torch.linalg.eigh(part) for part in flat.split(size)]
    values = torch.cat([part.eigenvalues for part in parts])
    vectors = torch.cat([part.eigenvectors for part in parts])
    return Spectrum(values.reshape(matrix.shape[:-1]), vectors.reshape(matrix.shape))


def _slope(function: Elementwise, values: Tensor) -> Tensor:
    _, pull_back, *_ = torch.func.vjp(function, values)
    return pull_back(torch.ones_like(values))[0]


def _over_gaps(rise: Tensor, values: Tensor, limit: Tensor) -> Tensor:
    """riseᵢⱼ / (λᵢ − λⱼ), and ``limit`` where the two eigenvalues nearly coincide."""
    gap = values[..., :, None] - values[..., None, :]
    tied = gap.abs() <= torch.finfo(values.dtype).eps ** (1 / 3) * values[..., None].abs()
    return (rise / gap.where(~tied, 1)).where(~tied, limit)


def _divided_differences(values: Tensor, function: Elementwise) -> Tensor:
    """(f(λᵢ) − f(λⱼ)) / (λᵢ − λⱼ), and the slope of f where the two nearly coincide."""
    mapped, slope = function(values), _slope(function, values)
    rise = mapped[..., :, None] - mapped[..., None, :]
    return _over_gaps(rise, values, (slope[..., :, None] + slope[..., None, :]) / 2)


class _MapEigenvalues(torch.autograd.Function):
    """Autograd through ``eigh`` divides by eigenvalue gaps; this backward pass does not."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, function: Elementwise, spectrum: Spectrum) -> Tensor:
        ctx.save_for_backward(matrix)
        ctx.function = function
        ctx.spectrum = spectrum
        values, vectors = spectrum
        return vectors * function(values)[..., None, :] @ vectors.mT

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        (matrix,) = ctx.saved_tensors
        return (
            _Derivative.apply(matrix, symmetric(grads[0]), ctx.function, ctx.spectrum),
            None,
            None,
        )


class _Derivative(torch.autograd.Function):
    """The derivative of f at a matrix, along a direction (Daleckii and Krein).

    Ψ is itself a derivative of δ², so its gradient needs this backward pass to be finite too.
    """

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, direction: Tensor, function: Elementwise, spectrum: Spectrum
    ) -> Tensor:
        ctx.save_for_backward(matrix, direction)
        ctx.function = function
        ctx.spectrum = spectrum
        values, vectors = spectrum
        rotated = vectors.mT @ direction @ vectors
        return vectors @ (rotated * _divided_differences(values, function)) @ vectors.mT

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        matrix, direction = ctx.saved_tensors
        # A third derivative needs a spectrum that autograd has seen being made.
        values, vectors = decompose(matrix) if torch.is_grad_enabled() else ctx.spectrum
        along, given = (vectors.mT @ each @ vectors for each in (direction, symmetric(grads[0])))
        # The slope by the matrix is S + Sᵀ, with Sᵢⱼ = Σₖ f[λᵢ, λₖ, λⱼ] alongᵢₖ givenₖⱼ.
        first = _divided_differences(values, ctx.function)
        curvature = _slope(partial(_slope, ctx.function), values)[..., None]
        slope = first.diagonal(0, -2, -1)[..., None]
        second = _over_gaps(slope - first, values, curvature / 2)  # f[λᵢ, λᵢ, λₖ]
        rise = (first * along) @ given - along @ (first * given)
        half = _over_gaps(rise, values, (second * along) @ given)
        by_matrix, by_direction = half + half.mT, first * given
        return vectors @ by_matrix @ vectors.mT, vectors @ by_direction @ vectors.mT, None, None


def map_eigenvalues(
    matrix: Tensor, function: Callable[[Tensor], Tensor], spectrum: Spectrum | None = None
) -> Tensor:
    """V f(Λ) Vᵀ, whose first and second derivatives are finite at repeated eigenvalues.

    Args:
        matrix: Symmetric matrices V Λ Vᵀ, ``(..., d, d)``.
        function: An element-wise f, in torch operations, from eigenvalues ``(..., d)`` to
            ``(..., d)``.
        spectrum: The eigenvalues and eigenvectors of ``matrix``, for callers that have them.

    Returns:
        Symmetric matrices, ``(..., d, d)``.

    Raises:
        torch.linalg.LinAlgError: The eigensolver fails, as it may on NaN or infinity.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import map_eigenvalues
        >>> map_eigenvalues(torch.tensor([[5.0, 4.0], [4.0, 5.0]]), torch.sqrt).round(decimals=4)
        tensor([[2., 1.],
                [1., 2.]])
    """
    matrix = symmetric(matrix)
    return _MapEigenvalues.apply(matrix, function, spectrum or decompose(matrix.detach()))


def logm(matrix: Tensor) -> Tensor:
    """The matrix logarithm, through ``map_eigenvalues``. ``embed`` gives its ``vec`` far sooner.

    Args:
        matrix: SPD matrices, ``(..., d, d)``.

    Returns:
        Symmetric matrices, ``(..., d, d)``. One that is not positive definite gives NaN.

    Raises:
        torch.linalg.LinAlgError: The eigensolver fails, as it may on NaN or infinity.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import logm
        >>> logm(torch.tensor([[torch.e, 0.0], [0.0, 1.0]])).round(decimals=4)
        tensor([[1., 0.],
                [0., 0.]])
    """
    return map_eigenvalues(matrix, torch.log)


def powm(matrix: Tensor, exponent: float) -> Tensor:
    """A matrix power, through ``map_eigenvalues``.

    Args:
        matrix: SPD matrices, ``(..., d, d)``.
        exponent: Any real number.

    Returns:
        SPD matrices, ``(..., d, d)``. One that is not positive definite may give NaN.

    Raises:
        torch.linalg.LinAlgError: The eigensolver fails, as it may on NaN or infinity.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import powm
        >>> powm(4 * torch.eye(2), -0.5).diagonal()
        tensor([0.5000, 0.5000])
    """
    return map_eigenvalues(matrix, lambda values: values**exponent)
