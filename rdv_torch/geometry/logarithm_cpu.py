"""The matrix logarithm and its derivative without eigenvalues, one matrix to a SIMD lane.

Householder reflections turn W, over a power of two s, into a tridiagonal T. ``poles`` gives
log T ≈ (T − I) Σ wₖ (T + pₖ)⁻¹. The factor T − I makes log I exactly zero, and keeps a small
logarithm accurate in relative terms.

W is given as ``matrix`` + ``offset`` · I, so that W − I need not be rounded where it is small.
"""

import math

import numpy as np

from rdv_torch.compute.blocks import Mask, Matrix, Pile, Value, Vector, after, constant, read_ahead
from rdv_torch.compute.kernels import helper, inlined_helper
from rdv_torch.compute.lanes import binade, log
from rdv_torch.geometry import tridiagonal_cpu
from rdv_torch.geometry.algebra_cpu import add_to_diagonal, inner, trace
from rdv_torch.geometry.fractions_cpu import weighted_inverses

Array = np.ndarray

#: The matrices that the functions here work in.
ROOM = 12

# Each of these places in the room holds one vector. The rest is free for any step.
_DIAGONAL, _EXCESS, _COUPLING, _STRENGTH, _PUSH, _FREE = range(6)


@helper
def reduce(matrix: Matrix, offset: Value, floor: Value, room: Pile) -> tuple[Mask, Value]:
    """Leave T in the ``room``, and the reflections in ``matrix``, for the functions below.

    Returns the lanes whose eigenvalues are above ``floor``, and s.
    """
    size = len(matrix)
    diagonal, excess, coupling = room[_DIAGONAL, 0], room[_EXCESS, 0], room[_COUPLING, 0]
    scale = binade((trace(matrix) * (1 / size) + offset) * math.sqrt(2.0))
    shrink = 1.0 / scale
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] *= shrink
    tridiagonal_cpu.reduce(matrix, coupling, room[_STRENGTH, 0], room[_PUSH, 0])
    # Lowered by the floor, T has positive pivots exactly if every eigenvalue is above it.
    covered = scale > 0.0
    pivot = constant(matrix, 1.0)
    for i in range(size):
        diagonal[i] = matrix[i, i] + offset * shrink
        excess[i] = matrix[i, i] + (offset * shrink - 1.0)
        pivot = diagonal[i] - floor * shrink - coupling[i] * coupling[i] / pivot
        covered &= pivot > 0.0
    return covered, scale


@helper
def logarithm(normals: Matrix, scale: Value, powers: Array, out: Matrix, room: Pile) -> None:
    """After ``reduce``: out ← log W. ``powers`` is from ``fractions_cpu.tabulate``."""
    _tridiagonal_logarithm(powers, out, room)
    tridiagonal_cpu.reflect(out, normals, room[_STRENGTH, 0], True, room[_PUSH, 0])
    add_to_diagonal(out, log(scale))


@helper
def squared_logarithm(scale: Value, powers: Array, spare: Matrix, room: Pile) -> Value:
    """After ``reduce``: ‖log W‖². Reflections keep a norm, so they need not be taken back."""
    _tridiagonal_logarithm(powers, spare, room)
    add_to_diagonal(spare, log(scale))
    return inner(spare, spare)


@helper
def _tridiagonal_logarithm(powers: Array, out: Matrix, room: Pile) -> None:
    coupling, total = room[_COUPLING, 0], room[_FREE]
    weighted_inverses(room[_DIAGONAL, 0], coupling, powers, total, after(room, _FREE + 1))
    _multiply(room[_EXCESS, 0], coupling, total, out)


@helper
def pull_back(normals: Matrix, scale: Value, table: Array, slope: Matrix, room: Pile) -> None:
    """After ``reduce``: turn the ``slope`` of a function of log W into its slope by W.

    That is Σ rₖ (T + pₖ)⁻¹ G (T + pₖ)⁻¹ / s for the reflected slope G, with rₖ = wₖ (1 + pₖ).
    """
    size = len(normals)
    strength, push, given = room[_STRENGTH, 0], room[_PUSH, 0], room[_FREE]
    tridiagonal_cpu.reflect(slope, normals, strength, False, push)
    shrink = 1.0 / scale
    for i in range(size):
        for j in range(i + 1):
            given[i, j] = slope[i, j] * shrink
            slope[i, j] = 0.0
    diagonal, coupling = room[_DIAGONAL, 0], room[_COUPLING, 0]
    for k in range(table.shape[1]):
        pole = table[0, k]
        residue = table[1, k] * (1 + pole)
        _add_sandwich(diagonal, coupling, pole, residue, given, slope, after(room, _FREE + 1))
    tridiagonal_cpu.reflect(slope, normals, strength, True, push)


@helper
def _multiply(diagonal: Vector, coupling: Vector, matrix: Matrix, out: Matrix) -> None:
    """out ← a tridiagonal matrix times a symmetric one that commutes with it."""
    size = len(matrix)
    for i in range(size):
        # The couplings beyond the first row and the last are zero.
        up, down = max(i - 1, 0), min(i + 1, size - 1)
        own, from_above = diagonal[i], coupling[i]
        from_below = coupling[down] if down > i else constant(matrix, 0.0)
        for j in range(i):
            out[i, j] = (
                own * matrix[i, j] + from_above * matrix[up, j] + from_below * matrix[down, j]
            )
        out[i, i] = own * matrix[i, i] + from_above * matrix[i, up] + from_below * matrix[down, i]


@inlined_helper
def _add_sandwich(
    diagonal: Vector,
    coupling: Vector,
    pole: float,
    residue: float,
    given: Matrix,
    total: Matrix,
    room: Pile,
) -> None:
    """total += residue · R · given · R, where R = (T + pole)⁻¹ = L⁻ᵀ D⁻¹ L⁻¹."""
    size = len(given)
    work, inverses, steps = room[0], room[1, 0], room[2, 0]  # the last two: 1 / D, −L[i, i − 1]
    # work ← L⁻¹ given L⁻ᵀ, from the top. ``carried`` runs along a row of given · L⁻ᵀ. The factors
    # are made on the way, so that the divisions overlap with the products.
    inverse = 1.0 / (diagonal[0] + pole)
    entry = given[0, 0]
    inverses[0], work[0, 0] = inverse, entry
    for i in range(1, size):
        step = (0.0 - coupling[i]) * inverse
        inverse = 1.0 / (diagonal[i] + pole + step * coupling[i])
        steps[i], inverses[i] = step, inverse
        carried = given[i, 0]
        for j in range(i):
            entry = carried + step * work[i - 1, j]
            work[i, j] = entry
            carried = given[i, j + 1] + steps[j + 1] * carried
        work[i, i] = carried + step * entry
    read_ahead(work)
    # work ← L⁻ᵀ D⁻¹ work D⁻¹ L⁻¹ D, by the same rule from the right, a column at a time.
    last = size - 1
    work[last, last] *= inverse
    total[last, last] += work[last, last] * (inverse * residue)
    for j in range(last - 1, -1, -1):
        across, weight = (0.0 - coupling[j + 1]) * inverses[j + 1], inverses[j] * residue
        carried = work[last, j] * inverse
        for i in range(last, j, -1):
            entry = carried + across * work[i, j + 1]
            work[i, j] = entry
            total[i, j] += entry * weight
            carried = steps[i] * carried + work[i - 1, j] * inverses[i - 1]
        entry = carried + steps[j + 1] * entry
        work[j, j] = entry
        total[j, j] += entry * weight
