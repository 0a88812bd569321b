"""Measures on the SPD manifold, and the tangent vector Ψ that each one defines.

Ψ(X, Y) = −δ · G / ‖G‖ₓ, with G the Riemannian gradient of δ² at X (Vasilakis, Chorianopoulos and
Zois 2025, Eq. 12). It points from X to Y and has length δ.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import torch
from torch import Tensor

from rdv_torch.errors import InputError, require_choice
from rdv_torch.geometry.spectral import Spectrum, decompose, map_eigenvalues, symmetric

_EIGH_RANGE = 1e-7


@cache
def _manifold() -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit.script")
        import geoopt

    return geoopt.SymmetricPositiveDefinite()


def root_of_ratio(above: Tensor, below: Tensor, limit: float) -> Tensor:
    """sqrt(above / below), and ``limit`` where both vanish, with a finite gradient there."""
    apart = (above > 0) & (below > 0)
    return (above.where(apart, 1) / below.where(apart, 1)).sqrt().where(apart, limit)


def one_a_pair(squared: Tensor, matrices: Tensor) -> Tensor:
    """What a user's measure gave for these ``matrices``, if it has the right shape."""
    if squared.shape != matrices.shape[:-2]:
        raise InputError(
            f"a measure must give one δ² a pair: expected shape {tuple(matrices.shape[:-2])}, "
            f"got {tuple(squared.shape)}"
        )
    return squared


class Measure(ABC):
    """A dissimilarity between SPD matrices. Define ``squared``; autograd supplies the rest.

    Build functions of eigenvalues on ``map_eigenvalues``, whose gradient is finite at the identity.
    The methods check nothing; ``rdv``, ``embed`` and ``distance`` do, and call them in float64.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Measure, powm, rdv
        >>> class Roots(Measure):
        ...     def squared(self, x, y):
        ...         return (powm(x, 0.5) - powm(y, 0.5)).square().sum((-2, -1))
        >>> rdv(torch.eye(2), 9 * torch.eye(2), Roots()).round(decimals=4)
        tensor([2., 0., 2.])
    """

    #: What ``resolve_measure`` and a model file call one of the package's own measures.
    name: ClassVar[str]

    @abstractmethod
    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        """δ²(X, Y).

        Args:
            x: SPD matrices, ``(..., d, d)``.
            y: SPD matrices, ``(..., d, d)``. The leading axes of the two broadcast.

        Returns:
            One number for each pair, ``(...)``.
        """

    def tangent(self, x: Tensor, y: Tensor) -> Tensor:
        """Ψ(X, Y), the tangent vector at X that points to Y and has the length δ.

        Args:
            x: The poles, ``(..., d, d)``.
            y: SPD matrices, ``(..., d, d)``. The leading axes of the two broadcast.

        Returns:
            Symmetric matrices, ``(..., d, d)``, which are zero where X equals Y.

        Raises:
            InputError: ``squared`` gives the wrong shape, or its gradient is not finite.
        """
        tracked = torch.is_grad_enabled() and (x.requires_grad or y.requires_grad)
        with torch.inference_mode(False), torch.enable_grad():
            x, y = (matrix.clone() for matrix in torch.broadcast_tensors(x, y))
            pole = x if x.requires_grad else x.detach().requires_grad_()
            squared = one_a_pair(self.squared(pole, y), x)
            (slope,) = torch.autograd.grad(squared.sum(), pole, create_graph=tracked)
        apart = (x != y).flatten(-2).any(-1)[..., None, None]
        slope = slope.where(apart, 0)
        if not slope.isfinite().all():
            raise InputError(
                "the measure's gradient is not finite. Autograd through torch.linalg.eigh fails at "
                "repeated eigenvalues, as at the identity; use rdv_torch.geometry.map_eigenvalues"
            )
        gradient = _manifold().egrad2rgrad(x, slope)
        # ‖G‖ₓ² is the Euclidean slope applied to G, which needs no inverse of X.
        norm = (gradient * slope).sum((-2, -1))
        scale = root_of_ratio(squared if tracked else squared.detach(), norm, 0.0)
        return -scale[..., None, None] * gradient

    def tangent_at_identity(self, y: Tensor) -> Tensor:
        """Ψ(I, Y).

        Args:
            y: SPD matrices, ``(..., d, d)``.

        Returns:
            Symmetric matrices, ``(..., d, d)``.
        """
        return self.tangent(torch.eye(y.shape[-1], dtype=y.dtype, device=y.device), y)


