"""The Fréchet mean M, at which the members' tangent vectors cancel: Σ wᵢ Ψ(M, Xᵢ) = 0.

Within this file a batch of sets is flat and in float64: the ``members`` are ``(sets, n, d, d)``,
and their ``weights`` ``(sets, n)`` sum to 1 in each set.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.errors import InputError
from rdv_torch.geometry.batches import checked
from rdv_torch.geometry.measures import Airm
from rdv_torch.geometry.spectral import symmetric, unvec, whiten
from rdv_torch.geometry.vectors import embed_named, rdv

#: Rounding may keep an ill-conditioned set from meeting the tolerance. So the search also stops if
#: it is within the first figure of the mean, and has come no closer for so many rounds.
_ROUGH_TOLERANCE, _PATIENCE = 1e-3, 5
#: Signatures' descriptors take about ten rounds.
_MOST_ROUNDS = 200
#: The cost's curvature is at least 1, and is below this for any matrices that float64 can hold.
_GREATEST_CURVATURE = 50
#: A step follows its geodesic to the second order, which turns back beyond this length.
_LONGEST_STEP = 1.0


def mean(
    matrices: Tensor,
    weights: Tensor | None = None,
    dim: int = -3,
    tolerance: float = 1e-8,
    backend: Backend = "auto",
) -> Tensor:
    """The Fréchet mean: the SPD matrix with the least sum of squared AIRM distances to a set.

    It has first derivatives by the matrices and the weights, whose memory does not grow with the
    length of the search.

    Args:
        matrices: Sets of n SPD matrices, ``(..., n, d, d)`` in float32 or float64.
        weights: How much each member counts, ``(n,)`` or of the shape of the leading axes. They
            need not sum to 1. By default all count alike.
        dim: The axis of the members. ``dim=0`` turns the ``(images, 14, 10, 10)`` of ``describe``
            into a mean for each segment.
        tolerance: The greatest distance from the true mean, as far as rounding allows.
        backend: ``auto`` for the kernels, ``torch`` for the plain form, or ``triton``.

    Returns:
        ``(..., d, d)``, without the axis ``dim``, on the device and in the precision of the input.

    Raises:
        NotPositiveDefiniteError: With the index of the first matrix that is not.
        InputError: A set is empty, the weights do not fit or are negative, or a set is too
            ill-conditioned for its mean to be found.

    Examples:
        >>> import torch
        >>> from rdv_torch.geometry import mean
        >>> mean(torch.stack([torch.eye(2), 9 * torch.eye(2)])).round(decimals=4)
        tensor([[3., 0.],
                [0., 3.]])
    """
    (matrices,) = checked(matrices=matrices).values()
    axis = dim + matrices.ndim if dim < 0 else dim
    if not 0 <= axis < matrices.ndim - 2 or not matrices.shape[axis]:
        raise InputError(
            f"dim must be a leading axis with at least one matrix, and {dim} is none in the shape "
            f"{tuple(matrices.shape)}"
        )
    if not tolerance >= 0:
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}")
    shares = _shares(weights, matrices, axis)
    *batch, count = shares.shape
    shares, size = shares.reshape(-1, count), matrices.shape[-1]
    members = matrices.movedim(axis, -3).reshape(-1, count, size, size).double()

    # The search starts from the log-Euclidean mean. This also refuses what is not definite.
    logarithms = embed_named("matrices", matrices.detach(), Airm(), backend).movedim(axis, -2)
    logarithms = logarithms.reshape(*shares.shape, logarithms.shape[-1]).double()
    root = torch.linalg.matrix_exp(_weighted(logarithms, shares.detach(), size) / 2)
    found = _Mean.apply(members, shares, root @ root.mT, tolerance, backend)
    return found.view(*batch, size, size).to(matrices.dtype)


def _shares(weights: Tensor | None, matrices: Tensor, axis: int) -> Tensor:
    """The weights of every set, with the members' axis last, scaled to sum to 1."""
    leading, count = matrices.shape[:-2], matrices.shape[axis]
    weights = torch.ones(count) if weights is None else weights
    weights = torch.as_tensor(weights, dtype=torch.float64, device=matrices.device)
    if weights.shape == leading:
        weights = weights.movedim(axis, -1)
    elif weights.shape != (count,):
        shapes = f"({count},) or {tuple(leading)}, not {tuple(weights.shape)}"
        raise InputError(f"weights must have the shape {shapes}")
    shares = weights / weights.sum(-1, keepdim=True)
    if not ((weights >= 0) & shares.isfinite()).all():
        raise InputError("weights must be finite and not negative, and not all zero in a set")
    return shares.expand(*leading[:axis], *leading[axis + 1 :], count)


def _weighted(vectors: Tensor, weights: Tensor, size: int) -> Tensor:
    return unvec((weights[:, None] @ vectors)[:, 0], size)


