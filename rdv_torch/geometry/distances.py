"""Distances between SPD matrices: input checks, and the choice of implementation."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from rdv_torch.compute import Backend, items_at_once
from rdv_torch.geometry import dispatch, operators
from rdv_torch.geometry.batches import (
    Named,
    batch_of,
    checked,
    chunks,
    require_all_definite,
    rows_of,
)
from rdv_torch.geometry.measures import (
    LogEuclidean,
    Measure,
    MeasureLike,
    one_a_pair,
    resolve_measure,
)
from rdv_torch.geometry.spectral import MAX_BATCH, symmetric, unvec, whiten
from rdv_torch.geometry.vectors import embed_named, has_kernels, rdv

#: The float64 copies of a matrix that the plain forms need for one pair.
_COPIES = 16


def distance(
    x: Tensor,
    y: Tensor,
    measure: MeasureLike = "airm",
    squared: bool = False,
    backend: Backend = "auto",
) -> Tensor:
    """The distance δ of each pair of SPD matrices. ``distance(x[:, None], y)`` is a table.

    It is differentiable. Between equal matrices it is exactly zero, and so is its gradient.

    Args:
        x: SPD matrices, ``(..., d, d)`` in float32 or float64.
        y: SPD matrices, ``(..., d, d)``. The leading axes of the two broadcast.
        measure: ``airm``, ``stein``, ``jeffrey``, ``log_euclidean``, ``bures``, ``euclidean``, a
            ``Measure``, or a function δ²(x, y).
        squared: Whether to give δ². Under ``jeffrey`` that is pyRiemann's ``kullback_sym``.
        backend: ``auto`` for the kernels, ``torch`` for the plain form, or ``triton``.

    Returns:
        ``(...)``, on the device and in the precision of the input.

    Raises:
        NotPositiveDefiniteError: With the index of the first matrix that is not, or that is
            singular to working precision.
        InputError: The shapes, precisions or devices do not fit, or a name is unknown.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import distance
        >>> x = torch.tensor([1.0, 4.0])[:, None, None] * torch.eye(4)
        >>> distance(x[:, None], x).round(decimals=4)
        tensor([[0.0000, 2.7726],
                [2.7726, 0.0000]])
        >>> distance(x[0], x[1], "bures").round(decimals=4)
        tensor(2.)
    """
    matrices = checked(x=x, y=y)
    found = _squared(matrices, resolve_measure(measure), backend)
    if not squared:
        # The root's slope at zero is infinite. A user's δ² may also round to below zero.
        touching = found <= 0
        found = found.masked_fill(touching, 1).sqrt().masked_fill(touching, 0)
    return found.to(matrices["x"].dtype)


def _squared(matrices: Named, measure: Measure, backend: Backend) -> Tensor:
    x, y = matrices.values()
    if type(measure) is LogEuclidean:
        logarithms = (embed_named(*side, measure, backend) for side in matrices.items())
        return _between_vectors(*logarithms).square()
    if not has_kernels(measure, x.shape[-1], backend):
        return _in_chunks(matrices, partial(_by_formula, measure))
    if operators.may_be_differentiated(x, y) or torch.compiler.is_compiling():
        return _by_tangent(measure, backend, x, y)
    if x.is_cpu:
        return dispatch.squared_distances(matrices, measure.name)
    return _in_chunks(matrices, partial(_by_tangent, measure, backend))


def _by_formula(measure: Measure, x: Tensor, y: Tensor) -> Tensor:
    return one_a_pair(measure.squared(symmetric(x.double()), symmetric(y.double())), x)


def _by_tangent(measure: Measure, backend: Backend, x: Tensor, y: Tensor) -> Tensor:
    """δ is the length of Ψ(X, Y) at X, and the kernels of Ψ have gradients and CUDA forms."""
    tangent = unvec(rdv(x, y, measure, "local", backend).double(), x.shape[-1])
    return whiten(x.double(), tangent).square().sum((-2, -1))


def _in_chunks(matrices: Named, work: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    require_all_definite(matrices)
    x, y = matrices.values()
    batch = batch_of(matrices)
    found = x.new_empty(batch.numel(), dtype=torch.float64)
    for rows in chunks(batch, items_at_once(x.device, 8 * _COPIES * x.shape[-1] ** 2, MAX_BATCH)):
        found[rows] = work(rows_of(x, batch, rows), rows_of(y, batch, rows))
    return found.view(batch)


def _between_vectors(x: Tensor, y: Tensor) -> Tensor:
    """``(x - y).norm(dim=-1)``, without building the differences of a table."""
    batch = torch.broadcast_shapes(x.shape[:-1], y.shape[:-1])
    x, y = (side[(None,) * (len(batch) + 1 - side.ndim)] for side in (x, y))
    shared = [axis for axis in range(len(batch)) if x.shape[axis] == y.shape[axis]]
    down = [axis for axis in range(len(batch)) if axis not in shared and y.shape[axis] == 1]
    across = [axis for axis in range(len(batch)) if axis not in shared + down]
    order = shared + down + across
    tables, rows, columns = (math.prod(batch[k] for k in axes) for axes in (shared, down, across))
    x = x.permute(*order, -1).reshape(tables, rows, x.shape[-1])
    y = y.permute(*order, -1).reshape(tables, columns, y.shape[-1])
    # The form with a matrix product would cancel where two vectors are near.
    found = torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist")
    return found.view([batch[axis] for axis in order]).movedim(list(range(len(batch))), order)
