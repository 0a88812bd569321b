"""The Riemannian dichotomizer of Vasilakis, Chorianopoulos and Zois (2025)."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import median_low
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from rdv_torch.compute import Backend, resolve_device
from rdv_torch.data import Cache, Writers
from rdv_torch.data.cache import Record
from rdv_torch.descriptors import CovarianceSettings, describe_samples
from rdv_torch.descriptors.settings import SEGMENTS
from rdv_torch.errors import InputError, require_choice
from rdv_torch.imaging import Sample
from rdv_torch.learners import Labelled, Learner, Step
from rdv_torch.spaces import RdvSpace
from rdv_torch.systems.base import Settings
from rdv_torch.systems.pairs import PairSampler

_PAIRS_AT_ONCE = 8192


class References(NamedTuple):
    """A writer's references, described at ``level``, the median of their own thinning levels."""

    level: int
    digests: tuple[str, ...]
    matrices: Tensor


class Dichotomizer:
    """One classifier of dissimilarity vectors serves all writers.

    Serial fusion learns on the whole image's vector, scores all 14 segments with that model and
    averages the ``a`` highest scores. Parallel fusion learns on the 14 vectors joined.

    Small segments vary more than whole images, so their vectors lie where the serial model has seen
    no data. ``level_segments`` scales each coordinate to the whole image's mean size in training.
    """

    def __init__(
        self,
        descriptor: CovarianceSettings,
        space: RdvSpace,
        learner: Learner,
        pairs: PairSampler,
        fusion: Literal["serial", "parallel"] = "serial",
        a: int = 8,
        level_segments: bool = True,
        device: str = "auto",
        backend: Backend = "auto",
    ) -> None:
        require_choice("fusion", fusion, ("serial", "parallel"))
        if a not in range(1, SEGMENTS + 1):
            raise InputError(f"a must be a whole number from 1 to {SEGMENTS}, not {a!r}")
        self.descriptor, self.space, self.learner, self.pairs = descriptor, space, learner, pairs
        self.fusion, self.a = fusion, a if fusion == "serial" else 1
        self.level_segments = level_segments and fusion == "serial"
        self.device, self.backend = resolve_device(device), backend
        self._caches: dict[int | None, Cache] = {}

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        self._gains = self._segment_gains(train)
        yield from self.learner.learn(self.labelled(train), self.labelled(validation))

    def enroll(self, references: Sequence[Sample]) -> References:
        if not references:
            raise InputError("at least one reference is needed")
        levels = torch.stack([record["level"] for record in self._records(references, None)])
        level = median_low(levels.tolist())
        digests = tuple(sample.digest for sample in references)
        return References(level, digests, self._matrices(references, level))

    def score(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        return self.score_by_a(templates, questioned)[..., self.a - 1]

    def score_by_a(self, templates: Sequence[References], questioned: Sequence[Sample]) -> Tensor:
        """Each reference meets each question once, however many templates hold it."""
        width = SEGMENTS if self.fusion == "serial" else 1
        scores = torch.empty(len(templates), len(questioned), width, device=self.device)
        for level in {template.level for template in templates} if questioned else ():
            group = {k: template for k, template in enumerate(templates) if template.level == level}
            distinct = {
                digest: matrices
                for template in group.values()
                for digest, matrices in zip(template.digests, template.matrices, strict=True)
            }
            table = self._pair_scores(
                torch.stack(list(distinct.values())), self._matrices(questioned, level)
            )
            row = {digest: index for index, digest in enumerate(distinct)}
            for k, template in group.items():
                scores[k] = table[[row[digest] for digest in template.digests]].amax(0)
        return scores

    def state(self) -> tuple[Settings, dict[str, Tensor]]:
        learner, tensors = self.learner.state()
        space = {key: getattr(self.space, key) for key in ("pole", "whiten", "absolute")}
        return {
            "kind": "dichotomizer",
            "descriptor": asdict(self.descriptor),
            "space": {"measure": type(self.space.measure).__name__.lower(), **space},
            "learner": learner,
            "fusion": self.fusion,
            "a": self.a,
        }, {**tensors, "gains": self._gains}

    def labelled(self, writers: Writers) -> Labelled:
        """The vectors that the learner sees, each image at its own thinning level."""
        matrices, reference, questioned, label = self._pairs(writers)
        used = matrices[:, :1] if self.fusion == "serial" else matrices
        return Labelled(self.space.vectors(used, reference, questioned).flatten(1), label)

    def _pairs(self, writers: Writers) -> list[Tensor]:
        samples, *indices = self.pairs(writers)
        return [self._matrices(samples, None), *(index.to(self.device) for index in indices)]

    def _segment_gains(self, writers: Writers) -> Tensor:
        if not self.level_segments:
            return torch.ones((), device=self.device)
        matrices, reference, questioned, _ = self._pairs(writers)
        some = slice(None, None, 1 + len(reference) // _PAIRS_AT_ONCE)
        sizes = self.space.vectors(matrices, reference[some], questioned[some]).abs().mean(0)
        return (sizes[:1] / sizes).where(sizes > 0, 1)

    def _pair_scores(self, references: Tensor, questioned: Tensor) -> Tensor:
        """``(references, questioned, A)``."""
        matrices = torch.cat([references, questioned])
        indices = torch.arange(len(matrices), device=self.device)
        pairs = torch.cartesian_prod(*indices.split([len(references), len(questioned)]))
        parts = [
            self.space.vectors(matrices, *part.unbind(1)) for part in pairs.split(_PAIRS_AT_ONCE)
        ]
        scores = torch.cat([self._fuse(vectors) for vectors in parts])
        return scores.view(len(references), len(questioned), -1)

    def _fuse(self, vectors: Tensor) -> Tensor:
        if self.fusion == "parallel":
            return self.learner.decision_function(vectors.flatten(1))[:, None]
        scores = self.learner.decision_function(vectors.mul_(self._gains))
        counts = torch.arange(1, SEGMENTS + 1, device=self.device)
        means = scores.sort(descending=True).values.cumsum(-1) / counts
        return torch.cat([scores[:, :1], means[:, 1:]], -1)

    def _matrices(self, samples: Sequence[Sample], level: int | None) -> Tensor:
        records = self._records(samples, None)
        if level is not None:
            others = [k for k, record in enumerate(records) if record["level"].item() != level]
            again = self._records([samples[k] for k in others], level)
            for k, record in zip(others, again, strict=True):
                records[k] = record
        return torch.stack([record["matrices"] for record in records])

    def _records(self, samples: Sequence[Sample], level: int | None) -> list[Record]:
        if level not in self._caches:
            recipe = repr((self.descriptor, level, self.device.type, self.backend))
            self._caches[level] = Cache(recipe, self.device)

        def compute(batch: list[Sample]) -> list[Record]:
            matrices, levels = describe_samples(
                batch, self.descriptor, level, self.device, self.backend
            )
            return [
                {"matrices": m, "level": k} for m, k in zip(matrices, levels.cpu(), strict=True)
            ]

        return self._caches[level].get(samples, compute)
