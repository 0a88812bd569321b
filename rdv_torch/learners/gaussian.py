"""Generative learners, and the rule that needs no learning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.learners.base import Labelled, Step, Weights, validated

#: A feature's variance is at least this share of the mean variance, as a few samples can agree.
_FLOOR = 0.05
_TINY = 1e-12


def _variance(x: Tensor) -> Tensor:
    variance = x.var(0, correction=0)
    return variance.clamp(min=_FLOOR * variance.mean()) + _TINY


@dataclass
class OneClass:
    """Independent Gaussians of the positives alone. The score is minus the mean deviation.

    Among dissimilarities only an excess counts against a sample; ``two_sided`` is for features.
    """

    two_sided: bool = False

    kind: ClassVar[str] = "one_class"

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        genuine = train.x[train.y > 0]
        self._mean = genuine.mean(0)
        self._spread = _variance(genuine).sqrt()
        yield from validated(self, validation)

    def decision_function(self, x: Tensor) -> Tensor:
        deviation = (x - self._mean) / self._spread
        return -(deviation.abs() if self.two_sided else deviation).mean(-1)

    def weights(self) -> Weights:
        return {"mean": self._mean, "spread": self._spread}

    def restore(self, weights: Weights) -> None:
        self._mean = weights["mean"]
        self._spread = weights["spread"]


@dataclass
class Gaussian:
    """The log likelihood ratio of two classes of independent Gaussians, over the feature count.

    The classes share each variance, so that a sample never gains by lying farther out.
    """

    kind: ClassVar[str] = "gaussian"

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        genuine = train.x[train.y > 0]
        forged = train.x[train.y < 0]
        variance = (_variance(genuine) + _variance(forged)) / 2
        self._slopes = (genuine.mean(0) - forged.mean(0)) / variance
        self._middle = (genuine.mean(0) + forged.mean(0)) / 2
        yield from validated(self, validation)

    def decision_function(self, x: Tensor) -> Tensor:
        return ((x - self._middle) * self._slopes).mean(-1)

    def weights(self) -> Weights:
        return {"slopes": self._slopes, "middle": self._middle}

    def restore(self, weights: Weights) -> None:
        self._slopes = weights["slopes"]
        self._middle = weights["middle"]


@dataclass
class Nearness:
    """Learns nothing: the score of a distance d is −log d."""

    kind: ClassVar[str] = "nearness"

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        return iter(())

    def decision_function(self, x: Tensor) -> Tensor:
        return -x[..., 0].clamp(min=torch.finfo().eps).log()

    def weights(self) -> Weights:
        return {}

    def restore(self, weights: Weights) -> None:
        """There is nothing to restore."""
