"""Protocols that go on to ask more of a system: altered questions, and who wrote a signature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from rdv_torch.compute import map_in_threads
from rdv_torch.data import Dataset, Writer
from rdv_torch.errors import NoSignatureError, require_choice, require_count
from rdv_torch.imaging import Sample
from rdv_torch.protocol.splits import Fixed, Fold, Outcomes
from rdv_torch.synthesis.alterations import ALTERATIONS, SHARED, altered
from rdv_torch.systems import System
from rdv_torch.systems.base import Template
from rdv_torch.systems.turning import facing

UNALTERED = "unaltered"


@dataclass(frozen=True, kw_only=True)
class _Probing(Fixed):
    """The folds of ``Fixed``, or two halves of the writers if the system has to learn."""

    #: About how many genuine signatures are questioned in a fold, spread over its writers.
    questions: int = 300

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("protocol.questions", self.questions)

    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        return self.halves(data) if learns else super().folds(data, test_data, learns)

    def _draw(self, fold: Fold, writer: Writer) -> tuple[list[Sample], list[Sample], list[Sample]]:
        """The genuine samples to draw references from, and the genuine and forged questions."""
        random = self.random("probe", fold.name, writer.name)
        genuine, forged = (random.sample(side, len(side)) for side in writer[1:])
        count = math.ceil(self.questions / len(fold.test))
        cut = min(count, len(genuine) - self.references)
        return genuine[cut:][: 2 * self.references], genuine[:cut], forged[:count]


@dataclass(frozen=True, kw_only=True)
class Robustness(_Probing):
    """The same questions under each alteration. The threshold stays as it is."""

    alterations: Sequence[str] = tuple(ALTERATIONS)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.alterations:
            require_choice("protocol.alterations", name, ALTERATIONS)

    def probe(self, system: System, fold: Fold, threshold: float) -> Outcomes:
        cases = [UNALTERED, *self.alterations]
        found: Outcomes = {case: {"frr": {}, "far": {}} for case in cases}
        for writer in fold.test:
            pool, genuine, forged = self._draw(fold, writer)
            random = self.random("references", fold.name, writer.name)
            draws = [random.sample(range(len(pool)), self.references) for _ in range(self.draws)]
            plain = [system.enroll([pool[k] for k in draw]) for draw in draws]
            for case in cases:
                known, templates = pool, plain
                if case in SHARED:
                    changed = as_found(pool, case, pool)
                    known = [new or old for new, old in zip(changed, pool, strict=True)]
                    templates = [system.enroll([known[k] for k in draw]) for draw in draws]
                questions = as_found(genuine + forged, case, known[: self.references])
                accepted = _scores(system, templates, questions) >= threshold
                found[case]["frr"][writer.name] = (~accepted[:, : len(genuine)]).flatten().tolist()
                found[case]["far"][writer.name] = accepted[:, len(genuine) :].flatten().tolist()
        return found


def as_found(
    samples: Sequence[Sample], case: str, references: Sequence[Sample]
) -> list[Sample | None]:
    """Each sample altered, found and turned as the verifier does it; None where none is found."""

    def find(sample: Sample) -> Sample | None:
        sample = sample if case == UNALTERED else altered(sample, case)
        try:
            sample.darkness()
        except NoSignatureError:
            return None
        return sample

    return [each and facing(each, references) for each in list(map_in_threads(find, samples))]


def _scores(
    system: System, templates: Sequence[Template], questions: Sequence[Sample | None]
) -> torch.Tensor:
    """``(templates, questions)``. A signature that was not found is never accepted."""
    scores = torch.full((len(templates), len(questions)), -torch.inf)
    if seen := {k: sample for k, sample in enumerate(questions) if sample}:
        scores[:, list(seen)] = system.score(templates, list(seen.values())).cpu().float()
    return scores


@dataclass(frozen=True, kw_only=True)
class Identification(_Probing):
    """Every test writer is enrolled once, and each question ranks them all.

    A stranger is a question whose own writer is taken out; it is named if another one accepts it.
    """

    def probe(self, system: System, fold: Fold, threshold: float) -> Outcomes:
        draws = [self._draw(fold, writer) for writer in fold.test]
        templates = [system.enroll(pool[: self.references]) for pool, _, _ in draws]
        scores = system.score(templates, [s for _, genuine, _ in draws for s in genuine]).cpu()
        rates: dict[str, dict[str, list[bool]]] = {"top1": {}, "top5": {}, "strangers_named": {}}
        parts = scores.split([len(genuine) for _, genuine, _ in draws], 1)
        for k, (writer, part) in enumerate(zip(fold.test, parts, strict=True)):
            others = torch.cat([part[:k], part[k + 1 :]])
            ahead = (others >= part[k]).sum(0)
            flags = ahead < 1, ahead < 5, (others >= threshold).any(0)
            for by_writer, values in zip(rates.values(), flags, strict=True):
                by_writer[writer.name] = values.tolist()
        return {"identification": rates}
