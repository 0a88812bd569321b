"""Telling one signature from a blank, a blot, a page or a cheque."""

from typing import NamedTuple

import numpy as np
import torch

from rdv_torch.imaging.cleaning import clean, ink_threshold
from rdv_torch.imaging.pieces import find_pieces
from rdv_torch.imaging.threshold import BLANK, histogram, is_blank
from rdv_torch.imaging.tracing import skeleton

Array = np.ndarray

_CROP = "cut the signature out with --crop LEFT,TOP,RIGHT,BOTTOM, or scan it alone"
_DARK = 60
#: Marks count as far apart only with this share of the ink on either side.
_PART = 0.04


class Survey(NamedTuple):
    marks: int
    #: In radii of gyration: the widest empty band between marks, and the length of the pen's path.
    gap: float
    path: float
    #: The tallest mark's height over four times the ink's spread across its long axis.
    tallest: float


def why_no_signature(grey: Array) -> str | None:
    """The cause and the remedy, or None if the image could be one signature."""
    cleaned = clean(grey)
    if is_blank(torch.tensor([histogram(cleaned)])):
        dark = "all dark: no ink stands out; scan it again, or photograph it in more light"
        return dark if np.percentile(grey[::3, ::3], 95) < _DARK else BLANK
    marks, gap, path, tallest = survey(~cleaned)
    if marks > 45 or gap > 1.5 or 0 < tallest < 0.46:
        return f"looks like a page, a cheque or a desk, not one signature; {_CROP}"
    if path < 4.2:  # a straight line has 3.5
        return "holds only a blot, a line or specks, and no signature; scan it again"
    if path > 45:
        return f"is full of print, pattern or noise; {_CROP}"
    return None


def survey(darkness: Array) -> Survey:
    threshold = ink_threshold(darkness)
    ink = darkness > threshold
    pixels, path = skeleton(ink, 0), skeleton(ink)
    if len(path) < 2:
        return Survey(0, 0, 0, 0)
    spreads, pen = np.linalg.eigvalsh(np.cov(pixels.T) + np.eye(2)), len(pixels) / len(path)
    # Fainter ink joins the marks that it touches, and a mark is more than a dot of the pen.
    pieces = find_pieces(darkness > threshold // 2)
    marks = np.bincount(pieces.owner, ink.ravel()[pieces.pixels]) > 2 * pen**2
    ordered = np.sort(pixels, 0)[int(_PART * len(pixels)) : int((1 - _PART) * len(pixels)) + 1]
    gap, radius = np.diff(ordered, axis=0).max(initial=0), np.sqrt(spreads.sum())
    tallest = pieces.heights[marks].max(initial=0) / (4 * np.sqrt(spreads[0]))
    return Survey(int(marks.sum()), gap / radius, len(path) / radius, tallest)
