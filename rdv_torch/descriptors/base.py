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
    """Turns images into tensors.

    The package's own are dataclasses whose ``repr`` spells out all that they depend on, because
    it keys the cache. A class may set ``cleans = False`` if it never reads ``Sample.darkness``,
    and ``looks_up = True`` if its rows go by an image's name and so must not be cached.
    """

    form: ClassVar[Form]

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        """One row for each image, which does not depend on the other images."""


def reads_clean_ink(descriptor: Descriptor) -> bool:
    """Whether it needs the finder. Thinning levels are those of the grey as scanned."""
    return getattr(descriptor, "cleans", not hasattr(descriptor, "at_level"))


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
