"""Writer-dependent systems: each writer gets a classifier, learned at enrolment."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple, NoReturn

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import InputError, require_count
from rdv_torch.imaging import Sample
from rdv_torch.learners import Labelled, Learner, Step, Weights
from rdv_torch.spaces import Likelihood, Space
from rdv_torch.spaces.likelihood import Chains
from rdv_torch.spaces.spaces import genuine_rows, rows
from rdv_torch.systems.base import Size
from rdv_torch.systems.fusion import best_of
from rdv_torch.systems.representation import Representation
from rdv_torch.systems.state import NOT_A_MODEL


class Classifier(NamedTuple):
    """``rows`` puts descriptors into the writer's space. In feature space it holds no signature."""

    rows: Callable[[Tensor], Tensor]
    learner: Learner
    level: int | None
    size: Size


@dataclass
class PerWriter:
    """The references are set against ``impostors`` genuine signatures of the learning writers.

    It never sees a forgery of the writer. With ``models``, D-space is spanned by hidden Markov
    models in place of references.
    """

    representation: Representation
    space: Space
    learner: Learner
    best: int | None = 1
    impostors: int = 200
    models: Likelihood | None = None

    def __post_init__(self) -> None:
        require_count("system.impostors", self.impostors)

    @property
    def learns(self) -> bool:
        return True

    @property
    def cleans(self) -> bool:
        return self.representation.cleans

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        yield from self.representation.fit(train)
        self._owners = {sample: writer.name for writer in train for sample in writer.genuine}
        self._pool = list(self._owners)
        Random(self.representation.pairs.seed).shuffle(self._pool)
        if self.models:
            self.models.fit({w.name: self.representation.store.get(w.genuine) for w in train})

    def enroll(self, references: Sequence[Sample]) -> Classifier:
        if len(references) < 2:
            raise InputError("a writer-dependent system needs protocol.references of at least 2")
        # A learning writer is enrolled too, to fix the threshold, and is no impostor of itself.
        selves = {self._owners.get(sample) for sample in references}
        strangers = (sample for sample in self._pool if self._owners[sample] not in selves)
        impostors = list(islice(strangers, self.impostors))
        store = self.representation.store
        reduced = self.representation.reduced
        level = store.level(references)
        own = store.get(references, level)
        others = store.get(impostors, level)
        project: Callable[[Tensor], Tensor]
        if self.models:
            chains = self.models.models(own, selves)
            project = partial(_likelihood_rows, self.models, chains)
            genuine = project(own)[0]
            size = Size(features=len(chains.stay), prototypes=len(chains.stay))
        else:
            chosen = self.representation.prototypes(references, level, impostors)
            genuine = genuine_rows(self.space, reduced, own, chosen)
            kept = [] if self.space == "feature" else chosen
            project = partial(rows, self.space, reduced, own[kept])
            size = Size(self.representation.feature_count(own), len(kept))
        learner = copy(self.learner)
        examples = Labelled.of(genuine, project(others).flatten(0, 1))
        list(learner.learn(examples, None))
        return Classifier(project, learner, level, size)

    def score(self, templates: Sequence[Classifier], questioned: Sequence[Sample]) -> Tensor:
        store = self.representation.store
        levels = {template.level for template in templates}
        described = {level: store.get(questioned, level) for level in levels}
        scores = []
        for template in templates:
            views = template.rows(described[template.level])
            scores.append(best_of(template.learner.decision_function(views), self.best))
        return torch.stack(scores).float()

    def size(self, template: Classifier) -> Size:
        return template.size

    def state(self) -> NoReturn:
        raise InputError(NOT_A_MODEL)

    def restore(self, weights: Weights) -> NoReturn:
        raise InputError(NOT_A_MODEL)


def _likelihood_rows(models: Likelihood, chains: Chains, questioned: Tensor) -> Tensor:
    return models.distances(chains, questioned)[None]
