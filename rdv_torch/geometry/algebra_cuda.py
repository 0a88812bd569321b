"""Small matrices for Triton, one matrix to a GPU thread.

A matrix is a tuple of rows, each a tuple of entries, so that it lives in registers; every entry is
a vector over the block's matrices. As in ``algebra_cpu``, rows end at the diagonal unless the
matrix is called *whole*, and their order is the reverse of the caller's.

Loads and stores use pointers that a loop carries. For each one whose pointer is computed in place,
Triton's coalescing pass searches the whole kernel, in a time that is quadratic in its length.
"""

from typing import TypeAlias

import triton
import triton.language as tl

Value: TypeAlias = tl.tensor
Row: TypeAlias = tl.tuple
Matrix: TypeAlias = tl.tuple


@triton.jit
def _advance(rows: Matrix, row: Row) -> Matrix:
    """Drop the first row and append ``row``: how a loop walks a tuple, which it cannot index."""
    moved = ()
    for k in tl.static_range(1, len(rows)):
        moved += (rows[k],)
    moved += (row,)
    return moved


@triton.jit
def _pointers(first: Value, step: tl.constexpr, size: tl.constexpr) -> Row:
    row = ()
    for j in tl.static_range(size):
        row += (first + j * step,)
    return row


@triton.jit
def _load_row(pointers: Row) -> Row:
    row = ()
    for j in tl.static_range(len(pointers)):
        row += (tl.load(pointers[j]),)
    return row


@triton.jit
def take(source: Value, size: tl.constexpr) -> Matrix:
    """The symmetric part of a caller's matrix."""
    pointers = _pointers(source + (size * size - 1), -1, size)
    whole = ((tl.zeros(source.shape, source.dtype.element_ty),) * size,) * size
    for _ in range(size):
        whole = _advance(whole, _load_row(pointers))
        pointers = _pointers(pointers[0] - size, -1, size)
    rows = ()
    for i in tl.static_range(size):
        row = ()
        for j in tl.static_range(i + 1):
            row += ((whole[i][j] + whole[j][i]) * 0.5,)
        rows += (row,)
    return rows


@triton.jit
def pack(matrix: Matrix, out: Value, real: Value, size: tl.constexpr) -> None:
    """Store a caller's vec_I of the matrices that are ``real``."""
    whole = mirror(matrix)
    rows = ()
    for i in tl.static_range(size):
        row = ()
        for j in tl.static_range(size):
            entry = whole[size - 1 - i][size - 1 - j]
            if j > i:
                entry *= 1.4142135623730951
            row += (entry,)
        rows += (row,)
    pointers = _pointers(out, 1, size)
    for line in range(size):
        for j in tl.static_range(size):
            tl.store(pointers[j], rows[0][j], real & (j >= line))
        pointers = _pointers(pointers[0] + (size - 1 - line), 1, size)
        rows = _advance(rows, rows[0])


@triton.jit
def mirror(matrix: Matrix) -> Matrix:
    """A symmetric matrix, whole."""
    rows = ()
    for i in tl.static_range(len(matrix)):
        row = matrix[i]
        for j in tl.static_range(i + 1, len(matrix)):
            row += (matrix[j][i],)
        rows += (row,)
    return rows


@triton.jit
def combine(a: Value, left: Matrix, b: Value, right: Matrix) -> Matrix:
    """a · left + b · right."""
    rows = ()
    for i in tl.static_range(len(left)):
        row = ()
        for j in tl.static_range(i + 1):
            row += (a * left[i][j] + b * right[i][j],)
        rows += (row,)
    return rows


@triton.jit
def affine(factor: Value, matrix: Matrix, shift: Value) -> Matrix:
    """factor · matrix + shift · I."""
    rows = ()
    for i in tl.static_range(len(matrix)):
        row = ()
        for j in tl.static_range(i):
            row += (factor * matrix[i][j],)
        row += (factor * matrix[i][i] + shift,)
        rows += (row,)
    return rows


