"""Large buffers, and how much work fits in memory at once."""

import math

import numpy as np
import torch
from torch import Tensor

_HUGE_PAGE = 2**21
#: NumPy asks for huge pages for an array of at least this many bytes.
_LARGE = 2**22
#: One step may take this share of a GPU's free memory, as steps nest and others use it too.
_SHARE = 0.125


def allocate(like: Tensor, *shape: int) -> Tensor:
    """``like.new_empty(shape)``, but much cheaper to fill on a CPU: NumPy asks for huge pages."""
    length = math.prod(shape) * like.element_size()
    if length < _LARGE or like.device.type != "cpu":
        return like.new_empty(shape)
    # Only whole, aligned pages can be huge, so there is one to spare at each end.
    room = np.empty(length + 2 * _HUGE_PAGE, np.uint8)
    skip = -room.ctypes.data % _HUGE_PAGE
    entries = room[skip : skip + length].view(f"float{8 * like.element_size()}")
    return torch.from_numpy(entries.reshape(shape))


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """``tensor`` on ``device``. The host does not wait for a copy to a GPU."""
    return tensor.to(device, non_blocking=device.type != "cpu")


def free_bytes(device: torch.device) -> int:
    """What a CUDA device has free, with what torch holds in reserve, rounded down to a power of 2.

    The rounding keeps chunks, and so the order of sums, the same from one run to the next.
    """
    reserve = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return 2 ** (max(1, torch.cuda.mem_get_info(device)[0] + reserve).bit_length() - 1)


def items_at_once(device: torch.device, item_bytes: int, on_cpu: int) -> int:
    """How many items to take in one step, if each needs ``item_bytes`` of working memory.

    On CUDA that follows the free memory. A CPU's caches favour small steps, of ``on_cpu`` items.
    """
    if device.type == "cpu":
        return on_cpu
    return max(1, int(_SHARE * free_bytes(device)) // item_bytes)
