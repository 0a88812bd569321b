"""Logistic regression with a ridge, by Newton's method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from rdv_torch.errors import InputError
from rdv_torch.learners.base import Labelled, Step, Weights, balanced, validated
from rdv_torch.learners.standardiser import Standardiser

_TOLERANCE = 1e-9
_MAX_FEATURES = 4096


@dataclass
class Logistic:
    """A linear model of the standardised ``sign(x) · |x| ** power``; the score is the log odds.

    It minimises the mean loss, with both classes weighing the same, plus ``ridge`` · ‖w‖² / 2.
    """

    ridge: float = 1e-4
    power: float = 0.5

    kind: ClassVar[str] = "logistic"

    def __post_init__(self) -> None:
        if not (self.ridge > 0 and self.power > 0):
            raise InputError("learner.ridge and learner.power must be above 0")

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        if train.x.shape[1] > _MAX_FEATURES:
            raise InputError(
                f"logistic regression takes at most {_MAX_FEATURES} features, not "
                f"{train.x.shape[1]}; set selection.features, or use learner=stumps"
            )
        x = self._bent(train.x)
        standardise = Standardiser.fit(x, train.y)
        solution = newton(standardise(x), train.y, self.ridge).to(x)
        self._slopes = solution[:-1] * standardise.scale
        self._bias = solution[-1] - self._slopes @ standardise.mean
        yield from validated(self, validation)

    def decision_function(self, x: Tensor) -> Tensor:
        return self._bent(x) @ self._slopes + self._bias

    def weights(self) -> Weights:
        return {"slopes": self._slopes, "bias": self._bias}

    def restore(self, weights: Weights) -> None:
        self._slopes = weights["slopes"]
        self._bias = weights["bias"]

    def _bent(self, x: Tensor) -> Tensor:
        return x.abs().pow_(self.power).copysign_(x)


def newton(x: Tensor, y: Tensor, ridge: float) -> Tensor:
    """The float64 slopes, followed by the bias, which the ridge leaves free."""
    signed = pad(x.double(), (0, 1), value=1) * y[:, None]
    shares = balanced(y)
    penalty = pad(signed.new_full((x.shape[1],), ridge), (0, 1), value=1e-12)

    def loss(solution: Tensor) -> Tensor:
        return shares @ softplus(-signed @ solution) + penalty @ solution.square() / 2

    solution = torch.zeros_like(penalty)
    while True:
        wrong = (-signed @ solution).sigmoid()
        slope = penalty * solution - (shares * wrong) @ signed
        curvature = signed.T * (shares * wrong * (1 - wrong)) @ signed + penalty.diag()
        step = torch.linalg.solve(curvature, slope)
        before = loss(solution)
        if not slope @ step > _TOLERANCE:
            return solution
        while loss(solution - step) > before:
            step /= 2
        solution = solution - step
