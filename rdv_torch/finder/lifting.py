"""Lifting one signature's ink off the print, stamps and other writing around it."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from rdv_torch.finder.colours import without_other_ink
from rdv_torch.finder.network import Finder
from rdv_torch.finder.rules import leftover_rule
from rdv_torch.finder.views import look
from rdv_torch.ink import boxes
from rdv_torch.ink.coarsening import legible
from rdv_torch.ink.light import even_darkness, sliding
from rdv_torch.ink.pieces import find_pieces
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray

#: Ink is looked for this share of a box's long side beyond the box.
MARGIN = 0.15

#: The network sees a signature at this geometric mean of its sides, but no longer than this.
_SIZE, _LONGEST = 200, 420
#: Where there may be print, it looks again from this much closer.
_CLOSER = 1.5
#: A pen's share of a pixel's darkness counts as none below the first, and as all above the second.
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
#: A pixel is print below this share, and a box holds none if less than this share of its ink is.
_PRINT, _NO_PRINT = 0.25, 0.03
#: Print lies under a signature if, for each part below the ink's middle, less than this is above.
_ABOVE = 0.12
#: This share of the ink is more than a neat hand is taken for.
_MUCH_PRINT = 0.2
#: The side of a printed box runs down this share of the ink's height, or more.
_FRAME_SIDE = 0.7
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


def lift(image: Image.Image, box: Array, finder: Finder) -> tuple[Array, Quality]:
    """The darkness of the signature in ``box`` alone, and how well it could be seen.

    Where nothing crosses the ink, it stays as it was scanned.
    """
    scanned = everything = even_darkness(np.asarray(image.convert("L")))
    shares = pen_shares(image, box, finder)
    if image.mode == "RGB" and (cleared := without_other_ink(image, shares)):
        image, everything = cleared, even_darkness(np.asarray(cleared.convert("L")))
        shares = pen_shares(image, box, finder)

    span = float(boxes.sides(box).max())
    near = boxes.mask_of(boxes.widened(box, _SLACK * span), image.size)
    marks = everything * (everything > ink_threshold(everything * near) // 2)
    if _printed(marks[near], shares[near]) > _NO_PRINT / 2:
        # Long rules show best from afar and small letters from close by.
        shares = (shares + pen_shares(image, box, finder, _CLOSER)) / 2
    unsure = 0.0
    if not _holds_print(image, box, marks * near, marks * ~near, shares, finder):
        # Neat handwriting can look a little like print, and must not suffer where there is none.
        unsure = 2 * _printed(marks[near], shares[near])
        shares = np.where(near, np.float32(1), shares)
    shares[leftover_rule(marks > 0, (marks > 0) & (shares > _SHARES[0]), near, span)] = 0
    kept = ((shares - _SHARES[0]) / (_SHARES[1] - _SHARES[0])).clip(0, 1)
    darkness = (everything * kept + 0.5).astype(np.uint8)
    # Handwriting just outside the box may be a part of the signature that the box missed.
    beside = int((marks * kept)[~near].sum())
    _keep_own_pieces(darkness, near, boxes.widened(box, 0.9 * MARGIN * span), shares)

    own = max(1, int(darkness[marks > 0].sum()))
    undecided = np.interp(shares, (_SHARES[0], (_SHARES[0] + _SURE) / 2, _SURE), (0, 1, 0))
    doubtful = ((marks * undecided)[near].sum() + 2 * beside) / own
    erased = scanned[scanned > ink_threshold(darkness) // 2].sum() / own - 1
    doubt = doubtful + unsure + _covered(image, box, near, darkness)
    return legible(darkness, span), Quality(float(doubt), float(erased), span)


def _holds_print(
    image: Image.Image, box: Array, inside: Array, outside: Array, shares: Array, finder: Finder
) -> bool:
    """Whether there is print among the ink ``inside`` the box."""
    if _printed(inside, shares) < _NO_PRINT:
        return False
    if outside.sum() > _NO_PRINT / 2 * inside.sum():
        return True
    # With nothing around it, this may be a neat hand, or the line along the top of an Indic script.
    # Print lies under a signature or around it, or much of it looks like print in a mirror too.
    rows = inside.sum(1).cumsum()
    printed = inside * (shares < _PRINT)
    upper, lower = np.split(printed.sum(1), [rows.searchsorted(rows[-1] / 2)])
    if upper.sum() < _ABOVE * lower.sum() or _is_a_frame(printed > 0, inside > 0):
        return True
    left, top, right, bottom = box
    reflected = np.array([image.width - right, top, image.width - left, bottom])
    mirrored = pen_shares(ImageOps.mirror(image), reflected, finder)[:, ::-1]
    return _printed(inside, np.maximum(shares, mirrored)) >= _MUCH_PRINT


def _is_a_frame(printed: Array, inked: Array) -> bool:
    """Whether print runs down most of the ink's left edge or of its right."""
    left, top, right, bottom = boxes.extent(inked).astype(int)
    rim = max(1, round(_SLACK * (right - left)))
    sides = printed[top:bottom, left : left + rim], printed[top:bottom, right - rim : right]
    return any(side.any(1).mean() > _FRAME_SIDE for side in sides)


def _printed(darkness: Array, shares: Array) -> float:
    """The share of some ink that is print."""
    return float(darkness[shares < _PRINT].sum() / max(1, darkness.sum()))


def pen_shares(image: Image.Image, box: Array, finder: Finder, closer: float = 1) -> Array:
    """The share of each pixel's darkness that a pen made, or 0 far from ``box``."""
    width, height = boxes.sides(box)
    span = max(width, height)
    part = boxes.in_whole_pixels(boxes.widened(box, MARGIN * span), image.size)
    zoom = closer * min(_SIZE / math.sqrt(width * height), _LONGEST / span)
    seen = look(finder, image, _with_room(part, box), zoom, handwriting=True).handwriting
    assert seen is not None
    left, top, right, bottom = part
    shares = np.zeros(image.size[::-1], np.float32)
    shares[top:bottom, left:right] = seen.resize(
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
