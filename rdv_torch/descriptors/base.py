"""What a descriptor is."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import torch
from torch import Tensor

from rdv_torch.compute import Backend
from rdv_torch.imaging import Sample

#: What one image becomes: SPD ``matrices`` ``(segments, d, d)``, ``vectors``
#: ``(segments, features)``, or ``strokes`` ``(points, 5)``.
Form = Literal["matrices", "vectors", "strokes"]


class Descriptor(Protocol):
    """A frozen dataclass whose ``repr`` spells out its settings: it keys the cache."""

    form: ClassVar[Form]

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        """One row for each image, which does not depend on the other images."""


class Described(NamedTuple):
    """Descriptors, and the thinning ``levels`` that they are from."""

    matrices: Tensor
    levels: Tensor


@runtime_checkable
class Levelled(Protocol):
    """A descriptor that describes a question at the median thinning level of the references."""

    def at_level(
        self, samples: Sequence[Sample], level: int | None, device: torch.device, backend: Backend
    ) -> Described:
        """At ``level``, or each image at its own."""
