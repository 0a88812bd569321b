"""``python -m benchmarks.accusations [HALF]``: copies, and poor views of genuine signatures.

Each writer has five references. Settings may be chosen on ``first_half``. The default is
``second_half``.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from random import Random
from typing import get_args

from benchmarks import spoiling
from benchmarks.signatures import ON_PAPER, dataset, with_a_signature
from benchmarks.verdicts import Case, verdicts_on
from rdv_torch.data import Writer
from rdv_torch.data.dataset import Half
from rdv_torch.errors import require_choice
from rdv_torch.verification import Model

_REFERENCES = 5
#: Of each collection, this many writers' signatures are spoiled, this many of each in each way.
_WRITERS, _SPOILED = 20, 3
#: Each writer of the collections with quick flourishes meets this many strangers' signatures.
_STRANGERS, _FLOURISHES = 100, ("cedar", "dutch", "ssbi")


def report(label: str, cases: Sequence[Case]) -> None:
    verdicts = verdicts_on(Model.built_in(), cases)
    counts = Counter(chain.from_iterable((each.decision, *each.reasons) for each in verdicts))
    shares = ", ".join(f"{name} {100 * n / len(verdicts):.2f}" for name, n in counts.most_common())
    unjudged = sum(len(questions) for _, questions in cases) - len(verdicts)
    print(
        f"{label}: {len(verdicts)} verdicts, {unjudged} refused; in percent: {shares}", flush=True
    )


def among_strangers(writers: Sequence[Writer]) -> list[Case]:
    cases: list[Case] = []
    for writer in writers:
        others = [sample for other in writers if other is not writer for sample in other.genuine]
        cases.append((writer.genuine[:_REFERENCES], Random(writer.name).sample(others, _STRANGERS)))
    return cases


def with_spoiled(writers: Sequence[Writer], way: spoiling.Spoiling, first: int) -> list[Case]:
    """The genuine signatures from place ``first`` on are spoiled, which may be the references."""
    return [
        (
            genuine[:_REFERENCES],
            with_a_signature([spoiling.spoiled(s, way) for s in genuine[first : first + _SPOILED]]),
        )
        for _, genuine, _ in writers
    ]


def main(half: Half = "second_half") -> None:
    require_choice("the half", half, get_args(Half))
    writers = {
        name: dataset(name, half).requiring(_REFERENCES + _SPOILED).writers
        for name in (*ON_PAPER, "pads")
    }
    some = [writer for own in writers.values() for writer in islice(own, _WRITERS)]
    for name, own in writers.items():
        report(f"genuine, {name}", [(g[:_REFERENCES], g[_REFERENCES:]) for _, g, _ in own])
    report("strangers", [case for name in _FLOURISHES for case in among_strangers(writers[name])])
    for way in (spoiling.rescanned, spoiling.warped):
        report(f"references, {way.__name__}", with_spoiled(some, way, first=0))
    for way in (spoiling.cut, spoiling.blurred, spoiling.tilted):
        report(f"genuine, {way.__name__}", with_spoiled(some, way, first=_REFERENCES))


if __name__ == "__main__":
    main(*sys.argv[1:])
