"""Riemannian dissimilarity vectors: input checks, chunking, and the choice of implementation."""

import math
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, allocate, uses_cpu_kernels, uses_cuda_kernels
from rdv_torch.errors import InputError, NotPositiveDefiniteError, require_choice
from rdv_torch.geometry.measures import Measure, MeasureLike, resolve_measure
from rdv_torch.geometry.spectral import MAX_BATCH, symmetric

Pole = Literal["common", "local"]

_FUSED_CHUNK = {"cpu": 2**16, "cuda": 2**21}


def vec(matrix: Tensor) -> Tensor:
    """vec_I: the upper triangle row by row, with off-diagonal entries times √2.

    ``(..., d, d)`` to ``(..., d(d+1)/2)``. The vector's length is the matrix's Frobenius norm.

    >>> vec(torch.tensor([[1.0, 2.0], [2.0, 3.0]]))
    tensor([1.0000, 2.8284, 3.0000])
    """
    size = matrix.shape[-1]
    rows, columns = torch.triu_indices(size, size, device=matrix.device)
    return matrix[..., rows, columns] * (1 + (rows != columns).to(matrix.dtype)).sqrt()


def rdv(
    x: Tensor,
    y: Tensor,
    measure: MeasureLike = "airm",
    pole: Pole = "common",
    backend: Backend = "auto",
) -> Tensor:
    """The Riemannian dissimilarity vector of each pair of SPD matrices. It is differentiable.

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
        NotPositiveDefiniteError: With the index of the first matrix that is not.

    >>> rdv(torch.eye(2), torch.tensor([[torch.e, 0.0], [0.0, 1.0]])).round(decimals=4)
    tensor([1., 0., 0.])
    """
    require_choice("pole", pole, get_args(Pole))
    x = torch.as_tensor(x)
    y = torch.as_tensor(y)
    chosen = resolve_measure(measure)
    batch = _batch_shape(x=x, y=y)
    dtype = torch.promote_types(x.dtype, y.dtype)
    matrices = {"x": x.to(dtype), "y": y.to(dtype)}
    if pole == "common" and x.shape != y.shape:
        # Each matrix is decomposed once, however many pairs it is broadcast into.
        first, second = (
            _vectors({name: matrix}, matrix.shape[:-2], chosen, pole, backend)
            for name, matrix in matrices.items()
        )
        return (first - second).abs_()
    return _vectors(matrices, batch, chosen, pole, backend)


def embed(x: Tensor, measure: MeasureLike = "airm", backend: Backend = "auto") -> Tensor:
    """vec_I(Ψ(I, X)), the half of a common-pole RDV that depends on one matrix alone.

    ``(..., d, d)`` to ``(..., d(d+1)/2)``. The other arguments are those of ``rdv``.

    >>> embed(torch.eye(3).expand(5, 3, 3)).shape
    torch.Size([5, 6])
    """
    x = torch.as_tensor(x)
    return _vectors({"x": x}, _batch_shape(x=x), resolve_measure(measure), "common", backend)


def _batch_shape(**matrices: Tensor) -> torch.Size:
    for name, matrix in matrices.items():
        if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2] or matrix.shape[-1] == 0:
            raise InputError(f"{name} must have shape (..., d, d), not {tuple(matrix.shape)}")
        if matrix.dtype not in (torch.float32, torch.float64):
            raise InputError(f"{name} must be float32 or float64, not {matrix.dtype}")
    if len({(matrix.shape[-1], matrix.device) for matrix in matrices.values()}) > 1:
        found = " and ".join(f"{tuple(m.shape)} on {m.device}" for m in matrices.values())
        raise InputError(f"x and y must be matrices of one size on one device, not {found}")
    shapes = [tuple(matrix.shape[:-2]) for matrix in matrices.values()]
    try:
        return torch.Size(np.broadcast_shapes(*shapes))
    except ValueError:
        raise InputError(f"batch shapes {shapes[0]} and {shapes[1]} do not broadcast") from None


def _vectors(
    matrices: dict[str, Tensor], batch: torch.Size, measure: Measure, pole: Pole, backend: Backend
) -> Tensor:
    """Embed one batch or compare two, a chunk at a time so that working memory stays flat."""
    first = matrices["x"] if "x" in matrices else matrices["y"]
    size = first.shape[-1]
    tracked = torch.is_grad_enabled() and any(m.requires_grad for m in matrices.values())
    kernels = _kernels(backend, first.device)
    if kernels is not None and kernels.supports(measure, size) and not tracked:
        fill = kernels.fill
        chunk = _FUSED_CHUNK[first.device.type]
    else:
        fill = _fill_plain
        chunk = MAX_BATCH
    out = allocate(first, math.prod(batch), size * (size + 1) // 2)
    for start in range(0, len(out), chunk):
        rows = slice(start, min(start + chunk, len(out)))
        chunks = [_rows(matrix, batch, rows) for matrix in matrices.values()]
        valid = fill(out[rows], chunks, measure, pole == "local")
        if not valid.all():
            row, argument = valid.mT.logical_not().nonzero()[0].tolist()
            name, matrix = list(matrices.items())[argument]
            raise NotPositiveDefiniteError(name, _own_index(start + row, batch, matrix))
    return out.reshape(*batch, out.shape[-1])


def _kernels(backend: Backend, device: torch.device) -> Any:
    """The module with the hand-written kernel for this backend and device, if there is one."""
    if uses_cpu_kernels(backend, device):
        return import_module("rdv_torch.geometry.jacobi_cpu")
    if uses_cuda_kernels(backend, device):
        return import_module("rdv_torch.geometry.jacobi_cuda")
    return None


def _rows(matrix: Tensor, batch: torch.Size, rows: slice) -> Tensor:
    """Some rows of the broadcast and flattened batch, without building the whole of it."""
    square = matrix.shape[-2:]
    if matrix.shape[:-2] == batch and (matrix.is_contiguous() or len(batch) <= 1):
        return matrix.reshape(-1, *square)[rows]
    flat = torch.arange(rows.start, rows.stop, device=matrix.device)
    return matrix.expand(*batch, *square)[torch.unravel_index(flat, batch)]


def _own_index(row: int, batch: torch.Size, matrix: Tensor) -> tuple[int, ...]:
    """Where a row of the flattened batch lies in ``matrix`` before broadcasting."""
    own = matrix.shape[:-2]
    index = np.unravel_index(row, batch)[len(batch) - len(own) :]
    return tuple(int(position) % extent for position, extent in zip(index, own, strict=True))


def _fill_plain(out: Tensor, chunks: list[Tensor], measure: Measure, local: bool) -> Tensor:
    """Write the vectors into ``out``. Returns which matrices were valid, ``(len(chunks), n)``."""
    # In float32, eigh loses the small eigenvalues of a descriptor, which are most of its logarithm.
    matrices = symmetric(torch.stack(chunks).double())
    definite = torch.linalg.cholesky_ex(matrices.detach()).info == 0
    valid = definite & matrices.isfinite().flatten(-2).all(-1)
    if not valid.all():
        return valid
    if local:
        out.copy_(vec(measure.tangent(*matrices)))
        return valid
    embedded = torch.stack([vec(measure.tangent_at_identity(matrix)) for matrix in matrices])
    out.copy_(embedded[0] if len(chunks) == 1 else (embedded[0] - embedded[1]).abs())
    # Within rounding of singular, Cholesky can succeed where an eigenvalue comes out negative.
    return embedded.isfinite().all(-1)
