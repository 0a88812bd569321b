"""Lifting one signature's ink off the print, stamps and other writing around it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from rdv_torch.finder.colours import without_other_ink
from rdv_torch.finder.views import View
from rdv_torch.ink import boxes
from rdv_torch.ink.coarsening import legible
from rdv_torch.ink.edges import crossings, softness
from rdv_torch.ink.light import even_darkness, sliding
from rdv_torch.ink.pieces import find_pieces
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray
#: The lifter, which takes images and the masks of their boxes.
Lift = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

#: Ink is looked for this share of a box's long side beyond the box.
MARGIN = 0.15

#: The network sees a signature at this geometric mean of its sides, but no longer than this.
_SIZE, _LONGEST = 200, 420
#: The signature's share of a pixel counts as none below the first, and as all above the second.
_SHARES = (0.2, 0.55)
#: Ink is kept from a lower share than this, but only from this one is it beyond doubt.
_SURE = 0.75
#: A piece of handwriting belongs to the signature if this share of it lies in the box.
_INSIDE = 0.3
#: A piece is a scrap of print if a pen has less than the first share of it, and it has less than
#: the second share of the ink.
_SURE_PIECE, _SCRAP = 0.5, 0.08
#: A piece that runs through the whole margin is a rule, unless it has this share of the ink.
_RULE = 0.25
#: Boxes are exact to about this share of their long side.
_SLACK = 0.04
#: The network needs this share of the long side around a signature to see where its strokes end.
_ROOM = 0.07
#: A pixel is print below this share, and a box holds none if less than this share clearly is.
_PRINT, _NO_PRINT = 0.25, 0.008
#: This share of the lifter's sure ink at each end may be specks, which do not widen the box.
SPECKS = 0.002
#: This share may be the ends of a rule, which the lifter tells from a stroke least well.
_LOOSE_ENDS = 0.02
#: The weight of what looks like print, but lies wholly within a signature and is joined to it.
_MAY_BE_A_STROKE = 0.05
#: Black is darker than this share of the paper's tone, and solid if it reaches this share of the
#: image's long side in every direction, as no pen does.
_BLACK, _SOLID = 0.35, 0.015
#: The ink in doubt for each unit of solid black: hiding a tenth of a box is too much.
_COVER_WEIGHT = 3


class Quality(NamedTuple):
    """How well a signature could be seen. The first two are shares of its own ink."""

    #: Ink that the network could not tell from print, or that may lie under something solid.
    doubt: float
    #: All other ink in the image, which was erased.
    erased: float
    #: The long side of its box, in pixels.
    span: float
    #: Over how many pixels its strokes' edges fade, in the direction in which they are softest.
    softness: float
    #: How many strokes run over the image's edge, about.
    crossings: float


def lift(image: Image.Image, box: Array, lifter: Lift) -> tuple[Array, Quality]:
    """The darkness of the signature in ``box`` alone, and how well it could be seen.

    Where nothing crosses the ink, it stays as it was scanned.
    """
    scanned = everything = even_darkness(np.asarray(image.convert("L")))
    shares = own_shares(image, box, lifter)
    if image.mode == "RGB" and (cleared := without_other_ink(image, shares)):
        image, everything = cleared, even_darkness(np.asarray(cleared.convert("L")))
        shares = own_shares(image, box, lifter)

    span = float(boxes.sides(box).max())
    inside = boxes.mask_of(box, image.size)
    marks = everything * (everything > ink_threshold(everything * inside) // 2)
    # The detector's box can cut a signature short, and the lifter follows its strokes further.
    whole = _widened_to(box, (marks > 0) & (shares > _SURE))
    near = boxes.mask_of(boxes.widened(whole, _SLACK * span), image.size)
    if _printed(marks, shares, near) <= _NO_PRINT:
        # Neat handwriting can look a little like print, and must not suffer where there is none.
        shares[near] = 1
    kept = ((shares - _SHARES[0]) / (_SHARES[1] - _SHARES[0])).clip(0, 1)
    darkness = (everything * kept + 0.5).astype(np.uint8)
    _keep_own_pieces(darkness, near, boxes.widened(whole, 0.9 * MARGIN * span), shares)

    own = max(1, int(darkness[marks > 0].sum()))
    close = near & (marks > 0)
    undecided = np.interp(shares[close], (_SHARES[0], (_SHARES[0] + _SURE) / 2, _SURE), (0, 1, 0))
    doubt = marks[close] @ undecided / own + _covered(image, whole, near, darkness)
    erased = scanned[scanned > ink_threshold(darkness) // 2].sum() / own - 1
    own_ink = darkness > ink_threshold(darkness)
    view = softness(everything, own_ink, span), crossings(own_ink)
    return legible(darkness, span), Quality(float(doubt), float(erased), span, *view)


def _widened_to(box: Array, ink: Array) -> Array:
    """The box around ``box`` and the mask ``ink``."""
    if not ink.any():
        return box
    return boxes.enclosing(np.array([box, boxes.bulk(ink, SPECKS)]))


def _printed(darkness: Array, shares: Array, near: Array) -> float:
    """The share of the ink ``near`` a signature that is clearly print.

    The lifter takes some straight strokes for rules. But a rule runs on beyond the signature, and
    any other print has pieces of its own. What does neither counts only a little.
    """
    pieces = find_pieces(darkness > 0)
    is_apart = np.zeros_like(near)
    own_share = np.bincount(pieces.owner, shares.ravel()[pieces.pixels]) / pieces.area
    is_apart.ravel()[pieces.pixels] = (own_share < _SURE_PIECE)[pieces.owner]
    own = (darkness > 0) & (shares > _SURE)
    is_beyond = ~boxes.mask_of(boxes.bulk(own, _LOOSE_ENDS), own.shape[::-1]) if own.any() else near
    is_print = near & (darkness > 0) & (shares < _PRINT)
    weights = np.where((is_apart | is_beyond)[is_print], 1, _MAY_BE_A_STROKE)
    return float(weights @ darkness[is_print] / max(1, darkness[near].sum()))


def own_shares(image: Image.Image, box: Array, lifter: Lift) -> Array:
    """The share of each pixel's darkness that is the signature's in ``box``, or 0 far from it."""
    width, height = boxes.sides(box)
    span = max(width, height)
    part = boxes.in_whole_pixels(boxes.widened(box, MARGIN * span), image.size)
    zoom = min(_SIZE / math.sqrt(width * height), _LONGEST / span)
    view = View.of(image, _with_room(part, box), zoom)
    inside = torch.from_numpy(boxes.mask_of(view.from_image(box), view.size))
    with torch.no_grad():
        seen = Image.fromarray(lifter(view.pixels, inside[None].float())[0].sigmoid().numpy())
    left, top, right, bottom = part
    shown = boxes.in_whole_pixels(view.from_image(np.array(part)).round(), view.size)
    shares = np.zeros(image.size[::-1], np.float32)
    shares[top:bottom, left:right] = seen.crop(shown).resize(
        (right - left, bottom - top), Image.Resampling.BILINEAR
    )
    return shares


def _with_room(part: tuple[int, ...], box: Array) -> Array:
    """``part``, and some paper beyond the image's edge where the signature all but touches it."""
    return boxes.enclosing(np.array([part, boxes.widened(box, _ROOM * boxes.sides(box).max())]))


