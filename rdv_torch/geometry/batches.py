"""Batches of any size and layout, taken a chunk at a time so that working memory stays flat."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rdv_torch.errors import InputError, NotPositiveDefiniteError
from rdv_torch.geometry.definite import is_definite
from rdv_torch.geometry.spectral import MAX_BATCH

#: Matrices ``(..., d, d)`` by the name that an error gives them. Their leading axes broadcast.
Named = dict[str, Tensor]


def checked(**given: Tensor) -> Named:
    """A caller's one or two batches as tensors of one precision, if their shapes fit."""
    matrices = {name: torch.as_tensor(matrix) for name, matrix in given.items()}
    for name, matrix in matrices.items():
        shape = tuple(matrix.shape)
        if len(shape) < 2 or shape[-1] != shape[-2] or shape[-1] == 0:
            raise InputError(f"{name} must have shape (..., d, d), not {shape}")
        if matrix.dtype not in (torch.float32, torch.float64):
            raise InputError(f"{name} must be float32 or float64, not {matrix.dtype}")
    if len(matrices) == 1:
        return matrices
    x, y = matrices.values()
    if x.shape == y.shape and x.dtype == y.dtype and x.device == y.device:
        return matrices
    if x.shape[-1] != y.shape[-1] or x.device != y.device:
        found = " and ".join(f"{tuple(m.shape)} on {m.device}" for m in (x, y))
        names = " and ".join(matrices)
        raise InputError(f"{names} must be matrices of one size on one device, not {found}")
    extents = zip(reversed(x.shape), reversed(y.shape), strict=False)
    if any(a != b and a != 1 and b != 1 for a, b in extents):
        shapes = f"{tuple(x.shape[:-2])} and {tuple(y.shape[:-2])}"
        raise InputError(f"batch shapes {shapes} do not broadcast")
    if x.dtype != y.dtype:
        return {name: matrix.double() for name, matrix in matrices.items()}
    return matrices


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


def numbered(matrices: Tensor, batch: torch.Size) -> tuple[Tensor, Tensor]:
    """The matrices that are stored, ``(n, d, d)``, and which is in each row of the flat batch."""
    stored = matrices[tuple(slice(None if stride else 1) for stride in matrices.stride()[:-2])]
    leading = stored.shape[:-2]
    numbers = torch.arange(leading.numel(), device=stored.device).view(leading).expand(batch)
    return stored.reshape(-1, *stored.shape[-2:]), numbers.flatten().contiguous()


def require_all_definite(matrices: Named) -> None:
    """Refuse the first bad matrix. Each is tested once, however many pairs it is broadcast into."""
    for name, matrix in matrices.items():
        batch = matrix.shape[:-2]
        for rows in chunks(batch, MAX_BATCH):
            require_definite({name: matrix}, [rows_of(matrix, batch, rows)], rows)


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
