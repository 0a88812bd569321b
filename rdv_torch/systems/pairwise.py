"""Measuring pairs of signatures by their strokes, whatever the model is."""

from collections.abc import Callable, Sequence
from itertools import chain, product
from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.caching import Store
from rdv_torch.caching.pairs import Pair, PairCache
from rdv_torch.descriptors import Pressure
from rdv_torch.imaging import Sample, distinct
from rdv_torch.storage import source_digest

# The built-in model reads this descriptor too, so an image is traced once for both.
_DESCRIBED = Store(Pressure(), torch.device("cpu"), "auto")


def described(samples: Sequence[Sample]) -> Tensor:
    """The ``Pressure`` descriptors, computed once for each sample."""
    return _DESCRIBED.get(samples)


def strokes_of(samples: Sequence[Sample]) -> Tensor:
    """``(samples, points, 5)``: their columns of ``Strokes``."""
    return described(samples)[..., :5]


class PairMeasure(NamedTuple):
    """A measure of pairs that runs in batches, and measures each pair of a dataset only once.

    Attributes:
        name: It tells this measure from others in the cache, with any settings that it has.
        code: The files of the package that define it, so that edits outdate the cache.
        measure: It takes a batch of ``described`` and each pair's two indices, as a dissimilarity
            does.
    """

    name: str
    code: tuple[str, ...]
    measure: Callable[[Tensor, Tensor, Tensor], Tensor]

    def of(self, pairs: Sequence[Pair]) -> Tensor:
        """``(pairs, ...)``."""

        def compute(places: list[int]) -> Tensor:
            samples = distinct(chain.from_iterable(pairs[place] for place in places))
            index = {sample.digest: k for k, sample in enumerate(samples)}
            wanted = [tuple(index[each.digest] for each in pairs[place]) for place in places]
            once = {pair: row for row, pair in enumerate(dict.fromkeys(wanted))}
            values = self.measure(described(samples), *torch.tensor(list(once)).T)
            return values[[once[pair] for pair in wanted]]

        code = source_digest("spaces/*", "systems/pairwise.py", *self.code)
        return PairCache(f"{self.name} {code}").get(pairs, compute)

    def table(self, references: Sequence[Sample], questioned: Sequence[Sample]) -> Tensor:
        """``(references, questioned, ...)``."""
        values = self.of(list(product(references, questioned)))
        return values.unflatten(0, (len(references), len(questioned)))

    def tables(
        self, groups: Sequence[Sequence[Sample]], questioned: Sequence[Sample]
    ) -> list[Tensor]:
        """The ``table`` of each group of references. One that recurs is measured once."""
        references = distinct(chain(*groups))
        row_of = {reference.digest: row for row, reference in enumerate(references)}
        table = self.table(references, questioned)
        return [table[[row_of[reference.digest] for reference in group]] for group in groups]
