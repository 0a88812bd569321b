"""Batches of any size and layout, taken a chunk at a time so that working memory stays flat."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rdv_torch.errors import NotPositiveDefiniteError
from rdv_torch.geometry.definite import is_definite

#: Matrices ``(..., d, d)`` by the name that an error gives them. Their leading axes broadcast.
Named = dict[str, Tensor]


def batch_of(matrices: Named) -> torch.Size:
    """The leading axes, broadcast."""
    shapes = [matrix.shape for matrix in matrices.values()]
    if shapes[0] == shapes[-1]:
        return shapes[0][:-2]
    corners = (matrix[..., 0, 0] for matrix in matrices.values())
    return torch.broadcast_tensors(*corners)[0].shape


def chunks(batch: torch.Size, size: int) -> Iterator[slice]:
    """Runs of up to ``size`` rows of the flattened batch."""
    count = math.prod(batch)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def rows_of(tensor: Tensor, batch: torch.Size, rows: slice | Tensor, axes: int = 2) -> Tensor:
    """Some rows of the broadcast and flattened batch, without building the whole of it."""
    shape = tensor.shape
    item = shape[-axes:]
    if shape[:-axes] == batch and (len(batch) <= 1 or tensor.is_contiguous()):
        flat = tensor if len(batch) == 1 else tensor.reshape(-1, *item)
        whole = isinstance(rows, slice) and rows.stop - rows.start == batch.numel()
        return flat if whole else flat[rows]  # a view of all the rows would only cost time
    if isinstance(rows, slice):
        rows = torch.arange(rows.start, rows.stop, device=tensor.device)
    index = []
    for extent in reversed(batch):
        index.append(rows % extent)
        rows = rows // extent
    return tensor.expand(*batch, *item)[tuple(reversed(index))]


def require_definite(matrices: Named, parts: list[Tensor], rows: slice | Tensor) -> None:
    """Refuse the first bad matrix in ``parts``, which hold those ``rows`` of the ``matrices``."""
    definite = torch.stack([is_definite(part) for part in parts], 1)
    if definite.all():
        return
    place, argument = definite.logical_not().nonzero()[0].tolist()
    row = rows.start + place if isinstance(rows, slice) else int(rows[place])
    name, matrix = list(matrices.items())[argument]
    own, batch = matrix.shape[:-2], batch_of(matrices)
    index = np.unravel_index(row, batch)[len(batch) - len(own) :]
    places = (int(position) % extent for position, extent in zip(index, own, strict=True))
    raise NotPositiveDefiniteError(name, tuple(places))
