"""Making a model from collections: learning if it has to, and calibrating."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rdv_torch.data import Dataset, Writer, Writers, join
from rdv_torch.data.dataset import distinct_names
from rdv_torch.data.inspection import inspect
from rdv_torch.errors import DatasetError
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.protocol import Fixed
from rdv_torch.protocol.evaluation import Kind, Plan, Trial, plan, pooled
from rdv_torch.systems import System
from rdv_torch.systems.cases import Case
from rdv_torch.systems.state import settings_of
from rdv_torch.text import counted
from rdv_torch.verification.calibration import Calibration, Scale, Scores
from rdv_torch.verification.capture import capture_of, reads_the_ink
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.draws import measure_ahead, surest, unvetted
from rdv_torch.verification.model import Model, require_replaceable

Report = Callable[[str], None]

#: The numbers of references for which a model is calibrated, as far as the samples reach.
COUNTS = (1, 2, 3, 4, 5, 7, 10, 14)
#: Of a system that learns, every third writer is held back for the calibration.
_HELD_BACK = 3
_FOR_PAIRS = 4
#: A collection of fewer writers than the first figure gets more draws of references, up to the
#: second figure times as many. A threshold lies in the scores' tail, which few draws place by luck.
_MANY_WRITERS, _MOST_REPEATS = 60, 5
#: Under this calibration, a likeness is the system's raw score.
_RAW = Calibration("skilled", {}, {1: Scale(0, 1, (-math.inf, math.inf), {}, bends=False)})


def require_storable(system: System, path: Path) -> None:
    """Refuse, before any work, a system that fits in no model file, or a path in other use."""
    settings_of(system)
    require_replaceable(path)


def fit_model(
    name: str,
    system: System,
    datasets: Sequence[Dataset],
    protocol: Fixed | None = None,
    report: Report = lambda _: None,
    redrawn: Sequence[Dataset] | None = None,
) -> Model:
    """Learn from some writers, if ``system`` learns, and calibrate on the others.

    It learns from the ``redrawn`` twins of the collections, if there are any. The calibration is
    always on the images as they were scanned, because those are what the model will be shown.
    """
    protocol, held_back, learning = protocol or Fixed(), {}, []
    everyone = join(datasets).requiring(2).writers
    for label, data in zip(distinct_names(datasets), datasets, strict=True):
        if not (writers := [writer for writer in everyone if writer.name.startswith(f"{label}/")]):
            raise DatasetError(f"{data.listing.root} has no writer with two usable genuine samples")
        protocol.random("held back", len(writers)).shuffle(writers)
        count = max(2, len(writers) // _HELD_BACK) if system.learns else len(writers)
        held_back[label] = _with_signatures(writers[:count]), data.fingerprint
        learning += [writer for writer in writers[count:] if len(writer.genuine) >= _FOR_PAIRS]
    if system.learns:
        if len(learning) < 2:
            raise DatasetError(
                f"{name} has to learn, from at least two writers with {_FOR_PAIRS} genuine samples "
                "each, beside two held back for the calibration; add writers, or use shape"
            )
        report(f"learning from {len(learning)} writers")
        twins = {writer.name: writer for writer in join(redrawn or datasets).writers}
        fold = protocol.fold("model", [twins[writer.name] for writer in learning], ())
        for _ in system.fit(fold.train, fold.validation):
            pass
    skilled = any(writer.forged for writers, _ in held_back.values() for writer in writers)
    measured = {
        label: measure(system, writers, fingerprint, protocol, skilled, report)
        for label, (writers, fingerprint) in held_back.items()
    }
    calibration = calibrate(measured, skilled)
    if reads_the_ink(settings_of(system)):
        captures = [capture_of(_signatures_of(writers)) for writers, _ in held_back.values()]
        calibration = replace(calibration, captures=captures)
    return Model(name, system, calibration)


class Measured(NamedTuple):
    """A collection's raw ``scores`` and its ``sizes``, each by the number of references."""

    scores: dict[int, Scores]
    sizes: dict[int, dict[str, Any]]


def measure(
    system: System,
    writers: Writers,
    fingerprint: str,
    protocol: Fixed,
    skilled: bool,
    report: Report = lambda _: None,
) -> Measured:
    """Score one collection. Its negatives are ``skilled`` forgeries, or else other writers."""
    measured, kinds = Measured({}, {}), (Kind.GENUINE, Kind.SKILLED if skilled else Kind.RANDOM)
    for count in COUNTS:
        able = [writer for writer in writers if len(writer.genuine) > count]
        # A few prolific writers do not speak for a collection.
        if not able or 2 * len(able) < len(writers):
            break
        settings = replace(protocol, references=count, draws=_draws(protocol, len(able)))
        doing, trials = f"calibrating with {counted(count, 'reference')}", []
        for number, writer in enumerate(able, 1):
            report(f"{doing}, writer {number} of {len(able)}")
            trials.append(_trial(system, plan(settings, "calibration", writer, writers), kinds))
        genuine, forged = (len({q for t in trials for q in t.asked(kind)}) for kind in kinds)
        size = {"writers": len(able), "genuine": genuine, "forged": forged}
        measured.sizes[count] = size | {"fingerprint": fingerprint}
        measured.scores[count] = Scores(*(pooled(trials, kind, 0) for kind in kinds))
    return measured


def calibrate(collections: Mapping[str, Measured], skilled: bool) -> Calibration:
    """A collection without forgeries still shows how genuine signatures vary."""
    scales = {}
    for count in COUNTS:
        reached = {name: own for name, own in collections.items() if count in own.scores}
        genuine, forged = (
            sum(own.sizes[count][kind] for own in reached.values()) for kind in Scores._fields
        )
        if not forged:
            break
        scores = {name: own.scores[count] for name, own in reached.items()}
        scales[count] = Scale.fit(scores, (genuine, forged), blind=not skilled)
    if not scales:
        raise DatasetError("calibration needs forgeries, or at least two writers")
    sizes = {name: own.sizes[1] for name, own in collections.items() if own.sizes}
    return Calibration("skilled" if skilled else "random", sizes, scales)


def _trial(system: System, planned: Plan, kinds: Sequence[Kind]) -> Trial:
    """The raw scores of one writer's questions of some ``kinds``, as the verifier measures them.

    Vetting needs the calibration that is being made, so the references are taken to be sound.
    """
    writer, (draws, questions), all_kinds = planned
    model, wanted = Model("uncalibrated", system, _RAW), np.isin(all_kinds, kinds).sum(0) > 0
    questions = list(compress(questions, wanted))
    measure_ahead(model, Case(draws, questions))
    tables = compare(model, surest(questions), [unvetted(model, each) for each in draws])
    scores = np.array([[comparison.likeness for comparison in row] for row in tables])
    return Trial(writer, questions, all_kinds[:, wanted], scores[..., None])


def _signatures_of(writers: Writers) -> list[Signature]:
    return surest([sample for writer in writers for sample in (*writer.genuine, *writer.forged)])


def _with_signatures(writers: Writers) -> list[Writer]:
    """Without the images on which the verifier would find no signature."""

    def found(samples: Sequence[Sample]) -> tuple[Sample, ...]:
        return tuple(compress(samples, (not each.fault for each in inspect(samples, cleaned=True))))

    return [Writer(name, found(genuine), found(forged)) for name, genuine, forged in writers]


def _draws(protocol: Fixed, writers: int) -> int:
    return protocol.draws * min(_MOST_REPEATS, max(1, _MANY_WRITERS // max(1, writers)))
