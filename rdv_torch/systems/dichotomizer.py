"""Writer-independent systems: one classifier of pairs serves all writers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, NamedTuple, get_args

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.descriptors.settings import SEGMENTS
from rdv_torch.errors import InputError, require_choice
from rdv_torch.imaging import Sample
from rdv_torch.learners import Learner, Nearness, Step, Weights
from rdv_torch.spaces import Space
from rdv_torch.spaces.base import all_pairs, pairs_at_once
from rdv_torch.spaces.spaces import pair_vectors
from rdv_torch.systems.base import Settings, Size
from rdv_torch.systems.fusion import Fusion, Parallel, Separate, Serial, best_of
from rdv_torch.systems.representation import Representation
from rdv_torch.systems.state import below, nested, settings_of


class References(NamedTuple):
    """A writer's prototypes, their median thinning ``level``, and what is taken off each score."""

    prototypes: tuple[Sample, ...]
    level: int | None
    baseline: Tensor | float


@dataclass
class Dichotomizer:
    """A question's score is the mean of its ``best`` scores against the prototypes, or of all.

    Writers differ in how well they repeat themselves. So ``normalise`` times the references' own
    leave-one-out score is taken off, shrunk by (n − 1) / n because n references tell it roughly.
    """

    representation: Representation
    space: Space
    learner: Learner
    fusion: Fusion = "parallel"
    a: int = 8
    level_segments: bool = True
    best: int | None = 1
    normalise: float = 0.0

    kind: ClassVar[str] = "dichotomizer"

    def __post_init__(self) -> None:
        require_choice("fusion", self.fusion, get_args(Fusion))
        if self.a not in range(1, SEGMENTS + 1):
            raise InputError(f"a must be a whole number from 1 to {SEGMENTS}, not {self.a!r}")
        self.column = self.a - 1 if self.fusion == "serial" else 0
        self._judge = {
            "serial": Serial(self.learner, self.level_segments),
            "parallel": Parallel(self.learner),
        }.get(self.fusion) or Separate(self.learner, self.fusion == "vote")
        self._known: dict[tuple[int | None, str, str], float] = {}

    @property
    def learns(self) -> bool:
        return not isinstance(self.learner, Nearness) or bool(
            self.representation.selection.features
        )

    @property
    def cleans(self) -> bool:
        return self.representation.cleans

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        yield from self.representation.fit(train)
        if not isinstance(self.learner, Nearness):
            sides = (self.representation.labelled(self.space, side) for side in (train, validation))
            yield from self._judge.learn(*sides)

    def enroll(self, references: Sequence[Sample]) -> References:
        if not references:
            raise InputError("at least one reference is needed")
        level = self.representation.store.level(references)
        self.representation.store.get(references, level)
        chosen = self.representation.prototypes(references, level)
        prototypes, count = tuple(references[k] for k in chosen), len(references)
        if not self.normalise or count == 1:
            return References(prototypes, level, 0.0)
        table = self._table(prototypes, references, level)
        own = [
            best_of(table[rest, column], self.best)
            for column in range(count)
            if (rest := [row for row, k in enumerate(chosen) if k != column])
        ]
        weight = self.normalise * (count - 1) / count
        return References(prototypes, level, weight * torch.stack(own).mean(0))

    def score(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        return self.score_by_a(templates, questioned)[..., self.column]

    def score_by_a(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        """Each prototype meets each question once, however many templates hold it."""
        shape = len(templates), len(questioned), SEGMENTS if self.fusion == "serial" else 1
        scores = torch.empty(shape, device=self.representation.place)
        for level in {template.level for template in templates} if questioned else ():
            group = {k: template for k, template in enumerate(templates) if template.level == level}
            distinct = {s.digest: s for template in group.values() for s in template.prototypes}
            table = self._table(list(distinct.values()), questioned, level)
            row = {digest: index for index, digest in enumerate(distinct)}
            rows = {k: [row[s.digest] for s in t.prototypes] for k, t in group.items()}
            for count in set(map(len, rows.values())):
                alike = {k: own for k, own in rows.items() if len(own) == count}
                fused = best_of(table[torch.tensor([*alike.values()]).T], self.best)
                scores[list(alike)] = fused.float()
        for k, template in enumerate(templates if self.normalise else ()):
            scores[k] -= template.baseline
        return scores

    def size(self, template: References) -> Size:
        described = self.representation.store.get(template.prototypes, template.level)
        return Size(self.representation.feature_count(described), len(described))

    def state(self) -> tuple[Settings, Weights]:
        parts = {"selection": self.representation.weights(), "learner": self._judge.weights()}
        return settings_of(self), nested(parts)

    def restore(self, weights: Weights) -> None:
        self.representation.restore(below("selection", weights))
        self._judge.restore(below("learner", weights))

    def _table(
        self, prototypes: Sequence[Sample], questioned: Sequence[Sample], level: int | None
    ) -> Tensor:
        """``(prototypes, questioned, A)``."""
        store, shape = self.representation.store, (len(prototypes), len(questioned), -1)
        descriptors, *pairs = all_pairs(store.get(prototypes, level), store.get(questioned, level))
        if self.learns or not all(sample.in_dataset for sample in (*prototypes, *questioned)):
            return self._pair_scores(descriptors, *pairs).view(shape)
        # With nothing learned, a pair scores the same in every draw and fold.
        keys = [(level, p.digest, q.digest) for p, q in product(prototypes, questioned)]
        if new := [k for k, key in enumerate(keys) if key not in self._known]:
            found = self._pair_scores(descriptors, *(index[new] for index in pairs))
            self._known.update(zip((keys[k] for k in new), found[:, 0].tolist(), strict=True))
        return torch.tensor([self._known[key] for key in keys], device=pairs[0].device).view(shape)

    def _pair_scores(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        size, reduced = pairs_at_once(descriptors), self.representation.reduced
        parts = zip(reference.split(size), questioned.split(size), strict=True)
        vectors = (pair_vectors(self.space, reduced, descriptors, *part) for part in parts)
        return torch.cat([self._judge.scores(part) for part in vectors])