@triton.jit
def trace(matrix: Matrix) -> Value:
    total = matrix[0][0]
    for i in tl.static_range(1, len(matrix)):
        total += matrix[i][i]
    return total


@triton.jit
def dot(left: Row, right: Row) -> Value:
    """As far as the shorter of the two goes."""
    total = left[0] * right[0]
    for k in tl.static_range(1, len(left)):
        if k < len(right):
            total += left[k] * right[k]
    return total


@triton.jit
def inner(left: Matrix, right: Matrix) -> Value:
    """The Frobenius product of symmetric matrices."""
    total = left[0][0] * right[0][0]
    for i in tl.static_range(1, len(left)):
        total += 2.0 * dot(left[i], right[i]) - left[i][i] * right[i][i]
    return total


@triton.jit
def product(left: Matrix, right: Matrix) -> Matrix:
    """The lower triangle of left · rightᵀ. Entries past the end of a row count as zero."""
    rows = ()
    for i in tl.static_range(len(left)):
        row = ()
        for j in tl.static_range(i + 1):
            row += (dot(left[i], right[j]),)
        rows += (row,)
    return rows


@triton.jit
def congruence(lower: Matrix, matrix: Matrix) -> Matrix:
    """lower · matrix · lowerᵀ."""
    return product(product(lower, mirror(matrix)), lower)


@triton.jit
def cholesky(matrix: Matrix) -> Matrix:
    """If there is no factor, its last entry is not above zero."""
    rows = ()
    reciprocals = ()
    for i in tl.static_range(len(matrix)):
        row = ()
        pivot = matrix[i][i]
        for j in tl.static_range(i):
            entry = matrix[i][j]
            if j > 0:
                entry -= dot(row, rows[j])
            entry *= reciprocals[j]
            pivot -= entry * entry
            row += (entry,)
        root = tl.sqrt(pivot)
        reciprocals += (1.0 / root,)
        row += (root,)
        rows += (row,)
    return rows


@triton.jit
def invert_lower(lower: Matrix) -> Matrix:
    rows = ()
    for i in tl.static_range(len(lower)):
        reciprocal = 1.0 / lower[i][i]
        row = ()
        for j in tl.static_range(i):
            entry = lower[i][j] * rows[j][j]
            for k in tl.static_range(j + 1, i):
                entry += lower[i][k] * rows[k][j]
            row += (-entry * reciprocal,)
        row += (reciprocal,)
        rows += (row,)
    return rows


@triton.jit
def gram(lower: Matrix) -> Matrix:
    """lowerᵀ · lower."""
    rows = ()
    for i in tl.static_range(len(lower)):
        row = ()
        for j in tl.static_range(i + 1):
            entry = lower[i][i] * lower[i][j]
            for k in tl.static_range(i + 1, len(lower)):
                entry += lower[k][i] * lower[k][j]
            row += (entry,)
        rows += (row,)
    return rows


@triton.jit
def eliminated(factor: Matrix, i: tl.constexpr) -> Value:
    """What the rows above took from pivot ``i`` of a Cholesky factor."""
    total = tl.zeros_like(factor[0][0])
    for j in tl.static_range(i):
        total += factor[i][j] * factor[i][j]
    return total


@triton.jit
def quotient(excess: Matrix, factor: Matrix, shift: tl.constexpr) -> Matrix:
    """E (E + shift · I)⁻¹, from the Cholesky ``factor`` of E + shift · I.

    That is I − shift · (E + shift · I)⁻¹, with the diagonal rearranged so that no 1 cancels.
    """
    whitener = invert_lower(factor)
    inverse = gram(whitener)
    rows = ()
    for i in tl.static_range(len(factor)):
        row = ()
        for j in tl.static_range(i):
            row += (-shift * inverse[i][j],)
        entry = (excess[i][i] - eliminated(factor, i)) * whitener[i][i] * whitener[i][i]
        for k in tl.static_range(i + 1, len(factor)):
            entry -= shift * whitener[k][i] * whitener[k][i]
        row += (entry,)
        rows += (row,)
    return rows
