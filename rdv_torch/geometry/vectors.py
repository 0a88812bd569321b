"""Riemannian dissimilarity vectors: input checks, and the choice of implementation."""

from typing import Literal, get_args

import torch
from torch import Tensor

from rdv_torch.compute import Backend, allocate
from rdv_torch.errors import InputError, require_choice
from rdv_torch.geometry import operators
from rdv_torch.geometry.batches import Named, batch_of, chunks, require_definite, rows_of
from rdv_torch.geometry.dispatch import MAX_SIZE
from rdv_torch.geometry.measures import Airm, Jeffrey, Measure, MeasureLike, Stein, resolve_measure
from rdv_torch.geometry.spectral import MAX_BATCH, symmetric, vec

Pole = Literal["common", "local"]

#: The measures that have kernels. A subclass may have changed its formula, and has none.
_KERNELS: dict[type, str] = {Airm: "airm", Stein: "stein", Jeffrey: "jeffrey"}


def rdv(
    x: Tensor,
    y: Tensor,
    measure: MeasureLike = "airm",
    pole: Pole = "common",
    backend: Backend = "auto",
) -> Tensor:
    """The Riemannian dissimilarity vector of each pair of SPD matrices. It is differentiable.

    Under AIRM, Stein and Jeffrey it also works within ``torch.vmap``, ``torch.func.grad`` and
    ``torch.compile``.

    Args:
        x: The references, ``(..., d, d)`` in float32 or float64.
        y: The questions, ``(..., d, d)``. The leading axes of the two broadcast.
        measure: ``airm``, ``stein``, ``jeffrey``, ``euclidean``, a ``Measure``, or a function
            δ²(x, y). It defines the tangent vector Ψ.
        pole: ``local`` gives vec_I(Ψ(X, Y)), and ``common`` |vec_I(Ψ(I, X)) − vec_I(Ψ(I, Y))|.
        backend: Whether hand-written kernels are used; see ``Backend``.

    Returns:
        ``(..., d(d+1)/2)``, on the device and in the precision of the input.

    Raises:
        NotPositiveDefiniteError: With the index of the first matrix that is not, or that is
            singular to working precision.

    >>> rdv(torch.eye(2), torch.tensor([[torch.e, 0.0], [0.0, 1.0]])).round(decimals=4)
    tensor([1., 0., 0.])
    """
    require_choice("pole", pole, get_args(Pole))
    x = torch.as_tensor(x)
    y = torch.as_tensor(y)
    _check({"x": x, "y": y})
    if x.dtype != y.dtype:
        x, y = x.double(), y.double()
    found = _vectors({"x": x, "y": y}, resolve_measure(measure), pole == "local", backend)
    if pole == "local":
        return found
    return operators.Signed.apply(found, found.detach()) if found.requires_grad else found.abs_()


def embed(x: Tensor, measure: MeasureLike = "airm", backend: Backend = "auto") -> Tensor:
    """vec_I(Ψ(I, X)), the half of a common-pole RDV that depends on one matrix alone.

    ``(..., d, d)`` to ``(..., d(d+1)/2)``. The other arguments are those of ``rdv``.

    >>> embed(torch.eye(3).expand(5, 3, 3)).shape
    torch.Size([5, 6])
    """
    x = torch.as_tensor(x)
    _check({"x": x})
    return _vectors({"x": x}, resolve_measure(measure), False, backend)


def _check(matrices: Named) -> None:
    for name, matrix in matrices.items():
        shape = tuple(matrix.shape)
        if len(shape) < 2 or shape[-1] != shape[-2] or shape[-1] == 0:
            raise InputError(f"{name} must have shape (..., d, d), not {shape}")
        if matrix.dtype not in (torch.float32, torch.float64):
            raise InputError(f"{name} must be float32 or float64, not {matrix.dtype}")
    x, y = matrices["x"], matrices.get("y", matrices["x"])
    if x.shape == y.shape and x.device == y.device:
        return
    if x.shape[-1] != y.shape[-1] or x.device != y.device:
        found = " and ".join(f"{tuple(m.shape)} on {m.device}" for m in (x, y))
        raise InputError(f"x and y must be matrices of one size on one device, not {found}")
    extents = zip(reversed(x.shape), reversed(y.shape), strict=False)
    if any(first != second and first != 1 and second != 1 for first, second in extents):
        shapes = f"{tuple(x.shape[:-2])} and {tuple(y.shape[:-2])}"
        raise InputError(f"batch shapes {shapes} do not broadcast")


def _vectors(matrices: Named, measure: Measure, local: bool, backend: Backend) -> Tensor:
    """vec_I of Ψ(I, X), of Ψ(I, X) − Ψ(I, Y), or of the ``local`` Ψ(X, Y)."""
    require_choice("backend", backend, get_args(Backend))
    x, y = matrices["x"], matrices.get("y")
    if backend != "torch" and type(measure) in _KERNELS and x.shape[-1] <= MAX_SIZE:
        return operators.vectors(x, y, _KERNELS[type(measure)], local, backend)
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
