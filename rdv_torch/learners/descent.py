"""Learning by gradient descent: what is to be trained, and the interface of what trains it.

The trainer is handed in from outside, so that nothing that verifies imports Lightning.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Protocol

from torch import Tensor, nn

from rdv_torch.errors import InputError
from rdv_torch.learners.base import Step


class Task(nn.Module, ABC):
    """Parameters, the batches that they learn from, and the way to judge them."""

    #: Whether there are validation data. Without them the last epoch is kept.
    validates = True

    @abstractmethod
    def batches(self) -> Iterable[Any]:
        """Those of one epoch. Each call draws them anew."""

    @abstractmethod
    def loss(self, batch: Any) -> Tensor:
        """The scalar to be minimised."""

    @abstractmethod
    def auc(self) -> float:
        """On the validation data."""

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """For the optimiser. By default all parameters move at the one ``learning_rate``."""
        return [{"params": list(self.parameters()), "lr": learning_rate}]

    def logs(self) -> dict[str, float]:
        """Whatever else is worth a curve, asked for after each epoch."""
        return {}


class Trainer(Protocol):
    """Such as ``rdv_torch.experiment.trainer.LightningTrainer``."""

    def train(self, task: Task) -> Step | None:
        """Leave ``task`` as it was at its best epoch, and return that epoch if it was validated."""


def train_with(trainer: Trainer | None, task: Task) -> list[Step]:
    """The steps that a ``learn`` or a ``fit`` yields for one descent."""
    if trainer is None:
        raise InputError(
            "learning by gradient descent needs a trainer; pass "
            "trainer=rdv_torch.experiment.trainer.LightningTrainer()"
        )
    best = trainer.train(task)
    task.eval()
    return [best] if best else []
