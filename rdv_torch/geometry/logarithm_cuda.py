"""The logarithm of ``logarithm_cpu`` for Triton. No loop depends on the data."""

import triton
import triton.language as tl

from rdv_torch.geometry.algebra_cuda import Matrix, Row, Value, affine, dot, mirror, trace


@triton.jit
def logarithm(
    matrix: Matrix, offset: Value, floor: Value, table: Value, poles: Value, size: tl.constexpr
) -> tuple[Matrix, Value]:
    """log W for W = ``matrix`` + ``offset`` · I, and if its eigenvalues are above ``floor``."""
    twos = tl.floor(tl.log2(trace(matrix) / size + offset) + 0.5)
    shrink = tl.exp2(-twos)
    matrix = affine(shrink, matrix, 0.0)
    zero = tl.zeros_like(shrink)
    normals = ()
    strengths = ()
    couplings = ()
    for row in tl.static_range(size - 1, 1, -1):
        normal, strength, coupling = _reflection(matrix[row], row)
        matrix = _reflect(matrix, normal, strength, False)
        normals += (normal,)
        strengths += (strength,)
        couplings = (coupling,) + couplings  # noqa: RUF005 (Triton cannot unpack)
    if size > 1:
        couplings = (matrix[1][0],) + couplings  # noqa: RUF005
    couplings = (zero,) + couplings  # noqa: RUF005

    diagonal = ()
    excess = ()
    covered = shrink > 0.0
    pivot = zero + 1.0
    for i in tl.static_range(size):
        diagonal += (matrix[i][i] + offset * shrink,)
        excess += (matrix[i][i] + (offset * shrink - 1.0),)
        pivot = diagonal[i] - floor * shrink - couplings[i] * couplings[i] / pivot
        covered &= pivot > 0.0

    total = ()
    for i in tl.static_range(size):
        total += ((zero,) * (i + 1),)
    for k in range(poles):
        pole, weight = tl.load(table + k), tl.load(table + poles + k)
        total = _add_inverse(total, diagonal, couplings, pole, weight, size)
    result = _multiply(excess, couplings, mirror(total), size)
    for step in tl.static_range(size - 3, -1, -1):
        result = _reflect(result, normals[step], strengths[step], True)
    return affine(1.0, result, twos * 0.6931471805599453), covered


@triton.jit
def _reflection(row: Row, count: tl.constexpr) -> tuple[Row, Value, Value]:
    """The normal and strength that clear a row up to its neighbour, and what is left there."""
    normal = ()
    for j in tl.static_range(count - 1):
        normal += (row[j],)
    last = row[count - 1]
    squares = dot(normal, normal) + last * last
    length = tl.where(last < 0.0, -tl.sqrt(squares), tl.sqrt(squares))
    reciprocal = 1.0 / (squares + last * length)
    reflected = reciprocal * 1e8 < float("inf")
    strength = tl.where(reflected, reciprocal, 0.0)
    normal += (last + length,)
    return normal, strength, tl.where(reflected, -length, last)


@triton.jit
def _reflect(matrix: Matrix, normal: Row, strength: Value, all_rows: tl.constexpr) -> Matrix:
    """H · matrix · H, in the rows that ``normal`` spans or in all."""
    whole = mirror(matrix)
    applied = ()
    for i in tl.static_range(len(normal)):
        applied += (dot(normal, whole[i]),)
    along = dot(applied, normal) * strength * 0.5
    push = ()
    for i in tl.static_range(len(normal)):
        push += ((applied[i] - along * normal[i]) * strength,)
    rows = ()
    for i in tl.static_range(len(matrix)):
        if all_rows and i >= len(normal):
            along = dot(normal, matrix[i]) * strength
        row = ()
        for j in tl.static_range(i + 1):
            entry = matrix[i][j]
            if i < len(normal):
                entry = entry - normal[i] * push[j] - push[i] * normal[j]
            elif all_rows and j < len(normal):
                entry -= along * normal[j]
            row += (entry,)
        rows += (row,)
    return rows


@triton.jit
def _add_inverse(
    total: Matrix, diagonal: Row, couplings: Row, pole: Value, weight: Value, size: tl.constexpr
) -> Matrix:
    """total + weight · (T + pole)⁻¹. Along a row, each entry is a multiple of the next."""
    inverses = (1.0 / (diagonal[0] + pole),)
    steps = (couplings[0],)
    for i in tl.static_range(1, size):
        steps += (-couplings[i] * inverses[i - 1],)
        inverses += (1.0 / (diagonal[i] + pole + steps[i] * couplings[i]),)
    rows = ()
    below = couplings[0]
    for i in tl.static_range(size - 1, -1, -1):
        entry = inverses[i] * weight + below
        below = entry * steps[i] * steps[i]
        row = (total[i][i] + entry,)
        for j in tl.static_range(i, 0, -1):
            entry *= steps[j]
            row = (total[i][j - 1] + entry,) + row  # noqa: RUF005
        rows = (row,) + rows  # noqa: RUF005
    return rows


@triton.jit
def _multiply(diagonal: Row, couplings: Row, whole: Matrix, size: tl.constexpr) -> Matrix:
    """A tridiagonal matrix times a symmetric one that commutes with it."""
    rows = ()
    for i in tl.static_range(size):
        row = ()
        for j in tl.static_range(i + 1):
            entry = diagonal[i] * whole[i][j]
            if i > 0:
                entry += couplings[i] * whole[i - 1][j]
            if i < size - 1:
                entry += couplings[i + 1] * whole[i + 1][j]
            row += (entry,)
        rows += (row,)
    return rows
