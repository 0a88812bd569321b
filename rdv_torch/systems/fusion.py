"""From the segments of a pair's vector to one score, and from the references to one score."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Literal, get_args

import torch
from torch import Tensor

from rdv_torch.compute import send
from rdv_torch.descriptors.settings import SEGMENTS
from rdv_torch.errors import InputError, require_choice
from rdv_torch.learners import Labelled, Learner, Step, Weights, auc
from rdv_torch.systems.state import below, nested

Fusion = Literal["serial", "parallel", "separate", "vote"]

#: This many pairs tell the mean size of a coordinate well enough.
_GAIN_SAMPLE = 8192
#: With fewer references than this, the best match is too much of the evidence to hold back.
ENOUGH_TO_OUTVOTE = 4


class Parallel:
    """One classifier on the segments joined.

    Like its kin, it takes ``(pairs, segments, features)`` and gives ``(pairs, A)``.
    """

    #: A, and which of those columns is the system's own score.
    columns = 1
    column = 0

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def learn(self, train: Labelled, validation: Labelled) -> Iterator[Step]:
        return self.learner.learn(*(Labelled(x.flatten(1), y) for x, y in (train, validation)))

    def scores(self, vectors: Tensor) -> Tensor:
        return self.learner.decision_function(vectors.flatten(1))[:, None]

    def weights(self) -> Weights:
        return self.learner.weights()

    def restore(self, weights: Weights) -> None:
        self.learner.restore(weights)


class Serial(Parallel):
    """A classifier of the first segment, the whole image, scores them all.

    Column a − 1 is the mean of the a highest scores, except that a = 1 is the whole image's. Small
    segments vary more than whole images, so their vectors lie where the classifier has seen no
    data: ``equalise`` scales each coordinate to the whole image's mean size in training.
    """

    columns = SEGMENTS

    def __init__(self, learner: Learner, a: int, equalise: bool) -> None:
        super().__init__(learner)
        self.column = a - 1
        self._equalise = equalise

    def learn(self, train: Labelled, validation: Labelled) -> Iterator[Step]:
        if train.x.shape[1] != SEGMENTS:
            raise InputError(
                f"serial fusion needs {SEGMENTS} segments, and the descriptor gives "
                f"{train.x.shape[1]}; use fusion=parallel"
            )
        stride = 1 + len(train.x) // _GAIN_SAMPLE
        sizes = train.x[::stride].abs().mean(0)
        self._gains = (sizes[:1] / sizes).where((sizes > 0) & self._equalise, 1)
        return self.learner.learn(*(_segment(side, 0) for side in (train, validation)))

    def scores(self, vectors: Tensor) -> Tensor:
        scores = self.learner.decision_function(vectors.mul_(self._gains))
        counts = torch.arange(1, scores.shape[1] + 1, device=scores.device)
        means = scores.sort(descending=True).values.cumsum(-1) / counts
        return torch.cat([scores[:, :1], means[:, 1:]], -1)

    def weights(self) -> Weights:
        return super().weights() | {"gains": self._gains}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self._gains = weights["gains"]


class Separate(Parallel):
    """A classifier for each segment, and the mean of their scores or of their votes."""

    def __init__(self, learner: Learner, vote: bool) -> None:
        super().__init__(learner)
        self._vote = vote

    def learn(self, train: Labelled, validation: Labelled) -> Iterator[Step]:
        self._members = [copy(self.learner) for _ in range(train.x.shape[1])]
        for k, member in enumerate(self._members):
            steps = member.learn(_segment(train, k), _segment(validation, k))
            yield Step({"segment": k + 1}, max(step.auc for step in steps), candidate=False)
        yield Step({}, float(auc(self.scores(validation.x)[:, 0], validation.y)))

    def scores(self, vectors: Tensor) -> Tensor:
        parts = zip(self._members, vectors.unbind(1), strict=True)
        scores = torch.stack([member.decision_function(part) for member, part in parts], 1)
        return (scores.sign() if self._vote else scores).mean(1, keepdim=True)

    def weights(self) -> Weights:
        return nested({k: member.weights() for k, member in enumerate(self._members)})

    def restore(self, weights: Weights) -> None:
        segments = {key.partition(".")[0] for key in weights}
        self._members = [copy(self.learner) for _ in segments]
        for k, member in enumerate(self._members):
            member.restore(below(k, weights))


def fused(learner: Learner, fusion: Fusion, a: int, equalise: bool) -> Parallel:
    """The ``learner`` inside the ``fusion`` of that name. ``a`` and ``equalise`` are serial's."""
    require_choice("fusion", fusion, get_args(Fusion))
    if a not in range(1, SEGMENTS + 1):
        raise InputError(f"a must be a whole number from 1 to {SEGMENTS}, not {a!r}")
    if fusion == "serial":
        return Serial(learner, a, equalise)
    if fusion == "parallel":
        return Parallel(learner)
    return Separate(learner, vote=fusion == "vote")


def _segment(data: Labelled, index: int) -> Labelled:
    return Labelled(data.x[:, index].contiguous(), data.y)


def best_of(scores: Tensor, count: int | None, outvote: bool = False) -> Tensor:
    """The mean of the ``count`` highest scores along the first axis, or of all.

    With ``outvote`` and enough scores, the highest counts for no more than the second highest.

    >>> scores = torch.tensor([10.0, 2.0, 0.0, -1.0])
    >>> float(best_of(scores, 2)), float(best_of(scores, 2, outvote=True))
    (6.0, 2.0)
    """
    if outvote and len(scores) >= ENOUGH_TO_OUTVOTE:
        scores = scores.minimum(scores.topk(2, dim=0).values[1])
    kept = len(scores) if count is None else min(count, len(scores))
    return scores.topk(kept, dim=0).values.mean(0)


def own_score(table: Tensor, chosen: Sequence[int], best: int | None, outvote: bool) -> Tensor:
    """The references' mean score, each against the prototypes other than itself.

    Args:
        table: ``(prototypes, references, A)``, the scores of the pairs.
        chosen: Which of the references each prototype is.
        best, outvote: As in ``best_of``. Outvoting also leaves out the lowest reference's score.
    """
    prototypes, count = table.shape[:2]
    outvote = outvote and prototypes >= ENOUGH_TO_OUTVOTE
    is_itself = torch.tensor(list(chosen))[:, None] == torch.arange(count)
    others = table.masked_fill(send(is_itself, table.device)[..., None], -torch.inf)
    if outvote:
        others = others.minimum(others.topk(2, dim=0).values[1])
    highest = others.topk(min(best or prototypes, prototypes), dim=0).values
    each = highest.where(highest.isfinite(), torch.nan).nanmean(0)
    return (each.topk(count - 1, dim=0).values if outvote else each).nanmean(0)
