"""``python -m benchmarks.poles``: makes ``rdv_torch/geometry/poles.json``.

Each table gives ln x ≈ c − Σ rₖ / (x + pₖ) for x from ``least`` to 1. A rational function that
meets the logarithm at 2m + 1 points has m positive pₖ and rₖ, so the sum never cancels. The points
are moved until the error peaks equally high between all of them, which is the best that m poles
can do. Rounding spoils the smallest eigenvalues anyway, so the error may be larger there.
"""

import json
from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np

import rdv_torch.geometry

#: The poles (the CPU kernel takes four at a time), and the least x.
TABLES = {"float32": (12, 5e-6), "float64": (28, 1e-7)}
_DIGITS = 120
_ROUNDS = 60
#: Below this x, the error may grow as 1 / x.
_KNEE = 1e-5

Polynomial = list[mpmath.mpf]


def interpolate(points: list[mpmath.mpf]) -> tuple[Polynomial, Polynomial]:
    """Numerator and denominator of Thiele's continued fraction for ln x, highest power first."""
    terms = [mpmath.log(point) for point in points]
    for k in range(1, len(points)):
        for j in range(k, len(points)):
            terms[j] = (points[j] - points[k - 1]) / (terms[j] - terms[k - 1])
    above, below = [terms[-1]], [mpmath.mpf(1)]
    for term, point in zip(terms[-2::-1], points[-2::-1], strict=True):
        raised = np.polyadd(np.array(above) * term, np.convolve(below, [1, -point]))
        above, below = list(raised), above
    return above, below


def best_fraction(count: int, least: float) -> tuple[Polynomial, Polynomial]:
    """Stretch the gaps between points where the error is low, and shrink the others."""
    gaps = np.sin(np.pi * (np.arange(2 * count + 2) + 0.5) / (2 * count + 2)) ** 0.5
    for _ in range(_ROUNDS):
        edges = np.log(least) * np.append(0, gaps.cumsum()) / gaps.sum()
        above, below = interpolate([mpmath.exp(edge) for edge in edges[1:-1]])
        middles = [(first + second) / 2 for first, second in pairwise(edges)]
        peaks = [mpmath.exp(place) for place in (edges[0], *middles[1:-1], edges[-1])]
        errors = [
            abs(mpmath.polyval(above, x) / mpmath.polyval(below, x) - mpmath.log(x))
            / (1 + _KNEE / x)
            for x in peaks
        ]
        excess = np.log(np.array(errors, dtype=float))
        gaps *= np.exp(-0.03 * (excess - excess.mean()).clip(-5, 5))
    return above, below


def table(count: int, least: float) -> dict[str, object]:
    above, below = best_fraction(count, least)
    roots = sorted(root.real for root in mpmath.polyroots(below, 500, extraprec=500))
    residues = [
        -mpmath.polyval(above, root) / mpmath.polyval(below, root, derivative=True)[1]
        for root in roots
    ]
    return {
        "least": least,
        "poles": [float(-root) for root in roots],
        "residues": [float(residue) for residue in residues],
    }


def main() -> None:
    with mpmath.workdps(_DIGITS):
        tables = {name: table(count, least) for name, (count, least) in TABLES.items()}
    file = Path(rdv_torch.geometry.__file__).with_name("poles.json")
    file.write_text(json.dumps(tables, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
