"""The Triton kernel from matrices to dissimilarity vectors, one matrix to a GPU thread.

It follows ``vectors_cpu``. Stein and Jeffrey take one form, which is exact both near I and far off.
"""

from functools import cache

import torch
import triton
import triton.language as tl
from torch import Tensor

from rdv_torch.geometry.algebra_cuda import (
    Matrix,
    Value,
    affine,
    cholesky,
    combine,
    congruence,
    eliminated,
    inner,
    invert_lower,
    pack,
    quotient,
    take,
    trace,
)
from rdv_torch.geometry.definite import SAFETY, singular_below
from rdv_torch.geometry.logarithm_cuda import logarithm
from rdv_torch.geometry.poles import fractions

BLOCK = 64
MAX_SIZE = 12  # larger matrices do not fit in a thread's registers


def constants(size: int, dtype: torch.dtype, measure: str, local: bool) -> dict[str, object]:
    """The arguments that select one compiled variant of ``fill``."""
    return {
        "size": size,
        "measure": measure,
        "local": local,
        "least": fractions(dtype, size).least,
        "margin": SAFETY * singular_below(dtype, size),
        "block": BLOCK,
    }


def vectors(out: Tensor, x: Tensor | None, y: Tensor, measure: str) -> Tensor:
    """As ``vectors_cpu.vectors``."""
    y = y.contiguous()
    table = _table(y.dtype, y.shape[-1], y.device)
    covered = torch.empty(len(out), dtype=torch.int8, device=out.device)
    with torch.cuda.device_of(out):
        fill[(triton.cdiv(len(out), BLOCK),)](
            *(y if x is None else x.contiguous(), y, out, table, covered, len(out), table.shape[1]),
            **constants(y.shape[-1], y.dtype, measure, x is not None),
            num_warps=BLOCK // 32,
        )
    return covered.bool()


@cache
def _table(dtype: torch.dtype, size: int, device: torch.device) -> Tensor:
    return torch.from_numpy(fractions(dtype, size).table).to(device)


# Triton would else compile again for each new alignment of a pointer or a count.
@triton.jit(do_not_specialize=["x", "y", "out", "table", "covered", "count", "poles"])
def fill(
    x: Value,
    y: Value,
    out: Value,
    table: Value,
    covered: Value,
    count: Value,
    poles: Value,
    size: tl.constexpr,
    measure: tl.constexpr,
    local: tl.constexpr,
    least: tl.constexpr,
    margin: tl.constexpr,
    block: tl.constexpr,
) -> None:
    index = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    start = tl.minimum(index, count - 1) * (size * size)
    matrix = take(y + start, size)
    if local:
        matrix, offset, floor = _whiten(take(x + start, size), matrix, margin, size)
    else:
        floor = tl.zeros_like(matrix[0][0])
        offset = floor + 1.0
        for i in tl.static_range(size):
            offset = tl.where(matrix[i][i] > 0.5, offset, 0.0)
        matrix = affine(1.0, matrix, -offset)
    floor = tl.maximum(floor, (trace(matrix) / size + offset) * least)
    if measure == "airm":
        tangent, holds = logarithm(matrix, offset, floor, table, poles, size)
    else:
        tangent, holds = _divergence(matrix, offset, floor, measure == "stein", size)
    if local:  # factored again, which is cheaper than holding it in registers all along
        tangent = congruence(cholesky(take(x + start, size)), tangent)
    pack(tangent, out + index * (size * (size + 1) // 2), index < count, size)
    tl.store(covered + index, holds.to(tl.int8), index < count)


@triton.jit
def _whiten(
    x: Matrix, y: Matrix, margin: tl.constexpr, size: tl.constexpr
) -> tuple[Matrix, Value, Value]:
    """W less an offset times I, the offset, and the least eigenvalue of W that is safe."""
    whitener = invert_lower(cholesky(x))
    x_risk = tl.zeros_like(x[0][0])
    y_risk = x_risk
    offset = x_risk + 1.0
    for j in tl.static_range(size):
        offset = tl.where(y[j][j] > 0.5 * x[j][j], offset, 0.0)
        inverse = whitener[j][j] * whitener[j][j]
        for i in tl.static_range(j + 1, size):
            inverse += whitener[i][j] * whitener[i][j]
        x_risk += x[j][j] * inverse * margin
        y_risk += y[j][j] * inverse * margin
    floor = tl.where(x_risk < 1.0, y_risk, float("inf"))
    return congruence(whitener, combine(1.0, y, -offset, x)), offset, floor


@triton.jit
def _divergence(
    matrix: Matrix, offset: Value, floor: Value, stein: tl.constexpr, size: tl.constexpr
) -> tuple[Matrix, Value]:
    """Stein's or Jeffrey's Ψ(I, W) as in ``divergences_cpu``, and whether it holds."""
    above_floor = cholesky(affine(1.0, matrix, offset - floor))[size - 1][size - 1] > 0.0
    # A failure goes on as NaN. A flag would be computed last, with W held in registers until then.
    offset = tl.where(above_floor, offset, float("nan"))
    excess = affine(1.0, matrix, offset - 1.0)
    own = cholesky(affine(1.0, matrix, offset))
    if stein:
        joint = cholesky(affine(1.0, matrix, offset + 1.0))
        squared = _stein_squared(excess, own, joint)
        towards = quotient(excess, joint, 2.0)
        norm = inner(towards, towards)
        limit = tl.full(norm.shape, 0.5**0.5, norm.dtype)
    else:
        relative = quotient(excess, own, 1.0)
        towards = combine(1.0, relative, 1.0, excess)
        norm = inner(towards, towards)
        squared = 0.5 * inner(excess, relative)
        limit = tl.full(norm.shape, 0.125**0.5, norm.dtype)
    ratio = tl.where(norm < 1e-32, limit, tl.sqrt(squared / norm))
    return affine(ratio, towards, 0.0), (norm < float("inf")) & (ratio < float("inf"))


@triton.jit
def _stein_squared(excess: Matrix, own: Matrix, joint: Matrix) -> Value:
    """δ² = ½ Σ ln(m² / w), over the pivots m of (W + I) / 2 and w of W.

    With m = (1 + w) / 2 + gap, m² − w is ((w − 1) / 2)² + gap · (1 + w + gap). The gap is never
    negative, so nothing cancels, however near W is to I.
    """
    total = tl.zeros_like(own[0][0])
    for i in tl.static_range(len(own)):
        pivot = own[i][i] * own[i][i]
        half_excess = 0.5 * (excess[i][i] - eliminated(own, i))
        gap = 0.5 * (eliminated(own, i) - eliminated(joint, i))
        growth = half_excess * (half_excess / pivot) + gap * ((1.0 + pivot + gap) / pivot)
        grown = 1.0 + growth  # the quotient below undoes this sum's rounding: log1p
        total += tl.where(grown > 1.0, tl.log(grown) * (growth / (grown - 1.0)), growth)
    return 0.5 * total
