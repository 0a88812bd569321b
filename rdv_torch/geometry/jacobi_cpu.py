"""Dissimilarity vectors of the matrices that are too ill-conditioned for the faster kernels.

With W = GGᵀ, rotating the columns of G until they are orthogonal leaves √λ · u in each column, for
the eigenpairs (λ, u) of W. Starting from Cholesky factors keeps small eigenvalues accurate in
relative terms (Demmel and Veselić 1992). It works in float64, with one matrix to a SIMD lane.
"""

import math

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute.blocks import (
    BLOCK_BYTES,
    Matrix,
    Vector,
    constant,
    gather,
    pile,
    scatter,
)
from rdv_torch.compute.kernels import helper, kernel
from rdv_torch.compute.lanes import any_lane, log, log1p, sqrt, where
from rdv_torch.geometry import algebra_cpu as algebra
from rdv_torch.geometry.vectors_cpu import AIRM, CODES, STEIN, flat, run_in_threads

Array = np.ndarray

_MAX_SWEEPS = 64  # convergence takes about 6
#: Two columns count as orthogonal when their cosine is below this.
_TOLERANCE = 1e-13


def vectors(x: Tensor | None, y: Tensor, measure: str) -> Tensor:
    """vec_I(Ψ(X, Y)) of definite float64 matrices ``(n, d, d)``. Without ``x`` the pole is I."""
    size = y.shape[-1]
    pole = torch.eye(size, dtype=y.dtype).expand_as(y) if x is None else x
    out = y.new_empty(len(y), size * (size + 1) // 2)
    run_in_threads(_vectors, [flat(pole), flat(y), out.numpy()], y.dtype, size, CODES[measure])
    return out


@kernel
def _vectors(x: Array, y: Array, out: Array, memory: Array, size: int, measure: int) -> None:
    work = pile(memory, size)
    pole, other, columns, spare, weights = work[0], work[1], work[2], work[3], work[4, 0]
    for start in range(0, len(y), BLOCK_BYTES // y.itemsize):
        for source, factor in ((x, pole), (y, other)):
            gather(source, start, spare)
            algebra.take(spare, factor)
            algebra.cholesky(factor, spare)
        _solve(pole, other, columns)
        _orthogonalise(columns)
        _weigh(columns, measure, weights)
        for i in range(size):
            for k in range(size):
                spare[i, k] = algebra.dot(pole[i], columns[k], i + 1)
        for i in range(size):
            for k in range(size):
                columns[i, k] = spare[i, k] * weights[k]
        algebra.product(columns, spare, other)
        algebra.pack(other, constant(work, 1.0), spare[0])
        scatter(spare, out, start)


@helper
def _solve(pole: Matrix, other: Matrix, columns: Matrix) -> None:
    """The columns of pole⁻¹ · other, each as a row. Equal factors give exactly the identity."""
    for j in range(len(pole)):
        for i in range(len(pole)):
            entry = other[i, j] if i >= j else constant(pole, 0.0)
            columns[j, i] = (entry - algebra.dot(pole[i], columns[j], i)) / pole[i, i]


@helper
def _orthogonalise(columns: Matrix) -> None:
    """A lane that has converged is rotated by exactly zero, so none depends on its neighbours."""
    size = len(columns)
    for _ in range(_MAX_SWEEPS):
        rotated = False
        for p in range(size):
            for q in range(p + 1, size):
                left, right = columns[p], columns[q]
                first, second = algebra.dot(left, left, size), algebra.dot(right, right, size)
                product = algebra.dot(left, right, size)
                active = abs(product) > sqrt(first) * sqrt(second) * _TOLERANCE
                if not any_lane(active):
                    continue
                rotated = True
                ratio = (second - first) / (product * 2.0)
                radius = sqrt(ratio * ratio + 1.0)
                radius = where(ratio < 0.0, 0.0 - radius, radius)
                tangent = where(active, 1.0 / (ratio + radius), 0.0)
                cosine = 1.0 / sqrt(tangent * tangent + 1.0)
                for i in range(size):
                    a, b = left[i], right[i]
                    left[i], right[i] = (a - tangent * b) * cosine, (b + tangent * a) * cosine
        if not rotated:
            return


@helper
def _weigh(columns: Matrix, measure: int, weights: Vector) -> None:
    """Ψ's eigenvalues over λ, as the columns have squared norm λ."""
    size = len(columns)
    squared, norm = constant(columns, 0.0), constant(columns, 0.0)
    for k in range(size):
        value = algebra.dot(columns[k], columns[k], size)
        relative = (value - 1.0) / value
        if measure == AIRM:
            descent = where(value < math.inf, log(value), math.nan)
            squared += descent * descent
        elif measure == STEIN:
            descent = (value - 1.0) / (value + 1.0)
            squared += log1p(relative * (value - 1.0) * 0.25) * 0.5
        else:
            descent = relative * (value + 1.0)
            squared += relative * (value - 1.0) * 0.5
        norm += descent * descent
        weights[k] = descent / value
    scale = where(norm > 0.0, sqrt(squared / norm), 0.0)
    for k in range(size):
        weights[k] *= where(norm < math.inf, scale, math.nan)
