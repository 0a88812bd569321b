"""Measuring a model on a collection, with its references vetted and its three decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from rdv_torch.data import Dataset
from rdv_torch.data.dataset import writers_in
from rdv_torch.errors import require_count
from rdv_torch.imaging import Sample
from rdv_torch.protocol import Fixed, evaluate_fold, summarise
from rdv_torch.protocol.evaluation import Kind, pooled
from rdv_torch.protocol.resampling import mean_interval
from rdv_torch.protocol.summary import rates_among
from rdv_torch.systems.base import Comparing, System, Template
from rdv_torch.text import counted
from rdv_torch.verification.calibration import Scale, Thresholds, cllr
from rdv_torch.verification.model import Model
from rdv_torch.verification.vetting import are_akin, hands, likenesses, vet

#: Where ``Deployed`` puts the two thresholds.
ACCEPT, REJECT = 1.0, -1.0

#: Scores that may decide nothing keep their order, and stay this near to 0.
_UNDECIDED = 0.99


class _Vetted(NamedTuple):
    template: Template
    scale: Scale
    thresholds: Thresholds
    agree: bool
    references: list[Sample]


@dataclass(frozen=True)
class Deployed:
    """A model as a system that protocols can test.

    Its thresholds move with the number of references that vetting leaves. So its scores are
    stretched to put them at ``ACCEPT`` and ``REJECT``, whatever that number is.
    """

    model: Model
    far: float | None = None
    frr: float | None = None

    def enroll(self, references: Sequence[Sample]) -> _Vetted:
        calibration, count = self.model.calibration, len(references)
        table = cast(Comparing, self.model.system).compare(references)
        groups = hands(likenesses(references), range(count))
        (kept,), _, agree = vet(table, calibration, groups)
        thresholds = calibration.thresholds(len(kept), self.far, self.frr)
        scale, samples = calibration.scale(len(kept)), [references[k] for k in kept]
        return _Vetted(table.template(kept), scale, thresholds, agree, samples)

    def score(self, templates: Sequence[_Vetted], questioned: Sequence[Sample]) -> Tensor:
        raw = self.model.system.score([each.template for each in templates], questioned)
        rows = zip(templates, raw.cpu().double().numpy(), strict=True)
        return torch.tensor(np.array([_stretched(*row, questioned) for row in rows]))


def _stretched(vetted: _Vetted, raw: np.ndarray, questioned: Sequence[Sample]) -> np.ndarray:
    accept, reject = vetted.thresholds
    scores = (2 * vetted.scale.score(raw) - accept - reject) / (accept - reject)
    undecided = _UNDECIDED * np.tanh(scores)
    if not vetted.agree:
        return undecided
    accepted = scores >= ACCEPT
    akin = are_akin(list(compress(questioned, accepted)), vetted.references)
    scores[accepted] = np.where(akin, scores[accepted], undecided[accepted])
    return scores


def evaluate(
    model: Model,
    data: Dataset,
    references: int = 5,
    far: float | None = None,
    frr: float | None = None,
) -> dict[str, Any]:
    """The error rates of ``protocol=fixed`` under the model's decisions, and Cllr.

    ``far`` and ``frr`` move the thresholds, as in ``Verifier.verify``.
    """
    require_count("references", references)
    thresholds = model.calibration.thresholds(references, far, frr)
    protocol = Fixed(references=references, threshold=ACCEPT)
    usable = protocol.usable(data)
    (fold,) = protocol.folds(usable, usable, learns=False)
    result = evaluate_fold(cast(System, Deployed(model, far, frr)), fold, protocol)
    summary = summarise([result])
    for name, kind in (("genuine_rejected", Kind.GENUINE), ("forged_rejected", Kind.SKILLED)):
        by_writer = [own <= REJECT for trial in result.trials if len(own := trial.of(kind, 0))]
        if by_writer:
            summary["metrics"][name] = 100 * float(np.concatenate(by_writer).mean())
            summary["intervals"][name] = mean_interval([100 * own.mean() for own in by_writer])
    if usable.has_forgeries:
        middle, half = sum(thresholds) / 2, (thresholds.accept - thresholds.reject) / 2
        caps = model.calibration.scale(references).caps
        sides = (pooled(result.trials, kind, 0) for kind in (Kind.GENUINE, Kind.SKILLED))
        summary["metrics"]["cllr"] = cllr(*((middle + half * side).clip(*caps) for side in sides))
    known = [size["fingerprint"] for size in model.calibration.collections.values()]
    return {
        "name": f"{model.version} on {data.name}, {counted(references, 'reference')}",
        "model": model.version,
        "references": references,
        "threshold": thresholds.accept,
        "reject_threshold": thresholds.reject,
        "fitted_on_this": data.fingerprint in known
        or data.listing.published in model.calibration.collections,
        **{key: summary[key] for key in ("metrics", "intervals", "by_writer", "questions")},
        "second_half": rates_among([result], writers_in(usable.listing, "second_half")),
        "data": usable.summary(),
    }
