"""Signature collections: their layouts on disk, synthetic writers, and the descriptor cache."""

from rdv_torch.data.cache import Cache
from rdv_torch.data.dataset import Dataset, Source, Writer, Writers, join, load_dataset
from rdv_torch.data.sources import Benchmark, Folder
from rdv_torch.data.store import Store
from rdv_torch.data.synthetic import Synthetic, write_collection

__all__ = [
    "Benchmark",
    "Cache",
    "Dataset",
    "Folder",
    "Source",
    "Store",
    "Synthetic",
    "Writer",
    "Writers",
    "join",
    "load_dataset",
    "write_collection",
]
