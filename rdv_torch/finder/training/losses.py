"""How far the network's answers are from an example's."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import generalized_box_iou_loss

from rdv_torch.finder.network import CELL, Seen, cell_centres
from rdv_torch.finder.training.examples import Batch

#: The spread of the bump at a signature's centre, as a share of its box's sides.
_SPREAD = 0.13
#: The cells above this height on the bump learn the box.
_NEAR_CENTRE = 0.1
#: The cells in a middling bump. A smaller one's cells count for more, or close-ups would outweigh
#: the small signatures of whole pages.
_TYPICAL_BUMP = 30
#: A cell far from any signature counts this many times as much as a middling bump's.
_EMPTY_WEIGHT = 2.5
#: About the weight of the ink of one small signature.
_LITTLE_INK = 1500


def losses(seen: Seen, batch: Batch) -> dict[str, Tensor]:
    """The focal loss of the ``centres``, 1 − GIoU of the ``boxes``, and the ``ink``'s entropy."""
    _, rows, columns = seen.centres.shape
    cells = cell_centres(rows, columns, seen.centres.device)
    bumps, boxes, counted, votes = map(
        torch.stack, zip(*(_targets(cells, own) for own in batch.boxes), strict=True)
    )
    signatures = votes.sum().clamp(min=1)
    focus = (seen.centres.sigmoid() - bumps).square()
    centres = (cross_entropy(seen.centres, bumps, reduction="none") * focus * counted).sum()
    voting = votes > 0
    misses = generalized_box_iou_loss(seen.boxes[voting], boxes[voting])
    assert seen.handwriting is not None
    # An image with little ink counts for nearly as much as a crowded one.
    weight = batch.weight / (batch.weight.sum((1, 2), keepdim=True) + _LITTLE_INK)
    ink = cross_entropy(seen.handwriting, batch.share, weight, reduction="sum")
    return {
        "centres": centres * _EMPTY_WEIGHT / (_TYPICAL_BUMP * signatures),
        "boxes": (misses * votes[voting]).sum() / signatures,
        "ink": ink / weight.sum().clamp(min=1e-3),
    }


def _targets(cells: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: the bump's height, the box, and its weights for the two."""
    bumps, votes = cells.new_zeros(2, *cells.shape[:2])
    boxes, counted = cells.new_zeros(*cells.shape[:2], 4), torch.ones_like(bumps)
    for label in labels:
        box, whole = label[:4], label[4]
        if not whole:
            counted *= ((cells < box[:2]) | (cells > box[2:])).any(-1)
            continue
        spread = (_SPREAD * (box[2:] - box[:2])).clamp(min=0.7 * CELL)
        bump = (-((cells - (box[:2] + box[2:]) / 2) / spread).square().sum(-1) / 2).exp()
        bump /= bump.max()
        own = (bump > bumps) & (bump > _NEAR_CENTRE)
        boxes[own], votes[own] = box, bump[own] / bump[own].sum()
        counted[own] = (_TYPICAL_BUMP / bump.sum()).sqrt() / _EMPTY_WEIGHT
        bumps = bumps.maximum(bump)
    return bumps, boxes, counted, votes
