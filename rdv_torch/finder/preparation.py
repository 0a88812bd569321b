"""From a page to the signatures on it. Datasets and the verifier both come this way."""

import math
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from typing import TypeVar

import numpy as np
from PIL import Image

from rdv_torch.documents.decoding import Box, Page
from rdv_torch.finder.finding import Find, find_boxes
from rdv_torch.finder.inference import detect
from rdv_torch.finder.lifting import MARGIN, SPECKS
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.signature import Signature
from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray
_Mark = TypeVar("_Mark", Find, Signature)

#: A larger signature is reduced by a whole factor. It is 600 dpi for one of 9 cm.
MAX_SIDE = 2200

#: A signature is alone if this share of the image's ink lies within its margin.
_ALONE = 0.9
#: The most passed-over marks of a kind that are kept of a document, and their least confidence.
_MOST_PASSED_OVER, _LEAST_CONFIDENCE = 4, 0.2
#: For each unit of confidence, this much other ink may be erased for each unit of a signature's.
_MOST_ERASED = 40
#: Two finds may be parts of one signature if the gap is below this share of the smaller's height.
_LEAST_GAP = 0.75


def find_marks(page: Page) -> list[Signature]:
    """The signatures on ``page``, the surest first, and then the marks that were passed over."""
    overview = Overview.of(Image.fromarray(page.pixels))
    finds = find_boxes(overview, detect)
    sure = [find for find in finds if find.is_signature]
    signatures = [_prepared(page, overview, find, only=len(sure) == 1) for find in sure]
    signatures = [
        _fitted_to_ink(signature, page, overview, find)
        for signature, find in zip(signatures, sure, strict=True)
        if _has_own_ink(signature)
    ]
    others = likeliest(
        [f for f in finds if not f.is_signature and f.confidence >= _LEAST_CONFIDENCE]
    )
    return [
        *(replace(each, crowded=_is_crowded(each, signatures)) for each in signatures),
        *(_prepared(page, overview, find, only=False) for find in others),
    ]


def likeliest(passed_over: Sequence[_Mark]) -> list[_Mark]:
    """A few initials and a few other marks, so that neither kind crowds the other out."""
    kinds = ([mark for mark in passed_over if mark.is_initials == kind] for kind in (False, True))
    return [
        mark
        for own in kinds
        for mark in nlargest(_MOST_PASSED_OVER, own, lambda mark: mark.confidence)
    ]


def sole_signature(page: Page) -> Signature:
    """The surest signature on a page that is known to hold one, or else all of its ink."""
    if found := [mark for mark in find_marks(page) if not mark.passed_over]:
        return found[0]
    overview = Overview.of(Image.fromarray(page.pixels))
    all_ink = Find(overview.extent, 0)
    signature = _prepared(page, overview, all_ink, only=True)
    return _fitted_to_ink(signature, page, overview, all_ink) if signature.is_writing else signature


def framed(image: Image.Image, frame: Box) -> Array:
    """The pixels within ``frame``, reduced by a whole factor if they exceed ``MAX_SIDE``."""
    return np.asarray(image.reduce(_reduction(frame), frame))


def with_margin(box: Array) -> Array:
    return boxes.widened(box, MARGIN * boxes.sides(box).max())


def _has_own_ink(signature: Signature) -> bool:
    """Of a false find, the lifter leaves nothing or a few scraps."""
    return signature.is_writing and signature.quality.erased < _MOST_ERASED * signature.confidence


def _is_crowded(signature: Signature, signatures: list[Signature]) -> bool:
    pairs = (np.array([signature.box, each.box]) for each in signatures if each is not signature)
    return any(boxes.gaps(pair).max() < _LEAST_GAP * boxes.sides(pair).min() for pair in pairs)


def _prepared(page: Page, overview: Overview, find: Find, only: bool) -> Signature:
    image = overview.image
    # An image that was cut out already, as a dataset's are, is kept as it is.
    is_alone = only and overview.share_in([with_margin(find.box)]) >= _ALONE
    is_whole = is_alone and max(image.size) <= MAX_SIDE
    around = np.array([0, 0, *image.size]) if is_whole else with_margin(find.box)
    frame = boxes.in_whole_pixels(around, image.size)
    pixels = framed(image, frame)
    inside = (find.box - frame[:2] * 2) / _reduction(frame)
    cut_out = pixels, boxes.in_whole_pixels(inside, (pixels.shape[1], pixels.shape[0]))
    return Signature(
        page=page.number,
        box=_in_file(page, overview, find.box),
        confidence=find.confidence,
        source=cut_out,
        frame=frame,
        scale=_reduction(frame) * (page.extent[2] - page.extent[0]) / page.grey.shape[1],
        turn=overview.straightened.turn if overview.straightened else 0,
        passed_over=not find.is_signature,
        is_initials=find.is_initials and find.is_sure,
    )


def _fitted_to_ink(signature: Signature, page: Page, overview: Overview, find: Find) -> Signature:
    """The lifter may have followed a stroke beyond the detector's box."""
    darkness, frame = signature.darkness(), signature.frame
    own = boxes.bulk(darkness > ink_threshold(darkness), SPECKS)
    zoom = (frame[2] - frame[0]) / darkness.shape[1]
    own = zoom * own + frame[:2] * 2
    # Straightening fills in paper beyond the photo's edge, where the lifter then sees no cut.
    in_photo = overview.to_original(own)
    is_inside = (in_photo[:2] > 0).all() and (in_photo[2:] < page.grey.shape[::-1]).all()
    return replace(
        signature,
        box=_in_file(page, overview, boxes.enclosing(np.array([find.box, own]))),
        at_the_edge=bool(overview.straightened) and not is_inside,
    )


def _in_file(page: Page, overview: Overview, box: Array) -> Box:
    on_page = boxes.in_whole_pixels(overview.to_original(box), page.grey.shape[::-1])
    return page.box_in_file(on_page)


def _reduction(frame: Box) -> int:
    return math.ceil(boxes.sides(np.array(frame)).max() / MAX_SIDE)
