"""Verification in small, to learn from: a writer's references, and questions of both kinds."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import DatasetError
from rdv_torch.imaging import Sample

#: The most references in an episode, and its number of questions of each kind.
_REFERENCES = 10
_QUESTIONS = 6
#: Of a writer with few samples, at least this share of the genuine ones is left to be questioned.
_QUESTIONED_SHARE = 1 / 3


class Episode(NamedTuple):
    """Indices of samples, ``(writers, count)`` each."""

    references: Tensor
    genuine: Tensor
    negatives: Tensor


class _Places(NamedTuple):
    """Where a writer's samples are in the list of all."""

    genuine: range
    forged: range


class Episodes:
    """Draws episodes from the learning writers. Their indices are into ``samples``.

    ``random_forgeries`` percent of the negatives are other writers' genuine signatures, as are all
    those of a writer who has no forgeries. The first ``training`` samples are the training ones.
    """

    def __init__(
        self, train: Writers, validation: Writers, random_forgeries: float, seed: int
    ) -> None:
        self.samples: list[Sample] = []
        self._random = Random(seed)
        self._strangers = random_forgeries / 100
        able = [k for k, writer in enumerate(train) if len(writer.genuine) > 1]
        if len(able) < 2:
            raise DatasetError("the metric needs two learning writers with four genuine samples")
        self._train = [self._add(*train[k][1:]) for k in able]
        self.training = len(self.samples)
        self._validation = [self._add(*validation[k][1:]) for k in able]

    def contrasts(self) -> Iterator[tuple[list[int], list[int]]]:
        """For each writer, the genuine training samples, and as many negatives."""
        for k, (genuine, _) in enumerate(self._train):
            yield list(genuine), self._negatives(self._train, k, max(len(genuine), 2 * _QUESTIONS))

    def draw(self, writers: int) -> Episode:
        """One episode of each of so many ``writers``, from their training samples."""
        chosen = self._random.sample(range(len(self._train)), min(writers, len(self._train)))
        fewest = min(len(self._train[k].genuine) for k in chosen)
        count = min(_REFERENCES, int(fewest * (1 - _QUESTIONED_SHARE)))
        rows = []
        for k in chosen:
            genuine = self._shuffled(self._train[k].genuine)
            questions = self._some(genuine[count:], _QUESTIONS)
            rows.append((genuine[:count], questions, self._negatives(self._train, k, _QUESTIONS)))
        return Episode(*map(torch.tensor, zip(*rows, strict=True)))

    def held_out(self) -> list[Episode]:
        """For each writer, its validation samples as questions against training references."""
        episodes = []
        for k, (genuine, forged) in enumerate(self._validation):
            negatives = self._negatives(self._validation, k, max(len(forged), _QUESTIONS))
            sides = self._train[k].genuine[:_REFERENCES], genuine, negatives
            episodes.append(Episode(*(torch.tensor([side]) for side in sides)))
        return episodes

    def _add(self, genuine: Sequence[Sample], forged: Sequence[Sample]) -> _Places:
        start = len(self.samples)
        self.samples += [*genuine, *forged]
        middle = start + len(genuine)
        return _Places(range(start, middle), range(middle, len(self.samples)))

    def _negatives(self, writers: Sequence[_Places], own: int, count: int) -> list[int]:
        forged = writers[own].forged
        skilled = sum(self._random.random() >= self._strangers for _ in range(count) if forged)
        others = self._random.choices([*writers[:own], *writers[own + 1 :]], k=count - skilled)
        return self._some(forged, skilled) + [self._random.choice(w.genuine) for w in others]

    def _shuffled(self, places: Sequence[int]) -> list[int]:
        return self._random.sample(places, len(places))

    def _some(self, places: Sequence[int], count: int) -> list[int]:
        """``count`` of them, of which none comes twice before all have come."""
        shuffled = self._shuffled(places)
        return [shuffled[k % len(shuffled)] for k in range(count)]
