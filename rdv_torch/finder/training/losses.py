"""How far the network's answers are from an example's."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import generalized_box_iou_loss

from rdv_torch.finder.detector import CELL, Detections, cell_centres
from rdv_torch.finder.training.examples import DetectorBatch, LifterBatch

#: The spread of the bump at a signature's centre, as a share of its box's sides.
_SPREAD = 0.13
#: The cells above this height on the bump learn the box.
_NEAR_CENTRE = 0.1
#: The cells in a middling bump. A smaller one's cells count for more, or close-ups would outweigh
#: the small signatures of whole pages.
_TYPICAL_BUMP = 12
#: A cell far from any signature counts this many times as much as a middling bump's.
_EMPTY_WEIGHT = 1.5
#: About the weight of the ink of one small signature.
_LITTLE_INK = 1500
#: How much the detector's other losses count, beside that of its boxes.
_CENTRES_WEIGHT, _INITIALS_WEIGHT = 2.0, 0.2
#: How much the small scenes, the wide ones and the glance count in the second stage.
_SHARES = (1.0, 0.6, 0.4)


def of_detector(
    detector: Callable[[Tensor], Detections], batch: DetectorBatch
) -> dict[str, Tensor]:
    """The focal loss of the ``centres``, 1 − GIoU of the ``boxes``, and entropy of ``initials``."""
    seen = detector(batch.images)
    _, rows, columns = seen.centres.shape
    cells = cell_centres(rows, columns, seen.centres.device)
    targets = (_targets(cells, labels) for labels in batch.labels)
    bumps, labels, counted, votes = map(torch.stack, zip(*targets, strict=True))
    marks, voting = votes.sum().clamp(min=1), votes > 0
    focus = (seen.centres.sigmoid() - bumps).square()
    centres = (cross_entropy(seen.centres, bumps, reduction="none") * focus * counted).sum()
    misses = generalized_box_iou_loss(seen.boxes[voting], labels[voting][:, :4])
    initials = cross_entropy(seen.initials, labels[..., 5], votes, reduction="sum")
    return {
        "centres": _CENTRES_WEIGHT * centres * _EMPTY_WEIGHT / (_TYPICAL_BUMP * marks),
        "boxes": (misses * votes[voting]).sum() / marks,
        "initials": _INITIALS_WEIGHT * initials / marks,
    }


def on_pages(detector: nn.Module, batches: Sequence[DetectorBatch]) -> dict[str, Tensor]:
    """For small scenes, wide ones and a glance, whose statistics differ. Normalisation is fixed."""
    detector.eval()
    each = [of_detector(detector, batch) for batch in batches]
    return {
        name: torch.stack([w * own[name] for w, own in zip(_SHARES, each, strict=True)]).sum()
        for name in each[0]
    }


def of_lifter(lifter: Callable[[Tensor, Tensor], Tensor], batch: LifterBatch) -> dict[str, Tensor]:
    """The entropy of the ``ink``. An image with little counts nearly as much as a crowded one."""
    weight = batch.weight / (batch.weight.sum((1, 2), keepdim=True) + _LITTLE_INK)
    ink = cross_entropy(lifter(batch.images, batch.inside), batch.share, weight, reduction="sum")
    return {"ink": ink / weight.sum().clamp(min=1e-3)}


def _targets(cells: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: the bump's height, the label of its mark, and its weights for the two."""
    bumps, votes = cells.new_zeros(2, *cells.shape[:2])
    owners, counted = cells.new_zeros(*cells.shape[:2], 6), torch.ones_like(bumps)
    for label in labels:
        box, whole = label[:4], label[4]
        if not whole:
            counted *= ((cells < box[:2]) | (cells > box[2:])).any(-1)
            continue
        spread = (_SPREAD * (box[2:] - box[:2])).clamp(min=0.7 * CELL)
        bump = (-((cells - (box[:2] + box[2:]) / 2) / spread).square().sum(-1) / 2).exp()
        bump /= bump.max()
        own = (bump > bumps) & (bump > _NEAR_CENTRE)
        owners[own], votes[own] = label, bump[own] / bump[own].sum()
        counted[own] = (_TYPICAL_BUMP / bump.sum()).sqrt() / _EMPTY_WEIGHT
        bumps = bumps.maximum(bump)
    return bumps, owners, counted, votes
