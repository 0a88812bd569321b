"""The plain form of the eigenvalue-free kernels, and the default on CUDA.

It needs only batched factors, inverses and products, which take no large workspace and never make
the host wait. It computes in float64. ``vectors_cpu`` and its parts explain the formulas.
"""

import math

import torch
from torch import Tensor

from rdv_torch.geometry.definite import SAFETY, is_definite, singular_below
from rdv_torch.geometry.measures import Jeffrey, Stein, root_of_ratio
from rdv_torch.geometry.poles import fractions
from rdv_torch.geometry.spectral import symmetric, vec

#: W counts as near I where ‖P‖² is below this.
_NEAR = 0.25


def vectors(out: Tensor, x: Tensor | None, y: Tensor, measure: str) -> Tensor:
    """As ``vectors_cpu.vectors``."""
    tangent, covered = _tangent(x, y, measure)
    out.copy_(vec(tangent))
    return covered & out.isfinite().all(-1)


def slopes(out: list[Tensor], x: Tensor | None, y: Tensor, given: Tensor, measure: str) -> Tensor:
    """As ``vectors_cpu.slopes``."""
    # Leaving inference mode also turns autograd back on inside an operator.
    with torch.inference_mode(False), torch.enable_grad():
        leaves = [side.detach().clone().requires_grad_() for side in (x, y) if side is not None]
        tangent, covered = _tangent(None if x is None else leaves[0], leaves[-1], measure)
        found = torch.autograd.grad(vec(tangent), leaves, given.double())
    for target, slope in zip(out, found, strict=True):
        target.copy_(slope)
        covered = covered & target.isfinite().flatten(1).all(-1)
    return covered


def _tangent(x: Tensor | None, y: Tensor, measure: str) -> tuple[Tensor, Tensor]:
    """Ψ(X, Y), and the matrices for which it holds."""
    size = y.shape[-1]
    margin = SAFETY * singular_below(y.dtype, size)
    covered = is_definite(y, margin)
    identity = torch.eye(size, dtype=torch.float64, device=y.device)
    whitened = symmetric(y.double())
    excess = whitened - identity
    if x is not None:
        covered &= is_definite(x, margin)
        pole = symmetric(x.double())
        factor = torch.linalg.cholesky_ex(pole).L
        whitener = torch.linalg.solve_triangular(factor, identity, upper=False)
        excess = symmetric(whitener @ (whitened - pole) @ whitener.mT)
        whitened = symmetric(whitener @ whitened @ whitener.mT)
    mean = _trace(whitened.detach())[:, None, None] / size
    floor = fractions(torch.float64, size).least * mean
    covered &= torch.linalg.cholesky_ex(whitened.detach() - floor * identity).info == 0
    if measure == "airm":
        tangent = _logarithm(whitened, excess, mean, identity)
    else:
        tangent = (_stein if measure == "stein" else _jeffrey)(whitened, excess, identity)
    return tangent if x is None else factor @ tangent @ factor.mT, covered


def _trace(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1).sum(-1)


def _inverse(matrix: Tensor) -> Tensor:
    return torch.linalg.inv_ex(matrix).inverse


def _logarithm(whitened: Tensor, excess: Tensor, mean: Tensor, identity: Tensor) -> Tensor:
    twos = mean.log2().round()
    scaled = whitened / twos.exp2()
    total = torch.zeros_like(scaled)
    for pole, weight in fractions(torch.float64, len(identity)).table.T.tolist():
        total = total.add(_inverse(scaled.add(identity, alpha=pole)), alpha=weight)
    excess = excess.where(twos == 0, scaled - identity)
    return symmetric(excess @ total) + math.log(2) * twos * identity


def _stein(whitened: Tensor, excess: Tensor, identity: Tensor) -> Tensor:
    towards = symmetric(excess @ _inverse(whitened + identity))
    norm = towards.square().sum((-2, -1))
    near = norm < _NEAR
    # Near I, δ² is from how far each Cholesky pivot of I − P² falls short of 1.
    square = towards @ towards * near[:, None, None]
    matrices = torch.stack([identity - square, (whitened + identity) / 2, whitened])
    rest, mean, own = torch.linalg.cholesky_ex(matrices).L
    deficits = square.diagonal(0, -2, -1) + rest.tril(-1).square().sum(-1)
    terms = (mean.diagonal(0, -2, -1).square() / own.diagonal(0, -2, -1)).log()
    squared = terms.where(~near[:, None], (-deficits).log1p() / -2).sum(-1)
    return root_of_ratio(squared, norm, Stein.limit)[:, None, None] * towards


def _jeffrey(whitened: Tensor, excess: Tensor, identity: Tensor) -> Tensor:
    relative = symmetric(excess @ _inverse(whitened))
    towards = relative + excess
    squared = (relative * excess).sum((-2, -1)) / 2
    norm = towards.square().sum((-2, -1))
    # A norm that overflowed would pass for a vector of zero.
    ratio = root_of_ratio(squared, norm, Jeffrey.limit).where(norm.isfinite(), torch.nan)
    return ratio[:, None, None] * towards