class SpectralMeasure(Measure):
    """A measure that depends only on the eigenvalues λ of X⁻¹Y, so that Ψ has a closed form."""

    #: The limit of δ / ‖descent‖ as Y approaches X.
    limit: float

    @abstractmethod
    def term(self, values: Tensor) -> Tensor:
        """Each eigenvalue's share of δ²."""

    @abstractmethod
    def descent(self, values: Tensor) -> Tensor:
        """The eigenvalues of −X^-½ G X^-½, up to a constant factor."""

    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        _, whitened, spectrum = _whiten(x, y)
        return self._squared(whitened, spectrum)

    def tangent(self, x: Tensor, y: Tensor) -> Tensor:
        factor, whitened, spectrum = _whiten(x, y)
        return factor @ self._tangent(whitened, spectrum) @ factor.mT

    def tangent_at_identity(self, y: Tensor) -> Tensor:
        values, vectors = decompose(symmetric(y.detach()))
        # eigh finds a small eigenvalue only to the rounding of the largest, if not below zero.
        lost = values[..., 0] < _EIGH_RANGE * values[..., -1]
        if lost.any():
            vectors[lost], roots, _ = torch.linalg.svd(torch.linalg.cholesky(y.detach()[lost]))
            values[lost] = roots.square()
        return self._tangent(y, Spectrum(values, vectors))

    def slopes(self, x: Tensor, y: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        """The slopes by X and by Y of a function whose symmetric slope by Ψ(X, Y) is ``given``.

        In the frame where X is I and Y is diagonal, no entry is rounded against a larger one. So
        this stays accurate where autograd through ``tangent`` does not. It needs autograd on.
        """
        factor, _, (values, vectors) = _whiten(x, y)
        identity = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
        frame = factor @ vectors
        given = frame.mT @ given @ frame
        diagonal = values.diag_embed().requires_grad_()
        tangent = self._tangent(diagonal, Spectrum(values, identity.expand_as(vectors)))
        (by_y,) = torch.autograd.grad(tangent, diagonal, given)
        # Ψ commutes with congruences, which fixes the slope by X. Of its two triangles the upper
        # is the accurate one, as the values fall.
        by_x = given @ tangent.detach() - by_y * values[..., None, :]
        by_x = by_x.triu() + by_x.triu(1).mT
        back = torch.linalg.solve_triangular(factor.mT, vectors, upper=True)
        return back @ by_x @ back.mT, back @ by_y @ back.mT

    def _squared(self, whitened: Tensor, spectrum: Spectrum) -> Tensor:
        return map_eigenvalues(whitened, self.term, spectrum).diagonal(0, -2, -1).sum(-1)

    def _tangent(self, whitened: Tensor, spectrum: Spectrum) -> Tensor:
        direction = map_eigenvalues(whitened, self.descent, spectrum)
        norm = direction.square().sum((-2, -1))
        scale = root_of_ratio(self._squared(whitened, spectrum), norm, self.limit)
        return scale[..., None, None] * direction


def _whiten(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Spectrum]:
    """L with X = LLᵀ, then L⁻¹YL⁻ᵀ and its spectrum."""
    factor, other = _factor(x), _factor(y)
    identity = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
    # Solving for the difference makes the root exactly the identity where X equals Y. It would
    # swamp a Y that is much smaller.
    near = (2 * other.diagonal(0, -2, -1) > factor.diagonal(0, -2, -1)).all(-1)[..., None, None]
    root = near * identity + torch.linalg.solve_triangular(
        factor, other - near * factor, upper=False
    )
    return factor, root @ root.mT, _spectrum_of_square(root)


def _factor(matrix: Tensor) -> Tensor:
    return torch.linalg.cholesky_ex(symmetric(matrix)).L


def _spectrum_of_square(root: Tensor) -> Spectrum:
    """Of RRᵀ, which can be as ill-conditioned as X and Y multiplied. Its root R is not."""
    vectors, singular, _ = torch.linalg.svd(root.detach())
    return Spectrum(singular.square(), vectors)


class Airm(SpectralMeasure):
    """δ² = ‖logm(X^-½ Y X^-½)‖², the affine-invariant metric. Ψ is the logarithmic map.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Airm
        >>> Airm().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(3.8436)
    """

    name = "airm"
    limit = 1.0

    def term(self, values: Tensor) -> Tensor:
        return values.log().square()

    def descent(self, values: Tensor) -> Tensor:
        return values.log()

    def _tangent(self, whitened: Tensor, spectrum: Spectrum) -> Tensor:
        return map_eigenvalues(whitened, self.descent, spectrum)  # already of length δ


class Stein(SpectralMeasure):
    """δ² = ln det((X + Y) / 2) − ½ ln det(XY), Stein's divergence.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Stein
        >>> Stein().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(0.4463)
    """

    name = "stein"
    limit = 0.5**0.5

    def term(self, values: Tensor) -> Tensor:
        return ((values - 1).square() / (4 * values)).log1p() / 2

    def descent(self, values: Tensor) -> Tensor:
        return (values - 1) / (values + 1)


class Jeffrey(SpectralMeasure):
    """δ² = ½ tr(X⁻¹Y) + ½ tr(Y⁻¹X) − d, the symmetric Kullback–Leibler divergence.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Jeffrey
        >>> Jeffrey().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(2.2500)
    """

    name = "jeffrey"
    limit = 0.125**0.5

    def term(self, values: Tensor) -> Tensor:
        return (values - 1).square() / (2 * values)

    def descent(self, values: Tensor) -> Tensor:
        return (values - 1) * (values + 1) / values


class LogEuclidean(Measure):
    """δ² = ‖logm X − logm Y‖² (Arsigny et al. 2007). At the identity its Ψ is that of AIRM.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import LogEuclidean
        >>> LogEuclidean().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(3.8436)
    """

    name = "log_euclidean"

    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.tangent_at_identity(x) - self.tangent_at_identity(y)).square().sum((-2, -1))

    def tangent_at_identity(self, y: Tensor) -> Tensor:
        return Airm().tangent_at_identity(y)


