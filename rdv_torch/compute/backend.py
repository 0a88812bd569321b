"""The choice of a device, and between the plain torch form and a hand-written kernel."""

import re
import warnings
from functools import cache
from importlib.util import find_spec
from typing import Literal, get_args

import torch

from rdv_torch.errors import InputError, require_choice

#: ``auto`` is the Numba kernels on a CPU. On CUDA it is batched torch forms, with the serial steps
#: on the host. ``torch`` is the plain form of everything, wholly on the device. ``triton`` adds the
#: CUDA kernels to that, and stays opt-in until ``make gpu-check`` has passed on a real GPU.
Backend = Literal["auto", "torch", "triton"]


def uses_cpu_kernels(backend: Backend, device: torch.device) -> bool:
    """Whether work on ``device`` goes to the Numba kernels."""
    require_choice("backend", backend, get_args(Backend))
    return backend != "torch" and device.type == "cpu"


def serial_device(backend: Backend, device: torch.device) -> torch.device:
    """Where the steps that depend on one another run, as a GPU would wait after each of them."""
    require_choice("backend", backend, get_args(Backend))
    return torch.device("cpu") if backend == "auto" else device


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
    """The device that ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` stands for.

    ``auto`` is CUDA if torch can run on it. A GPU that it cannot run on gets a warning.
    """
    kind = str(device).partition(":")[0]
    require_choice("device", kind, ("auto", "cpu", "cuda"))
    if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError("device is cuda, but torch sees no CUDA device; use device=cpu")
    gpu = torch.device("cuda" if kind == "auto" else device)
    if gpu.index and gpu.index >= torch.cuda.device_count():
        raise InputError(f"device is {gpu}, but the last is cuda:{torch.cuda.device_count() - 1}")
    if _has_kernels(gpu):
        return gpu
    fault = f"this build of torch has no kernels for the {torch.cuda.get_device_name(gpu)}"
    if kind == "cuda":
        raise InputError(f"{fault}; install one that has, or use device=cpu")
    warnings.warn(f"{fault}, so the CPU is used", stacklevel=1)
    return torch.device("cpu")


def _has_kernels(gpu: torch.device) -> bool:
    """Machine code (sm) runs on later GPUs of its generation, and PTX (compute) on all later."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    own = torch.cuda.get_device_capability(gpu)
    return not built or any(  # AMD's GPUs have other names
        (int(major), int(minor)) <= own and (form == "compute" or int(major) == own[0])
        for form, major, minor in built
    )
