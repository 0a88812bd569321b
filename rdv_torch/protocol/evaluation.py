"""Questioning a fitted system: reference draws, scores, and the threshold that it would deploy."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch

from rdv_torch.data import Writer, Writers
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample
from rdv_torch.protocol.rates import curve
from rdv_torch.protocol.splits import Fixed, Fold, Outcomes, Protocol
from rdv_torch.systems import Graded, System
from rdv_torch.systems.cases import Case, score_cases

Array = np.ndarray


class Kind(IntEnum):
    """What a questioned image is in one draw."""

    GENUINE = 0
    SKILLED = 1
    RANDOM = 2
    REFERENCE = 3  # drawn as a reference, so its score is never used


class Trial(NamedTuple):
    """One writer: ``kinds`` is ``(draws, questions)`` and ``scores`` ``(draws, questions, A)``."""

    writer: str
    questions: list[Sample]
    kinds: Array
    scores: Array

    def of(self, kind: Kind, column: int) -> Array:
        """The scores of one kind, over all draws."""
        return self.scores[..., column][self.kinds == int(kind)]

    def asked(self, kind: Kind) -> list[Sample]:
        """The images that are of one kind in some draw."""
        return list(compress(self.questions, (self.kinds == kind).any(0)))


class FoldResult(NamedTuple):
    """``thresholds`` has one entry for each a; the configured a is at ``column``."""

    name: str
    trials: list[Trial]
    thresholds: Array
    column: int
    outcomes: Outcomes


def column_of(system: System) -> int:
    """Which of a trial's score columns is the system's own score."""
    return system.column if isinstance(system, Graded) else 0


def pooled(trials: Sequence[Trial], kind: Kind, column: int) -> Array:
    return np.concatenate([each.of(kind, column) for each in trials])


def evaluate_fold(
    system: System, fold: Fold, protocol: Protocol, advance: Callable[[], None] = lambda: None
) -> FoldResult:
    """Fix the threshold on the learning writers, if any, then test. ``advance`` counts writers."""
    plans = [
        plan(protocol, fold.name, validation, fold.validation, train)
        for train, validation in zip(fold.train, fold.validation, strict=True)
    ]
    plans += [plan(protocol, fold.name, writer, fold.test) for writer in fold.test]
    done = _trials(system, plans, advance)
    held_out, trials = done[: len(fold.train)], done[len(fold.train) :]
    if isinstance(protocol, Fixed) and protocol.threshold is not None:
        thresholds = [protocol.threshold] * trials[0].scores.shape[-1]
    elif held_out:
        negative = Kind.SKILLED if any(w.forged for w in fold.validation) else Kind.RANDOM
        thresholds = [
            curve(pooled(held_out, Kind.GENUINE, a), pooled(held_out, negative, a)).eer_threshold
            for a in range(trials[0].scores.shape[-1])
        ]
    else:
        raise InputError("with no learning writers to fix it on, protocol.threshold must be given")
    column = column_of(system)
    outcomes = protocol.probe(system, fold, thresholds[column])
    return FoldResult(fold.name, trials, np.array(thresholds), column, outcomes)


class Plan(NamedTuple):
    """A ``Trial`` that is not scored yet."""

    writer: str
    case: Case
    kinds: Array


def plan(
    protocol: Protocol, fold: str, writer: Writer, everyone: Writers, source: Writer | None = None
) -> Plan:
    """Draw references from ``source``, or from the writer's own genuine samples, and questions."""
    random = protocol.random("test" if source is None else "threshold", fold, writer.name)
    pool = (source or writer).genuine
    size = min(protocol.references, len(pool))
    draws = [random.sample(range(len(pool)), size) for _ in range(protocol.draws)]
    others = [sample for other in everyone if other.name != writer.name for sample in other.genuine]
    strangers = []
    # The threshold is fixed against other writers only where there are no skilled forgeries.
    if source is None or not any(other.forged for other in everyone):
        strangers = random.sample(others, min(protocol.strangers, len(others)))

    questions = [*writer.genuine, *writer.forged, *strangers]
    counts = [len(writer.genuine), len(writer.forged), len(strangers)]
    kinds_in_a_draw = np.repeat([Kind.GENUINE, Kind.SKILLED, Kind.RANDOM], counts)
    kinds = np.tile(kinds_in_a_draw, (len(draws), 1))
    if source is None:
        np.put_along_axis(kinds, np.array(draws), Kind.REFERENCE, axis=1)
    references = [[pool[index] for index in draw] for draw in draws]
    return Plan(writer.name, Case(references, questions), kinds)


def _trials(system: System, plans: list[Plan], advance: Callable[[], None]) -> list[Trial]:
    tables = []
    for table in score_cases(system, [each.case for each in plans]):
        tables.append(table)
        advance()
    # One transfer for all, as each makes the host wait for the device.
    joined = torch.cat([table.flatten() for table in tables]).cpu()
    parts = joined.split([table.numel() for table in tables])
    trials = []
    for (writer, case, kinds), part in zip(plans, parts, strict=True):
        scores = part.numpy().reshape(*kinds.shape, -1)
        if not np.isfinite(scores[kinds != Kind.REFERENCE]).all():
            raise InputError(f"the system gave writer {writer} a score that is not finite")
        trials.append(Trial(writer, list(case.questioned), kinds, scores))
    return trials
