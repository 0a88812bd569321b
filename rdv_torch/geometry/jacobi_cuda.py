"""The Triton kernel from matrices to dissimilarity vectors, one matrix to a GPU thread.

It is the algorithm of ``jacobi_cpu``. A matrix is a tuple of columns, each a tuple of entries, so
that it lives in registers; every entry is a vector over the block's matrices. ``size`` is static.
Loads and stores sit in ordinary loops, because compile time grows steeply with their number.
"""

from typing import TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor

from rdv_torch.geometry.jacobi_cpu import CODES, MAX_SWEEPS, TOLERANCE
from rdv_torch.geometry.measures import Measure

BLOCK = 64
_MAX_SIZE = 12  # larger matrices do not fit in a thread's registers

Value: TypeAlias = tl.tensor
Column: TypeAlias = tl.tuple
Matrix: TypeAlias = tl.tuple


def supports(measure: Measure, size: int) -> bool:
    """Whether the kernel covers this measure and matrix size."""
    return type(measure) in CODES and size <= _MAX_SIZE


def constants(size: int, dtype: torch.dtype, local: bool) -> dict[str, object]:
    """The arguments that select one compiled variant of ``vectors``."""
    return {
        "size": size,
        "local": local,
        "tolerance": TOLERANCE[dtype],
        "max_sweeps": MAX_SWEEPS,
        "block": BLOCK,
    }


def fill(out: Tensor, chunks: list[Tensor], measure: Measure, local: bool) -> Tensor:
    """Write the vectors into ``out``. Returns which matrices were valid, ``(len(chunks), n)``."""
    x, y = chunks[0].contiguous(), chunks[-1].contiguous()
    valid = torch.zeros(len(chunks), len(out), dtype=torch.int8, device=out.device)
    with torch.cuda.device_of(out):
        vectors[(triton.cdiv(len(out), BLOCK),)](
            *(x, y, out, valid, len(out), CODES[type(measure)], 1 if local else len(chunks)),
            **constants(x.shape[-1], out.dtype, local),
            num_warps=BLOCK // 32,
        )
    return valid.bool()


