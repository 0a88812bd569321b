"""``python -m benchmarks.verdicts``: how often the built-in model decides wrongly.

Each collection is judged under a calibration that was fitted on the others alone.
"""

from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np

from benchmarks.calibrate import WITH_FORGERIES, calibrated, collections, dataset, tablet
from rdv_torch.data import Writer
from rdv_torch.imaging import Sample
from rdv_torch.verification import Model
from rdv_torch.verification.evaluation import ACCEPT, REJECT, Deployed, evaluate

COUNTS = (1, 2, 3, 5, 10)
_DRAWS = 5

#: References, and the questions that are put to them.
Case = tuple[Sequence[Sample], Sequence[Sample]]


@cache
def blind_to(name: str) -> Model:
    return calibrated({other: own for other, own in collections().items() if other != name})


def shares(model: Model, cases: Sequence[Case]) -> str:
    """The percentages of the questions that are accepted, and that are rejected."""
    deployed = Deployed(model)
    scores = np.concatenate([deployed.score([deployed.enroll(r)], q)[0] for r, q in cases])
    return f"{100 * np.mean(scores >= ACCEPT):.1f} / {100 * np.mean(scores <= REJECT):.1f}"


def with_wrong_references(writers: Sequence[Writer], strangers: int, forgeries: int) -> list[Case]:
    """Five references, of which some are other people's or forged, against the other forgeries."""
    cases: list[Case] = []
    for writer in (each for each in writers if each.forged and len(each.genuine) > 5):
        for draw in range(_DRAWS):
            random = Random(f"{writer.name} {draw}")
            genuine, forged = (random.sample(side, len(side)) for side in writer[1:])
            other = random.choice([each for each in writers if each is not writer])
            wrong = [*other.genuine[:strangers], *forged[:forgeries]]
            cases.append(([*genuine[: 5 - len(wrong)], *wrong], forged[1:]))
    return cases


def across_sheets() -> list[Case]:
    """Five references from one of a writer's sheets, and the other sheet's signatures."""
    cases: list[Case] = []
    for writer in dataset("ssbi").writers:
        sheets = [[s for s in writer.genuine if f"_G{number}_" in s.name] for number in (1, 2)]
        for own, other in (sheets, sheets[::-1]) if min(map(len, sheets)) >= 5 else ():
            cases += [(Random(draw).sample(own, 5), other) for draw in range(_DRAWS)]
    return cases


def main() -> None:
    print("collection, references: eer_global (second half), far, 100 − frr, rejected of each")
    for name in WITH_FORGERIES:
        for count in COUNTS:
            found = evaluate(blind_to(name), dataset(name), count)
            rates = found["metrics"]
            print(
                f"{name}, {count}: {rates['eer_global']:.2f} "
                f"({found['second_half']['eer_global']:.2f}), {rates['far']:.1f}, "
                f"{100 - rates['frr']:.1f}, {rates['genuine_rejected']:.1f}, "
                f"{rates['forged_rejected']:.1f}; Cllr {rates['cllr']:.2f}",
                flush=True,
            )
    print(
        "forgeries accepted / rejected: five sound references, a stranger, a forgery, two strangers"
    )
    for name in WITH_FORGERIES:
        kinds = ((0, 0), (1, 0), (0, 1), (2, 0))
        cases = (with_wrong_references(dataset(name).writers, *kind) for kind in kinds)
        print(name, *(shares(blind_to(name), each) for each in cases), sep=" | ", flush=True)
    print(
        "genuine accepted / rejected, from one sheet to another:",
        shares(blind_to("ssbi"), across_sheets()),
    )
    pairs = [(writer.genuine[:1], writer.genuine[1:]) for writer in tablet("second_half")]
    print("the same from paper to a tablet:", shares(Model.built_in(), pairs))


if __name__ == "__main__":
    main()
