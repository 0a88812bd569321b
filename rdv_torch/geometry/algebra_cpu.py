"""Factors and products of small matrices, one matrix to a SIMD lane.

A symmetric or triangular matrix is held in its lower triangle, unless it is called *whole*. Its
rows and columns are in the reverse of the caller's order. The logarithm's reflections then come
late to a descriptor's largest variance, which makes its worst float32 error thirty times smaller.
"""

import math

from rdv_torch.compute.blocks import Mask, Matrix, Value, Vector, constant, read_ahead
from rdv_torch.compute.kernels import helper, inlined_helper
from rdv_torch.compute.lanes import sqrt


@inlined_helper
def dot(left: Vector, right: Vector, count: int) -> Value:
    """Of the first ``count`` entries."""
    total = constant(left, 0.0)
    for k in range(count):
        total += left[k] * right[k]
    return total


@helper
def trace(matrix: Matrix) -> Value:
    total = constant(matrix, 0.0)
    for i in range(len(matrix)):
        total += matrix[i, i]
    return total


@helper
def inner(left: Matrix, right: Matrix) -> Value:
    """The Frobenius product of symmetric matrices."""
    total = constant(left, 0.0)
    for i in range(len(left)):
        total += dot(left[i], right[i], i) * 2.0 + left[i, i] * right[i, i]
    return total


@helper
def combine(a: Value, left: Matrix, b: Value, right: Matrix, out: Matrix) -> None:
    """out ← a · left + b · right."""
    for i in range(len(out)):
        for j in range(i + 1):
            out[i, j] = a * left[i, j] + b * right[i, j]


@helper
def mirror(matrix: Matrix) -> None:
    """Make a symmetric matrix whole."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@helper
def shifted(matrix: Matrix, shift: Value, out: Matrix) -> None:
    """out ← matrix + shift · I."""
    for i in range(len(out)):
        for j in range(i):
            out[i, j] = matrix[i, j]
        out[i, i] = matrix[i, i] + shift


@helper
def add_to_diagonal(matrix: Matrix, value: Value) -> None:
    for i in range(len(matrix)):
        matrix[i, i] += value


@helper
def eliminate(matrix: Matrix) -> Mask:
    """Leave L · D of matrix = L D Lᵀ, whose diagonal has the pivots. Returns where all are > 0.

    It takes two pivots at a time, so that each entry is stored half as often.
    """
    size = len(matrix)
    for j in range(0, size - 1, 2):
        first = 1.0 / matrix[j, j]
        multiple = matrix[j + 1, j] * first
        for i in range(j + 1, size):
            matrix[i, j + 1] -= multiple * matrix[i, j]
        second = 1.0 / matrix[j + 1, j + 1]
        for i in range(j + 2, size):
            a, b = matrix[i, j] * first, matrix[i, j + 1] * second
            for k in range(j + 2, i + 1):
                matrix[i, k] = matrix[i, k] - a * matrix[k, j] - b * matrix[k, j + 1]
        read_ahead(matrix)
    definite = matrix[0, 0] > 0.0
    for j in range(1, size):
        definite &= matrix[j, j] > 0.0
    return definite


@helper
def cholesky(matrix: Matrix, inverse: Matrix) -> None:
    """Replace ``matrix`` by its Cholesky factor, and invert that. Without one they hold NaN."""
    eliminate(matrix)
    for i in range(len(matrix)):
        inverse[i, i] = 1.0 / sqrt(matrix[i, i])
    for i in range(len(matrix)):
        read_ahead(matrix)
        for j in range(i + 1):
            matrix[i, j] *= inverse[j, j]
        for j in range(i):
            entry = constant(matrix, 0.0)
            for k in range(j, i):
                entry -= matrix[i, k] * inverse[k, j]
            inverse[i, j] = entry * inverse[i, i]


@helper
def invert(matrix: Matrix, pivots: Vector, left: Vector, right: Vector) -> Mask:
    """matrix ← −matrix⁻¹, by Gauss–Jordan. Also gives the ``pivots``, and where all are > 0.

    With its row and column cleared, and −1 for the pivot, one rule updates every entry. As in
    ``eliminate``, pivots go two at a time; their columns are put in ``left`` and ``right``.
    """
    size = len(matrix)
    definite = constant(matrix, 1.0) > 0.0
    for j in range(0, size, 2):
        _take_column(matrix, j, left)
        pivots[j], left[j] = left[j], -1.0
        definite &= pivots[j] > 0.0
        first = 1.0 / pivots[j]
        second = constant(matrix, 0.0)
        if j + 1 < size:
            _take_column(matrix, j + 1, right)
            multiple = left[j + 1] * first
            for i in range(size):
                right[i] -= multiple * left[i]
            pivots[j + 1], right[j + 1], left[j + 1] = right[j + 1], -1.0, 0.0
            definite &= pivots[j + 1] > 0.0
            second = 1.0 / pivots[j + 1]
        else:
            for i in range(size):
                right[i] = 0.0
        for i in range(size):
            a, b = left[i] * first, right[i] * second
            for k in range(i + 1):
                matrix[i, k] = matrix[i, k] - a * left[k] - b * right[k]
            if i % 2:
                read_ahead(matrix)
    return definite


@inlined_helper
def _take_column(matrix: Matrix, j: int, column: Vector) -> None:
    """Move a column of a symmetric matrix out, and leave zeros."""
    for i in range(j):
        column[i], matrix[j, i] = matrix[j, i], 0.0
    for i in range(j, len(matrix)):
        column[i], matrix[i, j] = matrix[i, j], 0.0


@helper
def product(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out ← the lower triangle of left · rightᵀ, both whole."""
    for i in range(len(out)):
        for j in range(i + 1):
            out[i, j] = dot(left[i], right[j], len(out))