def _covered(image: Image.Image, box: Array, near: Array, darkness: Array) -> float:
    """How much solid black may hide of the signature, in its box or just beyond either end.

    Wide black passes for paper in shadow, so whatever it hides leaves no other trace.
    """
    grey = np.asarray(image.convert("L"))
    reach = max(2, round(_SOLID * max(grey.shape)))
    solid = sliding(np.maximum, grey, reach) < _BLACK * np.percentile(grey[::4, ::4], 90)
    if not solid.any():
        return 0.0
    touched = sliding(np.maximum, solid, 3 * reach) & (darkness > ink_threshold(darkness))
    within = _COVER_WEIGHT * sliding(np.maximum, solid, reach).sum() / near.sum() * touched.any()
    # A whole word may lie under black that begins where the box ends.
    ends = box + MARGIN * boxes.sides(box).max() * np.array([-1, 0, 1, 0])
    beyond = solid & boxes.mask_of(ends, image.size) & ~near
    return float(within + beyond.any(1).sum() / boxes.sides(box)[1])


def _keep_own_pieces(darkness: Array, near: Array, frame: Array, shares: Array) -> None:
    """Erase scraps of print, rules that leave ``frame``, and writing mostly outside ``near``."""
    pieces = find_pieces(darkness > ink_threshold(darkness) // 3)
    inside, share = (
        np.bincount(pieces.owner, plane.ravel()[pieces.pixels]) / pieces.area
        for plane in (near, shares)
    )
    is_scrap = (share < _SURE_PIECE) & (pieces.area < _SCRAP * pieces.area.sum())
    ends = np.column_stack([pieces.first[:, ::-1], pieces.last[:, ::-1]])
    runs_off = (ends[:, :2] < frame[:2]).any(1) | (ends[:, 2:] > frame[2:]).any(1)
    is_rule = runs_off & (pieces.area < _RULE * pieces.area.sum())
    foreign = (inside < _INSIDE) | is_scrap | is_rule
    darkness.ravel()[pieces.pixels[foreign[pieces.owner]]] = 0
