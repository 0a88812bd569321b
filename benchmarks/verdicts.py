"""``python -m benchmarks.verdicts [COLLECTION ...]``: how often the built-in model errs.

Each collection is judged under a calibration that was fitted on the others alone.
"""

import sys
from collections.abc import Sequence
from functools import cache
from random import Random

from benchmarks.calibrate import WITH_FORGERIES, calibrated, collections, dataset, tablet
from rdv_torch.data import Writer
from rdv_torch.data.inspection import inspect
from rdv_torch.imaging import Sample
from rdv_torch.protocol.probes import UNALTERED
from rdv_torch.synthesis.alterations import altered
from rdv_torch.text import counted
from rdv_torch.verification import Model
from rdv_torch.verification.draws import enrolled
from rdv_torch.verification.evaluation import evaluate
from rdv_torch.verification.verifier import Limits, Verifier

COUNTS = (1, 2, 3, 5, 10)
_DRAWS, _PEN_WRITERS = 3, 20
#: How many of five references are a stranger's, and how many are forged.
_WRONG = {"sound": (0, 0), "a stranger": (1, 0), "a forgery": (0, 1), "two strangers": (2, 0)}

#: References, and the questions that are put to them.
Case = tuple[Sequence[Sample], Sequence[Sample]]


@cache
def blind_to(name: str) -> Model:
    return calibrated({other: own for other, own in collections().items() if other != name})


def shares(model: Model, cases: Sequence[Case]) -> str:
    """The percentages of the questions that are accepted, and that are rejected."""
    verifier, decisions = Verifier(model), []
    for references, questions in cases:
        if enrolment := enrolled(model, references):
            (verdicts,) = verifier.judge(
                [each.marks() for each in questions], [enrolment], Limits()
            )
            decisions += [verdict.decision for verdict in verdicts]
    accepted, rejected = (100 * decisions.count(d) / len(decisions) for d in ("accept", "reject"))
    return f"{accepted:.1f} / {rejected:.1f}"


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


def with_another_pen(writers: Sequence[Writer], alteration: str) -> list[Case]:
    """Five references as they are, and three more genuine signatures altered."""
    cases: list[Case] = []
    for writer in (each for each in writers if len(each.genuine) >= 8):
        references, questions = writer.genuine[:5], writer.genuine[5:8]
        questions = [q if alteration == UNALTERED else altered(q, alteration) for q in questions]
        findings = inspect(questions, cleaned=True)
        if found := [
            q for q, finding in zip(questions, findings, strict=True) if not finding.fault
        ]:
            cases.append((references, found))
    return cases


def decisions(name: str) -> None:
    for count in COUNTS:
        found = evaluate(blind_to(name), dataset(name), count)
        rates = found["metrics"]
        print(
            f"{name}, {counted(count, 'reference')}: eer_global {rates['eer_global']:.2f} "
            f"(second half {found['second_half']['eer_global']:.2f}); genuine accepted / rejected "
            f"{100 - rates['frr']:.1f} / {rates['genuine_rejected']:.1f}; forged "
            f"{rates['far']:.1f} / {rates['forged_rejected']:.1f}; Cllr {rates['cllr']:.2f}",
            flush=True,
        )


def wrong_references(name: str) -> None:
    for label, counts in _WRONG.items():
        cases = with_wrong_references(dataset(name).writers, *counts)
        print(f"{name}, {label}: forged {shares(blind_to(name), cases)}", flush=True)


def other_pens(name: str) -> None:
    for pen in (UNALTERED, "pen_even", "two_level", "pen_double"):
        cases = with_another_pen(dataset(name).writers[-_PEN_WRITERS:], pen)
        print(f"{name}, {pen}: genuine {shares(blind_to(name), cases)}", flush=True)


def main(names: Sequence[str]) -> None:
    """Each pair of figures is the percentage accepted, and the percentage rejected."""
    for name in names or WITH_FORGERIES:
        for part in (decisions, wrong_references, other_pens):
            part(name)
    if "ssbi" in (names or WITH_FORGERIES):
        print("from one sheet to another: genuine", shares(blind_to("ssbi"), across_sheets()))
        pairs = [(writer.genuine[:1], writer.genuine[1:]) for writer in tablet("second_half")]
        print("from paper to a tablet: genuine", shares(Model.built_in(), pairs))


if __name__ == "__main__":
    main(sys.argv[1:])
