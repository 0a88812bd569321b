"""How well scores rank two classes."""

import torch
from torch import Tensor


def auc(scores: Tensor, labels: Tensor) -> Tensor:
    """The chance that a positive outscores a negative, with ties counting half.

    Args:
        scores: ``(n,)``.
        labels: ``(n,)``, above zero or true for the positives.

    >>> auc(torch.tensor([0.1, 0.4, 0.4, 0.8]), torch.tensor([-1, -1, 1, 1])).item()
    0.875
    """
    ordered, order = scores.sort()
    positive = labels[order] > 0
    doubled_ranks = sum(torch.searchsorted(ordered, ordered, right=side) for side in (False, True))
    positives = positive.sum().double()
    negatives = len(scores) - positives
    return ((doubled_ranks * positive).sum() - positives.square()) / (2 * positives * negatives)
