"""The SPD manifold: matrix functions, measures and dissimilarity vectors.

Matrices have shape ``(..., d, d)`` in float32 or float64, and leading axes broadcast. Only their
symmetric part counts.
"""

from rdv_torch.geometry.measures import Airm, Euclidean, Jeffrey, Measure, Stein, resolve_measure
from rdv_torch.geometry.spectral import logm, map_eigenvalues, powm, vec
from rdv_torch.geometry.vectors import Pole, embed, rdv

__all__ = [
    "Airm",
    "Euclidean",
    "Jeffrey",
    "Measure",
    "Pole",
    "Stein",
    "embed",
    "logm",
    "map_eigenvalues",
    "powm",
    "rdv",
    "resolve_measure",
    "vec",
]
