"""Fitting the weights of the built-in model's function, by logistic regression on its terms."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.signatures import INVENTED, ON_PAPER, PADS, Group, groups
from rdv_torch.experiment.config import build, compose_config
from rdv_torch.imaging import Sample
from rdv_torch.systems import Fitted
from rdv_torch.systems.fitted import Matches, Terms, TermWeights, log_ratio, terms
from rdv_torch.systems.turning import turns_towards
from rdv_torch.verification.draws import surest
from rdv_torch.verification.fitting import COUNTS
from rdv_torch.verification.model import BUILT_IN

#: About this many draws of references are made of each collection, for each number of references.
_DRAWS = 400
#: Of their questions, this many enter the fit.
_QUESTIONS = 1500
#: The price of a weight, for a term of unit spread.
_RIDGE = 1.5e-4


class Questions(NamedTuple):
    """Many questions' ``terms``, and whether each is genuine."""

    terms: Terms
    is_genuine: Tensor


#: How the questions' pens differ from the collection's own. With ``changing`` ones, each
#: signature's pressure agrees only as a forger's does, as on letters signed years apart. A ``flat``
#: one leaves the question no pressure at all.
Pens = Literal["own", "changing", "flat"]

#: How much a collection counts with each. Public collections were signed in one sitting
#: with one pen, and would alone teach the function to lean on pressure more than a desk can.
_SHARES: dict[Pens, float] = {"own": 1, "changing": 0.45, "flat": 0.15}
#: The two collections of pads hold the same signatures, and invented ones are no real ones.
_LESSER_SHARE = 0.6
#: A forgery counts this many times over if it comes from a pad or in a flat pen. More of those come
#: close to the genuine, and they would otherwise set the one threshold for all.
_CAUTION = 2.0


@cache
def built_in_system() -> Fitted:
    return build(compose_config(f"system={BUILT_IN}", "device=cpu")["system"], without="name")


def counts_of(name: str) -> list[int]:
    """The numbers of references that half of a collection's writers have signatures for."""
    own = groups(name, "first_half")
    return [count for count in COUNTS if 2 * sum(is_able(g, count) for g in own) >= len(own)]


def is_able(group: Group, count: int) -> bool:
    return len(group.pool) >= count + (not group.later)


@cache
def questions(name: str, count: int, pens: Pens) -> Questions:
    """Of the first half of a collection's writers, against draws of ``count`` references."""
    random, parts = Random(f"{name} {count}"), []
    able = [pair for pair in _matched(name) if is_able(pair[0], count)]
    if pens != "own":
        able = [(group, matches) for group, matches in able if group.forged]
    draws = _DRAWS if pens == "own" else _DRAWS // 3
    for group, matches in able * -(-draws // len(able)):
        pool, total = len(group.pool), len(matches.smoothness)
        forged = range(total - len(group.forged), total)
        references = random.sample(range(pool), count)
        genuine = range(pool, forged.start) or [k for k in range(pool) if k not in references]
        if pens == "changing":
            matches = matches._replace(
                pressure=matches.pressure[:, random.choices(forged, k=total)]
            )
        own, asked = (matches.among(references, side) for side in (references, [*genuine, *forged]))
        if pens == "flat":
            asked = asked._replace(pressure=torch.zeros_like(asked.pressure))
        parts.append(
            Questions(terms(own, asked), torch.arange(len(asked.smoothness)) < len(genuine))
        )
    return _joined(parts)


def fitted_weights(names: Sequence[str]) -> TermWeights:
    """Those of the least log loss on invented writers, and on the collections with forgeries."""
    parts, shares = zip(*_samples(names), strict=True)
    measured, is_genuine = _joined(parts)
    share = torch.cat(shares) / sum(each.sum() for each in shares)
    measured = {part: {k: v.double() for k, v in own.items()} for part, own in measured.items()}
    weights = {
        part: {name: torch.zeros((), dtype=torch.float64, requires_grad=True) for name in own}
        for part, own in measured.items()
    }
    flat = [weight for own in weights.values() for weight in own.values()]
    spreads = torch.stack([term.std() for own in measured.values() for term in own.values()])
    optimiser = torch.optim.LBFGS(flat, max_iter=400, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        ratios = log_ratio(measured, weights)
        cost = binary_cross_entropy_with_logits(ratios, is_genuine.double(), share, reduction="sum")
        cost = cost + _RIDGE * (torch.stack(flat) * spreads).square().sum()
        cost.backward()
        return cost.detach()

    optimiser.step(loss)
    return {part: {k: round(v.item(), 2) for k, v in own.items()} for part, own in weights.items()}


def _samples(names: Sequence[str]) -> Iterator[tuple[Questions, Tensor]]:
    """Some questions of each kind with their shares. Genuine and forged ones balance."""
    generator = torch.Generator().manual_seed(0)
    lesser = [INVENTED, *(name for name in names if name in PADS)]
    kinds: list[tuple[str, Pens, float]] = [(name, "own", _LESSER_SHARE) for name in lesser]
    kinds += [(name, *pens) for name in names if name in ON_PAPER for pens in _SHARES.items()]
    for name, pens, share in kinds:
        for count in counts_of(name):
            measured, is_genuine = questions(name, count, pens)
            some = torch.randperm(len(is_genuine), generator=generator)[: int(share * _QUESTIONS)]
            chosen = {part: {k: v[some] for k, v in own.items()} for part, own in measured.items()}
            labels = is_genuine[some]
            shares = share / labels.long().bincount()[labels.long()].double()
            if name in PADS or pens == "flat":
                shares[~labels] *= _CAUTION
            yield Questions(chosen, labels), shares


@cache
def _matched(name: str) -> list[tuple[Group, Matches]]:
    """Each group's pool against all its signatures, turned as the verifier turns them."""
    matched = []
    for group in groups(name, "first_half"):
        samples = list(map(Sample.of, surest([*group.pool, *group.later, *group.forged])))
        turns = turns_towards(samples, [samples[: len(group.pool)]])[0].tolist()
        samples = [sample.turned(turn) for sample, turn in zip(samples, turns, strict=True)]
        matched.append((group, built_in_system().matches(samples[: len(group.pool)], samples)))
    return matched


def _joined(parts: Sequence[Questions]) -> Questions:
    joined = {
        part: {name: torch.cat([each.terms[part][name] for each in parts]) for name in own}
        for part, own in parts[0].terms.items()
    }
    return Questions(joined, torch.cat([each.is_genuine for each in parts]))
