"""From descriptors to dissimilarities."""

from rdv_torch.spaces.riemannian import RdvSpace

__all__ = ["RdvSpace"]
