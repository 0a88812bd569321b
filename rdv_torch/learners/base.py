"""What all learners share: their interface, and the checks of their input."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from rdv_torch.compute import auc
from rdv_torch.errors import InputError

#: What was learned, by name.
Weights = dict[str, Tensor]


class Labelled(NamedTuple):
    """Vectors ``x`` of shape ``(n, features)`` and their labels ``y``, +1 or −1."""

    x: Tensor
    y: Tensor

    @classmethod
    def of(cls, positives: Tensor, negatives: Tensor) -> "Labelled":
        labels = torch.ones(len(positives) + len(negatives), dtype=torch.long)
        labels[len(positives) :] = -1
        return cls(torch.cat([positives, negatives]), labels.to(positives.device))


class Step(NamedTuple):
    """One unit of learning, and its AUC on validation data. The best ``candidate`` is kept.

    Each of the ``parameters``, which may be any numbers worth a curve, goes to TensorBoard.
    """

    parameters: dict[str, float]
    auc: float
    candidate: bool = True


class Learner(Protocol):
    """A classifier of vectors. Any class with these methods will do.

    It raises an ``InputError`` for data that it cannot learn from.

    Examples:
        >>> from rdv_torch.learners import Gaussian, Labelled
        >>> data = Labelled.of(torch.tensor([[3.0], [4.0]]), torch.tensor([[0.0], [1.0]]))
        >>> learner, restored = Gaussian(), Gaussian()
        >>> [step.auc for step in learner.learn(train=data, validation=data)]
        [1.0]
        >>> restored.restore(learner.weights())
        >>> restored.decision_function(torch.tensor([[0.5], [3.5]])).sign()
        tensor([-1.,  1.])
    """

    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        """Try candidates, and keep the best. Nothing is learned until the steps are iterated.

        It must not change its attributes in place, as shallow clones of one learner learn apart.

        Args:
            train: Vectors ``x``, ``(n, features)``, and their labels ``y``, ``(n,)``, +1 or −1.
            validation: Other vectors to choose on, or None where there are none to spare.

        Yields:
            A ``Step`` for each candidate, with its ``parameters`` and its validation ``auc``.
        """

    def decision_function(self, x: Tensor) -> Tensor:
        """Score vectors.

        Args:
            x: Vectors ``(..., features)``.

        Returns:
            Scores ``(...)``. Higher means +1.
        """

    def weights(self) -> Weights:
        """Give what was learned.

        Returns:
            Tensors by name.
        """

    def restore(self, weights: Weights) -> None:
        """Take the place of ``learn``.

        Args:
            weights: What ``weights`` gave.
        """


def validated(learner: Learner, validation: Labelled | None) -> Iterator[Step]:
    """The one step of a learner that has no candidates to choose from."""
    if validation is not None:
        yield Step({}, float(auc(learner.decision_function(validation.x), validation.y)))


def balanced(y: Tensor) -> Tensor:
    """Float64 weights that give each class one half."""
    positives = (y > 0).sum().double()
    return 0.5 / positives.where(y > 0, len(y) - positives)


def as_vectors(x: Any, features: int | None = None) -> Tensor:
    """``x`` as a float tensor, checked to be finite and ``features`` wide."""
    x = torch.as_tensor(x).detach()
    x = x if x.dtype in (torch.float32, torch.float64) else x.float()
    if features is not None and x.shape[-1:] != (features,):
        raise InputError(f"x must have {features} features as in fitting, not {tuple(x.shape)}")
    # The sum is the quick test, but finite values can overflow it.
    if not x.sum().isfinite() and not x.isfinite().all():
        first = x.isfinite().logical_not().nonzero()[0]
        raise InputError(f"x{first.tolist()} is NaN or infinite")
    return x


def as_labelled(x: Any, y: Any) -> Labelled:
    """Check a user's training data."""
    x = as_vectors(x)
    y = torch.as_tensor(y, device=x.device)
    if x.ndim != 2 or y.shape != x.shape[:1]:
        found = f"{tuple(x.shape)} and {tuple(y.shape)}"
        raise InputError(f"x must have shape (n, features) and y shape (n,), not {found}")
    if y.unique().tolist() != [-1, 1]:
        raise InputError(f"y must hold both +1 and -1 and nothing else, not {y.unique().tolist()}")
    return Labelled(x, y)
