"""Hidden Markov models as prototypes, after Batista, Granger and Sabourin (2010)."""

import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from rdv_torch.descriptors import Form
from rdv_torch.errors import InputError, require_count

_CODEBOOK_ROUNDS = 25
_CODEBOOK_SAMPLE = 20_000
#: A count added to every symbol, so that one never seen in the references is not impossible.
_PRIOR = 0.1


class Chains(NamedTuple):
    """Left-to-right models, padded with unreachable states.

    ``stay`` is ``(models, states)`` and ``emit`` ``(models, states, symbols)``.
    """

    stay: Tensor
    emit: Tensor

    def log_likelihoods(self, symbols: Tensor) -> Tensor:
        """The forward algorithm: ``(sequences, steps)`` to ``(sequences, models)``, for a step."""
        emit = self.emit.permute(2, 0, 1).contiguous()
        belief = emit.new_zeros(len(symbols), *self.stay.shape)
        total = emit.new_zeros(belief.shape[:2])
        belief[..., 0] = 1
        for step in symbols.T:
            belief *= emit[step]
            mass = belief.sum(-1, keepdim=True)
            total += mass[..., 0].log()
            staying = belief.div_(mass) * self.stay
            belief = staying + (belief - staying).roll(1, -1)
        return total / symbols.shape[1]


@dataclass
class Likelihood:
    """A signature's segments are a sequence of symbols, and its distance to a model is −log p.

    Each writer gets a model for each count of ``states``. The first ``impostors`` learning writers
    get one each, which serve all writers.
    """

    symbols: int = 32
    states: Sequence[int] = (5, 12, 25)
    impostors: int = 8
    iterations: int = 5
    seed: int = 0

    form: ClassVar[Form] = "vectors"

    def __post_init__(self) -> None:
        for setting in ("symbols", "impostors", "iterations"):
            require_count(f"dissimilarity.{setting}", getattr(self, setting))
        if not find_spec("hmmlearn"):
            raise InputError("hidden Markov models need hmmlearn: install the extra `hmm`")

    def fit(self, writers: Mapping[str, Tensor]) -> None:
        """Learn the codebook by k-means, and the impostors, from each writer's descriptors."""
        rows = torch.cat(list(writers.values())).flatten(0, 1)
        order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(self.seed))
        rows = rows[order[:_CODEBOOK_SAMPLE]]
        self._codebook = rows[: self.symbols]
        for _ in range(_CODEBOOK_ROUNDS):
            members = one_hot(self._encode(rows), len(self._codebook)).T.to(rows)
            counts = members.sum(1, keepdim=True)
            self._codebook = (members @ rows / counts).where(counts > 0, self._codebook)
        some = list(writers)[: self.impostors + 1]
        self._others = {name: self._chain(writers[name], min(self.states)) for name in some}

    def models(self, references: Tensor, selves: Container[str | None]) -> Chains:
        """The writer's models, then those of impostors who are not among ``selves``."""
        others = [chain for name, chain in self._others.items() if name not in selves]
        own = [self._chain(references, count) for count in self.states]
        stays, emits = zip(*own, *others[: self.impostors], strict=True)
        return Chains(torch.cat(stays), torch.cat(emits))

    def distances(self, models: Chains, questioned: Tensor) -> Tensor:
        """``(questioned, models)``, each less the question's mean over the impostors' models."""
        found = -models.log_likelihoods(self._encode(questioned))
        return found - found[:, len(self.states) :].mean(1, keepdim=True)

    def _encode(self, rows: Tensor) -> Tensor:
        return torch.cdist(rows, self._codebook).argmin(-1)

    def _chain(self, descriptors: Tensor, states: int) -> Chains:
        from hmmlearn.hmm import CategoricalHMM

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it warns of few samples each time
        symbols = self._encode(descriptors).cpu().numpy()
        count, steps = symbols.shape
        if not 1 <= states < steps:
            raise InputError(f"dissimilarity.states must lie below the {steps} segments")
        model = CategoricalHMM(
            states,
            emissionprob_prior=1 + _PRIOR,
            n_features=len(self._codebook),
            n_iter=self.iterations,
            params="te",
            init_params="",
            implementation="scaling",
        )
        # It starts from equal stretches of the sequence, one for each state.
        seen = np.full((states, len(self._codebook)), _PRIOR)
        np.add.at(seen, (np.arange(steps) * states // steps, symbols), 1)
        moves = np.eye(states) * (steps - states) + np.eye(states, k=1) * states
        model.startprob_ = np.eye(states)[0]
        model.transmat_ = moves / moves.sum(1, keepdims=True)
        model.emissionprob_ = seen / seen.sum(1, keepdims=True)
        model.fit(symbols.reshape(-1, 1), [steps] * count)
        stay = torch.tensor(model.transmat_.diagonal()).to(descriptors)
        emit = torch.tensor(model.emissionprob_).to(descriptors)
        missing = max(self.states) - states
        return Chains(pad(stay, (0, missing))[None], pad(emit, (0, 0, 0, missing))[None])
