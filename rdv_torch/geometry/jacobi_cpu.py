"""The CPU kernel from matrices to dissimilarity vectors, one matrix to a SIMD lane.

With A = GGᵀ, rotating the columns of G until they are orthogonal leaves √λ · u in each column, for
the eigenpairs (λ, u) of A. Starting from a Cholesky factor keeps small eigenvalues accurate in
relative terms (Demmel and Veselić 1992), which a logarithm needs.

Jacobi converges sooner when large variances come first, and a descriptor has them last, so rows and
columns are reversed inside the kernel. Work arrays are indexed ``[column, row, lane]``.

``axis`` is ``tuple(range(d))``: a tuple's length is part of its type, so each size compiles with
its loops unrolled.
"""

import math
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import split_across_threads
from rdv_torch.compute.lanes import (
    LANE_BYTES,
    any_lane,
    binade,
    inlined,
    kernel,
    load,
    log,
    splat,
    sqrt,
    store,
    where,
    work_array,
)
from rdv_torch.geometry.measures import Airm, Jeffrey, Measure, Stein

Array = np.ndarray
Axis = tuple[int, ...]

_AIRM, _STEIN, _JEFFREY = range(3)
CODES: dict[type, int] = {Airm: _AIRM, Stein: _STEIN, Jeffrey: _JEFFREY}
_EMBED, _COMMON, _LOCAL = range(3)
_MAX_SIZE = 32
MAX_SWEEPS = 64  # convergence takes about 6; a matrix that reaches this is reported as invalid

#: Two columns count as orthogonal when their cosine is below this.
TOLERANCE = {torch.float32: 4e-6, torch.float64: 1e-13}


def supports(measure: Measure, size: int) -> bool:
    """Whether the kernel covers this measure and matrix size."""
    return type(measure) in CODES and size <= _MAX_SIZE


def fill(out: Tensor, chunks: list[Tensor], measure: Measure, local: bool) -> Tensor:
    """Write the vectors into ``out``. Returns which matrices were valid, ``(len(chunks), n)``."""
    arrays = [chunk.detach().contiguous().flatten(1).numpy() for chunk in chunks]
    mode = _LOCAL if local else _COMMON if len(chunks) == 2 else _EMBED
    size = chunks[0].shape[-1]
    settings = (_schedule(size), mode, CODES[type(measure)], TOLERANCE[out.dtype])
    axis = tuple(range(size))
    target = out.numpy()
    valid = np.ones((2, len(out)), dtype=np.bool_)

    def work(rows: slice) -> None:
        x, y = arrays[0][rows], arrays[-1][rows]
        _vectors(x, y, target[rows], valid[0, rows], valid[1, rows], axis, *settings)

    split_across_threads(work, len(out), grain=256)
    return torch.from_numpy(valid[: len(chunks)])


@cache
def _schedule(size: int) -> Array:
    """A sweep's column pairs, no column twice within three slots. An idle slot holds (0, 0)."""
    # Ordered by (p + q) mod size, which converges like the row-cyclic order.
    waiting = sorted(combinations(range(size), 2), key=lambda pair: sum(pair) % size)
    slots: list[tuple[int, ...]] = [(), ()]
    while waiting:
        busy = {*slots[-1], *slots[-2]}
        slots.append(next((pair for pair in waiting if busy.isdisjoint(pair)), ()))
        waiting = [pair for pair in waiting if pair != slots[-1]]
    return np.array([pair or (0, 0) for pair in (*slots, (), ())], np.uint8)


