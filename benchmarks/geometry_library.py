"""Tables of distances and Fréchet means, against pyRiemann and geoopt split over the cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial

import geoopt
import numpy as np
import torch
from pyriemann.geometry.distance import pairwise_distance
from pyriemann.geometry.mean import mean_riemann
from torch import Tensor

from benchmarks.harness import Row, processes, race
from benchmarks.inputs import descriptors
from rdv_torch.compute import map_in_threads
from rdv_torch.geometry import distance, mean

TARGET, ROUNDS = 15, 3
#: pyRiemann's default, and ours. geoopt's loop is held to it too.
_TOLERANCE = 1e-8
_MANIFOLD = geoopt.SymmetricPositiveDefinite()


def _in_processes(pool: Executor, work: Callable[[np.ndarray], np.ndarray], x: Tensor) -> Tensor:
    """pyRiemann loops in Python, so threads would wait for one another."""
    shares = [share.numpy() for share in x.tensor_split(torch.get_num_threads()) if len(share)]
    return torch.from_numpy(np.concatenate(list(pool.map(work, shares))))


def _in_threads(work: Callable[[Tensor], Tensor], x: Tensor, at_once: int) -> Tensor:
    return torch.cat(list(map_in_threads(work, x.split(at_once))))


def distances() -> Iterator[Row]:
    x, y = descriptors()[:200, 0], descriptors()[-1000:, 1]
    with processes() as pool:
        works = {
            "ours": partial(distance, x[:, None], y),
            "pyRiemann pairwise_distance, split over processes": partial(
                _in_processes, pool, partial(pairwise_distance, Y=y.numpy()), x
            ),
            "geoopt dist, split over threads": partial(
                _in_threads, lambda some: _MANIFOLD.dist(some[:, None], y), x, 1
            ),
        }
        peers = race(works, ROUNDS)
    ours = peers.pop("ours")
    work = f"A table of {len(x)} × {len(y):,} distances, airm, float64"
    for name, peer in peers.items():
        error = float((ours.result / peer.result - 1).abs().max())
        yield Row(work, ours.seconds, name, peer.seconds, TARGET, error, 1e-8)


def _karcher(sets: Tensor) -> Tensor:
    """geoopt has no mean, so this is Karcher's iteration on its maps, for many sets at once."""
    found = sets.mean(1)
    active = torch.arange(len(sets))
    for _ in range(200):
        pole = found[active]
        step = _MANIFOLD.logmap(pole[:, None], sets[active]).mean(1)
        found[active] = _MANIFOLD.expmap(pole, step)
        active = active[_MANIFOLD.inner(pole, step) > _TOLERANCE**2]
        if not len(active):
            break
    return found


def means() -> Iterator[Row]:
    """Each segment's mean over a collection, and over each run of ten images."""
    images = descriptors()[::2][:1000]
    collection = images.transpose(0, 1).contiguous()
    tens = descriptors()[:1000].unflatten(0, (-1, 10)).transpose(1, 2).flatten(0, 1)
    for sets in (collection, tens):
        count, members = sets.shape[:2]
        with processes() as pool:
            works = {
                "ours": partial(mean, sets),
                "pyRiemann mean_riemann, split over processes": partial(
                    _in_processes, pool, mean_riemann, sets
                ),
                "Karcher's iteration in geoopt, split over threads": partial(
                    _in_threads, _karcher, sets, max(1, 1000 // members)
                ),
            }
            peers = race(works, ROUNDS)
        ours = peers.pop("ours")
        work = f"{count:,} Fréchet means of {members:,} matrices, float64"
        for name, peer in peers.items():
            error = float(distance(ours.result, peer.result).max())
            yield Row(work, ours.seconds, name, peer.seconds, TARGET, error, 1e-6)
