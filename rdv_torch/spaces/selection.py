"""Keeping some features, and some of a writer's references as prototypes."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, Literal, get_args

import torch
from torch import Tensor

from rdv_torch.errors import require_choice, require_count
from rdv_torch.spaces.base import Featurewise

#: After Pękalska, Duin and Paclík (2006). The last two also look at other writers' signatures.
Method = Literal["random", "centres", "forward", "boosting"]
#: Rates a choice of prototypes. Higher is better.
Merit = Callable[[list[int]], Any]


@dataclass(frozen=True)
class Selection:
    """How many ``features`` and ``prototypes`` to keep, if not all, and which are chosen ``first``.

    Features are those that boosted stumps pick in FD-space, over all learning writers.
    """

    features: int | None = None
    prototypes: int | None = None
    method: Method = "centres"
    first: Literal["features", "prototypes"] = "features"

    kind: ClassVar[str] = "selection"

    def __post_init__(self) -> None:
        for setting in ("features", "prototypes"):
            if getattr(self, setting) is not None:
                require_count(f"selection.{setting}", getattr(self, setting))
        require_choice("selection.method", self.method, get_args(Method))
        require_choice("selection.first", self.first, ("features", "prototypes"))

    @property
    def needs_impostors(self) -> bool:
        return self.prototypes is not None and self.method in ("forward", "boosting")


@dataclass(frozen=True, eq=False)
class Reduced(Featurewise):
    """Only the ``kept`` coordinates of ``whole``, each times its ``scale``, as one segment.

    Its ``features`` are the way back: what was selected in FD-space, in feature space.
    """

    whole: Featurewise
    kept: Tensor
    scale: Tensor

    def features(self, descriptors: Tensor) -> Tensor:
        return self._keep(self.whole.features(descriptors))

    def vectors(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        return self._keep(self.whole.vectors(descriptors, reference, questioned))

    def _keep(self, vectors: Tensor) -> Tensor:
        return (vectors.flatten(1)[:, self.kept] * self.scale)[:, None]


def at_random(references: int, count: int, seed: str) -> list[int]:
    return sorted(Random(seed).sample(range(references), count))


def centres(own: Tensor, count: int) -> list[int]:
    """k-centres: the least largest distance from a reference to its nearest prototype."""

    def cover(chosen: list[int]) -> list[float]:
        # The next largest distances break ties, which leads the search across plateaus.
        return own[chosen].amin(0).neg().sort().values.tolist()

    greedy = _added(len(own), count, cover)
    return sorted(_swapped(greedy, len(own), cover))


def forward(own: Tensor, impostors: Tensor, count: int) -> list[int]:
    """Those whose nearest distance best separates references from impostors, by Fisher's ratio."""

    def separation(chosen: list[int]) -> float:
        near = own[chosen].amin(0)
        far = impostors[chosen].amin(0)
        spread = near.var(correction=0) + far.var(correction=0)
        return float((far.mean() - near.mean()) / spread.sqrt().clamp(min=torch.finfo().tiny))

    return sorted(_added(len(own), count, separation))


def _added(size: int, count: int, merit: Merit) -> list[int]:
    """Add the best of ``size`` candidates, ``count`` times."""
    chosen: list[int] = []
    while len(chosen) < count:
        extended = ([*chosen, new] for new in range(size) if new not in chosen)
        chosen = max(extended, key=merit)
    return chosen


def _swapped(chosen: list[int], size: int, merit: Merit) -> list[int]:
    """Swap one of ``chosen`` at a time for another candidate, while that helps."""
    while True:
        outside = [new for new in range(size) if new not in chosen]
        places = range(len(chosen))
        rivals = ([*chosen[:k], new, *chosen[k + 1 :]] for k in places for new in outside)
        best = max(rivals, key=merit, default=chosen)
        if not merit(best) > merit(chosen):
            return chosen
        chosen = best
