"""The scores of pairs of a dataset's images, kept so that each is computed once."""

from collections.abc import Callable, Sequence
from itertools import product

import torch
from torch import Tensor

from rdv_torch.imaging import Sample


class ScoreMemo:
    """For a system that learns nothing, whose pairs score the same in every draw and fold.

    It grows with every new pair, so it suits the closed set of a dataset and no verifier.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._scores: dict[tuple[int | None, str, str], float] = {}

    def scores(
        self,
        prototypes: Sequence[Sample],
        questioned: Sequence[Sample],
        level: int | None,
        compute: Callable[[list[int]], Tensor],
    ) -> Tensor:
        """``(pairs,)``: each prototype against each question, at one thinning ``level``.

        ``compute`` is given the places of the unknown pairs in that order, and scores them.
        """
        keys = [(level, p.digest, q.digest) for p, q in product(prototypes, questioned)]
        unknown = [place for place, key in enumerate(keys) if key not in self._scores]
        if unknown:
            found = compute(unknown).flatten().tolist()
            self._scores.update(zip((keys[place] for place in unknown), found, strict=True))
        return torch.tensor([self._scores[key] for key in keys], device=self._device)
