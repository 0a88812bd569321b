"""The one interface through which experiments and the verifier use a system."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step

#: Plain JSON values. ``kind`` names the system, never an import path.
Settings = dict[str, Any]
#: Whatever a system keeps of one writer's references.
Template = Any


class System(Protocol):
    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        """Learn afresh, one step at a time. Both arguments hold the same writers' other images."""

    def enroll(self, references: Sequence[Sample]) -> Template:
        """Prepare one writer's genuine references."""

    def score(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """``(templates, questioned)``; higher means genuine."""

    def state(self) -> tuple[Settings, dict[str, Tensor]]:
        """Everything that scoring depends on."""


@runtime_checkable
class Graded(Protocol):
    """A system whose score fuses its ``a`` best segments, and that can give it for every a."""

    @property
    def a(self) -> int: ...

    def score_by_a(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """``(templates, questioned, A)``, of which ``score`` is column ``a − 1``."""
