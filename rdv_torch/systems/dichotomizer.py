"""Writer-independent systems: one classifier of pairs serves all writers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, product
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rdv_torch.caching.pairs import PairCache
from rdv_torch.compute import items_at_once, send
from rdv_torch.data import Writers
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample, distinct
from rdv_torch.learners import Learner, Nearness, Step, Weights
from rdv_torch.spaces import Space
from rdv_torch.spaces.base import pairs_at_once
from rdv_torch.spaces.spaces import pair_vectors
from rdv_torch.storage import source_digest
from rdv_torch.systems.base import Settings, Size
from rdv_torch.systems.cases import Case, grouped
from rdv_torch.systems.fusion import Fusion, best_of, fused, own_score
from rdv_torch.systems.representation import Representation
from rdv_torch.systems.state import below, nested, settings_of

#: Some prototypes, and the questions that each of them meets.
Block = tuple[Sequence[Sample], Sequence[Sample]]

#: Scoring a pair takes about this many times the memory of one descriptor.
_COPIES = 2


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
        self._pair_caches: dict[int | None, PairCache] = {}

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
        return self._templates([references], [level])[0]

    def _templates(
        self, draws: Sequence[Sequence[Sample]], levels: Sequence[int | None]
    ) -> list[References]:
        """A template for each draw of references. Their own pairs are scored in one batch."""
        chosen = list(map(self.representation.prototypes, draws, levels))
        templates = [
            References(tuple(draw[k] for k in places), level, 0.0)
            for draw, places, level in zip(draws, chosen, levels, strict=True)
        ]
        at_level = defaultdict(list)
        for k, draw in enumerate(draws):
            if self.normalise and len(draw) > 1:
                at_level[levels[k]].append(k)
        for level, members in at_level.items():
            blocks = [(templates[k].prototypes, draws[k]) for k in members]
            for k, table in zip(members, self._tables(blocks, level), strict=True):
                templates[k] = templates[k]._replace(baseline=self.baseline(table, chosen[k]))
        return templates

    def baseline(self, table: Tensor, chosen: Sequence[int]) -> Tensor:
        """What is taken off each score, for the arguments of ``fusion.own_score``.

        Few references tell a writer's own score only roughly, so n of them count (n − 1) / n times.
        """
        count = table.shape[1]
        excess = own_score(table, chosen, self.best, self.outvote) - self.typical
        return self.normalise * (count - 1) / count * excess.nan_to_num()

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> "_Compared":
        level = self.representation.store.level(references)
        table = known["table"] if known else self.table(references, references, level)
        return _Compared(self, references, level, table.to(self.representation.place))

    def score(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        return self.score_by_a(templates, questioned)[..., self.column]

    def score_by_a(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        """Each prototype meets each question once, however many templates hold it."""
        return self._scores([(templates, questioned)])[0]

    def score_cases(self, cases: Sequence[Case]) -> Iterator[Tensor]:
        """Many writers go to the device at once, and the host waits for none of them alone."""
        store = self.representation.store
        if not cases:
            return
        budget = _pairs_at_once(store.get(cases[0].draws[0][:1]))
        for group in grouped(cases, budget):
            # Whatever the levels and the scores will need is described in one batch.
            store.get(distinct(s for case in group for s in case.samples))
            levels = [[store.level(draw) for draw in case.draws] for case in group]
            for level in set(chain(*levels)):
                wanted = (case for case, own in zip(group, levels, strict=True) if level in own)
                store.get(distinct(s for case in wanted for s in case.samples), level)
            draws = [draw for case in group for draw in case.draws]
            templates = iter(self._templates(draws, list(chain(*levels))))
            jobs = [(list(islice(templates, len(case.draws))), case.questioned) for case in group]
            yield from self._scores(jobs)

    def size(self, template: References) -> Size:
        described = self.representation.store.get(template.prototypes, template.level)
        return Size(self.representation.feature_count(described), len(described))

    def state(self) -> tuple[Settings, Weights]:
        parts = {"selection": self.representation.weights(), "learner": self._judge.weights()}
        return settings_of(self), nested(parts)

    def restore(self, weights: Weights) -> None:
        self.representation.restore(below("selection", weights))
        self._judge.restore(below("learner", weights))

    def _scores(
        self, jobs: Sequence[tuple[Sequence[References], Sequence[Sample]]]
    ) -> list[Tensor]:
        """``(templates, questioned, A)`` for each job."""
        place, columns = self.representation.place, self._judge.columns
        scores = [torch.empty(len(t), len(asked), columns, device=place) for t, asked in jobs]
        at_level: dict[int | None, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for job, (templates, questioned) in enumerate(jobs):
            for k, template in enumerate(templates if questioned else ()):
                at_level[template.level][job].append(k)
        for level, members in at_level.items():
            templates_of = {job: {k: jobs[job][0][k] for k in own} for job, own in members.items()}
            blocks = [(_prototypes(own), jobs[job][1]) for job, own in templates_of.items()]
            for job, table in zip(members, self._tables(blocks, level), strict=True):
                self._fuse(table, templates_of[job], scores[job])
        return scores

    def _fuse(self, table: Tensor, templates: dict[int, References], out: Tensor) -> None:
        """Write each template's scores into its row of ``out``."""
        row_of = {sample.digest: row for row, sample in enumerate(_prototypes(templates))}
        # Templates with equally many prototypes are fused in one batch.
        by_count = defaultdict(list)
        for k, template in templates.items():
            by_count[len(template.prototypes)].append(k)
        for batch in by_count.values():
            rows = [[row_of[s.digest] for s in templates[k].prototypes] for k in batch]
            chosen = table[send(torch.tensor(rows).T, out.device)]
            best = best_of(chosen, self.best, self.outvote).float()
            out[send(torch.tensor(batch), out.device)] = best
        if self.normalise:
            for k, template in templates.items():
                out[k] -= template.baseline

    def table(
        self, prototypes: Sequence[Sample], questioned: Sequence[Sample], level: int | None
    ) -> Tensor:
        """``(prototypes, questioned, A)``: the score of each pair."""
        return self._tables([(prototypes, questioned)], level)[0]

    def _tables(self, blocks: Sequence[Block], level: int | None) -> list[Tensor]:
        """``table`` of each block. A pair that comes up twice is scored once."""
        samples = distinct(chain.from_iterable(chain(*block) for block in blocks))
        descriptors = self.representation.store.get(samples, level)
        index = {sample.digest: k for k, sample in enumerate(samples)}
        sides = [[torch.tensor([index[s.digest] for s in side]) for side in b] for b in blocks]
        pairs = [torch.cartesian_prod(*both) for both in sides]

        place = self.representation.place

        def scores(wanted: Tensor, some: list[int] | slice) -> Tensor:
            wanted = wanted[some]
            if getattr(self.representation.reduced, "symmetric", False):
                wanted = wanted.sort().values
            codes, again = (wanted[:, 0] * len(samples) + wanted[:, 1]).unique(return_inverse=True)
            left, right = send(torch.stack([codes // len(samples), codes % len(samples)]), place)
            return self._pair_scores(descriptors, left, right)[send(again, place)]

        if not self.learns and all(sample.in_dataset for sample in samples):
            cache = self._pair_cache(level)
            found = [
                send(cache.get(list(product(*block)), partial(scores, own)), place)
                for block, own in zip(blocks, pairs, strict=True)
            ]
        else:
            found = list(scores(torch.cat(pairs), slice(None)).split([len(own) for own in pairs]))
        return [
            table.view(len(prototypes), len(questioned), -1)
            for table, (prototypes, questioned) in zip(found, blocks, strict=True)
        ]

    def _pair_cache(self, level: int | None) -> PairCache:
        """If nothing is learned, a pair scores the same in every draw, fold and run."""
        if level not in self._pair_caches:
            recipe = None
            with suppress(InputError):  # nothing can tell when a user's own parts have changed
                code = source_digest("spaces/*", "learners/*", "systems/*")
                recipe = repr((settings_of(self), level, self.representation.place.type, code))
            self._pair_caches[level] = PairCache(recipe)
        return self._pair_caches[level]

    def _pair_scores(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        size = _pairs_at_once(descriptors)
        scores = []
        for part in zip(reference.split(size), questioned.split(size), strict=True):
            vectors = pair_vectors(self.space, self.representation.reduced, descriptors, *part)
            scores.append(self._judge.scores(vectors))
        return torch.cat(scores)


def _pairs_at_once(descriptors: Tensor) -> int:
    pair_bytes = _COPIES * descriptors[:1].nbytes
    return items_at_once(descriptors.device, pair_bytes, pairs_at_once(descriptors))


def _prototypes(templates: dict[int, References]) -> list[Sample]:
    return distinct(sample for template in templates.values() for sample in template.prototypes)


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

    def measured(self) -> Weights:
        return {"table": self.table}

    def _baseline(self, among: Sequence[int], chosen: Sequence[int]) -> Tensor:
        table = self.table[[among[k] for k in chosen]][:, list(among)]
        return self.system.baseline(table, chosen)