class Bures(Measure):
    """δ² = tr X + tr Y − 2 tr (X^½ Y X^½)^½, the Bures–Wasserstein metric.

    It is the cost of moving one centred Gaussian onto another (Bhatia, Jain and Lim 2019).

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Bures
        >>> Bures().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(2.)
    """

    name = "bures"

    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        # The traces cancel where Y is near X. With X = LLᵀ, δ is also ‖L⁻ᵀ (LᵀYL)^½ − L‖.
        factor = _factor(x)
        root = _root_of_square(factor.mT @ _factor(y))
        moved = torch.linalg.solve_triangular(factor.mT, root, upper=True)
        squared = (moved - factor).square().sum((-2, -1))
        return squared - squared.detach() * (x == y).flatten(-2).all(-1)  # exactly zero there

    def tangent_at_identity(self, y: Tensor) -> Tensor:
        return _root_of_square(_factor(y)) - torch.eye(y.shape[-1], dtype=y.dtype, device=y.device)


def _root_of_square(root: Tensor) -> Tensor:
    """(RRᵀ)^½."""
    return map_eigenvalues(root @ root.mT, torch.sqrt, _spectrum_of_square(root))


class Euclidean(Measure):
    """δ² = ‖X − Y‖², the control that ignores the manifold. Ψ is Y − X.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import Euclidean
        >>> Euclidean().squared(torch.eye(2), 4 * torch.eye(2)).round(decimals=4)
        tensor(18.)
    """

    name = "euclidean"

    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        return symmetric(y - x).square().sum((-2, -1))

    def tangent(self, x: Tensor, y: Tensor) -> Tensor:
        return symmetric(y - x)


class _FunctionMeasure(Measure):
    def __init__(self, function: Callable[[Tensor, Tensor], Tensor]) -> None:
        self.function = function

    def squared(self, x: Tensor, y: Tensor) -> Tensor:
        return self.function(x, y)


MeasureLike = str | Measure | Callable[[Tensor, Tensor], Tensor]

_BY_NAME = {
    measure.name: measure
    for measure in (Airm(), Stein(), Jeffrey(), LogEuclidean(), Bures(), Euclidean())
}


def resolve_measure(measure: MeasureLike) -> Measure:
    """The measure that a name, a ``Measure`` or a function stands for.

    Args:
        measure: ``airm``, ``stein``, ``jeffrey``, ``log_euclidean``, ``bures``, ``euclidean``, a
            ``Measure``, or a function δ²(x, y) from ``(..., d, d)`` twice to ``(...)``.

    Returns:
        The ``Measure``.

    Raises:
        InputError: No measure has that name.

    Examples:
        >>> from rdv_torch.geometry import Bures, resolve_measure
        >>> isinstance(resolve_measure("bures"), Bures)
        True
    """
    if isinstance(measure, Measure):
        return measure
    if callable(measure):
        return _FunctionMeasure(measure)
    require_choice("measure", measure, _BY_NAME)
    return _BY_NAME[measure]
