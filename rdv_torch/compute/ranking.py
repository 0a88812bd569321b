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
    on_cpu = scores.device.type == "cpu"  # where NumPy sorts five times as fast
    order = torch.from_numpy(scores.numpy(force=True).argsort()) if on_cpu else scores.argsort()
    ordered = scores[order]
    positive = labels[order] > 0
    places = torch.arange(len(scores), device=scores.device)
    first_tied = (places * (ordered != ordered.roll(1))).cummax(0).values
    tied = torch.zeros_like(places).scatter_add_(0, first_tied, torch.ones_like(places))
    doubled_ranks = 2 * first_tied + tied[first_tied]
    positives = positive.sum().double()
    negatives = len(scores) - positives
    return ((doubled_ranks * positive).sum() - positives.square()) / (2 * positives * negatives)
