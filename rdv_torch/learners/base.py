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
    """One unit of learning, and its AUC on validation data. The best ``candidate`` is kept."""

    parameters: dict[str, float]
    auc: float
    candidate: bool = True


class Learner(Protocol):
    def learn(self, train: Labelled, validation: Labelled | None) -> Iterator[Step]:
        """Try candidates one step at a time. A copy learns without changing its original."""

    def decision_function(self, x: Tensor) -> Tensor:
        """``(..., features)`` to ``(...)``; higher means +1."""

    def weights(self) -> Weights: ...

    def restore(self, weights: Weights) -> None:
        """Take the place of ``learn``."""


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
    if x.numel() and not x.sum().isfinite() and not x.isfinite().all():
        raise InputError(f"x{x.isfinite().logical_not().nonzero()[0].tolist()} is NaN or infinite")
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
