"""A support vector machine with an RBF kernel and a bias term."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.errors import InputError
from rdv_torch.learners.base import as_labelled, as_vectors
from rdv_torch.learners.dual import BLOCK, DualSolver
from rdv_torch.learners.gram import Gram
from rdv_torch.learners.rbf import weighted_sum

ROUGH_TOLERANCE = 0.1


class Solution(NamedTuple):
    """f(x) = Σ weights · k(x, vectors) + bias. ``support`` indexes the training data."""

    support: Tensor
    vectors: Tensor
    weights: Tensor
    bias: float
    violation: float


@dataclass
class KernelSVM:
    """A support vector machine with the kernel exp(−γ‖a − b‖²).

    It computes on the device and in the precision of ``x``, which it does not rescale.

    Args:
        C: The price of a margin violation.
        gamma: The kernel's γ.
        tolerance: Solving stops when no pair of variables violates the KKT conditions by more.
        cache_mb: The most memory for kernel rows, beside one block of 8,192² values.
        backend: Whether hand-written kernels are used; see ``Backend``.

    >>> x = torch.tensor([[0.0], [1.0], [3.0], [4.0]])
    >>> KernelSVM(C=1.0, gamma=0.5).fit(x, [-1, -1, 1, 1]).decision_function(x).sign()
    tensor([-1., -1.,  1.,  1.])
    """

    C: float = 1.0
    gamma: float = 0.02
    tolerance: float = 1e-3
    cache_mb: int = 2048
    backend: Backend = "auto"
    solution: Solution | None = field(default=None, repr=False, compare=False)

    def fit(self, x: Any, y: Any) -> Self:
        """Learn from ``x`` of shape ``(n, features)`` and ``y`` of +1 and −1."""
        self.solution = next(self.path(x, y, [self.gamma], [self.C])).solution
        return self

    def path(
        self,
        x: Any,
        y: Any,
        gammas: Sequence[float],
        costs: Sequence[float],
        promising: Callable[["KernelSVM"], bool] | None = None,
    ) -> Iterator["KernelSVM"]:
        """A fitted machine for each γ and each C within it: far faster than fitting them apart.

        Machines share their ``solution`` object where nothing changed from one to the next.

        Args:
            x: Vectors ``(n, features)``.
            y: Labels ``(n,)``, +1 and −1.
            gammas: The values of γ.
            costs: The values of C, best in rising order, as each starts from the last solution.
            promising: If given, each machine is first solved to ``ROUGH_TOLERANCE``, and further
                only if this function returns true for it.

        >>> machines = KernelSVM().path([[0.0], [1.0]], [-1, 1], gammas=[0.5], costs=[1, 8])
        >>> [machine.C for machine in machines]
        [1, 8]
        """
        if not all(0 < value < torch.inf for value in (*gammas, *costs, self.tolerance)):
            raise InputError("C, gamma and tolerance must be positive and finite")
        x, y = as_labelled(x, y)
        gram = Gram(x, self.cache_mb * 2**20, BLOCK, self.backend)
        stages = [self.tolerance]
        if promising:
            stages.insert(0, max(ROUGH_TOLERANCE, self.tolerance))
        for gamma in gammas:
            gram.reset(gamma)
            solver = DualSolver(gram, y, self.backend)
            solution = None
            for cost in costs:
                for tolerance in stages:
                    changed = solver.solve(cost, tolerance)
                    if changed or solution is None or solution.bias != solver.bias:
                        solution = _solution(solver, x)
                    model = replace(
                        self, C=cost, gamma=gamma, tolerance=tolerance, solution=solution
                    )
                    if promising and not promising(model):
                        break
                yield model

    def decision_function(self, x: Any) -> Tensor:
        """``(..., features)`` to ``(...)``; positive means +1."""
        if self.solution is None:
            raise InputError("this KernelSVM is not fitted yet; call fit first")
        _, vectors, weights, bias, _ = self.solution
        x = as_vectors(x, vectors.shape[1]).to(vectors)
        sums = weighted_sum(x.reshape(-1, x.shape[-1]), vectors, weights, self.gamma, self.backend)
        return sums.reshape(x.shape[:-1]) + bias


def _solution(solver: DualSolver, x: Tensor) -> Solution:
    support = solver.beta.nonzero()[:, 0]
    weights = solver.beta[support].to(x.dtype)
    return Solution(support, x[support], weights, solver.bias, solver.violation)
