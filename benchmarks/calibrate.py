"""``python -m benchmarks.calibrate``: refit the built-in model's calibration.

It rests on the first half of the writers of five collections with forgeries, and on two that show
how genuine signatures drift: ``letters/learn`` and ``paper_and_tablet``. All lie below
``$RDV_DATA``.
"""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from benchmarks.documents import ROOT, by_signer
from rdv_torch import verification
from rdv_torch.data import Dataset, Writer, load_dataset
from rdv_torch.data.dataset import Half
from rdv_torch.experiment.config import build, compose_config, find_source
from rdv_torch.imaging import Sample
from rdv_torch.protocol import Fixed
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.systems import System
from rdv_torch.verification import Model
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.fitting import Measured, calibrate, measure
from rdv_torch.verification.model import BUILT_IN

WITH_FORGERIES = ("cedar", "bengali", "hindi", "dutch", "ssbi")
FILE = Path(verification.__file__).with_name(f"{BUILT_IN}.json")


@cache
def dataset(name: str, half: Half = "all") -> Dataset:
    is_benchmark = name in ("cedar", "bengali", "hindi")
    return load_dataset(find_source(name if is_benchmark else str(ROOT / name)), half, cleaned=True)


def letters() -> list[Writer]:
    """The signers of the letters. Some letters were filed twice, and count once."""
    writers = []
    for signer, rows in by_signer("letters/learn").items():
        distinct: list[Sample] = []
        for sample in (Sample.of(letter.signature) for letter in rows if letter.signature):
            if not distinct or not any(are_copies(distinct, sample)):
                distinct.append(sample)
        writers.append(Writer(signer, tuple(distinct)))
    return [writer for writer in writers if len(writer.genuine) > 5]


def tablet(half: Half) -> list[Writer]:
    """Each name that a person wrote is a writer with two samples, from paper and from a tablet."""
    pairs: dict[str, list[Sample]] = {}
    for writer in dataset("paper_and_tablet", half).writers:
        for sample in writer.genuine:
            pairs.setdefault(re.sub("paper|tablet", "", sample.name), []).append(sample)
    return [Writer(name, tuple(samples)) for name, samples in pairs.items() if len(samples) == 2]


@cache
def collections() -> dict[str, Measured]:
    halves = {name: dataset(name, "first_half") for name in WITH_FORGERIES}
    found = {name: (data.writers, data.fingerprint) for name, data in halves.items()}
    found |= {"letters": (letters(), ""), "tablet": (tablet("first_half"), "")}
    system, protocol = built_in_system(), Fixed(strangers=1)
    return {name: measure(system, *own, protocol, skilled=True) for name, own in found.items()}


@cache
def built_in_system() -> System:
    return build(compose_config(f"system={BUILT_IN}", "device=cpu")["system"], without="name")


def calibrated(chosen: Mapping[str, Measured]) -> Model:
    return Model(BUILT_IN, built_in_system(), calibrate(chosen, skilled=True))


def witness(system: System) -> list[float]:
    """Raw scores of invented signatures. A test holds the code to those it was calibrated with."""
    scores = []
    for writer in (1, 2, 3):
        images = [signature(0, writer, index % 6, forged=index > 5) for index in range(8)]
        samples = [Sample.from_pixels(image, "") for image in images]
        scores += system.score([system.enroll(samples[:4])], samples[4:])[0].tolist()
    return [round(score, 4) for score in scores]


def main() -> None:
    model = calibrated(collections())
    text = json.dumps(model.document() | {"witness": witness(model.system)}, indent=1)
    one_list_a_line = re.sub(
        r"\[[^\[\]{}]*\]", lambda found: json.dumps(json.loads(found[0])), text
    )
    FILE.write_text(one_list_a_line + "\n", encoding="utf-8")
    for count in model.calibration.scales:
        print(count, model.calibration.thresholds(count), model.calibration.scale(count).caps)


if __name__ == "__main__":
    main()
