"""Running the eigenvalue-free kernels over a batch.

A kernel computes every row, and tells which rows it vouches for. The host looks at the others once,
at the end: it refuses what is not definite, tries float64, and leaves the rest to Jacobi.
"""

from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from rdv_torch.compute import Backend, allocate, items_at_once, uses_cuda_kernels
from rdv_torch.errors import InputError
from rdv_torch.geometry.batches import Named, batch_of, chunks, numbered, require_definite, rows_of
from rdv_torch.geometry.measures import SpectralMeasure, resolve_measure
from rdv_torch.geometry.spectral import symmetric, unvec

#: The largest matrices that these kernels take.
MAX_SIZE = 32

_ON_HOST = 2**16
#: The working memory of each CUDA form, in float64 copies of its input.
_COPIES = {"vectors_torch": 24, "vectors_cuda": 4, "slopes": 96}


@cache
def _module(name: str) -> Any:
    """Loaded on first use, as the CPU kernels need Numba, and the CUDA kernels Triton."""
    return import_module(f"rdv_torch.geometry.{name}")


def _kernels(backend: Backend, like: Tensor) -> str:
    if like.is_cpu:
        return "vectors_cpu"
    wanted = uses_cuda_kernels(backend, like.device)
    fits = wanted and like.shape[-1] <= _module("vectors_cuda").MAX_SIZE
    return "vectors_cuda" if fits else "vectors_torch"


def _chunk(work: str, like: Tensor) -> int:
    return items_at_once(like.device, 8 * like.shape[-1] ** 2 * _COPIES.get(work, 1), _ON_HOST)


def vectors(matrices: Named, measure: str, local: bool, backend: Backend) -> Tensor:
    """vec_I of Ψ(I, X), of Ψ(I, X) − Ψ(I, Y), or of the ``local`` Ψ(X, Y)."""
    first, *others = matrices.values()
    kernels = _kernels(backend, first)
    difference = bool(others) and not local
    if difference and (first.shape != others[0].shape or kernels != "vectors_cpu"):
        # Each matrix is taken once, however many pairs it is broadcast into.
        x, y = (vectors({name: side}, measure, local, backend) for name, side in matrices.items())
        return x - y

    batch, size = batch_of(matrices), first.shape[-1]
    result = allocate(first, *batch, size * (size + 1) // 2)
    if local and kernels == "vectors_cpu" and first.shape != others[0].shape:
        covered = _fill_picked(result.view(-1, result.shape[-1]), matrices, measure, False)
    else:
        covered = []
        fill = _module(kernels).differences if difference else _module(kernels).vectors
        for rows in chunks(batch, _chunk(kernels, first)):
            sides = _pole_and_other([rows_of(matrix, batch, rows) for matrix in matrices.values()])
            covered.append(fill(rows_of(result, batch, rows, axes=1), *sides, measure))

    for left in _left_over(covered):
        out = result.view(-1, result.shape[-1])
        parts = [rows_of(matrix, batch, left).cpu() for matrix in matrices.values()]
        require_definite(matrices, parts, left)
        if difference:
            found = _exact_vectors(None, parts[0], measure) - _exact_vectors(
                None, parts[1], measure
            )
        else:
            found = _exact_vectors(*_pole_and_other(parts), measure)
        out[left] = found.to(out)
        if not out[left].isfinite().all():
            raise InputError(f"the matrices are too far apart for their vector to fit {out.dtype}")
    return result


def slopes(matrices: Named, given: Tensor, measure: str) -> list[Tensor]:
    """The slopes by Y, or by X and Y, of a function whose slope by vec_I(Ψ) is ``given``."""
    first = next(iter(matrices.values()))
    batch, square = given.shape[:-1], first.shape[-2:]
    results = [allocate(first, *batch, *square) for _ in matrices]
    outs = [result.view(-1, *square) for result in results]
    covered = []
    fill = _module(_kernels("auto", first)).slopes
    for rows in chunks(batch, _chunk("slopes", first)):
        parts = _pole_and_other([rows_of(matrix, batch, rows) for matrix in matrices.values()])
        some = [out[rows] for out in outs]
        covered.append(fill(some, *parts, rows_of(given, batch, rows, axes=1), measure))

    for left in _left_over(covered):
        sides = [rows_of(matrix, batch, left).cpu() for matrix in matrices.values()]
        found = _exact_slopes(sides, rows_of(given, batch, left, axes=1).cpu(), measure)
        for out, slope in zip(outs, found, strict=True):
            out[left] = slope.to(out)
    return results


def squared_distances(matrices: Named, measure: str) -> Tensor:
    """δ²(X, Y), on a CPU."""
    batch = batch_of(matrices)
    result = allocate(matrices["x"], batch.numel())
    for left in _left_over(_fill_picked(result[:, None], matrices, measure, True)):
        parts = [rows_of(matrix, batch, left) for matrix in matrices.values()]
        require_definite(matrices, parts, left)
        result[left] = resolve_measure(measure).squared(*(p.double() for p in parts)).to(result)
    return result.view(batch)


def _fill_picked(out: Tensor, matrices: Named, measure: str, squared: bool) -> list[Tensor]:
    """Run the CPU kernel that picks each pair's matrices itself. Gives the rows that hold."""
    batch = batch_of(matrices)
    if not batch.numel():
        return []
    sides, numbers = zip(*(numbered(matrix, batch) for matrix in matrices.values()), strict=True)
    return [_module("vectors_cpu").picked(out, sides, numbers, measure, squared)]


def _pole_and_other(parts: list[Tensor]) -> tuple[Tensor | None, Tensor]:
    return parts[0] if len(parts) == 2 else None, parts[-1]


def _left_over(covered: list[Tensor]) -> tuple[Tensor, ...]:
    """The rows that the kernels did not vouch for, from what they said of each chunk."""
    if not covered:
        return ()
    joined = covered[0] if len(covered) == 1 else torch.cat(covered)
    if joined.all():
        return ()
    return joined.logical_not().nonzero()[:, 0].split(_ON_HOST // 8)


def _exact_vectors(x: Tensor | None, y: Tensor, measure: str) -> Tensor:
    x, y = None if x is None else x.double(), y.double()
    size = y.shape[-1]
    out = y.new_empty(len(y), size * (size + 1) // 2)
    hard = _module("vectors_cpu").vectors(out, x, y, measure).logical_not()
    if hard.any():
        out[hard] = _module("jacobi_cpu").vectors(None if x is None else x[hard], y[hard], measure)
    return out


def _exact_slopes(sides: list[Tensor], given: Tensor, measure: str) -> tuple[Tensor, ...]:
    chosen, size = resolve_measure(measure), sides[0].shape[-1]
    assert isinstance(chosen, SpectralMeasure)
    # Leaving inference mode also turns autograd back on inside an operator.
    with torch.inference_mode(False), torch.enable_grad():
        x, y = _pole_and_other([symmetric(side.detach().double()) for side in sides])
        pole = torch.eye(size, dtype=y.dtype) if x is None else x
        return chosen.slopes(pole, y, unvec(given.detach().double(), size))[-len(sides) :]
