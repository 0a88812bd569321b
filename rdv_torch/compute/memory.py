"""Large buffers."""

import numpy as np
import torch
from torch import Tensor


def allocate(like: Tensor, *shape: int) -> Tensor:
    """``like.new_empty(shape)``, but much cheaper to fill on a CPU: NumPy asks for huge pages."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, f"float{8 * like.element_size()}"))