@kernel
def _vectors(
    x: Array,
    y: Array,
    out: Array,
    x_valid: Array,
    y_valid: Array,
    axis: Axis,
    pairs: Array,
    mode: int,
    measure: int,
    tolerance: float,
) -> None:
    size = len(axis)
    width = LANE_BYTES // x.itemsize
    matrix = work_array(x, (size * size,))
    factors = work_array(x, (2, size, size))
    packed = work_array(x, (2, out.shape[1]))
    scratch = work_array(x, (3, size))
    pole, columns, weights = factors[0], factors[1], scratch[0]
    for start in range(0, len(x), width):
        for side in range(2 if mode == _COMMON else 1):
            if mode == _LOCAL:
                _factor(x, start, matrix, pole, x_valid, axis)
            source, valid = (y, y_valid) if side == 1 or mode == _LOCAL else (x, x_valid)
            _factor(source, start, matrix, columns, valid, axis)
            if mode == _LOCAL:
                _solve(pole, columns, axis)
            if not _orthogonalise(columns, scratch, pairs, tolerance, axis):
                valid[start] = False
            _weigh(weights, scratch[1], measure, axis)
            if mode == _LOCAL:
                _multiply(pole, columns, axis)
            _pack(columns, weights, packed[side], axis)
        if mode == _COMMON:
            for k in range(out.shape[1]):
                store(packed, (0, k), abs(load(packed, (0, k)) - load(packed, (1, k))))
        for lane in range(min(width, len(x) - start)):
            for k in range(size * (size + 1) // 2):
                out[start + lane, k] = packed[0, k, lane]


@kernel
def _factor(
    source: Array, start: int, matrix: Array, factor: Array, valid: Array, axis: Axis
) -> None:
    """Cholesky factors of the matrices from ``start`` on. Clears ``valid`` where there is none."""
    size = len(axis)
    width = LANE_BYTES // source.itemsize
    for lane in range(width):
        row = min(start + lane, len(source) - 1)
        for i in range(size):  # as one long loop it would compile to scatters, which are slower
            for j in range(size):
                matrix[size * size - 1 - i * size - j, lane] = source[row, i * size + j]
    for j in range(size):
        pivot = load(matrix, j * size + j)
        for k in range(j):
            pivot -= load(factor, (k, j)) * load(factor, (k, j))
            store(factor, (j, k), 0.0)
        root = sqrt(pivot)
        store(factor, (j, j), root)
        inverse = 1.0 / root
        for i in range(j + 1, size):
            entry = (load(matrix, i * size + j) + load(matrix, j * size + i)) * 0.5
            for k in range(j):
                entry -= load(factor, (k, i)) * load(factor, (k, j))
            store(factor, (j, i), entry * inverse)
    # NaN, infinity or a pivot that is not positive all leave a diagonal entry r with r / r = NaN.
    health = splat(matrix, 0.0)
    for j in range(size):
        health += load(factor, (j, j)) / load(factor, (j, j))
    store(matrix, 0, health)
    for lane in range(min(width, len(source) - start)):
        valid[start + lane] = matrix[0, lane] == size


@kernel
def _solve(lower: Array, columns: Array, axis: Axis) -> None:
    """columns ← lower⁻¹ · columns, both triangular. Equal factors give exactly the identity."""
    for i in range(len(axis)):
        for j in range(i + 1):
            entry = load(columns, (j, i))
            for k in range(j, i):
                entry -= load(lower, (k, i)) * load(columns, (j, k))
            store(columns, (j, i), entry / load(lower, (i, i)))


@kernel
def _multiply(lower: Array, columns: Array, axis: Axis) -> None:
    """columns ← lower · columns."""
    for i in range(len(axis) - 1, -1, -1):
        for j in range(len(axis)):
            entry = splat(lower, 0.0)
            for k in range(i + 1):
                entry += load(lower, (k, i)) * load(columns, (j, k))
            store(columns, (j, i), entry)


@inlined
def _dot(columns: Array, p: int, q: int, axis: Axis) -> Any:
    total = load(columns, (p, 0)) * load(columns, (q, 0))
    for i in range(1, len(axis)):
        total += load(columns, (p, i)) * load(columns, (q, i))
    return total


@inlined
def _scale(columns: Array, p: int, factor: Any, axis: Axis) -> None:
    for i in range(len(axis)):
        store(columns, (p, i), load(columns, (p, i)) * factor)


@kernel
def _orthogonalise(
    columns: Array, scratch: Array, pairs: Array, tolerance: float, axis: Axis
) -> bool:
    """Rotate until the columns are orthogonal, and leave their squared norms in ``scratch[0]``.

    Rotations are applied without their cosine, which halves the arithmetic; ``shrink`` collects
    each column's squared cosines until the sweep ends. A lane that has converged is rotated by
    exactly zero, so no matrix depends on its neighbours.
    """
    size = len(axis)
    norms, shrink, steps = scratch[0], scratch[1], scratch[2]
    total = splat(norms, 0.0)
    for p in range(size):
        total += _dot(columns, p, p, axis)
    unit = binade(sqrt(total))  # an exact scaling that keeps fourth powers within range
    for p in range(size):
        _scale(columns, p, 1.0 / unit, axis)

    for _ in range(MAX_SWEEPS):
        for p in range(size):
            store(norms, p, _dot(columns, p, p, axis))
            store(shrink, p, 1.0)
        # Three disjoint pairs are in flight, so that the latency of each stage hides in the others.
        product = splat(norms, 0.0)
        due = False
        rotated = False
        for slot in range(2, len(pairs)):
            previous = product
            was_due = due
            due = False
            p, q = pairs[slot, 0], pairs[slot, 1]
            product = _dot(columns, p, q, axis)
            p, q = pairs[slot - 1, 0], pairs[slot - 1, 1]
            if p != q:
                due = _plan(previous, p, q, norms, shrink, steps, tolerance)
            if was_due:
                _rotate(columns, pairs[slot - 2, 0], pairs[slot - 2, 1], steps, axis)
                rotated = True
        if not rotated:
            for p in range(size):
                _scale(columns, p, unit, axis)
                store(norms, p, load(norms, p) * unit * unit)
            return True
        for p in range(size):
            _scale(columns, p, sqrt(load(shrink, p)), axis)
    return False


@inlined
def _plan(
    product: Any, p: int, q: int, norms: Array, shrink: Array, steps: Array, tolerance: float
) -> bool:
    """Find the rotation that makes two columns orthogonal. Returns whether any lane needs it."""
    first = load(norms, p)
    second = load(norms, q)
    p_shrink = load(shrink, p)
    q_shrink = load(shrink, q)
    weighted = product * (p_shrink * q_shrink)
    coupling = product * weighted
    active = coupling > first * second * (tolerance * tolerance)
    if not any_lane(active):
        return False
    gap = (second - first) * 0.5
    radius = sqrt(gap * gap + coupling)
    radius = where(gap < 0.0, 0.0 - radius, radius)
    tangent = where(active, product / (gap + radius), 0.0)
    squared_cosine = where(active, 0.5 + 0.5 * gap / radius, 1.0)
    store(norms, p, first - tangent * weighted)
    store(norms, q, second + tangent * weighted)
    store(steps, p, tangent * q_shrink)
    store(steps, q, tangent * p_shrink)
    store(shrink, p, p_shrink * squared_cosine)
    store(shrink, q, q_shrink * squared_cosine)
    return True


@inlined
def _rotate(columns: Array, p: int, q: int, steps: Array, axis: Axis) -> None:
    p_step = load(steps, p)
    q_step = load(steps, q)
    for i in range(len(axis)):
        left, right = load(columns, (p, i)), load(columns, (q, i))
        store(columns, (p, i), left - p_step * right)
        store(columns, (q, i), right + q_step * left)


@kernel
def _weigh(values: Array, terms: Array, measure: int, axis: Axis) -> None:
    """Replace each eigenvalue λ by Ψ's eigenvalue over λ, as the columns have squared norm λ."""
    size = len(axis)
    if measure == _AIRM:
        for k in range(size):
            store(values, k, log(load(values, k)) / load(values, k))
        return
    squared = splat(values, 0.0)
    norm = splat(values, 0.0)
    for k in range(size):
        value = load(values, k)
        inverse = 1.0 / value
        relative = (value - 1.0) * inverse
        store(terms, k, relative * (value - 1.0))
        squared += load(terms, k) * 0.5
        descent = (value - 1.0) / (value + 1.0) if measure == _STEIN else relative * (value + 1.0)
        norm += descent * descent
        store(values, k, descent * inverse)
    if measure == _STEIN:
        # Σ log1p(t) is log1p(Π(1 + t) − 1): one logarithm, unless the product grows too large.
        total = excess = splat(values, 0.0)
        for k in range(size):
            excess += (excess + 1.0) * load(terms, k) * 0.25
            if any_lane(excess > 1e12):
                total += where(excess > 1e12, log(excess + 1.0), 0.0)
                excess = where(excess > 1e12, 0.0, excess)
        rounded = (excess + 1.0) - 1.0
        squared = (total + log(rounded + 1.0) + (excess - rounded) / (excess + 1.0)) * 0.5
    scale = where(norm > 0.0, sqrt(squared / norm), 0.0)
    for k in range(size):
        store(values, k, load(values, k) * scale)


@kernel
def _pack(columns: Array, weights: Array, packed: Array, axis: Axis) -> None:
    """vec_I of G · diag(weights) · Gᵀ."""
    size = len(axis)
    position = 0
    for i in range(size - 1, -1, -1):
        for j in range(i, -1, -1):
            entry = splat(packed, 0.0)
            for k in range(size):
                entry += load(weights, k) * load(columns, (k, i)) * load(columns, (k, j))
            store(packed, position, entry if i == j else entry * math.sqrt(2.0))
            position += 1
