"""How the metric learns: a start from Fisher's discriminant, and then a Riemannian descent."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from rdv_torch import progress
from rdv_torch.compute import Backend, auc
from rdv_torch.geometry import embed
from rdv_torch.learners import Labelled
from rdv_torch.learners.descent import Task
from rdv_torch.learners.manifolds import geoopt
from rdv_torch.spaces.learned import LearnedDistance
from rdv_torch.systems.episodes import Episode, Episodes

_WRITERS_A_BATCH = 8
_BATCHES_AN_EPOCH = 20
#: The kept directions are sought among this many times as many of Fisher's best.
_CANDIDATES = 4
#: Added to the eigenvalues of a writer's own correlations, whose mean is 1, before whitening.
_SHRINKAGE = 0.2
#: No coordinate is magnified as if it varied less than this share of what is usual. Two-level
#: images leave some constant.
_LEAST_SPREAD = 0.05
#: How many references the usual variance is worth at the start.
_PRIOR = 15.0
#: The steepness of the loss, for a gap of one standard deviation of the batch's scores.
_STEEPNESS = 3.0
#: The step sizes of the frames and of the one exponent, as multiples of the trainer's. Adam moves
#: each number by about its step size, but a whole frame by that much in all.
_FRAME_PACE = 15.0
_EXPONENT_PACE = 5.0


class MetricLearning(Task):
    """Ranks a writer's genuine questions above the negatives, in batches of episodes.

    Each segment has a congruence on the SPD manifold, an orthonormal frame on the Stiefel
    manifold that picks its directions, a share and a prior.

    Args:
        matrices: Those of ``episodes.samples``, ``(samples, segments, d, d)``.
        episodes: What to learn from.
        directions: How many are kept of each segment, if it has so many.
        backend: Whether hand-written kernels are used; see ``Backend``.
    """

    def __init__(
        self, matrices: Tensor, episodes: Episodes, directions: int, backend: Backend
    ) -> None:
        super().__init__()
        self._matrices = matrices
        self._episodes = episodes
        self._held_out = episodes.held_out()
        self._backend = backend

        tangents = embed(matrices[: episodes.training], "airm", backend).float()
        self._axes, ratios = _discriminants(tangents, episodes, _CANDIDATES * directions)
        kept = ratios[:, :directions].sqrt()
        self._emphasis = kept / kept.mean(1, keepdim=True)
        self._merits = ratios[:, :3].log().mean(1)

        segments, size = matrices.shape[1:3]
        identities = torch.eye(size).repeat(segments, 1, 1).to(matrices)
        frames = torch.eye(ratios.shape[1], kept.shape[1]).repeat(segments, 1, 1).to(tangents)
        self.congruence = geoopt.ManifoldParameter(identities, geoopt.SymmetricPositiveDefinite())
        self.frame = geoopt.ManifoldParameter(frames, geoopt.Stiefel(canonical=False))
        # A segment's share is a power of its Fisher ratio, times a factor of its own.
        self.exponent = nn.Parameter(tangents.new_tensor(0.5))
        self.log_factors = nn.Parameter(tangents.new_zeros(segments))
        self.log_prior = nn.Parameter(tangents.new_full((segments, 1), _PRIOR).log())

    def distance(self) -> LearnedDistance:
        """The distance at the present parameters."""
        return LearnedDistance(
            congruence=self.congruence,
            projection=self._axes @ self.frame,
            emphasis=self._emphasis,
            shares=(self.exponent * self._merits + self.log_factors).softmax(0),
            prior=self.log_prior.exp(),
        )

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        return [
            {"params": [self.congruence, self.log_factors, self.log_prior], "lr": learning_rate},
            {"params": [self.frame], "lr": _FRAME_PACE * learning_rate},
            {"params": [self.exponent], "lr": _EXPONENT_PACE * learning_rate},
        ]

    def batches(self) -> Iterable[Episode]:
        return [self._episodes.draw(_WRITERS_A_BATCH) for _ in range(_BATCHES_AN_EPOCH)]

    def loss(self, batch: Episode) -> Tensor:
        """A smooth share of the pairs of one writer's questions that are ranked wrongly.

        It is bounded, so that a mislabelled image cannot pull far. Gaps count in units of the
        scores' spread, or staking all on a few segments would widen them for nothing.
        """
        distance = self.distance()
        points = distance.points(self._matrices[torch.cat(batch, 1)], self._backend)
        count = batch.references.shape[1]
        scores = distance.scores(points[:, :count], points[:, count:])
        genuine, negatives = (scores / scores.std()).tensor_split([batch.genuine.shape[1]], 1)
        return (_STEEPNESS * (negatives[:, None] - genuine[..., None])).sigmoid().mean()

    def auc(self) -> float:
        """At one threshold for all writers."""
        distance = self.distance()
        genuine = []
        negatives = []
        for episode in self._held_out:
            points = distance.points(self._matrices[torch.cat(episode, 1)], self._backend)
            count = episode.references.shape[1]
            scores = distance.scores(points[:, :count], points[:, count:])[0]
            genuine.append(scores[: episode.genuine.shape[1]])
            negatives.append(scores[episode.genuine.shape[1] :])
        return float(auc(*Labelled.of(torch.cat(genuine), torch.cat(negatives))))


def _discriminants(tangents: Tensor, episodes: Episodes, count: int) -> tuple[Tensor, Tensor]:
    """The ``count`` axes of each segment along which negatives stray most, for a writer's spread.

    Returns:
        The axes ``(segments, features, count)``, along which a writer's samples vary by about 1,
        and Fisher's ratios ``(segments, count)``, the largest first.
    """
    own = []
    others = []
    for genuine, negatives in episodes.contrasts():
        centre = tangents[genuine].mean(0)
        own.append(tangents[genuine] - centre)
        others.append(tangents[negatives] - centre)
    within, between = torch.cat(own), torch.cat(others)
    least_spread = _LEAST_SPREAD * within.square().mean(0).sqrt().mean()

    # The moments have features² entries, so only one segment's are in memory at a time.
    axes = []
    ratios = []
    for segment in range(tangents.shape[1]):
        progress.report(f"Fisher's discriminant, segment {segment + 1} of {tangents.shape[1]}")
        moments = _second_moments(within[:, segment]), _second_moments(between[:, segment])
        own_axes, own_ratios = _discriminant(*moments, least_spread, count)
        axes.append(own_axes)
        ratios.append(own_ratios)
    return torch.stack(axes), torch.stack(ratios)


def _discriminant(
    within: Tensor, between: Tensor, least_spread: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """One segment's axes and ratios, from its moments ``(features, features)``."""
    scale = (within.diagonal().sqrt() + least_spread).reciprocal()[:, None]
    values, vectors = torch.linalg.eigh(scale * within * scale.T)
    whitening = scale * vectors * (values + _SHRINKAGE).rsqrt()
    ratios, turns = torch.linalg.eigh(whitening.T @ between @ whitening)
    axes = whitening @ turns.flip(1)[:, :count]
    # Shrinkage leaves the variance along an axis below 1. That is made up for, within limits.
    left = (axes * (within @ axes)).sum(0).clamp(min=_SHRINKAGE / 2)
    return (axes * left.rsqrt()).float(), ratios.flip(0)[:count].clamp(min=1e-6).float()


def _second_moments(offsets: Tensor) -> Tensor:
    """``(samples, features)`` to float64 ``(features, features)``."""
    return (offsets.T @ offsets).double() / len(offsets)
