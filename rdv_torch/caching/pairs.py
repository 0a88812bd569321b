"""What was measured on pairs of a dataset's images, kept so that each pair is measured once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from rdv_torch.caching.cache import Cache
from rdv_torch.imaging import Sample

#: A reference, and a questioned sample.
Pair = tuple[Sample, Sample]
#: One reference's values, by the digest of the questioned sample.
_Row = dict[str, np.ndarray]


class PairCache:
    """One record for each reference, with its values against every question that it has met.

    ``recipe`` is as for ``Cache``. The records grow with every new question, which suits the closed
    set of a dataset. Nothing is kept of other samples.
    """

    def __init__(self, recipe: str | None) -> None:
        self._cache = Cache(recipe and f"pairs {recipe}", torch.device("cpu"))

    def get(self, pairs: Sequence[Pair], compute: Callable[[list[int]], Tensor]) -> Tensor:
        """``(pairs, ...)`` on the host. ``compute`` measures the pairs at the given places."""
        if not all(first.in_dataset and second.in_dataset for first, second in pairs):
            return compute(list(range(len(pairs)))).cpu()
        references = {reference.digest: reference for reference, _ in pairs}
        rows = {digest: self._row(reference) for digest, reference in references.items()}
        keys = [(reference.digest, questioned.digest) for reference, questioned in pairs]
        if unknown := [k for k, (first, second) in enumerate(keys) if second not in rows[first]]:
            for place, value in zip(unknown, compute(unknown).cpu().numpy(), strict=True):
                first, second = keys[place]
                rows[first][second] = value
            for digest in {keys[place][0] for place in unknown}:
                self._write(references[digest], rows[digest])
        return torch.from_numpy(np.array([rows[first][second] for first, second in keys]))

    def _row(self, reference: Sample) -> _Row:
        if self._cache.key not in reference.memo:
            row = {}
            if record := self._cache.read(reference):
                digests = record["questioned"].numpy().tobytes().decode().split("\n")
                row = dict(zip(digests, record["values"].numpy(), strict=True))
            reference.memo[self._cache.key] = row
        return reference.memo[self._cache.key]

    def _write(self, reference: Sample, row: _Row) -> None:
        digests = torch.frombuffer(bytearray("\n".join(row).encode()), dtype=torch.uint8)
        values = torch.from_numpy(np.array(list(row.values())))
        self._cache.write(reference, {"questioned": digests, "values": values})
