"""Gentle AdaBoost on decision stumps (Friedman, Hastie and Tibshirani 2000)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rdv_torch.compute import Backend, auc, uses_cpu_kernels
from rdv_torch.errors import require_count
from rdv_torch.learners import splits, splits_cpu
from rdv_torch.learners.base import Labelled, Step, Weights, as_labelled, as_vectors, balanced


class Stumps(NamedTuple):
    """Stump t gives ``above[t]`` where ``x[feature[t]] > threshold[t]``, else ``below[t]``."""

    feature: Tensor
    threshold: Tensor
    below: Tensor
    above: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        exceeds = (x[..., self.feature] > self.threshold).to(self.above.dtype)
        return exceeds @ (self.above - self.below) + self.below.sum()


@dataclass
class BoostedStumps:
    """A step adds one stump. Stops after ``patience`` rounds without a better validation AUC.

    Without validation data all ``rounds`` are kept, and steps report the training AUC. Without
    ``reuse`` a feature serves once: on a few samples, one feature could else decide alone.
    """

    rounds: int = 2000
    patience: int = 100
    reuse: bool = True
    backend: Backend = "auto"

    kind: ClassVar[str] = "stumps"

    def __post_init__(self) -> None:
        require_count("learner.rounds", self.rounds)
        require_count("learner.patience", self.patience)

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        grown: list[Stumps] = []
        x, y = validation or train
        scores = torch.zeros(len(y), dtype=torch.float64, device=y.device)
        best = -1.0
        kept = 0
        for stump in self._boost(*as_labelled(*train)):
            grown.append(stump)
            scores += stump(x)
            area = float(auc(scores, y))
            if area > best or validation is None:
                best = area
                kept = len(grown)
            yield Step({"round": len(grown)}, area)
            if len(grown) >= min(self.rounds, kept + self.patience):
                break
        self._features = train.x.shape[1]
        columns = zip(*grown[:kept], strict=True)
        self.stumps = Stumps(*map(torch.cat, columns))

    def _boost(self, x: Tensor, y: Tensor) -> Iterator[Stumps]:
        if uses_cpu_kernels(self.backend, x.device):
            binned = splits.bin_features(x, y, splits_cpu.encode)
            best_split = splits_cpu.Search(binned).best_split
        else:
            binned = splits.bin_features(x, y, splits.encode)
            best_split = partial(splits.best_split, binned)
        sign = y[binned.order].double()
        weights = balanced(sign)
        used = torch.zeros(x.shape[1], dtype=torch.bool, device=x.device)
        for _ in range(self.rounds if self.reuse else x.shape[1]):
            feature, last_bin = best_split(weights, used)
            used[feature] = not self.reuse
            exceeds = binned.codes[feature][0] > last_bin
            sides = torch.stack([~exceeds, exceeds]) * weights
            below, above = (sides @ sign / sides.sum(-1)).nan_to_num(0).split(1)
            yield Stumps(feature, binned.edges[feature, last_bin], below, above)
            weights = weights * (-sign * above.where(exceeds, below)).exp()
            weights /= weights.sum()

    def decision_function(self, x: Tensor) -> Tensor:
        x = as_vectors(x, self._features)
        rows = x.reshape(-1, self._features).split(max(1, 2**20 // len(self.stumps.feature)))
        return torch.cat([self.stumps(part) for part in rows]).reshape(x.shape[:-1])

    def weights(self) -> Weights:
        return {**self.stumps._asdict(), "features": torch.tensor(self._features)}

    def restore(self, weights: Weights) -> None:
        self.stumps = Stumps(*(weights[name] for name in Stumps._fields))
        self._features = int(weights["features"])
