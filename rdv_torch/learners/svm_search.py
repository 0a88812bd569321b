"""The SVM as a learner: standardised inputs, and C and γ chosen by validation AUC."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.compute import Backend, auc
from rdv_torch.errors import InputError
from rdv_torch.learners.base import Labelled, Step, Weights
from rdv_torch.learners.standardiser import Standardiser
from rdv_torch.learners.svm import KernelSVM, Solution

_TENSORS = ("support", "vectors", "weights")


@dataclass
class SvmSearch:
    """A step solves one SVM. γ is each of ``gamma_factors`` over the number of features.

    Most of a solver's time goes on the last digits at large C. So a candidate whose rough solution
    trails the best AUC by more than ``margin`` is left rough; the one kept meets ``tolerance``.
    Without validation data it keeps the first candidate that sorts the training data best.
    """

    costs: Sequence[float] = tuple(2.0**power for power in range(13))
    gamma_factors: Sequence[float] = (0.5, 1.0, 2.0)
    tolerance: float = 1e-3
    margin: float = 0.002
    cache_mb: int = 2048
    backend: Backend = "auto"

    kind: ClassVar[str] = "svm"

    def __post_init__(self) -> None:
        if not all(
            isinstance(grid, Sequence) and grid for grid in (self.costs, self.gamma_factors)
        ):
            raise InputError("learner.costs and learner.gamma_factors must be lists, such as [1,4]")

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        given, labels = validation or train
        self._standardise = Standardiser.fit(*train)
        x = self._standardise(train.x)
        held_out = self._standardise(given)
        gammas = [factor / x.shape[1] for factor in sorted(self.gamma_factors)]
        svm = KernelSVM(tolerance=self.tolerance, cache_mb=self.cache_mb, backend=self.backend)
        best = -1.0
        # Neighbouring candidates often share a solution, which is then scored once.
        last: Solution | None = None
        last_area = 0.0

        def area(candidate: KernelSVM) -> float:
            nonlocal last, last_area
            if candidate.solution is not last:
                scores = candidate.decision_function(held_out)
                last = candidate.solution
                last_area = float(auc(scores, labels))
            return last_area

        def promising(candidate: KernelSVM) -> bool:
            return area(candidate) >= best - self.margin

        for candidate in svm.path(x, train.y, gammas, sorted(self.costs), promising):
            if area(candidate) > best:
                best = area(candidate)
                self._svm = candidate
            yield Step({"C": candidate.C, "gamma": candidate.gamma}, area(candidate))
            if validation is None and best == 1:
                break

    def decision_function(self, x: Tensor) -> Tensor:
        return self._svm.decision_function(self._standardise(x))

    def weights(self) -> Weights:
        assert self._svm.solution is not None
        *tensors, bias, violation, gamma = self._svm.solution
        numbers = torch.tensor([self._svm.C, gamma, bias, violation], dtype=torch.float64)
        solution = dict(zip(_TENSORS, tensors, strict=True))
        return {**self._standardise._asdict(), **solution, "numbers": numbers}

    def restore(self, weights: Weights) -> None:
        cost, gamma, bias, violation = weights["numbers"].tolist()
        support, vectors, shares = (weights[name] for name in _TENSORS)
        solution = Solution(support, vectors, shares, bias, violation, gamma)
        self._standardise = Standardiser(weights["mean"], weights["scale"])
        self._svm = KernelSVM(cost, gamma, backend=self.backend, solution=solution)
