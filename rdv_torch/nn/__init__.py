"""Layers for a network of your own: from feature maps to SPD matrices, and on to their RDV."""

from rdv_torch.nn.dissimilarity import RDV
from rdv_torch.nn.pooling import CovariancePooling

__all__ = ["RDV", "CovariancePooling"]
