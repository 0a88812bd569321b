"""A system that learns its own distance between signatures' SPD matrices."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rdv_torch.caching import Store
from rdv_torch.compute import Backend, resolve_device
from rdv_torch.data import Writers
from rdv_torch.descriptors import Descriptor, Regions, reads_clean_ink
from rdv_torch.errors import InputError, require_count
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step, Weights
from rdv_torch.learners.descent import Trainer, train_with
from rdv_torch.spaces.learned import LearnedDistance
from rdv_torch.systems.base import Settings, Size
from rdv_torch.systems.episodes import Episodes
from rdv_torch.systems.state import settings_of
from rdv_torch.text import counted

_LOG = logging.getLogger(__name__)

#: Templates are scored in batches whose offsets from the questions are about this many numbers.
_NUMBERS_AT_ONCE = 2**23


@dataclass
class Metric:
    """A ``System`` that scores a question by a ``LearnedDistance`` from all references together.

    A template is the references' matrices, ``(references, segments, d, d)``.

    Args:
        descriptor: Any that gives SPD matrices. Each image is taken at its own thinning level.
        trainer: Runs the gradient descent. A restored system needs none.
        directions: How many directions of each segment's tangent space are kept.
        random_forgeries: The percentage of the negatives that are other writers' signatures.
        seed: Of the batches.
        device: ``auto``, ``cpu`` or ``cuda``.
        backend: Whether hand-written kernels are used; see ``Backend``.
        max_size: The most rows that a matrix may have. Larger ones take long to learn from.
    """

    descriptor: Descriptor = Regions()  # noqa: RUF009 (it is frozen)
    trainer: Trainer | None = None
    directions: int = 6
    random_forgeries: float = 0
    seed: int = 0
    device: str = "auto"
    backend: Backend = "auto"
    max_size: int = 32

    kind: ClassVar[str] = "metric"

    def __post_init__(self) -> None:
        require_count("system.directions", self.directions)
        require_count("system.max_size", self.max_size)
        if not 0 <= self.random_forgeries <= 100:
            raise InputError(f"random_forgeries is a percentage, not {self.random_forgeries}")
        if self.descriptor.form != "matrices":
            raise InputError(
                f"the metric compares matrices, and this descriptor gives {self.descriptor.form}"
            )
        self._place = resolve_device(self.device)
        self._store = Store(self.descriptor, self._place, self.backend)

    @property
    def learns(self) -> bool:
        return True

    @property
    def cleans(self) -> bool:
        return reads_clean_ink(self.descriptor)

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        # Importing geoopt takes a second, which verifying should not pay.
        from rdv_torch.systems.metric_learning import MetricLearning

        episodes = Episodes(train, validation, self.random_forgeries, self.seed)
        self._check_size(self._store.get(episodes.samples[:1]))
        matrices = self._store.get(episodes.samples)
        task = MetricLearning(matrices, episodes, self.directions, self.backend)
        steps = train_with(self.trainer, task)
        self.restore(task.distance()._asdict())
        yield from steps

    def enroll(self, references: Sequence[Sample]) -> Tensor:
        if not references:
            raise InputError("at least one reference is needed")
        return self._store.get(references)

    def score(self, templates: Sequence[Tensor], questioned: Sequence[Sample]) -> Tensor:
        scores = torch.empty(len(templates), len(questioned), device=self._place)
        if not questioned:
            return scores
        points = self._points(self._store.get(questioned))[None]
        by_count = defaultdict(list)
        for k, template in enumerate(templates):
            by_count[len(template)].append(k)
        at_once = max(1, _NUMBERS_AT_ONCE // points.numel())
        for alike in by_count.values():
            for start in range(0, len(alike), at_once):
                batch = alike[start : start + at_once]
                references = torch.stack([self._points(templates[k]) for k in batch])
                scores[batch] = self._distance.scores(references, points)
        return scores

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> "_Compared":
        matrices = self._store.get(references)
        return _Compared(self._distance, matrices, self._points(matrices))

    def size(self, template: Tensor) -> Size:
        return Size(features=self._distance.emphasis.numel(), prototypes=len(template))

    def state(self) -> tuple[Settings, Weights]:
        return settings_of(self), self._distance._asdict()

    def restore(self, weights: Weights) -> None:
        # A product's rounding depends on where its factors lie in memory, so all are copied alike.
        copies = {name: value.detach().contiguous().clone() for name, value in weights.items()}
        self._distance = LearnedDistance(**copies)

    def _check_size(self, matrices: Tensor) -> None:
        """One image's matrices tell, before the others are described."""
        segments, size = matrices.shape[1:3]
        coordinates = size * (size + 1) // 2
        if size > self.max_size:
            raise InputError(
                f"the descriptor's matrices are {size} × {size}, and system.max_size is "
                f"{self.max_size}. Each of its {counted(segments, 'segment')} then has "
                f"{coordinates:,} coordinates, and the metric's time grows with the cube of that "
                f"number. Give the descriptor fewer planes, or set system.max_size={size} and wait"
            )
        if self.directions > coordinates:
            _LOG.warning(
                "system.directions is %d, but a segment has only %d coordinates, so all are kept",
                self.directions,
                coordinates,
            )

    def _points(self, matrices: Tensor) -> Tensor:
        return self._distance.points(matrices, self.backend)


class _Compared(NamedTuple):
    """A ``CrossTable``."""

    distance: LearnedDistance
    matrices: Tensor
    points: Tensor

    def score(self, among: Sequence[int]) -> Tensor:
        return self.distance.scores(self.points[None, list(among)], self.points[None])[0]

    def template(self, among: Sequence[int]) -> Tensor:
        return self.matrices[list(among)]

    def measured(self) -> Weights:
        return {}  # this metric compares no pairs
