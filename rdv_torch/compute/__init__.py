"""Where and how numbers are computed: devices, backends, threads and SIMD lanes."""

from rdv_torch.compute.backend import (
    Backend,
    resolve_device,
    serial_device,
    uses_cpu_kernels,
    uses_cuda_kernels,
)
from rdv_torch.compute.memory import allocate, items_at_once, send
from rdv_torch.compute.ranking import auc
from rdv_torch.compute.threads import map_documents, map_in_threads, split_across_threads

__all__ = [
    "Backend",
    "allocate",
    "auc",
    "items_at_once",
    "map_documents",
    "map_in_threads",
    "resolve_device",
    "send",
    "serial_device",
    "split_across_threads",
    "uses_cpu_kernels",
    "uses_cuda_kernels",
]
