"""From a page to the signatures on it. Datasets and the verifier both come this way."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from rdv_torch.documents.decoding import Box, Page
from rdv_torch.finder.finding import Find, find_boxes, find_on_a_page
from rdv_torch.finder.lifting import MARGIN
from rdv_torch.finder.network import finder_file, load_finder
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.signature import Signature
from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray

#: A larger signature is reduced by a whole factor. It is 600 dpi for one of 9 cm.
MAX_SIDE = 2200

#: A signature is alone if this share of the image's ink lies within its margin.
_ALONE = 0.9
#: The least confidence of a mark that may be a signature, and the most of them on a page.
_UNSURE, _MOST_UNSURE = 0.1, 8
#: A find around a whole image is no signature if this many times its ink was erased as print.
_MOSTLY_PRINT = 3
#: A find below this confidence is an ornament if this share of its ink runs on, off the page.
_CONVINCING, _RUNNING_ON = 0.6, 0.04
#: Two finds may be parts of one signature if the gap is below this share of the smaller's height.
_LEAST_GAP = 0.75


def find_marks(page: Page) -> list[Signature]:
    """The signatures on ``page``, the surest first, and then the marks that were passed over.

    A page without a signature gives nothing.
    """
    overview, finder = Overview.of(Image.fromarray(page.pixels)), load_finder(finder_file())
    finds = find_boxes(overview, finder, _UNSURE)
    signatures = _signatures(page, overview, finds)
    # From afar, a page that lies askew can look like one large signature.
    if len(signatures) == 1 and _is_a_page(signatures[0], overview, finds[0]):
        finds = find_on_a_page(overview, finder, _UNSURE)
        signatures = _signatures(page, overview, finds) or signatures
    if not signatures:
        return []
    unsure = [find for find in finds if not find.is_sure][:_MOST_UNSURE]
    return [
        *(replace(each, crowded=_is_crowded(each, signatures)) for each in signatures),
        *(_prepared(page, overview, find, only=False) for find in unsure),
    ]


def sole_signature(page: Page) -> Signature:
    """The surest signature on a page that is known to hold one, or else all of its ink."""
    if found := find_marks(page):
        return found[0]
    overview = Overview.of(Image.fromarray(page.pixels))
    return _prepared(page, overview, Find(overview.extent, 0), only=True)


def framed(image: Image.Image, frame: Box) -> Array:
    """The pixels within ``frame``, reduced by a whole factor if they exceed ``MAX_SIDE``."""
    return np.asarray(image.reduce(_reduction(frame), frame))


def with_margin(box: Array) -> Array:
    return boxes.widened(box, MARGIN * boxes.sides(box).max())


def _signatures(page: Page, overview: Overview, finds: list[Find]) -> list[Signature]:
    sure = [find for find in finds if find.is_sure]
    signatures = (_prepared(page, overview, find, only=len(sure) == 1) for find in sure)
    return [each for each in signatures if each.is_writing and not _is_ornament(each)]


def _is_a_page(signature: Signature, overview: Overview, find: Find) -> bool:
    return signature.quality.erased > _MOSTLY_PRINT and overview.share_in([find.box]) >= _ALONE


def _is_crowded(signature: Signature, signatures: list[Signature]) -> bool:
    pairs = (np.array([signature.box, each.box]) for each in signatures if each is not signature)
    return any(boxes.gaps(pair).max() < _LEAST_GAP * boxes.sides(pair).min() for pair in pairs)


def _is_ornament(signature: Signature) -> bool:
    """A faint find that runs off the page's edge is ignored, because it is usually a border."""
    pixels, box = signature.cut_out()
    columns = signature.darkness().sum(0)
    zoom = len(columns) / pixels.shape[1]
    left, _, right, _ = (round(zoom * edge) for edge in box)
    # Only the page's edge cuts a margin short.
    full_margin = 0.9 * MARGIN * (right - left)
    return signature.confidence < _CONVINCING and any(
        0 < len(end) < full_margin and end[0] and end.sum() > _RUNNING_ON * columns.sum()
        for end in (columns[:left], columns[right:][::-1])
    )


def _prepared(page: Page, overview: Overview, find: Find, only: bool) -> Signature:
    image = overview.image

    def in_file(box: Array) -> Box:
        return page.box_in_file(boxes.in_whole_pixels(box, image.size))

    # An image that was cut out already, as a dataset's are, is kept as it is.
    is_alone = only and overview.share_in([with_margin(find.box)]) >= _ALONE
    is_whole = is_alone and max(image.size) <= MAX_SIDE
    around = np.array([0, 0, *image.size]) if is_whole else with_margin(find.box)
    frame = boxes.in_whole_pixels(around, image.size)
    pixels = framed(image, frame)
    inside = (find.box - frame[:2] * 2) / _reduction(frame)
    cut_out = pixels, boxes.in_whole_pixels(inside, (pixels.shape[1], pixels.shape[0]))
    signature = Signature(
        page.number, in_file(find.box), find.confidence, cut_out, frame, not find.is_sure
    )
    if is_whole and (darkness := signature.darkness()).any():
        return replace(signature, box=in_file(_without_print(find.box, darkness, image.width)))
    return signature


def _reduction(frame: Box) -> int:
    return math.ceil(boxes.sides(np.array(frame)).max() / MAX_SIDE)


def _without_print(box: Array, darkness: Array, width: int) -> Array:
    """A box around all of an image's ink also holds its signing line, until that is erased."""
    own = boxes.extent(darkness > ink_threshold(darkness) // 2) * width / darkness.shape[1]
    return own.clip(np.tile(box[:2], 2), np.tile(box[2:], 2))
