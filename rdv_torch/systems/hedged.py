"""A cue that can speak for a writer, and hardly against."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, cast

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step, Weights
from rdv_torch.systems.base import Comparing, CrossTable, Settings, Size, System, Template
from rdv_torch.systems.state import settings_of


class _Counted(NamedTuple):
    template: Template
    references: int


@dataclass
class Hedged:
    """A member of an ``Ensemble`` whose cue, such as pressure, is lost when the pen changes.

    Its likelihood ratio is a mixture: with probability ``alike`` the cue is intact, and else it
    says nothing. So the ratio never falls below 1 − ``alike``, however badly the cue agrees, and a
    forger who destroys the cue gets that least ratio.

    Args:
        system: What scores the cue.
        neutral: The score at which an intact cue speaks for neither side.
        ceiling: The score beyond which more agreement says no more. Some pens put their ink down
            by the shape of a stroke alone, and then a forgery agrees as well as the writer does.
        slope: The natural log of the ratio for each unit of score above ``neutral``.
        alike: How often the cue is taken to be intact.
        units: The natural log of the ratio that one unit of the other members' score is worth,
            with one reference and with very many. The result is given in those units.
    """

    system: System
    neutral: float
    ceiling: float
    slope: float
    alike: float
    units: Sequence[float]

    kind: ClassVar[str] = "hedged"

    def __post_init__(self) -> None:
        if not 0 < self.alike < 1 or len(self.units) != 2 or min(self.units) <= 0:
            raise InputError("a hedge needs alike between 0 and 1, and two units above 0")

    @property
    def learns(self) -> bool:
        return self.system.learns

    @property
    def cleans(self) -> bool:
        return self.system.cleans

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        return self.system.fit(train, validation)

    def enroll(self, references: Sequence[Sample]) -> _Counted:
        return _Counted(self.system.enroll(references), len(references))

    def score(self, templates: Sequence[_Counted], questioned: Sequence[Sample]) -> Tensor:
        scores = self.system.score([each.template for each in templates], questioned)
        return self.hedge(scores, scores.new_tensor([[each.references] for each in templates]))

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> "_Compared":
        return _Compared(self, cast(Comparing, self.system).compare(references, known))

    def hedge(self, scores: Tensor, references: Tensor | int) -> Tensor:
        """The mixture's log ratio for the cue's ``scores``, in the other members' units."""
        intact = self.slope * (scores.clamp(max=self.ceiling) - self.neutral) + math.log(self.alike)
        mixture = torch.logaddexp(intact, intact.new_tensor(math.log(1 - self.alike)))
        with_one, with_many = self.units
        return mixture / (with_many + (with_one - with_many) / references)

    def size(self, template: _Counted) -> Size:
        return self.system.size(template.template)

    def state(self) -> tuple[Settings, Weights]:
        return settings_of(self), self.system.state()[1]

    def restore(self, weights: Weights) -> None:
        self.system.restore(weights)


class _Compared(NamedTuple):
    """A ``CrossTable``."""

    hedged: Hedged
    table: CrossTable

    def score(self, among: Sequence[int]) -> Tensor:
        return self.hedged.hedge(self.table.score(among), len(among))

    def template(self, among: Sequence[int]) -> _Counted:
        return _Counted(self.table.template(among), len(among))

    def measured(self) -> Weights:
        return self.table.measured()
