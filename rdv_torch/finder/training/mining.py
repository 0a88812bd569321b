"""Hard negative mining: the places on real pages where the detector is still wrong."""

import math
from collections.abc import Sequence

import numpy as np

from rdv_torch.finder.finding import Detect, Find, find_boxes
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.ink import boxes

#: A find is right from this overlap with a labelled box.
_RIGHT = 0.6
#: A signature is missed unless it is found with this confidence.
_FOUND = 0.6
#: A mistake is listed once for each such step of its size. The limit is low, because the worst
#: mistakes are often signatures that nobody labelled.
_STEP, _MOST_REPEATS = 0.15, 3


def mistakes_on(pages: Sequence[LoadedPage], detector: Detect) -> list[LoadedPage]:
    """Copies of the pages, each with one false find or missed signature as its only decoy."""
    return [
        page._replace(decoys=box[None])
        for page in pages
        for box, error in _mistakes(page, detector)
        for _ in range(min(_MOST_REPEATS, math.ceil(error / _STEP)))
    ]


def finds_on(page: LoadedPage, detector: Detect) -> list[Find]:
    """All but initials, in the pixels of the page's labels."""
    overview = Overview.of(page.image)
    finds = (find for find in find_boxes(overview, detector) if not find.is_initials)
    return [find._replace(box=overview.to_original(find.box)) for find in finds]


def _mistakes(page: LoadedPage, detector: Detect) -> list[tuple[np.ndarray, float]]:
    """Each box, and by how much the confidence in it is wrong."""
    finds = finds_on(page, detector)
    mistakes, confidences = [], np.zeros(len(page.boxes))
    for find in finds:
        is_right = boxes.overlap(page.boxes, find.box) >= _RIGHT
        confidences = np.maximum(confidences, is_right * find.confidence)
        if not is_right.any():
            mistakes.append((find.box, find.confidence))
    return mistakes + list(zip(page.boxes, _FOUND - confidences, strict=True))
