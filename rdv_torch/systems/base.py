"""The one interface through which experiments and the verifier use a system."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step, Weights

#: Plain JSON values. ``kind`` names each part, never an import path.
Settings = dict[str, Any]
#: Whatever a system keeps of one writer's references.
Template = Any


class Size(NamedTuple):
    """The features that a decision rests on, and the signatures or models that a template keeps."""

    features: int
    prototypes: int


class System(Protocol):
    @property
    def learns(self) -> bool:
        """Whether it needs ``fit``."""

    @property
    def cleans(self) -> bool:
        """Whether it evens out the light and erases printed lines before it looks at an image."""

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        """Learn afresh, one step at a time. Both arguments hold the same writers' other images."""

    def enroll(self, references: Sequence[Sample]) -> Template:
        """Prepare one writer's genuine references."""

    def score(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """``(templates, questioned)``; higher means genuine."""

    def size(self, template: Template) -> Size: ...

    def state(self) -> tuple[Settings, Weights]:
        """Everything that scoring depends on. Raises ``InputError`` if that fits in no file."""

    def restore(self, weights: Weights) -> None:
        """Take the place of ``fit`` with the weights that ``state`` gave."""


@runtime_checkable
class Graded(Protocol):
    """A system whose score fuses its ``a`` best segments, and that can give it for every a."""

    @property
    def column(self) -> int: ...

    def score_by_a(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """``(templates, questioned, A)``, of which ``score`` is ``column``."""
