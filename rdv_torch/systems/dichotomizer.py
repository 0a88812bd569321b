"""Writer-independent systems: one classifier of pairs serves all writers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample
from rdv_torch.learners import Learner, Nearness, Step, Weights
from rdv_torch.spaces import Space
from rdv_torch.spaces.base import all_pairs, pairs_at_once
from rdv_torch.spaces.spaces import pair_vectors
from rdv_torch.systems.base import Settings, Size
from rdv_torch.systems.fusion import Fusion, best_of, fused, own_score
from rdv_torch.systems.memo import ScoreMemo
from rdv_torch.systems.representation import Representation
from rdv_torch.systems.state import below, nested, settings_of


class References(NamedTuple):
    """A writer's prototypes, their median thinning ``level``, and what is taken off each score."""

    prototypes: tuple[Sample, ...]
    level: int | None
    baseline: Tensor | float


@dataclass
class Dichotomizer:
    """Scores a question against each of a writer's prototypes, and averages the best scores.

    Args:
        representation: How images are described, compared and selected.
        space: ``fd`` or ``matrix``: whether the learner sees a pair's vector or its distance.
        learner: The classifier of pairs.
        fusion: How the segments of a pair's vector give one score.
        a: For serial fusion, how many segments' scores are averaged.
        level_segments: For serial fusion, whether segments are equalised; see ``fusion.Serial``.
        best: How many of the best prototypes' scores are averaged, or None for all.
        normalise: The share of the references' own leave-one-out score that is taken off each
            score, as writers differ in how well they repeat themselves.
        typical: A typical writer's own score. Only the references' excess over it is taken off.
        outvote: Whether, of four references or more, no single one can raise a score. A forgery
            among them then cannot vouch for that forger's other work.

    ``compose`` builds one from parts that it has checked to fit together.
    """

    representation: Representation
    space: Space
    learner: Learner
    fusion: Fusion = "parallel"
    a: int = 8
    level_segments: bool = True
    best: int | None = 1
    normalise: float = 0.0
    typical: float = 0.0
    outvote: bool = False

    kind: ClassVar[str] = "dichotomizer"

    def __post_init__(self) -> None:
        self._judge = fused(self.learner, self.fusion, self.a, equalise=self.level_segments)
        self._memo = ScoreMemo(self.representation.place)

    @property
    def column(self) -> int:
        return self._judge.column

    @property
    def learns(self) -> bool:
        selects_features = self.representation.selection.features is not None
        return selects_features or not isinstance(self.learner, Nearness)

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
        # Describing the references now spares the first question that time.
        self.representation.store.get(references, level)
        chosen = self.representation.prototypes(references, level)
        prototypes = tuple(references[k] for k in chosen)
        if not self.normalise or len(references) == 1:
            return References(prototypes, level, 0.0)
        table = self._table(prototypes, references, level)
        return References(prototypes, level, self.baseline(table, chosen))

    def baseline(self, table: Tensor, chosen: Sequence[int]) -> Tensor:
        """What is taken off each score, for the arguments of ``fusion.own_score``.

        Few references tell a writer's own score only roughly, so n of them count (n − 1) / n times.
        """
        count = table.shape[1]
        excess = own_score(table, chosen, self.best, self.outvote) - self.typical
        return self.normalise * (count - 1) / count * excess.nan_to_num()

    def compare(self, references: Sequence[Sample]) -> "_Compared":
        level = self.representation.store.level(references)
        return _Compared(self, references, level, self._table(references, references, level))

    def score(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        return self.score_by_a(templates, questioned)[..., self.column]

    def score_by_a(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        """Each prototype meets each question once, however many templates hold it."""
        shape = len(templates), len(questioned), self._judge.columns
        scores = torch.empty(shape, device=self.representation.place)
        if not questioned:
            return scores
        for level in {template.level for template in templates}:
            group = [k for k, template in enumerate(templates) if template.level == level]
            scores[group] = self._score_at_level([templates[k] for k in group], questioned, level)
        if self.normalise:
            for k, template in enumerate(templates):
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

    def _score_at_level(
        self, templates: Sequence[References], questioned: Sequence[Sample], level: int | None
    ) -> Tensor:
        """``(templates, questioned, A)``, before the baselines are taken off."""
        distinct = {s.digest: s for template in templates for s in template.prototypes}
        table = self._table(list(distinct.values()), questioned, level)
        row_of = {digest: row for row, digest in enumerate(distinct)}
        # Templates with equally many prototypes are fused in one batch.
        by_count = defaultdict(list)
        for k, template in enumerate(templates):
            by_count[len(template.prototypes)].append(k)
        scores = torch.empty(len(templates), *table.shape[1:], device=table.device)
        for batch in by_count.values():
            rows = torch.tensor(
                [[row_of[s.digest] for s in templates[k].prototypes] for k in batch]
            )
            scores[batch] = best_of(table[rows.T], self.best, self.outvote).float()
        return scores

    def _table(
        self, prototypes: Sequence[Sample], questioned: Sequence[Sample], level: int | None
    ) -> Tensor:
        """``(prototypes, questioned, A)``."""
        store = self.representation.store
        descriptors, left, right = all_pairs(
            store.get(prototypes, level), store.get(questioned, level)
        )

        def compute(pairs: list[int] | slice) -> Tensor:
            return self._pair_scores(descriptors, left[pairs], right[pairs])

        if not self.learns and all(sample.in_dataset for sample in (*prototypes, *questioned)):
            scores = self._memo.scores(prototypes, questioned, level, compute)
        else:
            scores = compute(slice(None))
        return scores.view(len(prototypes), len(questioned), -1)

    def _pair_scores(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        size = pairs_at_once(descriptors)
        scores = []
        for part in zip(reference.split(size), questioned.split(size), strict=True):
            vectors = pair_vectors(self.space, self.representation.reduced, descriptors, *part)
            scores.append(self._judge.scores(vectors))
        return torch.cat(scores)


class _Compared(NamedTuple):
    """A ``CrossTable``. Scores among references use all as prototypes, even if few are kept."""

    system: Dichotomizer
    references: Sequence[Sample]
    level: int | None
    table: Tensor

    def score(self, among: Sequence[int]) -> Tensor:
        scores = best_of(self.table[list(among)], self.system.best, self.system.outvote)
        return (scores - self._baseline(among, range(len(among))))[:, self.system.column]

    def template(self, among: Sequence[int]) -> References:
        references = [self.references[k] for k in among]
        chosen = self.system.representation.prototypes(references, self.level)
        prototypes = tuple(references[k] for k in chosen)
        return References(prototypes, self.level, self._baseline(among, chosen))

    def _baseline(self, among: Sequence[int], chosen: Sequence[int]) -> Tensor:
        table = self.table[[among[k] for k in chosen]][:, list(among)]
        return self.system.baseline(table, chosen)
