"""``python -m benchmarks.verdicts [COLLECTION ...]``: how often the built-in model errs.

Each collection on paper is judged by a function and a calibration that were fitted on the others
alone. ``pads`` and ``drift`` are the other two names that it takes.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from random import Random

from benchmarks.calibrate import COLLECTIONS, fitted
from benchmarks.signatures import ON_PAPER, PADS, dataset, groups, with_a_signature
from rdv_torch.data import Writer
from rdv_torch.imaging import Sample
from rdv_torch.protocol.probes import UNALTERED
from rdv_torch.synthesis.alterations import altered
from rdv_torch.text import counted
from rdv_torch.verification import Model, Verdict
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
def blind_to(*names: str) -> Model:
    return fitted([other for other in COLLECTIONS if other not in names])


def verdicts_on(model: Model, cases: Sequence[Case]) -> list[Verdict]:
    verifier, verdicts = Verifier(model), []
    for references, questions in cases:
        if questions and (enrolment := enrolled(model, references)):
            documents = [each.marks() for each in questions]
            verdicts += verifier.judge(documents, [enrolment], Limits())[0]
    return verdicts


def shares(model: Model, cases: Sequence[Case]) -> str:
    """The percentages of the questions that are accepted, and that are rejected."""
    decisions = Counter(verdict.decision for verdict in verdicts_on(model, cases))
    accepted, rejected = (100 * decisions[d] / decisions.total() for d in ("accept", "reject"))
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
        cases.append((references, with_a_signature(questions)))
    return cases


def decisions(name: str) -> None:
    for count in COUNTS:
        found = evaluate(blind_to(name), dataset(name), count, strangers=1)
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


def pads() -> None:
    """The second half of the writers, with references and questions from different sittings."""
    models = {"as it ships": (Model.built_in(), COUNTS), "without pads": (blind_to(*PADS), (5,))}
    for name in PADS:
        own = groups(name, "second_half") * _DRAWS
        for label, (model, counts) in models.items():
            for count in counts:
                draws = [
                    (Random(seed).sample(group.pool, min(count, len(group.pool))), group)
                    for seed, group in enumerate(own)
                ]
                genuine = shares(model, [(drawn, group.later) for drawn, group in draws])
                forged = shares(model, [(drawn, group.forged) for drawn, group in draws])
                heading = f"{name}, {counted(count, 'reference')}, {label}"
                print(f"{heading}: genuine {genuine}; forged {forged}", flush=True)


def drift() -> None:
    print("from one sheet to another: genuine", shares(blind_to("ssbi"), across_sheets()))
    pairs = [(group.pool[:1], group.pool[1:]) for group in groups("tablet", "second_half")]
    print("from paper to a tablet: genuine", shares(Model.built_in(), pairs))


def main(names: Sequence[str]) -> None:
    """Each pair of figures is the percentage accepted, and the percentage rejected."""
    others = {"pads": pads, "drift": drift}
    for name in names or (*ON_PAPER, *others):
        if name in others:
            others[name]()
            continue
        for part in (decisions, wrong_references, other_pens):
            part(name)


if __name__ == "__main__":
    main(sys.argv[1:])