def _pull(pole: Tensor, members: Tensor, weights: Tensor, backend: Backend) -> Tensor:
    """Σ wᵢ Ψ(pole, Xᵢ). Its length at the pole is at least the pole's distance from the mean."""
    tangents = rdv(pole[:, None], members, "airm", "local", backend)
    return _weighted(tangents, weights, pole.shape[-1])


def _inner(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum((-2, -1), keepdim=True)


def _search(
    members: Tensor, weights: Tensor, pole: Tensor, tolerance: float, backend: Backend
) -> Tensor:
    """Gradient descent on the manifold, with Barzilai and Borwein's step sizes.

    Each set stops on its own, so its mean does not depend on the other sets.
    """
    found = torch.empty_like(pole)
    sets = torch.arange(len(pole), device=pole.device)
    step = last_pull = torch.zeros_like(pole)
    closest, stalled = torch.full_like(pole[:, 0, 0], torch.inf), torch.zeros_like(sets)
    for _ in range(_MOST_ROUNDS):
        if not len(sets):
            return found
        tangent = _pull(pole, members, weights, backend)
        factor = torch.linalg.cholesky_ex(pole).L
        half = torch.linalg.solve_triangular(factor, tangent, upper=False)
        pull = torch.linalg.solve_triangular(factor, half.mT, upper=False)  # whitened
        length = pull.norm(dim=(-2, -1))

        change = last_pull - pull
        curvature = (_inner(change, change) / _inner(step, change)).nan_to_num(1, posinf=1)
        rate = 1 / curvature.clamp(1, _GREATEST_CURVATURE)
        rate = rate.minimum(_LONGEST_STEP / length[:, None, None])
        step, last_pull = rate * pull, pull
        # M + S + ½ S M⁻¹ S is definite for any S, and needs no matrix exponential.
        pole = pole + rate * (tangent + rate / 2 * (half.mT @ half))

        stalled = (stalled + 1) * (length >= closest)
        closest = closest.minimum(length)
        done = (length <= tolerance) | ((length <= _ROUGH_TOLERANCE) & (stalled >= _PATIENCE))
        if done.any():
            found[sets[done]] = symmetric(pole[done])
            state = sets, members, weights, pole, step, last_pull, closest, stalled
            sets, members, weights, pole, step, last_pull, closest, stalled = (
                each[~done] for each in state
            )
    raise InputError(
        "the matrices are too ill-conditioned for their mean to be found; add a small multiple of "
        "the identity to them"
    )


class _Mean(torch.autograd.Function):
    """The gradient is that of the condition Σ wᵢ Ψ(M, Xᵢ) = 0, and not of the steps towards it.

    Those would give a wrong one wherever the search starts at the mean, as for diagonal matrices.
    """

    @staticmethod
    def forward(
        ctx: Any, members: Tensor, weights: Tensor, start: Tensor, *settings: Any
    ) -> Tensor:
        ctx.tolerance, ctx.backend = settings
        found = _search(members, weights, start, *settings)
        ctx.save_for_backward(members, weights, found)
        return found

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        members, weights, found = (each.detach() for each in ctx.saved_tensors)
        factor = torch.linalg.cholesky_ex(found).L
        with torch.enable_grad():
            shift = torch.zeros_like(found, requires_grad=True)
            leaves = members.requires_grad_(), weights.requires_grad_()
            pull = whiten(found, _pull(found + factor @ shift @ factor.mT, *leaves, ctx.backend))

        def hessian(direction: Tensor) -> Tensor:
            return -symmetric(torch.autograd.grad(pull, shift, direction, retain_graph=True)[0])

        by_shift = symmetric(factor.mT @ grads[0] @ factor)
        by_pull = _conjugate_gradients(hessian, by_shift, ctx.tolerance)
        return *torch.autograd.grad(pull, leaves, by_pull), None, None, None


def _conjugate_gradients(
    product: Callable[[Tensor], Tensor], target: Tensor, tolerance: float
) -> Tensor:
    """The solution of ``product(solution) = target``, for a positive definite linear map."""
    solution = torch.zeros_like(target)
    residual = direction = target
    squared = _inner(residual, residual)
    enough = tolerance**2 * squared
    for _ in range(_MOST_ROUNDS):
        unsolved = squared > enough
        if not unsolved.any():
            break
        image = product(direction)
        stride = (squared / _inner(direction, image)).where(unsolved, 0)
        solution, residual = solution + stride * direction, residual - stride * image
        squared, before = _inner(residual, residual), squared
        direction = residual + (squared / before).where(unsolved, 0) * direction
    # A slope that has overflowed stays visible, as mixed-precision training relies on that.
    return solution.where(squared.isfinite(), torch.nan)
