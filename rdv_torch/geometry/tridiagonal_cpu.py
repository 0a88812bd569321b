"""Householder's reduction of a symmetric matrix to a tridiagonal one, a matrix to a SIMD lane.

The reduction goes from the last row up. Each row is left holding the normal n of the reflection
H = I − strength · nnᵀ that cleared it.
"""

import math

from rdv_torch.compute.blocks import Matrix, Value, Vector, read_ahead
from rdv_torch.compute.kernels import helper, inlined_helper
from rdv_torch.compute.lanes import sqrt, where
from rdv_torch.geometry.algebra_cpu import dot, two_dots

#: A row is too small to reflect if its strength comes within this factor of overflowing.
_HEADROOM = 1e8


@helper
def reduce(matrix: Matrix, coupling: Vector, strength: Vector, push: Vector) -> None:
    """Leave T's diagonal in the ``matrix``, and T[i, i − 1] in ``coupling[i]``."""
    for row in range(len(matrix) - 1, 1, -1):
        normal = matrix[row]
        last = normal[row - 1]
        squares = dot(normal, normal, row)
        length = where(last < 0.0, 0.0 - sqrt(squares), sqrt(squares))
        reciprocal = 1.0 / (squares + last * length)
        reflected = reciprocal * _HEADROOM < math.inf
        coupling[row] = where(reflected, 0.0 - length, last)
        strength[row] = where(reflected, reciprocal, 0.0)
        normal[row - 1] = last + length
        _reflect_corner(matrix, normal, strength[row], row, push)
    coupling[0] = 0.0
    if len(matrix) > 1:
        coupling[1] = matrix[1, 0]


@helper
def reflect(other: Matrix, normals: Matrix, strength: Vector, back: bool, push: Vector) -> None:
    """Apply the reflections that ``reduce`` left to an ``other`` matrix, or take them ``back``."""
    size = len(other)
    for step in range(2, size):
        row = step if back else size + 1 - step
        _reflect_corner(other, normals[row], strength[row], row, push)
        _reflect_rows(other, normals[row], strength[row], row)


@inlined_helper
def _reflect_corner(
    matrix: Matrix, normal: Vector, strength: Value, count: int, push: Vector
) -> None:
    """H · matrix · H in the first ``count`` rows. They go in twos, which share their loads."""
    read_ahead(matrix)
    odd = count & 1
    push[0] = matrix[0, 0] * normal[0]
    for i in range(odd, count, 2):
        upper, lower = matrix[i], matrix[i + 1]
        a, b = normal[i], normal[i + 1]
        first = upper[i] * a + lower[i] * b
        second = lower[i] * a + lower[i + 1] * b
        for j in range(i):
            first += upper[j] * normal[j]
            second += lower[j] * normal[j]
            push[j] = push[j] + upper[j] * a + lower[j] * b
        push[i], push[i + 1] = first, second
    along = dot(push, normal, count) * (strength * 0.5)
    if odd:
        push[0] = (push[0] - along * normal[0]) * strength
        matrix[0, 0] -= (normal[0] + normal[0]) * push[0]
    read_ahead(matrix)
    for i in range(odd, count, 2):
        upper, lower = matrix[i], matrix[i + 1]
        a, b = normal[i], normal[i + 1]
        first = (push[i] - along * a) * strength
        second = (push[i + 1] - along * b) * strength
        push[i], push[i + 1] = first, second
        for j in range(i + 1):
            pushed, own = push[j], normal[j]
            upper[j] = upper[j] - a * pushed - first * own
            lower[j] = lower[j] - b * pushed - second * own
        lower[i + 1] -= (b + b) * second


@inlined_helper
def _reflect_rows(matrix: Matrix, normal: Vector, strength: Value, count: int) -> None:
    """matrix · H in the rows from ``count`` on, again in twos."""
    size = len(matrix)
    for i in range(count, size - 1, 2):
        upper, lower = matrix[i], matrix[i + 1]
        first, second = two_dots(normal, upper, lower, count)
        first, second = first * strength, second * strength
        for j in range(count):
            own = normal[j]
            upper[j] -= first * own
            lower[j] -= second * own
    if (size - count) & 1:
        last = matrix[size - 1]
        along = dot(last, normal, count) * strength
        for j in range(count):
            last[j] -= along * normal[j]
