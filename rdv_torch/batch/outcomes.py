"""What became of each row of a batch, kept on disk so that memory does not grow with them."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple

from rdv_torch.verification.verdict import Answer

DECISIONS = ("accept", "review", "reject", "unjudged")


class Outcome(NamedTuple):
    """``evidence`` names its page in the report, and ``key`` its draft in the journal."""

    line: int
    cells: list[str]
    answer: Answer
    evidence: str | None
    key: str | None


class Outcomes:
    """They can be read any number of times, in their order, once all have been added."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.counts = Counter(dict.fromkeys(DECISIONS, 0))

    def add(self, outcome: Outcome) -> None:
        print(json.dumps(outcome), file=self._file)
        self.counts[outcome.answer["decision"]] += 1

    def __iter__(self) -> Iterator[Outcome]:
        self._file.seek(0)
        return (Outcome(*json.loads(line)) for line in self._file)

    def summary(self) -> str:
        words = ("accepted", "to review", "rejected", "unjudged")
        return ", ".join(f"{self.counts[d]} {w}" for d, w in zip(DECISIONS, words, strict=True))