# Triton would else compile again for each new alignment of a pointer or a count.
@triton.jit(do_not_specialize=["x", "y", "out", "valid", "count", "measure", "sides"])
def vectors(
    x: Value,
    y: Value,
    out: Value,
    valid: Value,
    count: Value,
    measure: Value,
    sides: Value,
    size: tl.constexpr,
    local: tl.constexpr,
    tolerance: tl.constexpr,
    max_sweeps: tl.constexpr,
    block: tl.constexpr,
) -> None:
    index = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    real = index < count
    offset = tl.minimum(index, count - 1) * (size * size)
    out += index * (size * (size + 1) // 2)
    for side in range(sides):
        source = x
        if side + local == 1:
            source = y
        columns, healthy = _factor(source + offset, size)
        if local:
            pole, pole_healthy = _factor(x + offset, size)
            tl.store(valid + index, pole_healthy.to(tl.int8), real)
            columns = _solve(pole, columns, size)
        columns, converged = _orthogonalise(columns, size, tolerance, max_sweeps)
        tl.store(valid + (side + local) * count + index, (healthy & converged).to(tl.int8), real)
        weights = _weigh(columns, size, measure)
        if local:  # factored again, which is cheaper than holding it in registers all along
            pole, pole_healthy = _factor(x + offset, size)
            columns = _multiply(pole, columns, size)
        _pack(columns, weights, out, real, size, side == 1)


@triton.jit
def _shift(rows: Matrix, row: Column, size: tl.constexpr) -> Matrix:
    """Drop the first row and append ``row``: how a loop walks a tuple, which it cannot index."""
    shifted = ()
    for k in tl.static_range(1, size):
        shifted += (rows[k],)
    shifted += (row,)
    return shifted


@triton.jit
def _load_row(last: Value, size: tl.constexpr) -> Column:
    row = ()
    for j in tl.static_range(size):
        row += (tl.load(last - j),)
    return row


@triton.jit
def _factor(matrix: Value, size: tl.constexpr) -> tuple[Matrix, Value]:
    """The Cholesky factor of the matrix with its rows and columns reversed, and if it exists."""
    last = matrix + (size * size - 1)
    rows = ((tl.zeros(last.shape, matrix.dtype.element_ty),) * size,) * size
    for row in range(size):
        rows = _shift(rows, _load_row(last - row * size, size), size)
    factor = ()
    for j in tl.static_range(size):
        pivot = rows[j][j]
        for k in tl.static_range(j):
            pivot -= factor[k][j] * factor[k][j]
        root = tl.sqrt(pivot)
        column = ()
        for i in tl.static_range(size):
            if i < j:
                entry = tl.zeros_like(root)
            elif i == j:
                entry = root
            else:
                entry = (rows[i][j] + rows[j][i]) * 0.5
                for k in tl.static_range(j):
                    entry -= factor[k][i] * factor[k][j]
                entry /= root
            column += (entry,)
        factor += (column,)
    health = tl.zeros_like(factor[0][0])
    for j in tl.static_range(size):
        health += factor[j][j] / factor[j][j]
    return factor, health > 0  # NaN if a pivot was not finite and positive


@triton.jit
def _solve(lower: Matrix, columns: Matrix, size: tl.constexpr) -> Matrix:
    """lower⁻¹ · columns, as I + lower⁻¹(columns − lower): exactly I for equal factors."""
    solved = ()
    for j in tl.static_range(size):
        change = ()
        column = ()
        for i in tl.static_range(size):
            entry = columns[j][i] - lower[j][i]
            for k in tl.static_range(j, i):
                entry -= lower[k][i] * change[k]
            entry /= lower[i][i]
            change += (entry,)
            if i == j:
                entry += 1.0
            column += (entry,)
        solved += (column,)
    return solved


@triton.jit
def _multiply(lower: Matrix, columns: Matrix, size: tl.constexpr) -> Matrix:
    product = ()
    for j in tl.static_range(size):
        column = ()
        for i in tl.static_range(size):
            entry = lower[0][i] * columns[j][0]
            for k in tl.static_range(1, i + 1):
                entry += lower[k][i] * columns[j][k]
            column += (entry,)
        product += (column,)
    return product


@triton.jit
def _dot(left: Column, right: Column, size: tl.constexpr) -> Value:
    total = left[0] * right[0]
    for i in tl.static_range(1, size):
        total += left[i] * right[i]
    return total


@triton.jit
def _turn(
    columns: Matrix, moved: Value, first: tl.constexpr, size: tl.constexpr, tolerance: tl.constexpr
) -> tuple[Matrix, Value]:
    """Rotate and swap neighbouring columns from ``first`` on; ``size`` turns meet every pair."""
    turned = ()
    for p in tl.static_range(size):
        if p < first or (p == size - 1 and (p - first) % 2 == 0):
            turned += (columns[p],)
        elif (p - first) % 2 == 0:
            left, right = columns[p], columns[p + 1]
            a, b, product = (
                _dot(left, left, size),
                _dot(right, right, size),
                _dot(left, right, size),
            )
            active = tl.abs(product) > tl.sqrt(a) * tl.sqrt(b) * tolerance
            ratio = (b - a) / tl.where(active, 2.0 * product, 1.0)
            radius = tl.sqrt(1.0 + ratio * ratio)
            tangent = tl.where(active, 1.0 / (ratio + tl.where(ratio < 0, -radius, radius)), 0.0)
            cosine = tl.where(active, 1.0 / tl.sqrt(1.0 + tangent * tangent), 1.0)
            new_left = ()
            new_right = ()
            for i in tl.static_range(size):
                new_left += (cosine * (right[i] + tangent * left[i]),)
                new_right += (cosine * (left[i] - tangent * right[i]),)
            turned += (new_left, new_right)
            moved |= active
    return turned, moved


@triton.jit
def _orthogonalise(
    columns: Matrix, size: tl.constexpr, tolerance: tl.constexpr, max_sweeps: tl.constexpr
) -> tuple[Matrix, Value]:
    """Sweep until no matrix in the block rotates. Also returns which have converged."""
    still = tl.zeros(columns[0][0].shape, tl.int1)
    moved = ~still
    sweep = 0
    while (sweep < max_sweeps) & (tl.max(moved.to(tl.int32)) > 0):
        moved = still
        for _ in range(size // 2):
            columns, moved = _turn(columns, moved, 0, size, tolerance)
            columns, moved = _turn(columns, moved, 1, size, tolerance)
        if size % 2:
            columns, moved = _turn(columns, moved, 0, size, tolerance)
        # A sweep reverses the columns. Undoing that makes further sweeps change nothing at all.
        restored = ()
        for p in tl.static_range(size):
            restored += (columns[size - 1 - p],)
        columns = restored
        sweep += 1
    return columns, ~moved


@triton.jit
def _weigh(columns: Matrix, size: tl.constexpr, measure: Value) -> Column:
    """Ψ's eigenvalues over λ, as the columns have squared norm λ. ``measure`` is from ``CODES``."""
    squared = tl.zeros_like(columns[0][0])
    norm = tl.zeros_like(squared)
    weights = ()
    for k in tl.static_range(size):
        value = _dot(columns[k], columns[k], size)
        spread = (value - 1.0) / value * (value - 1.0)
        if measure == 0:
            descent = tl.log(value)
            squared += descent * descent
        elif measure == 1:
            descent = (value - 1.0) / (value + 1.0)
            grown = 1.0 + 0.25 * spread  # the quotient below undoes this sum's rounding: log1p
            squared += 0.125 * spread * tl.where(grown > 1.0, tl.log(grown) / (grown - 1.0), 1.0)
        else:
            descent = (value - 1.0) / value * (value + 1.0)
            squared += 0.5 * spread
        norm += descent * descent
        weights += (descent / value,)
    scale = tl.where(norm > 0, tl.sqrt(squared / norm), 0.0)
    scaled = ()
    for k in tl.static_range(size):
        scaled += (weights[k] * scale,)
    return scaled


@triton.jit
def _pack(
    columns: Matrix, weights: Column, out: Value, real: Value, size: tl.constexpr, subtract: Value
) -> None:
    """Store vec_I of G · diag(weights) · Gᵀ, or its distance from what is already there."""
    rows = ()
    for i in tl.static_range(size):
        row = ()
        for j in tl.static_range(size):
            entry = tl.zeros_like(weights[0])
            if j >= i:
                for k in tl.static_range(size):
                    entry += weights[k] * columns[k][size - 1 - i] * columns[k][size - 1 - j]
            if j > i:
                entry *= 1.4142135623730951
            row += (entry,)
        rows += (row,)
    for line in range(size):
        for j in tl.static_range(size):
            place, wanted = out + (line * size - line * (line + 1) // 2 + j), real & (j >= line)
            before = tl.load(place, wanted & subtract, 0.0)
            tl.store(place, tl.where(subtract, tl.abs(before - rows[0][j]), rows[0][j]), wanted)
        rows = _shift(rows, rows[0], size)
