"""The pairs of signatures that a writer-independent classifier learns from."""

from dataclasses import dataclass
from itertools import combinations, product
from random import Random
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.errors import DatasetError, InputError, require_count
from rdv_torch.imaging import Sample


class Pairs(NamedTuple):
    """``reference`` and ``questioned`` index ``samples``; ``label`` is +1 for the same hand."""

    samples: list[Sample]
    reference: Tensor
    questioned: Tensor
    label: Tensor


@dataclass(frozen=True)
class PairSampler:
    """All genuine pairs of each writer, and as many negatives drawn without replacement.

    ``random_forgeries`` percent of the negatives question another writer's genuine signature; the
    rest question a skilled forgery. ``max_pairs`` caps the total, keeping the classes equal.
    """

    random_forgeries: float = 0
    max_pairs: int | None = None
    seed: int = 0

    kind: ClassVar[str] = "pairs"

    def __post_init__(self) -> None:
        if not 0 <= self.random_forgeries <= 100:
            raise InputError(f"random_forgeries is a percentage, not {self.random_forgeries}")
        if self.max_pairs is not None:
            require_count("max_pairs", self.max_pairs, least=2)

    def __call__(self, writers: Writers) -> Pairs:
        random = Random(self.seed)
        samples: list[Sample] = []
        spans = []
        for writer in writers:
            start = len(samples)
            middle = start + len(writer.genuine)
            samples += [*writer.genuine, *writer.forged]
            spans.append((range(start, middle), range(middle, len(samples))))
        everyone = [index for genuine, _ in spans for index in genuine]

        positives = []
        negatives = []
        for genuine, forged in spans:
            own = list(combinations(genuine, 2))
            # The local pole is not symmetric, so neither file order may always be the reference.
            positives += [pair if random.random() < 0.5 else pair[::-1] for pair in own]
            strangers = round(len(own) * self.random_forgeries / 100)
            skilled = list(product(genuine, forged))
            negatives += random.sample(skilled, min(len(skilled), len(own) - strangers))
            others = [index for index in everyone if index not in genuine] if strangers else []
            choices = range(len(genuine) * len(others))
            for choice in random.sample(choices, min(len(choices), strangers)):
                stranger, reference_place = divmod(choice, len(genuine))
                negatives.append((genuine[reference_place], others[stranger]))

        if not positives:
            raise DatasetError("no learning writer has enough genuine samples to form pairs")
        if not negatives:
            raise DatasetError(
                "the learning writers give no negative pairs: skilled ones need two forgeries of a "
                "writer, and random ones (random_forgeries=100) need two writers"
            )
        count = min(len(positives), len(negatives))
        if self.max_pairs is not None:
            count = min(count, self.max_pairs // 2)
        chosen = random.sample(positives, count) + random.sample(negatives, count)
        reference, questioned = torch.tensor(chosen).unbind(1)
        return Pairs(samples, reference, questioned, torch.tensor([1, -1]).repeat_interleave(count))
