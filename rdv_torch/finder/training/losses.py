"""How far the network's answers are from an example's."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import generalized_box_iou_loss
from torchvision.transforms.v2.functional import rgb_to_grayscale

from rdv_torch.finder.detector import CELL, Detections, cell_centres
from rdv_torch.finder.layers import paper_of
from rdv_torch.finder.training.examples import DetectorBatch, LifterBatch

#: The spread of the bump at a signature's centre, as a share of its box's sides.
_SPREAD = 0.13
#: The cells above this height on the bump learn the box.
_NEAR_CENTRE = 0.1
#: All cells above this height are to be fully confident, as nobody knows a centre to the pixel.
_CENTRAL = 0.55
#: The cells in a middling bump. A smaller one's cells count for more, or close-ups would outweigh
#: the small signatures of whole pages.
_TYPICAL_BUMP = 12
#: A cell far from any signature counts this many times as much as a middling bump's.
_EMPTY_WEIGHT = 1.5
#: How much the detector's other losses count, beside that of its boxes.
_CENTRES_WEIGHT, _INITIALS_WEIGHT = 2.0, 0.2

#: About the weight of the ink of one small signature.
_LITTLE_INK = 1500
#: Ink counts in full within about this many pixels of the signature, and else by this weight.
_NEARBY, _FAR_WEIGHT = 16, 0.12


class _Targets(NamedTuple):
    """For each cell of each image."""

    #: How central it is to a mark, from 0 to 1.
    centrality: Tensor
    #: The label of that mark.
    labels: Tensor
    #: How much its confidence counts, and how much its box. A mark's ``votes`` sum to 1.
    weights: Tensor
    votes: Tensor


def of_detector(
    detector: Callable[[Tensor], Detections], batch: DetectorBatch
) -> dict[str, Tensor]:
    """The focal loss of the ``centres``, 1 − GIoU of the ``boxes``, and entropy of ``initials``.

    A central cell's confidence is to be the overlap of its box with the right one, as in the
    quality focal loss of Li et al. (2020).
    """
    seen = detector(batch.images)
    _, rows, columns = seen.centres.shape
    centrality, labels, weights, votes = _targets(
        cell_centres(rows, columns, seen.centres.device), batch.labels
    )
    marks = votes.sum().clamp(min=1)
    misses = generalized_box_iou_loss(seen.boxes, labels[..., :4])
    wanted = centrality * (1 - misses.detach()).clamp(min=0)
    focus = (seen.centres.sigmoid() - wanted).square()
    centres = (cross_entropy(seen.centres, wanted, reduction="none") * focus * weights).sum()
    initials = cross_entropy(seen.initials, labels[..., 5], votes, reduction="sum")
    return {
        "centres": _CENTRES_WEIGHT * centres / (_TYPICAL_BUMP * marks),
        "boxes": (misses * votes).sum() / marks,
        "initials": _INITIALS_WEIGHT * initials / marks,
    }


def of_lifter(lifter: Callable[[Tensor, Tensor], Tensor], batch: LifterBatch) -> dict[str, Tensor]:
    """The entropy of the ``ink``. An image with little counts nearly as much as a crowded one."""
    share, weight = ink_targets(batch)
    weight = weight / (weight.sum((1, 2), keepdim=True) + _LITTLE_INK)
    ink = cross_entropy(lifter(batch.images, batch.inside[:, 0]), share, weight, reduction="sum")
    return {"ink": ink / weight.sum().clamp(min=1e-3)}


def ink_targets(batch: LifterBatch) -> tuple[Tensor, Tensor]:
    """The signature's share of each pixel's darkness, and a weight by the darkness that is seen."""
    seen = rgb_to_grayscale(batch.images)
    own, everything = 1 - batch.own, 1 - batch.scene / paper_of(batch.scene)
    share = (own / everything.clamp(min=0.01)).clamp(max=1)
    weight = (0.95 - seen / paper_of(seen)).clamp(min=0).sqrt()
    # Ink far from the signature is plentiful and easy, and would drown out the rest.
    written = avg_pool2d(own, _NEARBY) > 0.003
    nearby = interpolate(max_pool2d(written.float(), 3, 1, 1), scale_factor=_NEARBY)
    return share[:, 0], (weight * nearby.clamp(min=_FAR_WEIGHT) * batch.known)[:, 0]


def _targets(cells: Tensor, labels: Tensor) -> _Targets:
    """``cells`` are ``(rows, columns, 2)``, and ``labels`` are ``(images, marks, 6)``."""
    # What follows is (images, marks, rows, columns), with a last axis for x and y where needed.
    spread_out = labels[:, :, None, None]
    first, last, is_required = spread_out[..., :2], spread_out[..., 2:4], spread_out[..., 4]
    spread = (_SPREAD * (last - first)).clamp(min=0.7 * CELL)
    bumps = (-((cells - (first + last) / 2) / spread).square().sum(-1) / 2).exp()
    bumps = is_required * bumps / bumps.amax((2, 3), keepdim=True)
    height, owner = bumps.max(1)

    own = bumps * (bumps > _NEAR_CENTRE) * (bumps == height[:, None])
    votes = (own / own.sum((2, 3), keepdim=True).clamp(min=1)).sum(1)
    sizes = bumps.sum((2, 3), keepdim=True).clamp(min=1)
    near_a_centre = ((own > 0) * (_TYPICAL_BUMP / sizes).sqrt()).sum(1)
    is_optional = (((cells > first) & (cells < last)).all(-1) & (is_required == 0)).any(1)
    weights = torch.where(votes > 0, near_a_centre, _EMPTY_WEIGHT * ~is_optional)
    owners = labels[torch.arange(len(labels), device=labels.device)[:, None, None], owner]
    return _Targets((height / _CENTRAL).clamp(max=1), owners, weights, votes)
