"""The choice of a device, and between the plain torch form and a hand-written kernel."""

from functools import cache
from importlib.util import find_spec
from typing import Literal, get_args

import torch

from rdv_torch.errors import InputError, require_choice

#: ``auto`` is the Numba kernels on a CPU and the plain form on CUDA. ``triton`` adds the CUDA
#: kernels, which stay opt-in until ``make gpu-check`` has passed on a real GPU.
Backend = Literal["auto", "torch", "triton"]


def uses_cpu_kernels(backend: Backend, device: torch.device) -> bool:
    """Whether work on ``device`` goes to the Numba kernels."""
    require_choice("backend", backend, get_args(Backend))
    return backend != "torch" and device.type == "cpu"


def uses_cuda_kernels(backend: Backend, device: torch.device) -> bool:
    """Whether work on ``device`` goes to the Triton kernels."""
    require_choice("backend", backend, get_args(Backend))
    wanted = backend == "triton" and device.type == "cuda"
    if wanted and not _has_triton(device):
        raise InputError("backend=triton needs Linux and a GPU from Ampere on; use backend=auto")
    return wanted


@cache
def _has_triton(device: torch.device) -> bool:
    """torch brings Triton on Linux only, and Triton supports GPUs from Ampere on."""
    return find_spec("triton") is not None and torch.cuda.get_device_capability(device) >= (8, 0)


def resolve_device(device: str | torch.device) -> torch.device:
    """The device that ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` stands for."""
    kind = str(device).partition(":")[0]
    require_choice("device", kind, ("auto", "cpu", "cuda"))
    if kind == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if kind == "cuda" and not torch.cuda.is_available():
        raise InputError("device is cuda, but torch sees no CUDA device; use device=cpu")
    return torch.device(device)
