"""The logarithm as a sum of fractions: ln x ≈ (x − 1) Σ wₖ / (x + pₖ).

A matrix is first divided by the power of two nearest to its mean eigenvalue, which leaves no
eigenvalue above √2 · d. ``python -m benchmarks.poles`` makes the tables.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch


class Fractions(NamedTuple):
    """``table`` has the poles pₖ and the weights wₖ as rows. They hold for a matrix whose
    eigenvalues are all above ``least`` times their mean.
    """

    table: np.ndarray
    least: float


@cache
def fractions(dtype: torch.dtype, size: int) -> Fractions:
    """The sum for matrices of this precision and size.

    >>> (poles, weights), _ = fractions(torch.float64, 10)
    >>> round(float((math.e - 1) * sum(weights / (math.e + poles))), 10)
    1.0
    """
    name = str(dtype).removeprefix("torch.")
    stored = json.loads(Path(__file__).with_name("poles.json").read_bytes())[name]
    largest = math.sqrt(2) * size
    poles = largest * np.array(stored["poles"])
    weights = largest * np.array(stored["residues"]) / (1 + poles)
    return Fractions(np.stack([poles, weights]).astype(name), 2 * size * stored["least"])
