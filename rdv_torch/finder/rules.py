"""A signing line that the lifter took for a stroke, as it often does when a page lies askew.

No hand draws a line that is dead straight, as long as the signature, and runs on beyond its box.
"""

from typing import NamedTuple

import numpy as np

Array = np.ndarray

#: In lengths of the signature: the least that a rule runs on beyond the box, and its least length.
_BEYOND, _LONG = 0.05, 0.8
#: A rule's ink is within this share of that length from its middle, or within two pixels.
_THIN = 0.008
_ANGLES = np.radians(np.arange(0, 180, 0.5))
_MOST_VOTERS, _REFITS = 500, 4


class _Line(NamedTuple):
    point: Array
    direction: Array

    def along(self, points: Array) -> Array:
        return (points - self.point) @ self.direction

    def across(self, points: Array) -> Array:
        return (points - self.point) @ (self.direction[::-1] * [-1, 1])


def leftover_rule(inked: Array, kept: Array, near: Array, span: float) -> Array:
    """The pixels of such a line, but for those where a stroke crosses it. All arrays are masks.

    Args:
        inked: All ink.
        kept: The ink that the lifter took for handwriting.
        near: The signature's box.
        span: The length of that box, in pixels.
    """
    rule, reach = np.zeros_like(inked), max(2, _THIN * span)
    stray = np.argwhere(kept & ~near)
    if len(stray) < _BEYOND * span:
        return rule
    points, line = np.argwhere(inked), _through_most(stray, reach)
    for _ in range(_REFITS):
        line = _fitted(points[np.abs(line.across(points)) < reach], line)
    along, across = line.along(points).round().astype(int), line.across(points)
    is_on = np.abs(across) < reach
    beyond = line.along(stray[np.abs(line.across(stray)) < reach]).round()
    if len(np.unique(beyond)) < _BEYOND * span or len(np.unique(along[is_on])) < _LONG * span:
        return rule

    steps = np.arange(-int(reach), int(reach) + 1)
    is_beside = ~is_on & (np.abs(across) < 2 * reach)
    above, below = (along[is_beside & side, None] + steps for side in (across > 0, across < 0))
    is_crossed = np.isin(along, np.intersect1d(above, below))
    rule[tuple(points[is_on & ~is_crossed].T)] = True
    return rule


def _through_most(points: Array, reach: float) -> _Line:
    """A Hough transform."""
    voters = points[:: len(points) // _MOST_VOTERS + 1]
    normals = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
    bins = (normals @ voters.T // reach).astype(int)
    bins -= bins.min()
    best = int(np.argmax([np.bincount(row).max() for row in bins]))
    agreeing = voters[bins[best] == np.bincount(bins[best]).argmax()]
    return _fitted(agreeing, _Line(agreeing[0], normals[best, ::-1] * [-1, 1]))


def _fitted(points: Array, otherwise: _Line) -> _Line:
    if len(points) < 2:
        return otherwise
    return _Line(points.mean(0), np.linalg.eigh(np.cov(points.T)).eigenvectors[:, 1])
