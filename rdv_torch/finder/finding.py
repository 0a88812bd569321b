"""Where on a page the signatures are.

The network knows signatures from 50 to 400 pixels long. So it looks at all the ink at a glance,
then at the page in detail unless one signature fills it, and last at each candidate from close by.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image

from rdv_torch.finder.network import Finder
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.parting import two_lines
from rdv_torch.finder.views import View, look
from rdv_torch.ink import boxes

Array = np.ndarray

#: A page is searched in detail at this many pixels, which is about 90 dpi for A4.
PAGE_PIXELS = 800_000
#: The least confidence of a find that counts as a signature.
SURE = 0.45

#: The least confidence for a box around all the ink of an image that somebody has cut out.
_SURE_ALONE = 0.2
#: The looks at such an image: the paper around its ink as a share of the long side, and the zoom.
_STEPS_BACK = (1 / 12, 1), (1 / 4, 0.65)
#: Ink is one line if a find has this share of its height.
_ONE_LINE = 0.6
#: The head of a page is this share of its height. An image is a field if a find spans that share.
_HEAD, _DOMINANT = 0.22, 0.35
#: What a find's odds are multiplied by in those two places, which the network cannot see.
_AT_HEAD, _IN_A_FIELD = 0.35, 1.5
#: A box around all the ink reaches to the ink's end, if that is within this share of its length.
_ENDS = 0.2
#: The long side of all the ink at a glance, and of a signature from close by, in pixels.
_GLANCE, _CLOSE_BY = 320, 260
#: From close by, the geometric mean of its sides is at most this, so that a square one fits too.
_CLOSE_BY_MEAN = 160
#: A glance counts only for a signature of this share of the ink's long side.
_LARGE = 0.18
#: There is nothing more to find if signatures hold this share of the ink.
_FILLING = 0.95
#: A look from close by includes this share of the signature's long side all around.
_CONTEXT = 0.25
#: The weakest proposal, and the most on one page, that get a look from close by.
_WORTH_A_LOOK, _MOST_LOOKS = 0.15, 40
#: Cells whose boxes overlap this much vote on one box.
_AGREEING = 0.55
#: Two finds are one signature if this share of the smaller lies within the larger.
_CONTAINED = 0.6
#: The longest signature that the network has learned to box, in pixels.
_LONGEST_KNOWN = 380
#: A second look has seen the same signature if its box overlaps the first's this much.
_NEARBY = 0.3
#: The words of one signature are no further apart than this many times their height.
_WORD_GAP = 1.5
#: Two finds are joined if one around both has this share of the weaker one's confidence.
_JOINING = 0.75
#: Two finds lie one below the other if they share this much of the shorter one's length.
_STACKED = 0.6
#: Two finds are far apart beyond this many times the height of the taller.
_FAR_APART = 0.7
#: This share of a confidence is as good as all of it.
_AS_SURE = 0.85


class Find(NamedTuple):
    """A ``box`` in the image's pixels, and the ``confidence`` in it from 0 to 1.

    One that ``is_sure`` counts as a signature.
    """

    box: Array
    confidence: float
    is_sure: bool = True


def find_boxes(overview: Overview, finder: Finder, least: float = SURE) -> list[Find]:
    """The signatures on an image, the surest first. A lower ``least`` adds unlikely ones."""
    image, inked = overview.image, overview.extent
    span = boxes.sides(inked).max()
    within = np.array(boxes.in_whole_pixels(boxes.widened(inked, span / 12), image.size))
    glance = _large_finds(finder, image, within, _GLANCE / span)
    is_sure = bool(glance) and glance[0].confidence >= SURE
    alone = _alone(glance[0], overview) if is_sure else None
    if not alone and (not is_sure or _is_one_line(glance[0], inked)):
        alone = _alone_on_paper(finder, overview)
    if alone:
        return [alone]
    return find_on_a_page(overview, finder, least, glance)


def find_on_a_page(
    overview: Overview, finder: Finder, least: float = SURE, glance: Sequence[Find] = ()
) -> list[Find]:
    """As ``find_boxes``, on an image that is known to be more than one cut-out signature."""
    image = overview.image
    finds = [_by_its_place(find, image.size) for find in _in_detail(finder, overview, glance)]
    finds = _distinct([find for find in finds if find.confidence >= least])
    sure = [find for find in finds if find.confidence >= SURE]
    unsure = [find._replace(is_sure=False) for find in finds if find.confidence < SURE]
    return _distinct([part for find in sure for part in _parted(finder, image, find)]) + unsure


def _parted(finder: Finder, image: Image.Image, find: Find) -> list[Find]:
    """The two signatures that ``find`` is, if it has two lines and each alone looks like one."""
    lines = two_lines(finder, image, find.box, _close_zoom(find.box))
    for line in lines:
        alone = image.crop(boxes.in_whole_pixels(line, image.size))
        whole = np.array([0, 0, *alone.size], float)
        seen = _seen_around(finder, alone, whole)
        if not seen or seen[0].confidence < SURE:
            return [find]
    return [find._replace(box=line) for line in lines] or [find]


def _is_one_line(find: Find, inked: Array) -> bool:
    """Whether all the ink lies in a line with ``find``, which may then be only one of its words."""
    return bool(boxes.sides(find.box)[1] > _ONE_LINE * boxes.sides(inked)[1])


def _alone_on_paper(finder: Finder, overview: Overview) -> Find | None:
    """All the ink as one signature, if it looks like one from a step or two back.

    A signature that was cut out tightly looks like a fragment until it has paper around it, and
    words that stand far apart come together only from further away.
    """
    inked = overview.extent
    for margin, zoom in _STEPS_BACK:
        part = boxes.widened(inked, margin * boxes.sides(inked).max())
        finds = _large_finds(finder, overview.image, part, zoom * _close_zoom(inked))
        if finds and finds[0].confidence >= _SURE_ALONE and (alone := _alone(finds[0], overview)):
            return alone
    return None


def _by_its_place(find: Find, size: tuple[int, int]) -> Find:
    """A small mark at the head of a page is most often a note or initials; a large one a field."""
    (width, height), span = size, boxes.sides(find.box).max()
    is_at_head = height > width and find.box[3] < _HEAD * height and span < _DOMINANT * width
    odds = _AT_HEAD if is_at_head else _IN_A_FIELD if span > _DOMINANT * max(size) else 1
    return find._replace(confidence=odds * find.confidence / (1 + (odds - 1) * find.confidence))


def _large_finds(finder: Finder, image: Image.Image, part: Array, zoom: float) -> list[Find]:
    finds, least = _peaks(look(finder, image, part, zoom)), _LARGE * boxes.sides(part).max()
    return _distinct([find for find in finds if boxes.sides(find.box).max() > least])


def _close_zoom(box: Array) -> float:
    width, height = boxes.sides(box).clip(min=1)
    return min(_CLOSE_BY / max(width, height), _CLOSE_BY_MEAN / math.sqrt(width * height))


def _alone(find: Find, overview: Overview) -> Find | None:
    """``find`` if it holds nearly all the ink, with what little it left out at its ends."""
    if not _fill([find], overview):
        return None
    box, inked = find.box, overview.extent
    is_near = np.abs(inked - box) < _ENDS * boxes.sides(box).max()
    return find._replace(box=np.where(is_near, inked, box))


def _in_detail(finder: Finder, overview: Overview, glance: Sequence[Find]) -> list[Find]:
    image = overview.image
    large = [_from_close_by(finder, image, find) for find in glance]
    sure = [find for find in large if find.confidence >= SURE]
    if sure and _fill(sure, overview):
        return _distinct(sure)
    zoom = math.sqrt(PAGE_PIXELS / (image.width * image.height))
    proposals = _peaks(look(finder, image, np.array([0, 0, *image.size]), zoom))
    # Seen in detail, each word of a large signature looks like a signature of its own.
    wholes = [find.box for find in sure if zoom * boxes.sides(find.box).max() > _LONGEST_KNOWN]
    proposals = [f for f in proposals if not any(_are_one(f.box, whole) for whole in wholes)]
    checked = [_from_close_by(finder, image, f) for f in _distinct(proposals)[:_MOST_LOOKS]]
    pairs = list(combinations(_distinct(checked), 2))
    large = [whole for whole in large if not any(_holds_two(whole, *pair) for pair in pairs)]
    return _joined(finder, image, _distinct(large + checked))


def _holds_two(whole: Find, first: Find, second: Find) -> bool:
    """Whether two finds within ``whole`` are two signatures, and not its words.

    Words follow each other along a line. Finds that lie one below the other are never words, and
    those that lie far apart or corner to corner only if the network is clearly surer of the whole.
    """
    least = min(first.confidence, second.confidence)
    if least < SURE or not (_are_one(whole.box, first.box) and _are_one(whole.box, second.box)):
        return False
    both = np.array([first.box, second.box])
    sides, gaps = boxes.sides(both), boxes.gaps(both)
    shared = -gaps / sides.min(0)
    direction = sides.sum(0).argmax()
    along, across = shared[direction], shared[1 - direction]
    are_apart = across <= 0 or gaps[direction] > _FAR_APART * sides[:, 1 - direction].max()
    return bool(along > _STACKED or (are_apart and least >= _AS_SURE * whole.confidence))


def _joined(finder: Finder, image: Image.Image, finds: list[Find]) -> list[Find]:
    """With neighbours made one find, where the network sees one signature around both."""
    for first, second in combinations(finds, 2):
        both = np.array([first.box, second.box])
        around = boxes.enclosing(both)
        gap = boxes.gaps(both).max()
        if (
            first.confidence < SURE
            or second.confidence < _SURE_ALONE
            or gap > _WORD_GAP * boxes.sides(both).min(1).max()
        ):
            continue
        for whole in _seen_around(finder, image, around):
            covered = boxes.shared_area(both, whole.box) / boxes.area(both)
            is_sure = whole.confidence >= _JOINING * second.confidence
            if is_sure and (covered > _CONTAINED).all() and not _holds_two(whole, first, second):
                joined = whole._replace(confidence=max(whole.confidence, first.confidence))
                rest = [find for find in finds if not _are_one(find.box, joined.box)]
                return _joined(finder, image, _distinct([joined, *rest]))
    return finds


def _fill(finds: list[Find], overview: Overview) -> bool:
    reaches = [boxes.widened(find.box, _ENDS / 2 * boxes.sides(find.box).max()) for find in finds]
    return overview.share_in(reaches) >= _FILLING


def _peaks(view: View) -> list[Find]:
    """One find for each group of cells that see the same box."""
    left, finds = view.confidences > _WORTH_A_LOOK, []
    confidences, proposed = view.confidences[left], view.boxes[left]
    while len(confidences):
        best = confidences.argmax()
        overlaps = boxes.overlap(proposed, proposed[best])
        overlaps[best] = 1
        votes = confidences**2 * (overlaps > _AGREEING)
        finds.append(Find(votes @ proposed / votes.sum(), float(confidences[best])))
        confidences, proposed = confidences[votes == 0], proposed[votes == 0]
    return [find for find in finds if boxes.sides(find.box).min() >= 1]


def _from_close_by(finder: Finder, image: Image.Image, find: Find) -> Find:
    """The mean of the two looks' boxes and of their confidences."""
    again = _seen_around(finder, image, find.box)
    if not again:
        return Find(find.box, find.confidence / 2)
    both = find, again[0]
    weights = [each.confidence for each in both]
    return Find(np.average([each.box for each in both], 0, weights), sum(weights) / 2)


def _seen_around(finder: Finder, image: Image.Image, box: Array) -> list[Find]:
    """The finds that are about where ``box`` is, in a look from close by. The surest is first."""
    span = boxes.sides(box).max()
    view = look(finder, image, boxes.widened(box, _CONTEXT * span), _close_zoom(box))
    return [find for find in _peaks(view) if boxes.overlap(find.box, box) > _NEARBY]


def _distinct(finds: list[Find]) -> list[Find]:
    kept: list[Find] = []
    for find in sorted(finds, key=lambda find: -find.confidence):
        if not any(_are_one(find.box, other.box) for other in kept):
            kept.append(find)
    return kept


def _are_one(first: Array, second: Array) -> bool:
    smaller = min(boxes.area(first), boxes.area(second))
    return bool(boxes.shared_area(first, second) > _CONTAINED * smaller)
