"""The CPU kernels from matrices to dissimilarity vectors and distances, and from slopes back.

With X = LLᵀ and W = L⁻¹YL⁻ᵀ, the local pole's Ψ(X, Y) is L Ψ(I, W) Lᵀ. No lane reads another, and
none takes a path that depends on another, so a matrix's result does not depend on its batch.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import split_across_threads
from rdv_torch.compute.blocks import (
    BLOCK_BYTES,
    Mask,
    Matrix,
    Pile,
    Value,
    after,
    constant,
    expect,
    gather,
    gather_rows,
    lanes_in,
    pile,
    scatter,
)
from rdv_torch.compute.kernels import helper, kernel
from rdv_torch.compute.lanes import where
from rdv_torch.geometry import algebra_cpu as algebra
from rdv_torch.geometry import divergences_cpu, fractions_cpu, logarithm_cpu
from rdv_torch.geometry.definite import SAFETY, singular_below
from rdv_torch.geometry.poles import fractions

Array = np.ndarray

AIRM, STEIN, JEFFREY = range(3)
CODES = {"airm": AIRM, "stein": STEIN, "jeffrey": JEFFREY}

_POLE, _FACTOR, _WHITENER, _MATRIX, _TANGENT, _PACKED, _KEPT, _SLOPE, _WHITE = range(9)
_RISKS, _ROOM = 9, 10
_MATRICES = _ROOM + logarithm_cpu.ROOM
_GRAIN = 16  # groups of lanes in the least share of a thread


def vectors(out: Tensor, x: Tensor | None, y: Tensor, measure: str) -> Tensor:
    """Write vec_I(Ψ(X, Y)) of ``(n, d, d)`` into ``out``. Without ``x`` the pole is I.

    Returns the rows that hold, ``(n,)``. The others may be ill-conditioned or not definite.
    """
    other = flat(y)
    arrays = [other if x is None else flat(x), other, out.numpy()]
    return _run(_vectors, arrays, y, measure, False, x is not None)


def differences(out: Tensor, x: Tensor, y: Tensor, measure: str) -> Tensor:
    """As ``vectors``, for Ψ(I, X) − Ψ(I, Y)."""
    return _run(_vectors, [flat(x), flat(y), out.numpy()], y, measure, True, False)


def slopes(out: list[Tensor], x: Tensor | None, y: Tensor, given: Tensor, measure: str) -> Tensor:
    """As ``vectors``, for the slopes by X, if any, and by Y, ``given`` those by vec_I(Ψ)."""
    other = flat(y)
    arrays = [other if x is None else flat(x), other, flat(given), flat(out[0]), flat(out[-1])]
    return _run(_slopes, arrays, y, measure, x is not None)


def picked(
    out: Tensor, sides: Sequence[Tensor], rows: Sequence[Tensor], measure: str, squared: bool
) -> Tensor:
    """As ``vectors``, or ``squared`` for δ², for the pairs in those ``rows`` of X and of Y.

    A matrix that is in many pairs is not copied, and X is factored once for a run of pairs.
    """
    compiled = partial(_picked, *map(flat, sides))
    arrays = [each.numpy() for each in (out, *rows)]
    return _run(compiled, arrays, sides[0], measure, squared)


def flat(batch: Tensor) -> Array:
    """One row for each item."""
    array = np.ascontiguousarray(batch.numpy(force=True))
    return array.reshape(len(array), -1)


def run_in_threads(
    compiled: Any, arrays: list[Array], precision: torch.dtype, size: int, *settings: object
) -> None:
    """Call a kernel on shares of the rows of ``arrays``, each with memory of its own to work in."""
    width = BLOCK_BYTES // precision.itemsize

    def work(groups: slice) -> None:
        rows = slice(groups.start * width, groups.stop * width)
        memory = torch.empty(_MATRICES * size * size * width, dtype=precision, device="cpu")
        compiled(*(array[rows] for array in arrays), memory.numpy(), size, *settings)

    split_across_threads(work, -(-len(arrays[0]) // width), _GRAIN)


def _run(compiled: Any, arrays: list[Array], like: Tensor, measure: str, *modes: bool) -> Tensor:
    count, size = len(arrays[0]), like.shape[-1]
    precision, settings = _settings(like.dtype, size, measure)
    covered = np.empty((count, 1), arrays[0].dtype)
    run_in_threads(compiled, [*arrays, covered], precision, size, *settings, *modes)
    return torch.from_numpy(covered[:, 0] > 0)


@cache
def _settings(dtype: torch.dtype, size: int, measure: str) -> tuple[torch.dtype, tuple[Any, ...]]:
    """The precision to work in, and the kernels' arguments from ``measure`` to ``margin``."""
    degree = size if measure == "airm" else 0  # the other measures need no powers of the poles
    precision = torch.float64 if degree > fractions_cpu.MAX_FLOAT32_SIZE else dtype
    table, least = fractions(dtype, size)
    table = torch.from_numpy(table).to(precision).numpy()
    powers = fractions_cpu.tabulate(table, degree)
    return precision, (CODES[measure], table, powers, least, SAFETY * singular_below(dtype, size))


