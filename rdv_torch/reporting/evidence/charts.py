"""Where the marks of the report's charts lie, in percent of an axis."""

from typing import Any

import numpy as np

from rdv_torch.reporting import wording
from rdv_torch.reporting.evidence.variation import Measure
from rdv_torch.verification.calibration import Scale
from rdv_torch.verification.verdict import Verdict


def scores(scale: Scale, verdict: Verdict) -> dict[str, Any]:
    """The score among those of the calibration. The axis ends where the scores are capped."""
    low, high = scale.caps[0] - 0.2, scale.caps[1] + 0.2

    def place(score: float) -> float:
        return round(100 * (float(np.clip(score, *scale.caps)) - low) / (high - low), 2)

    def spread(name: str, kind: str) -> list[float]:
        return [place(scale.quantile(name, kind, percent)) for percent in (1, 25, 75, 99)]

    rows = {
        wording.collection(name): {kind: spread(name, kind) for kind in kinds}
        for name, kinds in scale.quantiles.items()
    }
    ticks = [(tick, place(tick)) for tick in range(int(scale.caps[0]), int(scale.caps[1]) + 1)]
    accept, reject = map(place, verdict.thresholds)
    return {
        "rows": rows,
        "ticks": ticks,
        "score": place(verdict.score),
        "accept": accept,
        "reject": reject,
    }


def strip(measure: Measure) -> dict[str, Any]:
    """The references in the middle of an axis that is wide enough for the question too."""
    least, most = min(measure.references), max(measure.references)
    middle = (least + most) / 2
    reach = max(most - least, 1.1 * abs(measure.questioned - middle), 10**-measure.decimals)
    questioned, *references = (
        round(50 + 50 * (value - middle) / reach, 2)
        for value in (measure.questioned, *measure.references)
    )
    return {"questioned": questioned, "references": sorted(references)}
