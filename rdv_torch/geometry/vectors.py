"""Riemannian dissimilarity vectors: input checks, and the choice of implementation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from torch import Tensor

from rdv_torch.compute import Backend, allocate
from rdv_torch.errors import NotPositiveDefiniteError, require_choice
from rdv_torch.geometry import operators
from rdv_torch.geometry.batches import (
    Named,
    batch_of,
    checked,
    chunks,
    require_all_definite,
    require_definite,
    rows_of,
)
from rdv_torch.geometry.dispatch import MAX_SIZE
from rdv_torch.geometry.measures import (
    Airm,
    Jeffrey,
    LogEuclidean,
    Measure,
    MeasureLike,
    Stein,
    resolve_measure,
)
from rdv_torch.geometry.spectral import MAX_BATCH, powm, symmetric, unvec, vec

Pole = Literal["common", "local"]
"""Where an RDV's tangent vectors lie: ``common`` is the identity, and ``local`` the reference."""


def rdv(
    x: Tensor,
    y: Tensor,
    measure: MeasureLike = "airm",
    pole: Pole | Tensor = "common",
    backend: Backend = "auto",
) -> Tensor:
    """The Riemannian dissimilarity vector of each pair of SPD matrices. It is differentiable.

    Under AIRM, Stein and Jeffrey, at the common or the local pole, it also works within
    ``torch.vmap``, ``torch.func.grad`` and ``torch.compile``.

    Args:
        x: The references, ``(..., d, d)`` in float32 or float64.
        y: The questions, ``(..., d, d)``. The leading axes of the two broadcast.
        measure: ``airm``, ``stein``, ``jeffrey``, ``log_euclidean``, ``bures``, ``euclidean``, a
            ``Measure``, or a function δ²(x, y). It defines the tangent vector Ψ.
        pole: ``local`` gives vec_I(Ψ(X, Y)), and ``common`` |vec_I(Ψ(I, X)) − vec_I(Ψ(I, Y))|.
            SPD matrices ``(..., d, d)``, such as a ``mean``, take the place of the identity: they
            give ``abs(embed(x, pole=pole) - embed(y, pole=pole))``.
        backend: ``auto`` for the kernels, ``torch`` for the plain form, or ``triton``.

    Returns:
        ``(..., d(d+1)/2)``, on the device and in the precision of the input.

    Raises:
        NotPositiveDefiniteError: With the index of the first matrix that is not, or that is
            singular to working precision.
        InputError: The shapes, precisions or devices do not fit, or a name is unknown.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import rdv
        >>> y = torch.tensor([[torch.e, 0.0], [0.0, 1.0]])
        >>> rdv(torch.eye(2), y).round(decimals=4)
        tensor([1., 0., 0.])
        >>> rdv(torch.eye(2), y, pole=torch.tensor([[2.0, 1.0], [1.0, 2.0]])).round(decimals=2)
        tensor([0.9700, 0.0600, 0.0300])
    """
    matrices, chosen = checked(x=x, y=y), resolve_measure(measure)
    if isinstance(pole, str) or pole is None:
        require_choice("pole", pole, get_args(Pole))
        found = _vectors(matrices, chosen, pole == "local", backend)
        if pole == "local":
            return found
    else:
        first, second = (embed_named(*side, chosen, backend, pole) for side in matrices.items())
        found = first - second
    return operators.Signed.apply(found, found.detach()) if found.requires_grad else found.abs_()


def embed(
    x: Tensor, measure: MeasureLike = "airm", backend: Backend = "auto", pole: Tensor | None = None
) -> Tensor:
    """vec_I(Ψ(I, X)), the half of a common-pole RDV that depends on one matrix alone.

    Args:
        x: SPD matrices, ``(..., d, d)`` in float32 or float64.
        measure: As for ``rdv``.
        backend: As for ``rdv``.
        pole: SPD matrices P, ``(..., d, d)``, in place of the identity. They broadcast with ``x``
            and give vec_I(P^-½ Ψ(P, X) P^-½), which under AIRM is pyRiemann's ``tangent_space``.

    Returns:
        ``(..., d(d+1)/2)``. It is differentiable, by the pole too.

    Raises:
        NotPositiveDefiniteError: With the index of the first matrix that is not.
        InputError: The shapes, precisions or devices do not fit, or a name is unknown.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import embed
        >>> embed(torch.eye(3).expand(5, 3, 3)).shape
        torch.Size([5, 6])
        >>> embed(torch.eye(2), pole=torch.e * torch.eye(2)).round(decimals=4)
        tensor([-1.,  0., -1.])
    """
    return embed_named("x", x, resolve_measure(measure), backend, pole)


def embed_named(
    name: str, matrix: Tensor, measure: Measure, backend: Backend, pole: Tensor | None = None
) -> Tensor:
    """``embed``, whose errors call the ``matrix`` by its ``name``."""
    if pole is None:
        (matrix,) = checked(**{name: matrix}).values()
        with _called(name):
            return _vectors({"x": matrix}, measure, False, backend)
    pole, matrix = checked(**{"pole": pole, name: matrix}).values()
    require_all_definite({"pole": pole})
    with _called(name):
        tangent = _vectors({"x": pole, "y": matrix}, measure, True, backend)
    root = powm(pole.double(), -0.5)
    return vec(root @ unvec(tangent.double(), pole.shape[-1]) @ root).to(tangent.dtype)


@contextmanager
def _called(name: str) -> Iterator[None]:
    """The operators call their arguments x and y, whatever the caller's names are."""
    try:
        yield
    except NotPositiveDefiniteError as error:
        raise NotPositiveDefiniteError(name, error.index) from None


def has_kernels(measure: Measure, size: int, backend: Backend) -> bool:
    """Whether the kernels compute Ψ. A subclass may have changed its formula, and has none."""
    require_choice("backend", backend, get_args(Backend))
    return backend != "torch" and type(measure) in (Airm, Stein, Jeffrey) and size <= MAX_SIZE


def _vectors(matrices: Named, measure: Measure, local: bool, backend: Backend) -> Tensor:
    """vec_I of Ψ(I, X), of Ψ(I, X) − Ψ(I, Y), or of the ``local`` Ψ(X, Y)."""
    x, y = matrices["x"], matrices.get("y")
    if type(measure) is LogEuclidean and not local:
        measure = Airm()  # whose Ψ at the identity is the same, and has kernels
    if has_kernels(measure, x.shape[-1], backend):
        return operators.vectors(x, y, measure.name, local, backend)
    if local or y is None:
        return _spectral(matrices, measure)
    return _spectral({"x": x}, measure) - _spectral({"y": y}, measure)


def _spectral(matrices: Named, measure: Measure) -> Tensor:
    """The form that serves every measure: Ψ(X, Y) of two batches, or Ψ(I, X) of one."""
    first, batch = next(iter(matrices.values())), batch_of(matrices)
    size = first.shape[-1]
    out = allocate(first, batch.numel(), size * (size + 1) // 2)
    for rows in chunks(batch, MAX_BATCH):
        parts = [rows_of(matrix, batch, rows) for matrix in matrices.values()]
        require_definite(matrices, parts, rows)
        # In float32, eigh loses a descriptor's small eigenvalues, which are most of its logarithm.
        sides = [symmetric(part.double()) for part in parts]
        tangent = (
            measure.tangent(*sides) if len(sides) == 2 else measure.tangent_at_identity(*sides)
        )
        out[rows] = vec(tangent)
    return out.reshape(*batch, out.shape[-1])
