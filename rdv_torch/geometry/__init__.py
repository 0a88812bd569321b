"""The SPD manifold: matrix functions, measures, distances, means and dissimilarity vectors.

Matrices have shape ``(..., d, d)`` in float32 or float64, and leading axes broadcast. Only their
symmetric part counts.
"""

from rdv_torch.geometry.distances import distance
from rdv_torch.geometry.means import mean
from rdv_torch.geometry.measures import (
    Airm,
    Bures,
    Euclidean,
    Jeffrey,
    LogEuclidean,
    Measure,
    Stein,
    resolve_measure,
)
from rdv_torch.geometry.spectral import logm, map_eigenvalues, powm, vec
from rdv_torch.geometry.vectors import Pole, embed, rdv

__all__ = [
    "Airm",
    "Bures",
    "Euclidean",
    "Jeffrey",
    "LogEuclidean",
    "Measure",
    "Pole",
    "Stein",
    "distance",
    "embed",
    "logm",
    "map_eigenvalues",
    "mean",
    "powm",
    "rdv",
    "resolve_measure",
    "vec",
]
