"""Boxes as arrays ``(..., 4)`` of left, top, right and bottom.

torchvision has the like, but importing it would add two seconds to every verification.
"""

import numpy as np

Array = np.ndarray


def sides(boxes: Array) -> Array:
    """Widths and heights, ``(..., 2)``."""
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0)


def area(boxes: Array) -> Array:
    return sides(boxes).prod(-1)


def shared_area(first: Array, second: Array) -> Array:
    corner = np.maximum(first[..., :2], second[..., :2])
    return (np.minimum(first[..., 2:], second[..., 2:]) - corner).clip(min=0).prod(-1)


def overlap(first: Array, second: Array) -> Array:
    """The intersection over the union.

    >>> float(overlap(np.array([0, 0, 2, 1]), np.array([1, 0, 4, 1])))
    0.25
    """
    shared = shared_area(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-9)


def widened(box: Array, margin: float) -> Array:
    """With ``margin`` pixels more on every side."""
    return box + margin * np.array([-1, -1, 1, 1])


def enclosing(boxes: Array) -> Array:
    """The smallest box around ``(n, 4)``."""
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def gaps(pair: Array) -> Array:
    """The room between the two boxes ``(2, 4)`` along x and y, which is negative if they overlap.

    >>> gaps(np.array([[0, 0, 2, 3], [5, 1, 9, 4]])).tolist()
    [3, -2]
    """
    return sides(enclosing(pair)) - sides(pair).sum(0)


def in_whole_pixels(box: Array, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Rounded outward, and kept within an image of ``size``."""
    left, top = np.floor(box[:2]).clip(0, np.subtract(size, 1))
    right, bottom = np.ceil(box[2:]).clip((left + 1, top + 1), size)
    return int(left), int(top), int(right), int(bottom)


def mask_of(box: Array, size: tuple[int, int]) -> Array:
    """``(height, width)``, true within ``box``."""
    left, top, right, bottom = in_whole_pixels(box, size)
    mask = np.zeros(size[::-1], bool)
    mask[top:bottom, left:right] = True
    return mask


def extent(mask: Array) -> Array:
    """The box around a mask's true pixels, or around all of it if it has none."""
    columns, rows = (np.asarray(mask.any(axis)) for axis in (0, 1))
    right, bottom = (len(line) - line[::-1].argmax() for line in (columns, rows))
    return np.array([columns.argmax(), rows.argmax(), right, bottom], float)


def bulk(mask: Array, ends: float) -> Array:
    """The box around a mask that is not empty, but for this share of it at each end."""
    return np.quantile(places(mask)[:, ::-1], (ends, 1 - ends), axis=0).ravel()


def places(mask: Array) -> Array:
    """The row and the column of each true pixel, as ``np.argwhere`` gives them, but much faster.

    >>> places(np.array([[False, False, True], [True, False, False]])).tolist()
    [[0, 2], [1, 0]]
    """
    return np.stack(np.divmod(np.flatnonzero(mask), mask.shape[1])).T