@helper
def congruence(lower: Matrix, matrix: Matrix, row: Vector) -> None:
    """matrix ← lower · matrix · lowerᵀ. ``row`` is room to work in."""
    mirror(matrix)
    for i in range(len(matrix) - 1, -1, -1):
        read_ahead(matrix)
        # Two entries at a time, which share their loads. An odd last one is made twice.
        for j in range(0, i + 1, 2):
            other = min(j + 1, i)
            row[j], row[other] = two_dots(lower[i], matrix[j], matrix[other], i + 1)
        for j in range(0, i, 2):
            first, second = two_dots(row, lower[j], lower[j + 1], j + 1)
            matrix[i, j], matrix[i, j + 1] = first, second + row[j + 1] * lower[j + 1, j + 1]
        if i % 2 == 0:
            matrix[i, i] = dot(row, lower[i], i + 1)


@inlined_helper
def two_dots(shared: Vector, left: Vector, right: Vector, count: int) -> tuple[Value, Value]:
    """``dot`` of one vector with two others."""
    first, second = shared[0] * left[0], shared[0] * right[0]
    for k in range(1, count):
        first += shared[k] * left[k]
        second += shared[k] * right[k]
    return first, second


@helper
def sandwich(outer: Matrix, matrix: Matrix, room: Matrix) -> None:
    """matrix ← outer · matrix · outerᵀ, where ``outer`` is whole."""
    mirror(matrix)
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            room[i, j] = dot(outer[i], matrix[j], len(matrix))
    product(room, outer, matrix)


@helper
def transpose(lower: Matrix) -> None:
    """Turn a triangular matrix into its whole transpose."""
    for i in range(len(lower)):
        for j in range(i):
            lower[j, i] = lower[i, j]
            lower[i, j] = 0.0


@helper
def take(whole: Matrix, matrix: Matrix) -> None:
    """matrix ← the symmetric part of a caller's matrix."""
    last = len(matrix) - 1
    for i in range(len(matrix)):
        for j in range(i + 1):
            matrix[i, j] = (whole[last - i, last - j] + whole[last - j, last - i]) * 0.5


@helper
def give(matrix: Matrix, whole: Matrix) -> None:
    """The inverse of ``take``."""
    last = len(matrix) - 1
    for i in range(len(matrix)):
        for j in range(i + 1):
            whole[last - i, last - j] = whole[last - j, last - i] = matrix[i, j]


@helper
def pack(matrix: Matrix, factor: Value, packed: Vector) -> None:
    """packed ← a caller's vec_I of factor · matrix."""
    position = 0
    outer = factor * math.sqrt(2.0)
    for i in range(len(matrix) - 1, -1, -1):
        packed[position] = matrix[i, i] * factor
        for j in range(i):
            packed[position + i - j] = matrix[i, j] * outer
        position += i + 1


@helper
def unpack(packed: Vector, matrix: Matrix) -> None:
    """The inverse of ``pack``, which is also its adjoint."""
    position = 0
    for i in range(len(matrix) - 1, -1, -1):
        matrix[i, i] = packed[position]
        for j in range(i):
            matrix[i, j] = packed[position + i - j] * math.sqrt(0.5)
        position += i + 1
