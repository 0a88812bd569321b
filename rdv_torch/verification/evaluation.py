"""Measuring a model on a collection, by the very verdicts that ``Verifier.verify`` gives."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rdv_torch import progress
from rdv_torch.compute.accelerator import accelerator_on, using
from rdv_torch.data import Dataset
from rdv_torch.data.dataset import writers_in
from rdv_torch.errors import DatasetError, require_count
from rdv_torch.protocol import Fixed, summarise
from rdv_torch.protocol.evaluation import FoldResult, Kind, Plan, Trial, plan, pooled
from rdv_torch.protocol.resampling import mean_interval
from rdv_torch.protocol.summary import rates_among
from rdv_torch.text import counted
from rdv_torch.verification.calibration import cllr
from rdv_torch.verification.draws import enrolled, measure_ahead
from rdv_torch.verification.model import Model
from rdv_torch.verification.verifier import Limits, Verifier

#: A trial has two columns: each verdict's score, and its decision as one of these numbers.
_SCORE, _DECISION = 0, 1
_CODES = {"accept": 1, "review": 0, "reject": -1}
#: The rates that count decisions. All others rank scores.
_COUNTED = ("far", "frr", "far_random")


def evaluate(
    model: Model,
    data: Dataset,
    references: int = 5,
    far: float | None = None,
    frr: float | None = None,
    advance: Callable[[], None] = lambda: None,
    strangers: int = Fixed.strangers,
    device: str = "cpu",
) -> dict[str, Any]:
    """The error rates of ``protocol=fixed`` under the model's decisions, and Cllr.

    ``far`` and ``frr`` move the thresholds, as in ``Verifier.verify``. ``advance`` counts writers.
    Each writer is also asked about this many signatures of ``strangers``. The matching runs on
    ``device``.
    """
    require_count("references", references)
    thresholds = model.calibration.thresholds(references, far, frr)
    protocol = Fixed(references=references, strangers=strangers)
    usable = protocol.usable(data)
    fold = protocol.together(usable)
    trials = []
    with using(accelerator_on(device)):
        for number, writer in enumerate(fold.test, 1):
            progress.report(f"writer {number} of {len(fold.test)}")
            trials += _trial(model, plan(protocol, fold.name, writer, fold.test), Limits(far, frr))
            advance()
    if not trials:
        raise DatasetError(f"the references of no writer in {data.listing.root} can be enrolled")
    known = [size["fingerprint"] for size in model.calibration.collections.values()]
    return {
        "name": f"{model.version} on {data.name}, {counted(references, 'reference')}",
        "model": model.version,
        "references": references,
        "threshold": thresholds.accept,
        "reject_threshold": thresholds.reject,
        "fitted_on_this": data.fingerprint in known
        or data.listing.published in model.calibration.collections,
        **_rates(trials, writers_in(usable.listing, "second_half")),
        "refused_draws": protocol.draws * len(fold.test) - sum(len(t.kinds) for t in trials),
        "data": usable.summary(),
    }


def _trial(model: Model, planned: Plan, limits: Limits) -> list[Trial]:
    """One writer's trial, without the draws that cannot be enrolled; or none if no draw is left."""
    writer, (draws, questions), kinds = planned
    measure_ahead(model, planned.case)
    enrolments = [enrolled(model, references) for references in draws]
    if not any(enrolments):
        return []
    documents = [question.marks() for question in questions]
    verdicts = Verifier(model).judge(documents, list(filter(None, enrolments)), limits)
    columns = np.array([[(each.score, _CODES[each.decision]) for each in row] for row in verdicts])
    return [Trial(writer, list(questions), kinds[list(map(bool, enrolments))], columns)]


def _rates(trials: list[Trial], second_half: Sequence[str]) -> dict[str, Any]:
    """The protocol's summary of the scores, in which its summary of the decisions gives counts."""
    ranked, decided = (_summary(trials, column, second_half) for column in (_SCORE, _DECISION))

    def joined(of_scores: dict[str, Any], of_decisions: dict[str, Any]) -> dict[str, Any]:
        return of_scores | {name: of_decisions[name] for name in _COUNTED if name in of_decisions}

    rates = {
        key: joined(ranked[key], decided[key]) for key in ("metrics", "intervals", "second_half")
    }
    rates["by_writer"] = {
        writer: joined(own, decided["by_writer"][writer])
        for writer, own in ranked["by_writer"].items()
    }
    for name, kind in (("genuine_rejected", Kind.GENUINE), ("forged_rejected", Kind.SKILLED)):
        rejected = [own < 0 for trial in trials if len(own := trial.of(kind, _DECISION))]
        if rejected:
            rates["metrics"][name] = 100 * float(np.concatenate(rejected).mean())
            rates["intervals"][name] = mean_interval([100 * own.mean() for own in rejected])
    genuine, forged = (pooled(trials, kind, _SCORE) for kind in (Kind.GENUINE, Kind.SKILLED))
    if len(forged):
        rates["metrics"]["cllr"] = cllr(genuine, forged)
    return rates | {"questions": ranked["questions"]}


def _summary(trials: list[Trial], column: int, second_half: Sequence[str]) -> dict[str, Any]:
    own = [trial._replace(scores=trial.scores[..., [column]]) for trial in trials]
    folds = [FoldResult("all", own, np.array([_CODES["accept"]]), 0, {})]
    return summarise(folds) | {"second_half": rates_among(folds, second_half)}
