"""What every system does before it classifies: describe, compare and select."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor

from rdv_torch.caching import Store
from rdv_torch.compute import Backend, resolve_device
from rdv_torch.data import Writer, Writers
from rdv_torch.descriptors import Descriptor, reads_clean_ink
from rdv_torch.errors import DatasetError
from rdv_torch.imaging import Sample
from rdv_torch.learners import BoostedStumps, Labelled, Step, Weights
from rdv_torch.spaces import Dissimilarity, Featurewise, Selection, Space, selection
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.spaces.spaces import pair_vectors, without_self
from rdv_torch.systems.pairs import PairSampler

_IMPOSTORS_A_WRITER = 2


@dataclass
class Representation:
    """``reduced`` is the dissimilarity on the features that were kept."""

    descriptor: Descriptor
    dissimilarity: Dissimilarity
    selection: Selection = field(default_factory=Selection)
    pairs: PairSampler = field(default_factory=PairSampler)
    device: str = "auto"
    backend: Backend = "auto"

    kind: ClassVar[str] = "representation"

    def __post_init__(self) -> None:
        self.place = resolve_device(self.device)
        self.store = Store(self.descriptor, self.place, self.backend)
        self.reduced = self.dissimilarity

    @property
    def cleans(self) -> bool:
        return reads_clean_ink(self.descriptor)

    def fit(self, train: Writers) -> Iterator[Step]:
        """Select the features, if only some are to be kept. A step picks one."""
        self.reduced = self.dissimilarity
        if self.selection.features is None:
            return
        prototypes_first = self.selection.first == "prototypes"
        vectors, labels = self.labelled("fd", train, from_prototypes=prototypes_first)
        data = Labelled(vectors.flatten(1), labels)
        booster = BoostedStumps(self.selection.features, reuse=False, backend=self.backend)
        for step in booster.learn(data, None):
            yield Step({"features": step.parameters["round"]}, step.auc, candidate=False)
        kept = booster.stumps.feature
        # Distances would otherwise rest on the kept features that happen to be largest.
        scale = data.x[:, kept].abs().mean(0).clamp(min=1e-12).reciprocal()
        self.restore({"kept": kept, "scale": scale})

    def labelled(self, space: Space, writers: Writers, from_prototypes: bool = False) -> Labelled:
        """The learning pairs in ``space``, each image at its own thinning level."""
        samples, *indices = self.pairs(writers)
        if from_prototypes and self.selection.prototypes:
            chosen = {sample for writer in writers for sample in self._of_writer(writer, writers)}
            is_prototype = torch.tensor([sample in chosen for sample in samples])
            wanted = is_prototype[indices[0]]
            indices = [index[wanted] for index in indices]
        reference, questioned, label = (index.to(self.place) for index in indices)
        if len(label.unique()) < 2:
            raise DatasetError("the prototypes leave too few pairs to learn from; keep more")
        descriptors = self.store.get(samples)
        return Labelled(
            pair_vectors(space, self.reduced, descriptors, reference, questioned), label
        )

    def prototypes(
        self, references: Sequence[Sample], level: int | None, impostors: Sequence[Sample] = ()
    ) -> list[int]:
        """Which of a writer's references to keep."""
        count = self.selection.prototypes
        method = self.selection.method
        if count is None or count >= len(references):
            return list(range(len(references)))
        if method == "random":
            seed = repr((self.pairs.seed, references[0].digest))
            return selection.at_random(len(references), count, seed)
        measure = self.reduced if self.selection.first == "features" else self.dissimilarity
        described = self.store.get(references, level)
        own = distance_matrix(measure, described, described)
        if method == "centres":
            return selection.centres(own.cpu(), count)
        own = without_self(own, ~torch.eye(len(own), dtype=torch.bool, device=own.device))
        others = distance_matrix(measure, described, self.store.get(impostors, level))
        if method == "forward":
            return selection.forward(own.cpu(), others.cpu(), count)
        booster = BoostedStumps(count, reuse=False, backend=self.backend)
        list(booster.learn(Labelled.of(own.T, others.T), None))
        return sorted(booster.stumps.feature.tolist())

    def feature_count(self, descriptors: Tensor) -> int:
        if isinstance(self.reduced, Featurewise):
            return self.reduced.features(descriptors[:1]).numel()
        return descriptors[0].numel()

    def weights(self) -> Weights:
        if isinstance(self.reduced, selection.Reduced):
            return {"kept": self.reduced.kept, "scale": self.reduced.scale}
        return {}

    def restore(self, weights: Weights) -> None:
        if self.selection.features is not None:
            assert isinstance(self.dissimilarity, Featurewise)
            self.reduced = selection.Reduced(self.dissimilarity, weights["kept"], weights["scale"])

    def _of_writer(self, writer: Writer, writers: Writers) -> list[Sample]:
        others = [s for w in writers if w is not writer for s in w.genuine[:_IMPOSTORS_A_WRITER]]
        return [writer.genuine[k] for k in self.prototypes(writer.genuine, None, others)]
