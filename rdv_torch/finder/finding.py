"""Where on a page the signatures are.

The detector knows signatures from about 40 to 300 pixels long. A glance at all the ink shows those
that fill much of an image, as in a cut-out or a field. A look at the page shows the smaller ones.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rdv_torch.finder.overview import Overview
from rdv_torch.finder.views import View
from rdv_torch.ink import boxes

Array = np.ndarray
#: The detector, which gives ``Detections``.
Detect = Callable[[Tensor], Sequence[Tensor]]

#: A page is searched at this many pixels, which is about 60 dpi for A4.
PAGE_PIXELS = 350_000
#: The least confidence of a find that counts as a signature.
SURE = 0.36

#: The least confidence of a mark that may be a signature.
_UNSURE = 0.1
#: At a glance, the ink's long side has at most the first number of pixels, and the geometric mean
#: of its sides the second. The third is the paper around it.
_GLANCE, _GLANCE_MEAN, _GLANCE_MARGIN = 260, 160, 32
#: A signature of more pixels than this on the page is left to the glance.
_LONGEST = 300
#: A large find needs only this confidence, because the image was probably cut out around it.
_SURE_IF_LARGE = 0.3
#: The words of one signature lie closer together than this share of the longer one's length.
_WORDS_GAP = 0.6
#: A find is alone on the image if this share of the ink lies within this share of its length.
_ALL_INK, _NEAR = 0.95, 0.15
#: Cells whose boxes overlap this much vote on one box.
_AGREEING = 0.55
#: Two finds are one mark if this share of the smaller lies within the larger. The second
#: figure is enough if together they hold all the ink.
_CONTAINED, _INTERLOCKED = 0.6, 0.35


class Find(NamedTuple):
    """A ``box`` in the image's pixels, and the ``confidence`` in it from 0 to 1."""

    box: Array
    confidence: float
    is_sure: bool = True
    is_initials: bool = False

    @property
    def is_signature(self) -> bool:
        return self.is_sure and not self.is_initials


def find_boxes(overview: Overview, detector: Detect) -> list[Find]:
    """The marks on ``overview.image`` that are or may be signatures, the surest first."""
    image, inked = overview.image, overview.extent
    width, height = boxes.sides(inked).clip(min=1)
    zoom = min(_GLANCE / max(width, height), _GLANCE_MEAN / math.sqrt(width * height))
    glance = _detect(detector, image, boxes.widened(inked, _GLANCE_MARGIN / zoom), zoom)
    if glance and (alone := _alone(glance, overview)):
        return [alone]
    zoom = math.sqrt(PAGE_PIXELS / (image.width * image.height))
    on_page = _detect(detector, image, np.array([0, 0, *image.size]), zoom)
    large = [find for find in glance if zoom * boxes.sides(find.box).max() > _LONGEST]
    # On the page, each word of a large signature looks like a signature of its own.
    large = [find for find in large if not _is_several(find, on_page)]
    wholes = [find._replace(is_sure=True) for find in large if find.confidence >= _SURE_IF_LARGE]
    return _surest_first(_distinct(wholes + _surest_first(on_page + large)))


def _detect(detector: Detect, image: Image.Image, part: Array, zoom: float) -> list[Find]:
    """One find for each group of cells that see the same box, the surest first."""
    view = View.of(image, part, zoom)
    with torch.no_grad():
        centres, proposed, initials = (each[0].flatten(0, 1) for each in detector(view.pixels))
    likely = centres.sigmoid() > _UNSURE
    confidences, are_initials = (logits[likely].sigmoid().numpy() for logits in (centres, initials))
    places = view.to_image(proposed[likely].numpy()).clip(0, image.size * 2)
    finds, is_open = [], np.ones(len(places), bool)
    for best in np.argsort(-confidences):
        if is_open[best] and boxes.sides(places[best]).min() >= 1:
            agreeing = is_open & (boxes.overlap(places, places[best]) > _AGREEING)
            votes = confidences**2 * agreeing / (confidences[agreeing] ** 2).sum()
            confidence, is_initials = float(confidences[best]), bool(votes @ are_initials > 0.5)
            finds.append(Find(votes @ places, confidence, confidence >= SURE, is_initials))
            is_open &= ~agreeing
    return _distinct(finds)


def _alone(finds: list[Find], overview: Overview) -> Find | None:
    """A mark that holds nearly all the ink was cut out as a signature, however unusual it looks."""
    parts = [each.box for each in finds if _are_one(each.box, finds[0].box, _INTERLOCKED)]
    find = finds[0]._replace(box=boxes.enclosing(np.array(parts)))
    reach = _NEAR * boxes.sides(find.box).max()
    if overview.share_in([boxes.widened(find.box, reach)]) < _ALL_INK:
        return None
    is_near = np.abs(overview.extent - find.box) < 1.6 * reach
    return Find(np.where(is_near, overview.extent, find.box), find.confidence)


def _surest_first(finds: list[Find]) -> list[Find]:
    return sorted(finds, key=lambda find: -find.confidence)


def _is_several(large: Find, on_page: list[Find]) -> bool:
    """Whether it holds several signatures in a row, which a glance takes for the words of one."""
    within = (find.box for find in on_page if find.is_sure and _are_one(find.box, large.box))
    from_the_left = sorted(within, key=lambda box: box[0])
    in_a_row = map(np.array, pairwise(from_the_left))
    return any(boxes.gaps(pair).max() > _WORDS_GAP * boxes.sides(pair).max() for pair in in_a_row)


def _distinct(finds: list[Find]) -> list[Find]:
    """Without those that are one mark with an earlier one."""
    kept: list[Find] = []
    for find in finds:
        if not any(_are_one(find.box, other.box) for other in kept):
            kept.append(find)
    return kept


def _are_one(first: Array, second: Array, share: float = _CONTAINED) -> bool:
    smaller = min(boxes.area(first), boxes.area(second))
    return bool(boxes.shared_area(first, second) > share * smaller)
