"""The matrix logarithm and its derivative without eigenvalues, one matrix to a SIMD lane.

Householder reflections turn W, over a power of two s, into a tridiagonal T. ``poles`` gives
log T ≈ (T − I) Σ wₖ (T + pₖ)⁻¹, and each of those inverses takes about d² operations. The factor
T − I makes log I exactly zero, and keeps a small logarithm accurate in relative terms.

W is given as ``matrix`` + ``offset`` · I, so that W − I need not be rounded where it is small.
"""

import math
from typing import Any

import numpy as np

from rdv_torch.compute.blocks import Mask, Matrix, Pile, Value, Vector, after, constant, read_ahead
from rdv_torch.compute.kernels import helper, inlined
from rdv_torch.compute.lanes import binade, log, sqrt, where
from rdv_torch.geometry.algebra_cpu import dot, trace

Array = np.ndarray

#: The matrices that ``logarithm`` and ``pull_back`` work in.
ROOM = 16

# Each of these places in the room holds one vector. The rest is free for any step.
_DIAGONAL, _EXCESS, _COUPLING, _STRENGTH, _PUSH, _FREE = range(6)
#: A row is too small to reflect if its strength comes within this factor of overflowing.
_HEADROOM = 1e8


@helper
def logarithm(
    matrix: Matrix, offset: Value, table: Array, floor: Value, out: Matrix, room: Pile
) -> tuple[Mask, Value]:
    """out ← log W. Returns the lanes whose eigenvalues are above ``floor``, and 1 / s.

    It leaves the reflections in ``matrix`` and T in ``room``, where ``pull_back`` finds them.
    """
    size = len(matrix)
    scale = binade((trace(matrix) * (1 / size) + offset) * math.sqrt(2.0))
    shrink = 1.0 / scale
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] *= shrink
    _tridiagonalise(matrix, room)
    diagonal, excess, coupling = room[_DIAGONAL, 0], room[_EXCESS, 0], room[_COUPLING, 0]
    # Lowered by the floor, T has positive pivots exactly if every eigenvalue is above it.
    covered = scale > 0.0
    pivot = constant(matrix, 1.0)
    for i in range(size):
        diagonal[i] = matrix[i, i] + offset * shrink
        excess[i] = matrix[i, i] + (offset * shrink - 1.0)
        pivot = diagonal[i] - floor * shrink - coupling[i] * coupling[i] / pivot
        covered &= pivot > 0.0

    total = room[_FREE]
    _clear(total)
    for first in range(0, table.shape[1], 4):
        _add_inverses(diagonal, coupling, table, first, total, after(room, _FREE + 1))
    _multiply(excess, coupling, total, out)
    for row in range(2, size):
        _reflect(out, matrix[row], room[_STRENGTH, 0, row], row, size, room[_PUSH, 0])
    level = log(scale)
    for i in range(size):
        out[i, i] += level
    return covered, shrink


@helper
def pull_back(matrix: Matrix, shrink: Value, table: Array, slope: Matrix, room: Pile) -> None:
    """After ``logarithm``: turn the ``slope`` of a function of log W into its slope by W.

    That is Σ rₖ (T + pₖ)⁻¹ G (T + pₖ)⁻¹ / s for the reflected slope G, with rₖ = wₖ (1 + pₖ).
    """
    size = len(matrix)
    strength, push, given = room[_STRENGTH, 0], room[_PUSH, 0], room[_FREE]
    for row in range(size - 1, 1, -1):
        _reflect(slope, matrix[row], strength[row], row, size, push)
    for i in range(size):
        for j in range(i + 1):
            given[i, j] = slope[i, j] * shrink
    _clear(slope)
    inverses, steps = after(room, _FREE + 1), after(room, _FREE + 5)
    for first in range(0, table.shape[1], 4):
        _factor(room[_DIAGONAL, 0], room[_COUPLING, 0], table, first, inverses, steps)
        for k in range(4):
            residue = table[1, first + k] * (1 + table[0, first + k])
            _add_sandwich(inverses[k, 0], steps[k, 0], residue, given, slope, room[_FREE + 9])
    for row in range(2, size):
        _reflect(slope, matrix[row], strength[row], row, size, push)


@helper
def _clear(matrix: Matrix) -> None:
    for i in range(len(matrix)):
        for j in range(i + 1):
            matrix[i, j] = 0.0


@helper
def _tridiagonalise(matrix: Matrix, room: Pile) -> None:
    """From the last row up. Each row keeps its reflection, and ``coupling[i]`` is T[i, i − 1]."""
    coupling, strength = room[_COUPLING, 0], room[_STRENGTH, 0]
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
        _reflect(matrix, normal, strength[row], row, row, room[_PUSH, 0])
    coupling[0] = 0.0
    if len(matrix) > 1:
        coupling[1] = matrix[1, 0]


