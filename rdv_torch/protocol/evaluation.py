"""Questioning a fitted system: reference draws, scores, and the threshold that it would deploy."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
import torch

from rdv_torch import progress
from rdv_torch.data import Writer, Writers
from rdv_torch.errors import DatasetError, InputError
from rdv_torch.imaging import Sample
from rdv_torch.protocol.rates import curve
from rdv_torch.protocol.splits import Fixed, Fold, Outcomes, Protocol
from rdv_torch.systems import Graded, System
from rdv_torch.systems.cases import Case, score_cases

Array = np.ndarray
#: Where a threshold comes from: the protocol, or writers that the system had or had not learned.
_Origin = Literal["given", "learned", "held_out"]

_LOG = logging.getLogger(__name__)
#: The threshold lies in the tail of the strangers' scores, so it meets more of them than a test.
_MORE_STRANGERS = 3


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
    threshold_from: _Origin = "given"


def column_of(system: System) -> int:
    """Which of a trial's score columns is the system's own score."""
    return system.column if isinstance(system, Graded) else 0


def pooled(trials: Sequence[Trial], kind: Kind, column: int) -> Array:
    return np.concatenate([each.of(kind, column) for each in trials])


def held_out_thresholds(
    system: System, fold: Fold, protocol: Protocol, learn: Callable[[Fold], None]
) -> Array | None:
    """The threshold for each a, from writers that the system had not learned from.

    A system scores the writers and forgers that it has learned too well, so a threshold from
    them is too lenient for new ones. Each part of the learning writers is therefore questioned
    as test writers are, after the system has learned from the other parts alone.

    Args:
        learn: It fits ``system`` to a fold. The system has to learn ``fold`` itself afterwards.

    Returns:
        None if the protocol gives the threshold, or if no writer is or can be held out.
    """
    if _given_threshold(protocol) is not None or not fold.train:
        return None
    if system.learns and protocol.threshold_parts == 1:
        return None
    try:
        return _thresholds(_held_out_trials(system, fold, protocol, learn), protocol)
    except DatasetError as error:
        _LOG.warning(
            "The threshold of fold %s comes from writers that the system has learned, and may be "
            "too lenient. None could be held out: %s",
            fold.name,
            error,
        )
        return None


def evaluate_fold(
    system: System, fold: Fold, protocol: Protocol, thresholds: Array | None = None
) -> FoldResult:
    """Test a system that has learned ``fold``, at the ``held_out_thresholds``.

    Without them, the threshold is the protocol's own. Failing that, it comes from the learning
    writers' validation images, questioned against references from their training images.
    """
    given = _given_threshold(protocol)
    if given is None and not fold.train:
        raise InputError("with no learning writers to fix it on, protocol.threshold must be given")
    plans = [plan(protocol, fold.name, writer, fold.test) for writer in fold.test]
    if given is None and thresholds is None:
        plans += [
            plan(protocol, fold.name, validation, fold.validation, train)
            for train, validation in zip(fold.train, fold.validation, strict=True)
        ]
    scored = _trials(system, plans)
    trials, learned = scored[: len(fold.test)], scored[len(fold.test) :]
    origin: _Origin = "held_out"
    if given is not None:
        origin, thresholds = "given", np.full(trials[0].scores.shape[-1], given, float)
    elif thresholds is None:
        origin, thresholds = "learned", _thresholds(learned, protocol)
    column = column_of(system)
    outcomes = protocol.probe(system, fold, float(thresholds[column]))
    return FoldResult(fold.name, trials, thresholds, column, outcomes, origin)


def _given_threshold(protocol: Protocol) -> float | None:
    return protocol.threshold if isinstance(protocol, Fixed) else None


def _held_out_trials(
    system: System, fold: Fold, protocol: Protocol, learn: Callable[[Fold], None]
) -> list[Trial]:
    """Each learning writer's trial, with strangers from its own part."""
    if all(len(writer.genuine) <= protocol.references for writer in fold.learning_writers()):
        raise DatasetError("no learning writer has a genuine sample beside the references")
    wider = replace(protocol, strangers=_MORE_STRANGERS * protocol.strangers)
    trials = []
    for part in fold.parts(protocol.threshold_parts if system.learns else 1):
        if system.learns:
            learn(part)
        trials += _trials(system, [plan(wider, fold.name, w, part.test) for w in part.test])
    return trials


def _thresholds(trials: Sequence[Trial], protocol: Protocol) -> Array:
    """For each a, where the two errors are equal, or higher if the protocol's bounds ask it."""
    thresholds = []
    for column in range(trials[0].scores.shape[-1]):
        genuine = pooled(trials, Kind.GENUINE, column)
        skilled = pooled(trials, Kind.SKILLED, column)
        strangers = pooled(trials, Kind.RANDOM, column)
        forgeries = curve(genuine, skilled if len(skilled) else strangers)
        candidates = (
            forgeries.eer_threshold,
            forgeries.threshold_at_frr(protocol.min_frr / 100),
            curve(genuine, strangers).threshold_at_far(protocol.max_far_random / 100),
        )
        thresholds.append(max(candidates))
    return np.array(thresholds)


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
    strangers = random.sample(others, min(protocol.strangers, len(others)))

    questions = [*writer.genuine, *writer.forged, *strangers]
    counts = [len(writer.genuine), len(writer.forged), len(strangers)]
    kinds_in_a_draw = np.repeat([Kind.GENUINE, Kind.SKILLED, Kind.RANDOM], counts)
    kinds = np.tile(kinds_in_a_draw, (len(draws), 1))
    if source is None:
        np.put_along_axis(kinds, np.array(draws), Kind.REFERENCE, axis=1)
    references = [[pool[index] for index in draw] for draw in draws]
    return Plan(writer.name, Case(references, questions), kinds)


def _trials(system: System, plans: list[Plan]) -> list[Trial]:
    tables = []
    for table in score_cases(system, [each.case for each in plans]):
        tables.append(table)
        progress.report(f"questioning writer {len(tables)} of {len(plans)}")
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
