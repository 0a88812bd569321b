"""Signature collections: their layouts on disk, their writers, and their faults."""

from rdv_torch.data.dataset import Dataset, Source, Writer, Writers, join, load_dataset
from rdv_torch.data.sources import Benchmark, Folder
from rdv_torch.data.synthetic import Synthetic, write_collection

__all__ = [
    "Benchmark",
    "Dataset",
    "Folder",
    "Source",
    "Synthetic",
    "Writer",
    "Writers",
    "join",
    "load_dataset",
    "write_collection",
]
