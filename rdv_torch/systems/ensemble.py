"""Several systems' scores, added."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, cast

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step, Weights
from rdv_torch.systems.base import Comparing, CrossTable, Settings, Size, System, Template
from rdv_torch.systems.state import below, nested, settings_of

Templates = dict[str, Template]


class Members:
    """What a ``System`` that is made of ``members`` takes from them."""

    members: Mapping[str, System]

    @property
    def learns(self) -> bool:
        return any(member.learns for member in self.members.values())

    @property
    def cleans(self) -> bool:
        return all(member.cleans for member in self.members.values())

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        for member in self.members.values():
            yield from member.fit(train, validation)

    def state(self) -> tuple[Settings, Weights]:
        weights = nested({name: member.state()[1] for name, member in self.members.items()})
        return settings_of(self), weights

    def restore(self, weights: Weights) -> None:
        for name, member in self.members.items():
            member.restore(below(name, weights))


@dataclass
class Ensemble(Members):
    """A ``System`` whose score, ``(templates, questioned)``, is a weighted sum of its members'.

    Args:
        members: Systems by name. Each learns and enrols on its own.
        shares: The weight of each member's score, under the same names.

    >>> from rdv_torch.descriptors import Covariances, Strokes
    >>> from rdv_torch.learners import Logistic, Nearness
    >>> from rdv_torch.spaces import Matching, Riemannian
    >>> from rdv_torch.systems import compose
    >>> shape = compose(
    ...     descriptor=Strokes(), dissimilarity=Matching(), space="matrix", learner=Nearness()
    ... )
    >>> ink = compose(
    ...     descriptor=Covariances(), dissimilarity=Riemannian(), space="fd", learner=Logistic()
    ... )
    >>> Ensemble({"shape": shape, "ink": ink}, shares={"shape": 1.0, "ink": 0.1}).learns
    True
    """

    members: Mapping[str, System]
    shares: Mapping[str, float]

    kind: ClassVar[str] = "ensemble"

    def __post_init__(self) -> None:
        if not self.members or self.members.keys() != self.shares.keys():
            raise InputError(f"system.shares must name the members: {', '.join(self.members)}")

    def enroll(self, references: Sequence[Sample]) -> Templates:
        return {name: member.enroll(references) for name, member in self.members.items()}

    def score(self, templates: Sequence[Templates], questioned: Sequence[Sample]) -> Tensor:
        scores = {
            name: member.score([each[name] for each in templates], questioned)
            for name, member in self.members.items()
        }
        return self.combined(scores)

    def combined(self, scores: Mapping[str, Tensor]) -> Tensor:
        """One score from the members' scores, by name."""
        return torch.stack([self.shares[name] * own for name, own in scores.items()]).sum(0)

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> "_Compared":
        tables = {
            name: cast(Comparing, member).compare(references, below(name, known or {}))
            for name, member in self.members.items()
        }
        return _Compared(self, tables)

    def size(self, template: Templates) -> Size:
        sizes = [member.size(template[name]) for name, member in self.members.items()]
        return Size(sum(size.features for size in sizes), max(size.prototypes for size in sizes))


class _Compared(NamedTuple):
    """A ``CrossTable``."""

    ensemble: Ensemble
    tables: Mapping[str, CrossTable]

    def score(self, among: Sequence[int]) -> Tensor:
        scores = {name: table.score(among) for name, table in self.tables.items()}
        return self.ensemble.combined(scores)

    def template(self, among: Sequence[int]) -> Templates:
        return {name: table.template(among) for name, table in self.tables.items()}

    def measured(self) -> Weights:
        return nested({name: table.measured() for name, table in self.tables.items()})
