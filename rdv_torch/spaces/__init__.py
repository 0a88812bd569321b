"""From descriptors to dissimilarities, the spaces that these span, and selection in them."""

from rdv_torch.spaces.base import Dissimilarity, Featurewise
from rdv_torch.spaces.likelihood import Likelihood
from rdv_torch.spaces.matching import Matching
from rdv_torch.spaces.pressure import PressureMatching
from rdv_torch.spaces.riemannian import Riemannian
from rdv_torch.spaces.selection import Selection
from rdv_torch.spaces.spaces import Space
from rdv_torch.spaces.vectors import Absolute, Correlation

__all__ = [
    "Absolute",
    "Correlation",
    "Dissimilarity",
    "Featurewise",
    "Likelihood",
    "Matching",
    "PressureMatching",
    "Riemannian",
    "Selection",
    "Space",
]
