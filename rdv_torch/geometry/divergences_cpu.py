"""Stein's and Jeffrey's Ψ(I, W) and its derivative by elimination, a matrix to a SIMD lane.

Ψ is the direction P, brought to the length δ. With E = W − I:

=======  ================  =============================  ============
Measure  P                 δ²                             Slope of δ²
=======  ================  =============================  ============
Stein    E (W + I)⁻¹       −½ ln det(I − P²)              ½ W⁻¹ P
Jeffrey  E W⁻¹ + E         ½ tr(E W⁻¹ E)                  ½ W⁻¹ P
=======  ================  =============================  ============

Written in E, nothing cancels where W is near I. Elsewhere cheaper forms serve. As in
``logarithm_cpu``, W is ``matrix`` + ``offset`` · I.
"""

import math

from rdv_torch.compute.blocks import Mask, Matrix, Pile, Value, Vector, constant
from rdv_torch.compute.kernels import helper
from rdv_torch.compute.lanes import any_lane, log, log1p, sqrt, where
from rdv_torch.geometry.algebra_cpu import (
    add_to_diagonal,
    combine,
    dot,
    eliminate,
    inner,
    invert,
    mirror,
    product,
    sandwich,
    shifted,
    trace,
)
from rdv_torch.geometry.measures import Jeffrey, Stein

_FACTOR, _PIVOTS, _NEGATED_INVERSE, _EXCESS, _EXACT = range(5)
_STEIN_LIMIT = Stein.limit
_JEFFREY_LIMIT = Jeffrey.limit
#: W counts as near I where ‖P‖² is below this, which keeps I − P² far from singular.
_NEAR = 0.25


@helper
def direction(
    matrix: Matrix, offset: Value, stein: bool, floor: Value, out: Matrix, room: Pile
) -> tuple[Mask, Value]:
    """out ← P. Returns the lanes whose eigenvalues are above ``floor``, and δ / ‖P‖."""
    size = len(matrix)
    factor, negated, pivots = room[_FACTOR], room[_NEGATED_INVERSE], room[_PIVOTS, 0]
    one = constant(out, 1.0)
    shifted(matrix, offset + 1.0 if stein else offset, negated)
    covered = invert(negated, pivots, factor[0], room[_EXACT, 0])
    if stein:
        shifted(matrix, offset, factor)
        covered &= eliminate(factor)
        squared = _log_ratio(pivots, factor) * 0.5
        covered &= floor > 0.0
        if any_lane(_least_bound(pivots, factor, negated) < floor * 2.0):
            shifted(matrix, offset - floor, factor)
            covered &= eliminate(factor)
        combine(one, negated, one, negated, out)
        add_to_diagonal(out, one)
    else:
        covered &= trace(negated) * floor > -1.0
        squared = (trace(matrix) - trace(negated) + (offset - 2.0) * size) * 0.5
        combine(one, matrix, one, negated, out)
        add_to_diagonal(out, offset)
    norm = inner(out, out)
    near = norm < _NEAR
    if any_lane(near):
        squared = where(near, _near_identity(matrix, offset, stein, room), squared)
        for i in range(size):
            for j in range(i + 1):
                out[i, j] = where(near, room[_EXACT, i, j], out[i, j])
        norm = inner(out, out)
    limit = _STEIN_LIMIT if stein else _JEFFREY_LIMIT
    # This close to I the limit is exact in float64, and the squares may have underflowed.
    ratio = where(norm < 1e-32, limit, sqrt(squared / norm))
    return covered & (norm < math.inf) & (ratio < math.inf), ratio


@helper
def pull_back(
    matrix: Matrix,
    offset: Value,
    stein: bool,
    towards: Matrix,
    ratio: Value,
    slope: Matrix,
    room: Pile,
) -> None:
    """After ``direction`` gave ``towards`` and ``ratio``: turn a ``slope`` by Ψ into that by W."""
    one = constant(slope, 1.0)
    norm = inner(towards, towards)
    along = where(norm > 1e-32, inner(slope, towards) / norm, 0.0)
    # The part of the slope across P turns the direction, and the part along P changes δ.
    across, negated = room[_EXCESS], room[_NEGATED_INVERSE]
    combine(ratio, slope, 0.0 - ratio * along, towards, across)
    shifted(across, one - one, slope)
    mirror(negated)
    sandwich(negated, slope, room[_EXACT])
    if stein:
        combine(one, slope, one, slope, slope)
        shifted(matrix, offset, negated)
        invert(negated, room[_PIVOTS, 0], room[_FACTOR, 0], room[_EXACT, 0])
        mirror(negated)
    else:
        combine(one, slope, one, across, slope)
    mirror(towards)
    product(negated, towards, room[_EXACT])
    combine(one, slope, along / (ratio * -4.0), room[_EXACT], slope)


@helper
def _log_ratio(pivots: Vector, factor: Matrix) -> Value:
    """ln (det²((W + I) / 2) / det W), from the ``pivots`` of W + I and those in W's ``factor``."""
    total, ratio = constant(factor, 0.0), constant(factor, 1.0)
    for i in range(len(factor)):
        ratio *= pivots[i] / factor[i, i] * pivots[i] * 0.25
        if i % 4 == 3 or i == len(factor) - 1:
            total += where(ratio < math.inf, log(ratio), math.inf)
            ratio = constant(factor, 1.0)
    return total


@helper
def _least_bound(pivots: Vector, factor: Matrix, negated: Matrix) -> Value:
    """No eigenvalue λ of W is below this, which mostly spares Stein an elimination.

    The numbers λ / (1 + λ) have the product det W / det(W + I) and the sum d − tr (W + I)⁻¹. All
    but the least multiply to at most their mean to the power d − 1. The sum allows for rounding.
    """
    size = len(factor)
    mean = (trace(negated) + size * 1.00001) * (1 / max(1, size - 1))
    bound = mean
    for i in range(size):
        bound *= factor[i, i] / (pivots[i] * mean)
    return where(bound < math.inf, bound, 0.0)


@helper
def _near_identity(matrix: Matrix, offset: Value, stein: bool, room: Pile) -> Value:
    """P, in the room, and δ², both from E."""
    one = constant(matrix, 1.0)
    excess, exact = room[_EXCESS], room[_EXACT]  # the excess is negated like the inverse
    combine(one - one, matrix, one * -1.0, matrix, excess)
    add_to_diagonal(excess, 1.0 - offset)
    mirror(excess)
    mirror(room[_NEGATED_INVERSE])
    product(excess, room[_NEGATED_INVERSE], exact)
    if not stein:
        squared = inner(excess, exact) * -0.5
        combine(one, exact, one * -1.0, excess, exact)
        return squared
    # Cholesky's factor of I − P², with each pivot held as its distance from 1.
    square, factor = room[_EXCESS], room[_FACTOR]
    mirror(exact)
    product(exact, exact, square)
    change = one - one
    for j in range(len(matrix)):
        deficit = square[j, j] + dot(factor[j], factor[j], j)
        change -= deficit * (change + 1.0)
        inverse = -1.0 / sqrt(1.0 - deficit)
        for i in range(j + 1, len(matrix)):
            factor[i, j] = (square[i, j] + dot(factor[i], factor[j], j)) * inverse
    return log1p(change) * -0.5
