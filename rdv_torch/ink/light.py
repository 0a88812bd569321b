"""Evening out the paper: shadows, tint, and light ink on a dark ground."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

Array = np.ndarray

#: The paper is judged in windows of this share of the image's long side, far wider than any pen.
_WINDOW = 1 / 20
#: Neighbouring pixels of a scan differ by up to the first number of grey values. A noisier image is
#: smoothed first, with a σ that rises evenly to its most at the second. A switch would make two
#: scans that lie on either side of it look like two pens.
_NOISY, _MOST_SMOOTHING = (4, 10), 1.5
#: The darkest grain over its lower quartile.
_GRAIN = 2.7


def sliding(extreme: Callable[[Array, Array], Array], image: Array, reach: int) -> Array:
    """The ``np.maximum`` or ``np.minimum`` within ``reach`` of each pixel of an image or a row."""
    rows = np.atleast_2d(image)
    down = reach if image.ndim == 2 else 0
    width = rows.shape[1] + 2 * reach
    # NumPy is fastest on one long row. There the next pixel is 1 away, and the one below ``width``.
    flat = _with_edges(rows, down, reach).ravel()
    for side, stride in ((2 * reach + 1, 1), (2 * down + 1, width)):
        covered = 1
        while covered < side:
            step = min(covered, side - covered)
            flat = extreme(flat[step * stride :], flat[: -step * stride])
            covered += step
    found = np.ndarray(rows.shape, flat.dtype, flat, strides=(width * flat.itemsize, flat.itemsize))
    return found.reshape(image.shape)


def _with_edges(image: Array, down: int, across: int) -> Array:
    """As ``np.pad`` with ``mode="edge"``, in a fraction of its time on a small image."""
    height, width = image.shape
    padded = np.empty((height + 2 * down, width + 2 * across), image.dtype)
    middle = padded[down : down + height]
    middle[:, :across], middle[:, across + width :] = image[:, :1], image[:, -1:]
    middle[:, across : across + width] = image
    padded[:down], padded[down + height :] = middle[0], middle[-1]
    return padded


def is_light_on_dark(grey: Array) -> bool:
    """Most pixels near a stroke are paper, so the paper is the extreme that they lie closer to."""
    reach = _reach(grey) // 2
    some = np.ascontiguousarray(_denoised(grey)[::2, ::2])
    lightest, darkest = (sliding(extreme, some, reach) for extreme in (np.maximum, np.minimum))
    below, above = (
        np.square(gap, dtype=np.float32).sum() for gap in (lightest - some, some - darkest)
    )
    # A bold pen comes near a tie, and dark ink is then the likelier.
    return bool(below > 1.5 * above)


def even_darkness(grey: Array) -> Array:
    """How much darker each pixel is than the paper around it, from 0 to 255."""
    reach, grey = _reach(grey), _denoised(grey)
    paper = paper_tone(grey)
    # What is far darker than the sheet, such as the desk, must not have its texture magnified.
    floor = max(1, int(paper.max()) // 2)
    depth = paper - grey
    darkness = depth - _grain(depth, 2 * reach)
    darkness *= np.float32(255) / paper.clip(floor, 255)
    darkness += 0.5
    return darkness.clip(0, 255, out=darkness).astype(np.uint8)


def paper_tone(grey: Array) -> Array:
    """The image's closing, which fills in strokes and follows even a hard shadow's edge."""
    reach = _reach(grey)
    return closed(_extended(grey, reach), reach)[reach:-reach, reach:-reach]


def _reach(grey: Array) -> int:
    return max(4, round(_WINDOW * max(grey.shape) / 2))


def _denoised(grey: Array) -> Array:
    steps = np.sort(np.abs(np.diff(grey[::8].astype(np.int16), prepend=0)), None)
    noise = steps[len(steps) // 4 : 3 * len(steps) // 4 + 1].mean()
    if noise <= _NOISY[0]:
        return grey
    blur = ImageFilter.GaussianBlur(float(np.interp(noise, _NOISY, (0, _MOST_SMOOTHING))))
    return np.asarray(Image.fromarray(grey).filter(blur))


def _grain(depth: Array, tile: int) -> Array:
    """How far plain paper dips near each pixel below the closing, which rides on its peaks."""
    step = max(1, tile // 12)
    side, some = tile // step, depth[::step, ::step]
    some = np.pad(some, [(0, -length % side) for length in some.shape], mode="symmetric")
    tiles = some.reshape(len(some) // side, side, -1, side).swapaxes(1, 2)
    # NumPy sorts whole words with vector instructions, and bytes without.
    ordered = np.sort(tiles.reshape(*tiles.shape[:2], -1).astype(np.int32))
    quartiles = ordered[..., side * side // 4].astype(np.uint8)
    # A few tiles can be full of ink, but grain covers a wide area.
    grain = np.float32(_GRAIN) * sliding(np.maximum, sliding(np.minimum, quartiles, 2), 3)
    return grain.repeat(side * step, 1)[:, : depth.shape[1]].repeat(side * step, 0)[: len(depth)]


def closed(image: Array, reach: int) -> Array:
    """The morphological closing, which fills in dark marks up to twice ``reach`` wide."""
    return sliding(np.minimum, sliding(np.maximum, image, reach), reach)


def _extended(grey: Array, reach: int) -> Array:
    """Padded with paper: a shadow that leaves the image goes on beyond it, and a stroke ends."""
    padded = _with_edges(grey, reach, reach)
    for strip in (padded[:reach], padded[-reach:], padded.T[:reach], padded.T[-reach:]):
        strip[:] = closed(strip[0], 5 * reach)
    return padded
