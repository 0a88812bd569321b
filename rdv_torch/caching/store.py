"""One descriptor's values for any samples, computed once."""

from collections.abc import Sequence
from statistics import median_low

import torch
from torch import Tensor

from rdv_torch.caching.cache import Cache, Record
from rdv_torch.compute import Backend
from rdv_torch.descriptors import Descriptor, Levelled
from rdv_torch.imaging import Sample


class Store:
    """Only the package's own descriptors are kept from one run to the next.

    A user's class may read any file or import any code, so nothing could tell when what it made
    is out of date.
    """

    def __init__(self, descriptor: Descriptor, device: torch.device, backend: Backend) -> None:
        self._descriptor, self._device, self._backend = descriptor, device, backend
        self._caches: dict[int | None, Cache] = {}

    def level(self, references: Sequence[Sample]) -> int | None:
        """The median of the references' own thinning levels, if the descriptor has levels."""
        if not isinstance(self._descriptor, Levelled):
            return None
        return median_low(int(record["level"]) for record in self._records(references, None))

    def get(self, samples: Sequence[Sample], level: int | None = None) -> Tensor:
        """A row for each sample, at ``level`` or else at its own."""
        if getattr(self._descriptor, "looks_up", False):
            return self._descriptor.describe(samples, self._device, self._backend)
        records = self._records(samples, None)
        if level is not None:
            others = [k for k, record in enumerate(records) if record["level"].item() != level]
            again = self._records([samples[k] for k in others], level)
            for k, record in zip(others, again, strict=True):
                records[k] = record
        return torch.stack([record["values"].to(self._device) for record in records])

    def _records(self, samples: Sequence[Sample], level: int | None) -> list[Record]:
        descriptor, device, backend = self._descriptor, self._device, self._backend
        if level not in self._caches:
            is_own = type(descriptor).__module__.startswith("rdv_torch.")
            recipe = repr((descriptor, level, device.type, backend)) if is_own else None
            self._caches[level] = Cache(recipe, device)

        def compute(batch: list[Sample]) -> list[Record]:
            if not isinstance(descriptor, Levelled):
                return [{"values": row} for row in descriptor.describe(batch, device, backend)]
            rows, levels = descriptor.at_level(batch, level, device, backend)
            return [{"values": r, "level": k} for r, k in zip(rows, levels.cpu(), strict=True)]

        return self._caches[level].get(samples, compute)
