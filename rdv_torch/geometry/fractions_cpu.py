"""Σ wₖ (T + pₖ)⁻¹ for a definite tridiagonal T, with no inverse taken, a matrix to a SIMD lane.

By Cramer's rule, entry (i, j) of (T + p)⁻¹, for j ≤ i, is

    (−T[j + 1, j]) ⋯ (−T[i, i − 1]) · Aⱼ(p) · Bᵢ₊₁(p) / B₀(p),

where Aⱼ is the determinant of the rows of T + p above j, and Bᵢ that of the rows from i on. These
are polynomials in p. So the poles enter only through the d *moments* Σ wₖ pₖᵐ / B₀(pₖ), and a pole
costs 2d operations in place of d².

Each diagonal entry of T is its pivot plus the *loss* that elimination takes from it. Both are
positive, and the polynomials are built from them by sums and products alone, so nothing cancels.
"""

import numpy as np

from rdv_torch.compute.blocks import Matrix, Pile, Vector, constant, read_ahead
from rdv_torch.compute.kernels import helper, inlined_helper
from rdv_torch.geometry.algebra_cpu import dot

Array = np.ndarray

#: The largest matrices whose determinants stay within the range of float32.
MAX_FLOAT32_SIZE = 12
#: T and the poles are multiplied by this, which centres the determinants in that range.
_SCALE = 16.0


def tabulate(fractions: Array, size: int) -> Array:
    """The table for ``weighted_inverses``: rows of the poles' powers from 0 to d, then weights."""
    poles, weights = fractions
    powers = (_SCALE * poles) ** np.arange(size + 1)[:, None]
    powers[powers < np.finfo(poles.dtype).tiny] = 0  # they are negligible, and slow to multiply by
    return np.vstack([powers, _SCALE * weights]).astype(poles.dtype)


@helper
def weighted_inverses(
    diagonal: Vector, coupling: Vector, table: Array, out: Matrix, room: Pile
) -> None:
    """out ← Σ wₖ (T + pₖ)⁻¹, for a ``table`` from ``tabulate``. The ``room`` has six matrices."""
    size = len(out)
    below, above = room[0], room[1]
    pivot, loss, link, spare = room[2, 0], room[3, 0], room[4, 0], room[5, 0]
    pivot[0], loss[0] = diagonal[0] * _SCALE, 0.0
    for i in range(1, size):
        link[i] = coupling[i] * -_SCALE
        loss[i] = link[i] * link[i] / pivot[i - 1]
        pivot[i] = diagonal[i] * _SCALE - loss[i]
    _determinants_below(pivot, loss, below, spare)
    _moments(below[0], table, above[0])
    _moments_above(pivot, loss, above, spare)
    _entries(below, above, link, out)


@inlined_helper
def _determinants_below(pivot: Vector, loss: Vector, below: Matrix, partial: Vector) -> None:
    """below[i, m] ← the coefficient of pᵐ in Bᵢ. The leading one is 1, and is left out.

    With Cᵢ = p Bᵢ₊₁ + pivotᵢ Cᵢ₊₁, which ``partial`` holds, Bᵢ is Cᵢ + lossᵢ Bᵢ₊₁.
    """
    size = len(below)
    for i in range(size - 1, -1, -1):
        own, lost = pivot[i], loss[i]
        lower = constant(below, 0.0)
        degree = size - 1 - i
        for m in range(degree):
            previous = below[i + 1, m]
            partial[m] = lower + own * partial[m]
            below[i, m] = partial[m] + lost * previous
            lower = previous
        partial[degree] = lower + own
        below[i, degree] = lower + own + lost


@inlined_helper
def _moments(determinant: Vector, table: Array, moments: Vector) -> None:
    """moments[m] ← Σ wₖ pₖᵐ / B₀(pₖ). The poles go four at a time."""
    size = len(moments)
    for m in range(size):
        moments[m] = 0.0
    for k in range(0, table.shape[1], 4):
        read_ahead(moments)
        a, b = constant(moments, table[size, k]), constant(moments, table[size, k + 1])
        c, d = constant(moments, table[size, k + 2]), constant(moments, table[size, k + 3])
        for m in range(size):
            a += determinant[m] * table[m, k]
            b += determinant[m] * table[m, k + 1]
            c += determinant[m] * table[m, k + 2]
            d += determinant[m] * table[m, k + 3]
        a, b = table[size + 1, k] / a, table[size + 1, k + 1] / b
        c, d = table[size + 1, k + 2] / c, table[size + 1, k + 3] / d
        for m in range(size):
            total = moments[m] + a * table[m, k] + b * table[m, k + 1]
            moments[m] = total + c * table[m, k + 2] + d * table[m, k + 3]


@inlined_helper
def _moments_above(pivot: Vector, loss: Vector, above: Matrix, partial: Vector) -> None:
    """above[j, m] ← Σ wₖ pₖᵐ Aⱼ(pₖ) / B₀(pₖ), from the plain moments in ``above[0]``.

    With Cⱼ = p Aⱼ + lossⱼ Cⱼ₋₁, whose moments ``partial`` holds, Aⱼ₊₁ is Cⱼ + pivotⱼ Aⱼ.
    """
    size = len(above)
    for m in range(size):
        partial[m] = 0.0
    for j in range(size - 1):
        own, lost = pivot[j], loss[j]
        for m in range(size - 1 - j):
            carried = above[j, m + 1] + lost * partial[m]
            partial[m] = carried
            above[j + 1, m] = carried + own * above[j, m]


@inlined_helper
def _entries(below: Matrix, above: Matrix, link: Vector, out: Matrix) -> None:
    """Cramer's rule, for two entries of a row at a time."""
    size = len(out)
    for i in range(size):
        read_ahead(out)
        degree = size - 1 - i
        links = constant(out, 1.0)
        j = i
        while j > 0:
            first, second = above[j, degree], above[j - 1, degree]
            for m in range(degree):
                first += below[i + 1, m] * above[j, m]
                second += below[i + 1, m] * above[j - 1, m]
            out[i, j] = first * links
            links *= link[j]
            out[i, j - 1] = second * links
            links *= link[j - 1]
            j -= 2
        if j == 0:
            out[i, 0] = (above[0, degree] + dot(below[i + 1], above[0], degree)) * links
