"""How well the boxes that were found agree with the labelled ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import box_iou

from rdv_torch.finder.finding import Find

#: A find is right if this share of its union with a labelled box lies in both.
RIGHT_OVERLAP = 0.5


def average_precision(found: Sequence[Sequence[Find]], labelled: Sequence[np.ndarray]) -> float:
    """AP50 over pages, as PASCAL VOC defines it: each labelled box can be found once.

    >>> finds = [Find(np.array([0, 0, 9, 9]), 0.9), Find(np.array([50, 0, 59, 9]), 0.8)]
    >>> average_precision([finds], [np.array([[50, 0, 60, 10]])])
    0.5
    """
    rows = [row for page in zip(found, labelled, strict=True) for row in _judged(*page)]
    right = np.array([is_right for _, is_right in sorted(rows, key=lambda row: -row[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[right].sum() / max(1, sum(map(len, labelled))))


def _judged(finds: Sequence[Find], boxes: np.ndarray) -> list[tuple[float, bool]]:
    """Each find's confidence, and whether it is right."""
    rows, unclaimed = [], torch.tensor(boxes, dtype=torch.float32)
    for find in sorted(finds, key=lambda find: -find.confidence):
        overlaps = box_iou(torch.tensor(find.box).float()[None], unclaimed)[0]
        is_right = bool((overlaps >= RIGHT_OVERLAP).any())
        if is_right:
            unclaimed = unclaimed[torch.arange(len(unclaimed)) != overlaps.argmax()]
        rows.append((find.confidence, is_right))
    return rows