@kernel
def _vectors(
    x: Array,
    y: Array,
    out: Array,
    covered: Array,
    memory: Array,
    size: int,
    measure: int,
    table: Array,
    powers: Array,
    least: float,
    margin: float,
    difference: bool,
    local: bool,
) -> None:
    work = pile(memory, size)
    tangent, packed, kept = work[_TANGENT], work[_PACKED, 0], work[_KEPT, 0]
    one = constant(work, 1.0)
    width = lanes_in(work)
    for start in range(0, len(y), width):
        expect(work, x, y, start + width)
        holds = one > 0.0
        for side in range(2 if difference else 1):
            offset, floor = _load(x, x if side else y, start, local, least, margin, work)
            within, factor = _direction(offset, floor, measure, powers, work)
            holds &= within
            if local:
                algebra.congruence(work[_FACTOR], tangent, packed)
            algebra.pack(tangent, one if measure == AIRM else factor, packed if side else kept)
        if difference:
            for k in range(out.shape[1]):
                kept[k] = packed[k] - kept[k]
        scatter(work[_KEPT], out, start)
        _report(holds, covered, start, work)


@kernel
def _slopes(
    x: Array,
    y: Array,
    given: Array,
    by_x: Array,
    by_y: Array,
    covered: Array,
    memory: Array,
    size: int,
    measure: int,
    table: Array,
    powers: Array,
    least: float,
    margin: float,
    local: bool,
) -> None:
    work = pile(memory, size)
    room = after(work, _ROOM)
    matrix, tangent, slope, white = work[_MATRIX], work[_TANGENT], work[_SLOPE], work[_WHITE]
    kept, spare, by_pole = work[_KEPT], work[_PACKED], work[_POLE]
    one, zero = constant(work, 1.0), constant(work, 0.0)
    width = lanes_in(work)
    for start in range(0, len(y), width):
        expect(work, x, y, start + width)
        offset, floor = _load(x, y, start, local, least, margin, work)
        gather(given, start, spare)
        algebra.unpack(spare[0], slope)
        if local:
            algebra.shifted(matrix, offset, white)
            algebra.transpose(work[_FACTOR])
            algebra.sandwich(work[_FACTOR], slope, spare)
            algebra.shifted(slope, zero, kept)
        if measure == AIRM and not local:  # the slope does not need the logarithm itself
            within, factor = logarithm_cpu.reduce(matrix, offset, floor, room)
        else:
            within, factor = _direction(offset, floor, measure, powers, work)
        if measure == AIRM:
            logarithm_cpu.pull_back(matrix, factor, table, slope, room)
        else:
            stein = measure == STEIN
            divergences_cpu.pull_back(matrix, offset, stein, tangent, factor, slope, room)
        if local:
            # Ψ commutes with congruences. So where X is I, and G is the slope by Ψ, the slope by X
            # is G Ψ less the slope by W times W.
            for each in (kept, tangent, slope, white):
                algebra.mirror(each)
            algebra.product(kept, tangent, by_pole)
            algebra.product(slope, white, spare)
            algebra.combine(one if measure == AIRM else factor, by_pole, zero - one, spare, by_pole)
            algebra.transpose(work[_WHITENER])
            algebra.sandwich(work[_WHITENER], by_pole, spare)
            algebra.sandwich(work[_WHITENER], slope, spare)
            algebra.give(by_pole, spare)
            scatter(spare, by_x, start)
        algebra.give(slope, spare)
        scatter(spare, by_y, start)
        _report(within, covered, start, work)


