"""Taking an ink of another colour, such as a stamp's, out of an image.

The network tells which marks are a pen's by their shapes, and is unsure where two inks cross. Their
colours are not: inks multiply, so each pixel's colour tells how much of each lies on it.
"""

import math
from functools import reduce

import numpy as np
from PIL import Image

from rdv_torch.ink.light import paper_tone

Array = np.ndarray

#: Two inks can be told apart if their colours, as vectors of darkness, are this many degrees apart.
_APART = 8
#: Another ink is taken out if there is this much of it for each unit of the pen's.
_ENOUGH = 0.15
#: A pixel has a colour worth reading from this darkness in some channel.
_INKED = 0.2
#: A pen's share of a pixel below the first figure makes it print, and above the second the pen's.
_SURE_SHARES = (0.3, 0.7)
_ROUNDS = 5
_GREY = np.full(3, 1 / math.sqrt(3))
#: A pixel is black print if it lies this much nearer to grey than to both inks.
_GREYER = 1.005
#: JPEG smears a colour over about this many pixels.
_SMEAR = 5


def without_other_ink(image: Image.Image, shares: Array) -> Image.Image | None:
    """RGB ``image`` without its main ink besides the pen's, or None if there is none in colour.

    Args:
        image: A signature and what is around it.
        shares: ``(height, width)``, how much of each pixel's darkness the network gives a pen.
    """
    # Colours are the first axis throughout, because NumPy is slow along a short last one.
    pixels = np.stack([np.asarray(band) for band in image.split()])
    paper = np.stack([paper_tone(band) for band in pixels])
    darkness = (1 - pixels / paper.clip(1, 255).astype(np.float32)).clip(0, 1)
    depth = darkness.max(0)
    inks = _two_inks(_at(darkness, depth > _INKED).T, shares[depth > _INKED])
    if inks is None:
        return None
    # Black print would come out in the pen's colour, so it stays as it is for the network to know.
    greyness, *own = np.einsum("ic,cyx->iyx", np.array([_GREY, *inks], np.float32), darkness)
    marked = (depth > _INKED / 4) & (greyness <= _GREYER * np.maximum(*own))
    amount = np.zeros(depth.shape, np.float32)
    amount[marked] = _amount_of_first(_at(darkness, marked), *inks)
    pen = (_without_ringing(amount) * inks[0][:, None, None]).clip(0, 1)
    cleared = np.where(marked, (paper * (1 - pen) + 0.5).astype(np.uint8), pixels)
    return Image.merge("RGB", [Image.fromarray(band) for band in cleared])


def _at(planes: Array, mask: Array) -> Array:
    """``(3, n)``: the colours of the pixels in ``mask``."""
    return planes.reshape(3, -1).take(np.flatnonzero(mask), 1)


def _two_inks(darkness: Array, shares: Array) -> tuple[Array, Array] | None:
    """The colours of the pen and of the other ink, as unit vectors, from pixels ``(n, 3)``."""
    colours = darkness / np.linalg.norm(darkness, axis=1, keepdims=True)
    is_print, is_pen = shares < _SURE_SHARES[0], shares > _SURE_SHARES[1]
    if not is_pen.any() or not is_print.any():
        return None
    # The network may give a pen some of a stamp, so the pen's colour is the one most its own.
    likeness = colours @ _typical(colours[is_pen])
    pen = _typical(colours[is_pen & (likeness >= np.median(likeness[is_pen]))])
    # Black print is left to the network, because a dark pen's colour is too near to it.
    is_other = is_print & _stands_apart(colours, pen)
    if is_other.sum() < _ENOUGH * is_pen.sum():
        return None
    other = _typical(colours[is_other])  # which is grey if mere noise made those pixels stand apart
    return (pen, other) if _stands_apart(other, pen) else None


def _stands_apart(colours: Array, pen: Array) -> Array:
    return np.maximum(colours @ pen, colours @ _GREY) < math.cos(math.radians(_APART))


def _typical(colours: Array) -> Array:
    middle = np.median(colours, 0)
    return middle / np.linalg.norm(middle)


def _amount_of_first(darkness: Array, first: Array, second: Array) -> Array:
    """How much of the first ink lies on each of the pixels ``(3, n)``. Noise can make it negative.

    With amounts a and b, darkness is a·first + b·second − a·b·first·second. The last term is moved
    to the other side, and the rest solved by least squares, a few times over.
    """
    unmix = np.linalg.pinv(np.stack([first, second])).astype(np.float32)
    # That term is always of one colour, so it adds to the two amounts in a fixed proportion.
    apart, shift = np.einsum("ci,cn->in", unmix, darkness), (first * second) @ unmix
    most = 1 / np.array([[first.max()], [second.max()]], np.float32)
    amounts = apart
    for _ in range(_ROUNDS):
        amounts = apart + shift[:, None] * amounts.clip(0, most).prod(0)
    return amounts[0]


def _without_ringing(amount: Array) -> Array:
    """JPEG smears colour but not tone, which leaves a ridge between two dips along a stamp's line.

    Those cancel over a few pixels, and a pen's stroke does not.
    """
    ridges = amount.clip(min=0)
    net, gross = _local_mean(amount), _local_mean(ridges)
    return ridges * (2 * net / (gross + 1e-3) - 0.6).clip(0, 1)


def _local_mean(plane: Array) -> Array:
    """Over a square of ``_SMEAR`` pixels, with nothing beyond the edges."""
    (height, width), padded = plane.shape, np.pad(plane, _SMEAR // 2)
    columns = reduce(np.add, (padded[k : k + height] for k in range(_SMEAR)))
    return reduce(np.add, (columns[:, k : k + width] for k in range(_SMEAR))) / _SMEAR**2
