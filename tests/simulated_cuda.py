"""A CUDA device for a machine that has none.

Tensors stay in host memory, and their storages carry a tag. As on a GPU, mixing devices raises, and
so do NumPy conversions and host generators. A division by a number multiplies by its reciprocal,
and transcendental functions round differently. It counts the calls that touch the device, the
times that the host would wait for it, and the memory in use. It knows nothing of real kernels.
"""

import weakref
from collections import Counter
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rdv_torch.compute.accelerator import Batcher
from rdv_torch.finder.inference import finder_on
from rdv_torch.geometry import operators

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")

_ATTRIBUTES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
#: They read or change only what the host knows about a tensor.
_FREE = {"__get__", "__set__", "__len__", "__hash__", "dim", "size", "numel", "element_size"}
_FREE |= {"is_contiguous", "is_floating_point", "untyped_storage", "stride", "requires_grad_"}
_FREE |= {"_has_compatible_shallow_copy_type"}
_WAITING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__format__"}
_WAITING |= {
    "nonzero",
    "argwhere",
    "masked_select",
    "bincount",
    "equal",
    "allclose",
    "__contains__",
}
_WAITING |= {"unique", "unique_consecutive", "repeat_interleave", "unravel_index"}
_WAITING |= {f"linalg_{name}" for name in ("eigh", "eigvalsh", "svd", "solve", "inv", "cholesky")}
_INDEXING = {"__getitem__", "__setitem__"}
_UPLOADING = {"tensor", "as_tensor", "new_tensor"}
_ROUNDING_OTHERWISE = {"atan2", "atan", "cos", "sin", "hypot"}
_OPERATORS = {
    torch.ops.rdv_torch.vectors: operators._vectors,
    torch.ops.rdv_torch.slopes: operators._slopes,
}


def _tensors(value):
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _on_device(tensor):
    return hasattr(tensor.untyped_storage(), "simulated")


