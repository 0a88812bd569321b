"""A support vector machine with an RBF kernel and a bias term."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from rdv_torch.compute import Backend, send
from rdv_torch.errors import InputError
from rdv_torch.learners.base import as_labelled, as_vectors
from rdv_torch.learners.dual import BLOCK, DualSolver
from rdv_torch.learners.estimator import Classifier, as_array, as_tensor, two_classes
from rdv_torch.learners.gram import gram_for
from rdv_torch.learners.rbf import weighted_sum

ROUGH_TOLERANCE = 0.1
#: Rounding in float32 moves a decision by a few 1e-7 of the norm of the weights: here by 0.005.
_FLOAT32_NORM = 2e4


class Solution(NamedTuple):
    """f(x) = Σ weights · k(x, vectors) + bias. ``support`` indexes the training data."""

    support: Tensor
    vectors: Tensor
    weights: Tensor
    bias: float
    violation: float
    gamma: float


@dataclass
class KernelSVM(Classifier):
    """A support vector machine with the kernel exp(−γ‖a − b‖²).

    It computes on the device and in the precision of ``x``, which it does not rescale. Only where
    a large C would magnify float32's rounding does it go over to float64. It takes tensors or
    arrays and any two labels, and works in scikit-learn's ``Pipeline`` and ``GridSearchCV``.

    Args:
        C: The price of a margin violation.
        gamma: The kernel's γ.
        tolerance: Solving stops when no pair of variables violates the KKT conditions by more.
        cache_mb: The most memory for kernel rows, beside one block of 8,192² values.
        backend: ``auto`` uses the hand-written CPU kernels, ``triton`` the CUDA ones too, and
            ``torch`` none.
        solution: What ``fit`` found. Leave it out.

    Attributes:
        classes_: After ``fit``, the two labels in rising order.

    Examples:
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
        """Learn from labelled vectors.

        Args:
            x: Vectors ``(n, features)``.
            y: Labels ``(n,)``, of two kinds.

        Returns:
            This machine.

        Raises:
            InputError: The shapes do not fit, ``x`` is not finite, ``y`` has not exactly two kinds
                of label, or a setting is not positive.

        Examples:
            >>> svm = KernelSVM(gamma=0.5).fit([[0], [4]], ["forged", "genuine"])
            >>> svm.classes_.tolist()
            ['forged', 'genuine']
        """
        fitted = next(self.path(x, y, [self.gamma], [self.C]))
        self.solution, self.classes_ = fitted.solution, fitted.classes_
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
            y: Labels ``(n,)``, of two kinds.
            gammas: The values of γ.
            costs: The values of C, best in rising order, as each starts from the last solution.
            promising: If given, each machine is first solved to ``ROUGH_TOLERANCE``, and further
                only if this function returns true for it.

        Yields:
            The machines, with C changing fastest.

        Raises:
            InputError: As in ``fit``.

        Examples:
            >>> machines = KernelSVM().path([[0.0], [1.0]], [-1, 1], gammas=[0.5], costs=[1, 8])
            >>> [machine.C for machine in machines]
            [1, 8]
        """
        settings = (*gammas, *costs, self.tolerance)
        if not all(isinstance(value, Real) and 0 < float(value) < torch.inf for value in settings):
            raise InputError("C, gamma and tolerance must be positive and finite numbers")
        classes, signs = two_classes(y)
        x, signs = as_labelled(as_tensor(x), signs)
        gram = gram_for(x, self.cache_mb * 2**20, BLOCK, self.backend)
        stages = [self.tolerance]
        if promising:
            stages.insert(0, max(ROUGH_TOLERANCE, self.tolerance))
        for gamma in gammas:
            gram.reset(gamma)
            solver = DualSolver(gram, signs, self.backend)
            solution = None
            for cost in costs:
                for tolerance in stages:
                    changed = solver.solve(cost, tolerance)
                    if x.dtype == torch.float32 and _needs_float64(solver, cost, tolerance):
                        x = x.double()
                        gram = gram_for(x, self.cache_mb * 2**20, BLOCK, self.backend)
                        gram.reset(gamma)
                        solver.take_kernel(gram)
                        solver.solve(cost, tolerance)
                        changed = True
                    if changed or solution is None or solution.bias != solver.bias:
                        solution = _solution(solver, x, gamma)
                    model = replace(
                        self, C=cost, gamma=gamma, tolerance=tolerance, solution=solution
                    )
                    model.classes_ = classes
                    if promising and not promising(model):
                        break
                yield model

    def decision_function(self, x: Any) -> Any:
        """Score vectors.

        Args:
            x: Vectors ``(..., features)``.

        Returns:
            Scores ``(...)``, as a tensor if ``x`` is one. Positive means the greater of the two
            labels.

        Raises:
            InputError: It is not fitted, or ``x`` has another width or is not finite.

        Examples:
            >>> svm = KernelSVM(gamma=0.5).fit([[0], [4]], ["forged", "genuine"])
            >>> (svm.decision_function([[1], [3]]) > 0).tolist()
            [False, True]
        """
        if self.solution is None:
            raise InputError("this KernelSVM is not fitted yet; call fit first")
        _, vectors, weights, bias, _, gamma = self.solution
        given = as_vectors(as_tensor(x), vectors.shape[1])
        rows = given.to(vectors).reshape(-1, vectors.shape[1])
        sums = weighted_sum(rows, vectors, weights, gamma, self.backend)
        scores = (sums.reshape(given.shape[:-1]) + bias).to(given.dtype)
        return scores if isinstance(x, Tensor) else as_array(scores)

    @property
    def n_features_in_(self) -> int:
        """The width of the vectors that it was fitted on."""
        if self.solution is None:
            raise AttributeError("this KernelSVM is not fitted yet")
        return self.solution.vectors.shape[1]


def _needs_float64(solver: DualSolver, cost: float, tolerance: float) -> bool:
    """Whether rounding a weight of size C nears the tolerance, and such weights are in use."""
    return 2 * cost * torch.finfo(torch.float32).eps > tolerance and bool(
        solver.beta.norm() > _FLOAT32_NORM
    )


def _solution(solver: DualSolver, x: Tensor, gamma: float) -> Solution:
    support = solver.beta.nonzero()[:, 0]
    weights = send(solver.beta[support].to(x.dtype), x.device)
    support = send(support, x.device)
    return Solution(support, x[support], weights, solver.bias, solver.violation, gamma)
