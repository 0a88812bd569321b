"""Descriptors that are computed once, and kept in memory or on disk."""

from rdv_torch.caching.cache import Cache
from rdv_torch.caching.store import Store

__all__ = ["Cache", "Store"]
