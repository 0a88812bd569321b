"""Scoring many writers at a time, so that a GPU gets large batches and the host seldom waits."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from rdv_torch.imaging import Sample
from rdv_torch.systems.base import Graded, System


class Case(NamedTuple):
    """Several ``draws`` of one writer's references, and the questions that are put to each draw."""

    draws: Sequence[Sequence[Sample]]
    questioned: Sequence[Sample]

    @property
    def samples(self) -> list[Sample]:
        return [*chain(*self.draws), *self.questioned]


@runtime_checkable
class Batching(Protocol):
    """A system that enrols and scores many cases faster together than one by one."""

    def score_cases(self, cases: Sequence[Case]) -> Iterator[Tensor]: ...


def score_cases(system: System, cases: Sequence[Case]) -> Iterator[Tensor]:
    """``(draws, questioned, A)`` for each case, on its own device. A is 1 unless ``Graded``."""
    if isinstance(system, Batching):
        yield from system.score_cases(cases)
        return
    for draws, questioned in cases:
        templates = [system.enroll(references) for references in draws]
        if isinstance(system, Graded):
            yield system.score_by_a(templates, questioned)
        else:
            yield system.score(templates, questioned)[..., None]


def grouped(cases: Sequence[Case], pairs: int) -> Iterator[list[Case]]:
    """Consecutive cases, as many as have up to that many ``pairs`` together, and at least one."""
    group: list[Case] = []
    total = 0
    for case in cases:
        own = len({sample.digest for sample in chain(*case.draws)}) * len(case.questioned)
        if group and total + own > pairs:
            yield group
            group, total = [], 0
        group.append(case)
        total += own
    if group:
        yield group