@kernel
def _picked(
    x: Array,
    y: Array,
    out: Array,
    x_rows: Array,
    y_rows: Array,
    covered: Array,
    memory: Array,
    size: int,
    measure: int,
    table: Array,
    powers: Array,
    least: float,
    margin: float,
    squared: bool,
) -> None:
    work = pile(memory, size)
    matrix, tangent, room = work[_MATRIX], work[_TANGENT], after(work, _ROOM)
    result = work[_PACKED, 0]
    width = lanes_in(work)
    for start in range(0, len(out), width):
        is_factored = start > 0
        for row in range(start, min(start + width, len(out))):
            is_factored = is_factored and x_rows[row] == x_rows[row - width]
        if not is_factored:
            gather_rows(x, x_rows, start, tangent)
            _factor_pole(tangent, margin, work)
        gather_rows(y, y_rows, start, tangent)
        offset, floor = _whiten(tangent, least, work)
        if squared and measure == AIRM:
            holds, scale = logarithm_cpu.reduce(matrix, offset, floor, room)
            result[0] = logarithm_cpu.squared_logarithm(scale, powers, tangent, room)
        else:
            holds, factor = _direction(offset, floor, measure, powers, work)
            if squared:
                result[0] = algebra.inner(tangent, tangent) * factor * factor
            else:
                algebra.congruence(work[_FACTOR], tangent, result)
                algebra.pack(tangent, constant(work, 1.0) if measure == AIRM else factor, result)
        scatter(work[_PACKED], out, start)
        _report(holds, covered, start, work)


@helper
def _load(
    x: Array, y: Array, start: int, local: bool, least: float, margin: float, work: Pile
) -> tuple[Value, Value]:
    """W less an offset times I. Returns the offset, and a floor for W's eigenvalues.

    The offset is 1, which keeps a small Y − X exact, unless that would swamp a small Y. Above the
    floor, the result is accurate and neither X nor Y is near singular.
    """
    matrix, whole = work[_MATRIX], work[_TANGENT]
    if local:
        gather(x, start, whole)
        _factor_pole(whole, margin, work)
    gather(y, start, whole)
    if local:
        return _whiten(whole, least, work)
    algebra.take(whole, matrix)
    size = len(matrix)
    offset = constant(work, 1.0)
    for i in range(size):
        offset = where(matrix[i, i] > 0.5, offset, 0.0)
    for i in range(size):
        matrix[i, i] -= offset
    return offset, (algebra.trace(matrix) * (1 / size) + offset) * least


@helper
def _factor_pole(whole: Matrix, margin: float, work: Pile) -> None:
    """Leave X, L and L⁻¹ in their places, and the diagonal of X⁻¹ times ``margin`` as the risks."""
    pole, factor, whitener, risks = work[_POLE], work[_FACTOR], work[_WHITENER], work[_RISKS, 0]
    zero = constant(work, 0.0)
    algebra.take(whole, pole)
    algebra.shifted(pole, zero, factor)
    algebra.cholesky(factor, whitener)
    for j in range(len(pole)):
        inverse = zero
        for i in range(j, len(pole)):
            inverse += whitener[i, j] * whitener[i, j]
        risks[j] = inverse * margin


@helper
def _whiten(whole: Matrix, least: float, work: Pile) -> tuple[Value, Value]:
    """After ``_factor_pole``: as ``_load``, for the Y that ``whole`` holds."""
    matrix, pole, risks = work[_MATRIX], work[_POLE], work[_RISKS, 0]
    size = len(matrix)
    one, zero = constant(work, 1.0), constant(work, 0.0)
    algebra.take(whole, matrix)
    # Σ Xⱼⱼ (X⁻¹)ⱼⱼ bounds the norm of X⁻¹ at a unit diagonal; and Y⁻¹ ≤ X⁻¹ / W's least eigenvalue.
    offset, x_risk, y_risk = one, zero, zero
    for i in range(size):
        offset = where(matrix[i, i] > pole[i, i] * 0.5, offset, zero)
        x_risk += pole[i, i] * risks[i]
        y_risk += matrix[i, i] * risks[i]
    algebra.combine(one, matrix, zero - offset, pole, matrix)
    algebra.congruence(work[_WHITENER], matrix, whole[0])
    floor = (algebra.trace(matrix) * (1 / size) + offset) * least
    return offset, where(x_risk < 1.0, where(floor > y_risk, floor, y_risk), math.inf)


@helper
def _direction(
    offset: Value, floor: Value, measure: int, powers: Array, work: Pile
) -> tuple[Mask, Value]:
    """Ψ(I, W) under AIRM, and else its direction. Returns where it holds, and a factor."""
    matrix, tangent, room = work[_MATRIX], work[_TANGENT], after(work, _ROOM)
    if measure == AIRM:
        covered, scale = logarithm_cpu.reduce(matrix, offset, floor, room)
        logarithm_cpu.logarithm(matrix, scale, powers, tangent, room)
        return covered, scale
    return divergences_cpu.direction(matrix, offset, measure == STEIN, floor, tangent, room)


@helper
def _report(holds: Mask, covered: Array, start: int, work: Matrix) -> None:
    work[_PACKED, 0, 0] = where(holds, constant(work, 1.0), 0.0)
    scatter(work[_PACKED], covered, start)