@helper
def _reflect(
    matrix: Matrix, normal: Vector, strength: Value, count: int, rows: int, push: Vector
) -> None:
    """H · matrix · H in the first ``rows``; H = I − strength · nnᵀ moves ``count`` axes."""
    for i in range(count):
        own = normal[i]
        total = matrix[i, i] * own
        for j in range(i):
            entry = matrix[i, j]
            total += entry * normal[j]
            push[j] += entry * own
        push[i] = total
    along = dot(push, normal, count) * strength * 0.5
    for i in range(count):
        own = normal[i]
        pushed = (push[i] - along * own) * strength
        push[i] = pushed
        for j in range(i + 1):
            matrix[i, j] = matrix[i, j] - own * push[j] - pushed * normal[j]
    for i in range(count, rows):
        along = dot(matrix[i], normal, count) * strength
        for j in range(count):
            matrix[i, j] -= along * normal[j]


@helper
def _factor(
    diagonal: Vector, coupling: Vector, table: Array, first: int, inverses: Pile, steps: Pile
) -> None:
    """T + p = L D Lᵀ for four poles: 1 / D[i] and −L[i, i − 1], a vector of each for each pole."""
    for k in range(4):
        inverses[k, 0, 0] = 1.0 / (diagonal[0] + table[0, first + k])
    for i in range(1, len(diagonal)):
        read_ahead(diagonal)
        link, own = 0.0 - coupling[i], diagonal[i]
        for k in range(4):
            step = link * inverses[k, 0, i - 1]
            steps[k, 0, i] = step
            inverses[k, 0, i] = 1.0 / (own + table[0, first + k] - step * link)


@helper
def _add_inverses(
    diagonal: Vector, coupling: Vector, table: Array, first: int, total: Matrix, room: Pile
) -> None:
    """total += w (T + p)⁻¹ for four poles. Along a row, each entry is a multiple of the next."""
    size = len(diagonal)
    inverses, steps = room, after(room, 4)
    _factor(diagonal, coupling, table, first, inverses, steps)
    below = constant(total, 0.0)
    below_a, below_b, below_c, below_d = below, below, below, below
    for i in range(size - 1, -1, -1):
        a = inverses[0, 0, i] * table[1, first] + below_a
        b = inverses[1, 0, i] * table[1, first + 1] + below_b
        c = inverses[2, 0, i] * table[1, first + 2] + below_c
        d = inverses[3, 0, i] * table[1, first + 3] + below_d
        total[i, i] += (a + b) + (c + d)
        if i:
            below_a, below_b = a * _square(steps[0, 0, i]), b * _square(steps[1, 0, i])
            below_c, below_d = c * _square(steps[2, 0, i]), d * _square(steps[3, 0, i])
        for j in range(i, 0, -1):
            a, b = a * steps[0, 0, j], b * steps[1, 0, j]
            c, d = c * steps[2, 0, j], d * steps[3, 0, j]
            total[i, j - 1] += (a + b) + (c + d)


@inlined
def _square(value: Any) -> Value:
    return value * value


@helper
def _multiply(diagonal: Vector, coupling: Vector, matrix: Matrix, out: Matrix) -> None:
    """out ← a tridiagonal matrix times a symmetric one that commutes with it."""
    size = len(matrix)
    for i in range(size):
        own, link = diagonal[i], coupling[i]
        for j in range(i):
            out[i, j] = own * matrix[i, j] + link * matrix[i - 1, j]
        out[i, i] = own * matrix[i, i]
        if i:
            out[i, i] += link * matrix[i, i - 1]
            for j in range(i):
                out[i - 1, j] += link * matrix[i, j]


@helper
def _add_sandwich(
    inverses: Vector, steps: Vector, residue: float, given: Matrix, total: Matrix, work: Matrix
) -> None:
    """total += residue · R · given · R, where R = L⁻ᵀ D⁻¹ L⁻¹ is from ``_factor``."""
    size = len(given)
    # work ← L⁻¹ given L⁻ᵀ, from the top. ``carried`` runs along a row of given · L⁻ᵀ.
    work[0, 0] = given[0, 0]
    for i in range(1, size):
        step = steps[i]
        carried = given[i, 0]
        for j in range(i):
            work[i, j] = carried + step * work[i - 1, j]
            carried = given[i, j + 1] + steps[j + 1] * carried
        work[i, i] = carried + step * work[i, i - 1]
    # work ← L⁻ᵀ D⁻¹ work D⁻¹ L⁻¹, by the same rule from the right, a column at a time.
    last = size - 1
    work[last, last] *= inverses[last] * inverses[last]
    total[last, last] += work[last, last] * residue
    for j in range(last - 1, -1, -1):
        step, inverse = steps[j + 1], inverses[j]
        carried = work[last, j] * inverses[last]
        entry = carried
        for i in range(last, j, -1):
            entry = carried * inverse + step * work[i, j + 1]
            work[i, j] = entry
            total[i, j] += entry * residue
            carried = work[i - 1, j] * inverses[i - 1] + steps[i] * carried
        entry = carried * inverse + step * entry
        work[j, j] = entry
        total[j, j] += entry * residue
