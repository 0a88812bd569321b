"""From a page to the signatures on it. Datasets and the verifier both come this way."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from rdv_torch.documents.decoding import Box, Page
from rdv_torch.finder.finding import SURE, Find, find_boxes, find_on_a_page
from rdv_torch.finder.lifting import MARGIN, Lifted, lift
from rdv_torch.finder.network import finder_file, load_finder
from rdv_torch.finder.overview import Overview
from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import skeleton

Array = np.ndarray

#: A larger signature is reduced by a whole factor. It is 600 dpi for one of 9 cm.
MAX_SIDE = 2200

#: A signature is alone if this share of the image's ink lies within its margin.
_ALONE = 0.9
#: The least confidence of a mark that may be a signature, and the most of them on a page.
_UNSURE, _MOST_UNSURE = 0.1, 8
#: The least darkness of writing, and the least length of its path in pixels.
_FAINTEST, _SHORTEST = 16, 40
#: A path is a straight line if its spread across is below this share of its spread along.
_STRAIGHT = 0.015
#: A find around a whole image is no signature if this many times its ink was erased as print.
_MOSTLY_PRINT = 3
#: A find below this confidence is an ornament if this share of its ink runs on, off the page.
_CONVINCING, _RUNNING_ON = 0.6, 0.04


class Cutout(NamedTuple):
    """A signature and a margin, in dark ink and in colour if the page is; and its box in them."""

    pixels: Array
    box: Box

    @property
    def grey(self) -> Array:
        return np.asarray(Image.fromarray(self.pixels).convert("L"))

    def blanked(self) -> Array:
        """The pixels without any ink beyond the margin, which an image kept whole may have."""
        image, frame = Image.fromarray(self.pixels), _with_margin(np.array(self.box, float))
        if Overview.of(image).share_in([frame]) == 1:
            return self.pixels
        pixels = self.pixels.copy()
        pixels[~boxes.mask_of(frame, image.size)] = np.median(pixels, (0, 1))
        return pixels


@dataclass(frozen=True, eq=False)
class Signature:
    """A prepared signature. ``box`` is in the pixels that a crop of its file uses."""

    page: int
    box: Box
    confidence: float
    cutout: Cutout = field(repr=False)
    ink: Lifted = field(repr=False)


def find_signatures(page: Page) -> list[Signature]:
    """Every signature on ``page``, the surest first."""
    overview, finder = Overview.of(Image.fromarray(page.pixels)), load_finder(finder_file())
    finds = find_boxes(overview, finder)
    signatures = _all_prepared(page, overview, finds)
    # From afar, a page that lies askew can look like one large signature.
    if len(signatures) == 1 and _is_a_page(signatures[0], overview.share_in([finds[0].box])):
        return _all_prepared(page, overview, find_on_a_page(overview, finder)) or signatures
    return signatures


def unsure_signatures(page: Page) -> list[Signature]:
    """The marks that ``find_signatures`` leaves out, although they may be signatures."""
    overview = Overview.of(Image.fromarray(page.pixels))
    finds = find_boxes(overview, load_finder(finder_file()), _UNSURE)
    # The surest find was reported, however unsure the network is of it.
    unsure = [find for find in finds[1:] if find.confidence < SURE][:_MOST_UNSURE]
    signatures = (_prepared(page, overview, find, only=False) for find in unsure)
    return [signature for signature in signatures if _is_writing(signature.ink.darkness)]


def sole_signature(page: Page) -> Signature:
    """The surest signature on a page that is known to hold one, or else all of its ink."""
    if found := find_signatures(page):
        return found[0]
    overview = Overview.of(Image.fromarray(page.pixels))
    return _prepared(page, overview, Find(overview.extent, 0), only=True)


def lift_ink(cutout: Cutout) -> Lifted:
    """It depends on nothing but ``cutout``, so a stored one gives the same ink again."""
    image = Image.fromarray(cutout.pixels)
    return lift(image, np.array(cutout.box, float), load_finder(finder_file()))


def _all_prepared(page: Page, overview: Overview, finds: list[Find]) -> list[Signature]:
    signatures = (_prepared(page, overview, find, only=len(finds) == 1) for find in finds)
    return [s for s in signatures if _is_writing(s.ink.darkness) and not _is_ornament(s)]


def _is_a_page(signature: Signature, share_of_the_ink: float) -> bool:
    return share_of_the_ink >= _ALONE and signature.ink.quality.erased > _MOSTLY_PRINT


def _is_ornament(signature: Signature) -> bool:
    """A signature ends in its box, whereas a ribbon of wavy lines runs on and off the page."""
    columns = signature.ink.darkness.sum(0)
    zoom = len(columns) / signature.cutout.pixels.shape[1]
    left, _, right, _ = (round(zoom * edge) for edge in signature.cutout.box)
    # Only the page's edge cuts a margin short.
    full_margin = 0.9 * MARGIN * (right - left)
    return signature.confidence < _CONVINCING and any(
        0 < len(end) < full_margin and end[0] and end.sum() > _RUNNING_ON * columns.sum()
        for end in (columns[:left], columns[right:][::-1])
    )


def _prepared(page: Page, overview: Overview, find: Find, only: bool) -> Signature:
    image = overview.image
    # An image that was cut out already, as a dataset's are, is kept as it is.
    is_alone = only and overview.share_in([_with_margin(find.box)]) >= _ALONE
    is_whole = is_alone and max(image.size) <= MAX_SIDE
    cutout = _cut_out(image, find.box, is_whole)
    ink, box = lift_ink(cutout), find.box
    if is_whole and ink.darkness.any():
        box = _without_print(box, ink.darkness, image.width)
    in_file = page.box_in_file(boxes.in_whole_pixels(box, image.size))
    return Signature(page.number, in_file, find.confidence, cutout, ink)


def _without_print(box: Array, darkness: Array, width: int) -> Array:
    """A box around all of an image's ink also holds its signing line, until that is erased."""
    own = boxes.extent(darkness > ink_threshold(darkness) // 2) * width / darkness.shape[1]
    return own.clip(np.tile(box[:2], 2), np.tile(box[2:], 2))


def _is_writing(darkness: Array) -> bool:
    """Whether the ink that was lifted is more than specks, a blot or one straight line."""
    path = skeleton(darkness > ink_threshold(darkness) // 2)
    if darkness.max() < _FAINTEST or len(path) < _SHORTEST:
        return False
    thinnest, widest = np.linalg.eigvalsh(np.cov(path.T))
    return bool(thinnest > _STRAIGHT**2 * widest)


def _with_margin(box: Array) -> Array:
    return boxes.widened(box, MARGIN * boxes.sides(box).max())


def _cut_out(image: Image.Image, box: Array, whole: bool) -> Cutout:
    frame = np.array([0, 0, *image.size]) if whole else _with_margin(box)
    left, top, right, bottom = boxes.in_whole_pixels(frame, image.size)
    factor = math.ceil(max(right - left, bottom - top) / MAX_SIDE)
    part = image.reduce(factor, (left, top, right, bottom))
    inside = boxes.in_whole_pixels((box - [left, top, left, top]) / factor, part.size)
    return Cutout(np.asarray(part), inside)