class SimulatedCuda(TorchFunctionMode):
    """``calls`` and ``waits`` count by the function's name; ``peak`` is in bytes."""

    def __init__(self):
        super().__init__()
        self.calls, self.waits = Counter(), Counter()
        self.used = self.peak = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        given = list(_tensors([args, kwargs]))
        there = any(map(_on_device, given))
        if name == "__get__" and there and function.__self__.__name__ in _ATTRIBUTES:
            return _ATTRIBUTES[function.__self__.__name__]
        if name in ("to", "cuda", "cpu"):
            return self._move(name, args, kwargs)
        wanted = kwargs.get("device") and torch.device(kwargs["device"]).type
        if not there and wanted != "cuda":
            return function(*args, **kwargs)
        if function in _OPERATORS:
            with self:  # torch would run it outside this mode
                return _OPERATORS[function](*args, **kwargs)
        if name in _FREE:
            return (
                self._tagged(function(*args, **kwargs))
                if name == "__get__"
                else function(*args, **kwargs)
            )
        if name == "numpy" and kwargs.get("force"):
            return self._move("cpu", args, {}).detach().numpy()

        self.calls[name] += 1
        self._check(name, args, kwargs, given)
        if self._waits(name, args, kwargs, wanted):
            self.waits[name] += 1
        if wanted:
            kwargs["device"] = CPU
        result = self._computed(function, name, args, kwargs)
        if (
            wanted
            and name == "as_tensor"
            and any(result is t for t in given)
            and there != (wanted == "cuda")
        ) or (wanted == "cuda" and name == "as_tensor" and not given):
            result = result.clone()
        stays = wanted == "cpu" or (name == "copy_" and not _on_device(args[0]))
        return result if stays else self._tagged(result)

    def _computed(self, function, name, args, kwargs):
        if name == "div" and not kwargs and isinstance(args[1], int | float):
            exact = function(*args)
            return args[0] * (1 / torch.tensor(args[1], dtype=exact.dtype))
        result = function(*args, **kwargs)
        if name in _ROUNDING_OTHERWISE and not result.requires_grad:
            return result.nextafter(2 * result)
        return result

    def _check(self, name, args, kwargs, given):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if kwargs.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        if name in _INDEXING:  # a device's tensor takes indices and values from the host too
            mixed = not _on_device(args[0]) and any(
                t.ndim for t in _tensors(args[1]) if _on_device(t)
            )
        else:
            on_host = [t for t in given if not _on_device(t) and t.ndim]
            mixed = on_host and name not in {"copy_", "view_as", "expand_as", *_UPLOADING}
        if mixed and not name.endswith("_like"):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")

    def _waits(self, name, args, kwargs, wanted):
        if name in _INDEXING:
            parts = args[1] if isinstance(args[1], tuple) else [args[1]]
            filling = name == "__setitem__" and not isinstance(args[2], Tensor)
            return any(
                not isinstance(part, int | slice | Tensor | type(None) | type(...))
                or (isinstance(part, Tensor) and (not _on_device(part) or not part.ndim))
                or (isinstance(part, Tensor) and part.dtype == torch.bool and not filling)
                for part in parts
            ) or any(t.ndim and _on_device(t) != _on_device(args[0]) for t in _tensors(args[2:]))
        if name in _UPLOADING:
            source = args[-1]
            return not (isinstance(source, Tensor) and _on_device(source) and wanted != "cpu")
        if name == "copy_":
            return _on_device(args[0]) != _on_device(args[1]) and not kwargs.get("non_blocking")
        if name == "repeat_interleave":
            return len(args) == 1 or isinstance(args[1], Tensor)
        return name in _WAITING or (name == "where" and len(args) == 1)

    def _move(self, name, args, kwargs):
        tensor, *rest = args
        if name == "to":
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(
                *rest, **{key: value for key, value in kwargs.items() if key != "copy"}
            )
            if rest and isinstance(rest[0], Tensor):
                device = CUDA if _on_device(rest[0]) else CPU
        else:
            device, dtype, non_blocking = torch.device(name), None, kwargs.get("non_blocking")
        there = _on_device(tensor)
        going = there if device is None else device.type == "cuda"
        moved = tensor.to(dtype or tensor.dtype, copy=going != there or kwargs.get("copy", False))
        if moved is not tensor and (there or going):
            self.calls[name] += 1
            if going != there and not (going and non_blocking):
                self.waits[name] += 1
        return self._tagged(moved) if going else moved

    def _tagged(self, result):
        for tensor in _tensors(result):
            if not _on_device(tensor):
                storage = tensor.untyped_storage()
                storage.simulated = True
                self._use(storage.nbytes())
                weakref.finalize(storage, self._use, -storage.nbytes())
        return result

    def _use(self, count):
        self.used += count
        self.peak = max(self.peak, self.used)


@contextmanager
def simulated_cuda(memory=8 * 2**30, capability=(8, 6)):
    """Within it, torch sees one GPU of that much ``memory``. It gives the ``SimulatedCuda``."""
    gpu = SimulatedCuda()
    run_script = torch.jit.ScriptFunction.__call__

    def scripted(function, *args, **kwargs):
        """geoopt has TorchScript functions, which no mode sees."""
        with torch._C.DisableTorchFunction():
            return gpu.__torch_function__(partial(run_script, function), (), args, kwargs)

    compute = Batcher.compute

    def driven(*arguments):
        """A mode is one thread's, and an accelerator has a thread of its own."""
        with gpu:
            return compute(*arguments)

    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90", "compute_90"],
        "get_device_capability": lambda device=None: capability,
        "get_device_name": lambda device=None: "Simulated GPU",
        "mem_get_info": lambda device=None: (memory - gpu.used, memory),
        "memory_allocated": lambda device=None: gpu.used,
        "memory_reserved": lambda device=None: gpu.used,
        # Lightning asks for these.
        "set_device": lambda device: None,
        "current_device": lambda: 0,
        "is_current_stream_capturing": lambda: False,
        "get_rng_state_all": list,
    }
    with (
        patch.multiple(torch.cuda, **answers),
        patch("lightning.pytorch.accelerators.cuda._clear_cuda_memory"),
        patch("torch.serialization.default_restore_location", lambda storage, place: storage),
        patch.object(torch.jit.ScriptFunction, "__call__", scripted),
        patch.object(Batcher, "compute", driven),
        gpu,
    ):
        try:
            yield gpu
        finally:
            finder_on.cache_clear()
