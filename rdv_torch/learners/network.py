"""Any ``torch.nn.Module`` as the classifier."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rdv_torch.compute import auc
from rdv_torch.errors import InputError, require_count
from rdv_torch.learners.base import Labelled, Step, Weights, balanced
from rdv_torch.learners.descent import Task, Trainer, train_with
from rdv_torch.learners.standardiser import Standardiser

_ROWS_AT_ONCE = 8192


def perceptron(features: int, hidden: int = 64) -> nn.Module:
    """One hidden layer."""
    return nn.Sequential(nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, 1))


@dataclass
class Network:
    """A module that is trained on the logistic loss, with both classes weighing the same.

    Args:
        module: Makes the module from the number of features; a class will do. The module maps
            standardised rows ``(n, features)`` to log odds, ``(n,)`` or ``(n, 1)``. If it has a
            method ``logs()``, the numbers by name that this returns are logged after each epoch.
        trainer: Runs the descent.
        batch_size: The most rows in one step.
        seed: Of the first weights, the batches and any dropout.

    >>> from rdv_torch.experiment.trainer import LightningTrainer
    >>> data = Labelled.of(torch.tensor([[3.0], [4.0]]), torch.tensor([[0.0], [1.0]]))
    >>> learner = Network(lambda n: nn.Linear(n, 1), LightningTrainer(learning_rate=1.0, epochs=3))
    >>> [step.auc for step in learner.learn(train=data, validation=data)]
    [1.0]
    """

    module: Callable[[int], nn.Module] = perceptron
    trainer: Trainer | None = None
    batch_size: int = 256
    seed: int = 0

    why_no_model: ClassVar[str] = "a model file runs no code, so it cannot hold a network"

    def __post_init__(self) -> None:
        require_count("learner.batch_size", self.batch_size, least=2)

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        self._standardise = Standardiser.fit(*train)
        train = Labelled(self._standardise(train.x), train.y)
        if validation is not None:
            validation = Labelled(self._standardise(validation.x), validation.y)
        with torch.random.fork_rng([train.x.device] if train.x.is_cuda else []):
            torch.manual_seed(self.seed)
            self._module = self.module(train.x.shape[1]).to(train.x.device)
            task = _Classifying(self._module, train, validation, self.batch_size)
            steps = train_with(self.trainer, task)
        yield from steps

    def decision_function(self, x: Tensor) -> Tensor:
        rows = self._standardise(x.reshape(-1, x.shape[-1]))
        return _scores(self._module, rows).view(x.shape[:-1])

    def weights(self) -> Weights:
        learned = {f"module.{name}": value for name, value in self._module.state_dict().items()}
        return self._standardise._asdict() | learned

    def restore(self, weights: Weights) -> None:
        learned = dict(weights)
        self._standardise = Standardiser(learned.pop("mean"), learned.pop("scale"))
        mean = self._standardise.mean
        self._module = self.module(len(mean)).to(mean.device).eval()
        self._module.load_state_dict({n.removeprefix("module."): v for n, v in learned.items()})


class _Classifying(Task):
    def __init__(
        self, module: nn.Module, train: Labelled, validation: Labelled | None, batch_size: int
    ) -> None:
        super().__init__()
        self.module = module
        self.validates = validation is not None
        self._train = train
        self._validation = validation
        self._shares = (balanced(train.y) * len(train.y)).float()
        self._batch_count = -(-len(train.y) // batch_size)

    def batches(self) -> Iterable[Tensor]:
        # Of nearly one size, as batch normalisation fails on a last batch of one row.
        return torch.randperm(len(self._train.y)).tensor_split(self._batch_count)

    def loss(self, batch: Tensor) -> Tensor:
        margins = _log_odds(self.module, self._train.x[batch]) * self._train.y[batch]
        return (softplus(-margins) * self._shares[batch]).mean()

    def auc(self) -> float:
        assert self._validation is not None
        return float(auc(_scores(self.module, self._validation.x), self._validation.y))

    def logs(self) -> dict[str, float]:
        own: dict[str, float] = getattr(self.module, "logs", dict)()
        return {name: float(value) for name, value in own.items()}


def _log_odds(module: nn.Module, rows: Tensor) -> Tensor:
    found = module(rows)
    if found.numel() != len(rows):
        raise InputError(
            f"learner.module must give one number for each row, but it maps {tuple(rows.shape)} "
            f"to {tuple(found.shape)}"
        )
    return found.reshape(-1)


@torch.no_grad()
def _scores(module: nn.Module, rows: Tensor) -> Tensor:
    return torch.cat([_log_odds(module, part) for part in rows.split(_ROWS_AT_ONCE)])
