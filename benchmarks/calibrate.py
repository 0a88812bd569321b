"""``python -m benchmarks.calibrate``: refit the built-in model's function and its calibration.

Both rest on the first half of the writers of each collection in ``benchmarks.signatures``.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.function import built_in_system, counts_of, fitted_weights, is_able, questions
from benchmarks.signatures import DRIFTING, ON_PAPER, PADS, dataset, groups
from rdv_torch import verification
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.systems import System
from rdv_torch.systems.fitted import WEIGHTS_FILE, TermWeights, log_ratio
from rdv_torch.verification import Model
from rdv_torch.verification.calibration import Scores
from rdv_torch.verification.fitting import Measured, calibrate
from rdv_torch.verification.model import BUILT_IN

COLLECTIONS = (*ON_PAPER, *PADS, *DRIFTING)
FILE = Path(verification.__file__).with_name(f"{BUILT_IN}.json")


def fitted(names: Sequence[str]) -> Model:
    """The built-in model as these collections alone would make it."""
    weights = fitted_weights(names)
    calibration = calibrate({name: _measured(name, weights) for name in names}, skilled=True)
    system = replace(built_in_system(), weights=weights)
    return Model(BUILT_IN, system, calibration)


def _measured(name: str, weights: TermWeights) -> Measured:
    measured = Measured({}, {})
    fingerprint = dataset(name, "first_half").fingerprint if name in (*ON_PAPER, "pads") else ""
    for count in counts_of(name):
        terms, is_genuine = questions(name, count, "own")
        raw = log_ratio(terms, weights).double()
        measured.scores[count] = Scores(raw[is_genuine].numpy(), raw[~is_genuine].numpy())
        able = [group for group in groups(name, "first_half") if is_able(group, count)]
        measured.sizes[count] = {
            "writers": len({frozenset([*group.pool, *group.later]) for group in able}),
            "genuine": len({sample for group in able for sample in group.pool}),
            "forged": len({sample for group in able for sample in group.forged}),
            "fingerprint": fingerprint,
        }
    return measured


def witness(system: System) -> list[float]:
    """Raw scores of invented signatures. A test holds the code to those it was calibrated with."""
    scores = []
    for writer in (1, 2, 3):
        images = [signature(0, writer, index % 6, forged=index > 5) for index in range(8)]
        samples = [Sample.from_pixels(image, "") for image in images]
        scores += system.score([system.enroll(samples[:4])], samples[4:])[0].tolist()
    return [round(score, 4) for score in scores]


def main() -> None:
    model = fitted(COLLECTIONS)
    weights = model.document()["system"]["weights"]
    Path(str(WEIGHTS_FILE)).write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
    text = json.dumps(model.document() | {"witness": witness(model.system)}, indent=1)
    one_list_a_line = re.sub(
        r"\[[^\[\]{}]*\]", lambda found: json.dumps(json.loads(found[0])), text
    )
    FILE.write_text(one_list_a_line + "\n", encoding="utf-8")
    for count in model.calibration.scales:
        print(count, model.calibration.thresholds(count), model.calibration.scale(count).caps)


if __name__ == "__main__":
    main()
