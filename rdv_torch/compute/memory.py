"""Large buffers."""

import math

import numpy as np
import torch
from torch import Tensor

_CACHE_LINE = 64


def allocate(like: Tensor, *shape: int) -> Tensor:
    """``like.new_empty(shape)``, but much cheaper to fill on a CPU: NumPy asks for huge pages."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    count, dtype = math.prod(shape), np.dtype(f"float{8 * like.element_size()}")
    room = np.empty(count + _CACHE_LINE, dtype)
    skip = -room.ctypes.data % _CACHE_LINE // dtype.itemsize
    return torch.from_numpy(room[skip : skip + count].reshape(shape))
