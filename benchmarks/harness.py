"""Timing, and the record of one comparison."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor


class Timed(NamedTuple):
    seconds: float
    result: Any


@dataclass(frozen=True)
class Row:
    """``difference`` is how far the two answers are apart, and may not exceed ``allowed``."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    difference: float = 0.0
    allowed: float = 0.0
    #: The peer was stopped early, so its time and the ratio are lower bounds.
    stopped: bool = False

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def agrees(self) -> bool:
        return self.difference <= self.allowed


def once(work: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return Timed(time.perf_counter() - start, result)


def best(work: Callable[[], Any], budget: float = 1.5) -> Timed:
    """The fastest of as many runs as start within ``budget`` seconds, and of at least two."""
    start, fastest = time.perf_counter(), once(work)
    while True:
        fastest = min(fastest, once(work), key=lambda timed: timed.seconds)
        if time.perf_counter() - start > budget:
            return fastest


def race(works: Mapping[str, Callable[[], Any]], rounds: int = 7) -> dict[str, Timed]:
    """Each one's mean time in its best turn of half a second or more.

    A shared machine's speed drifts, and taking turns exposes all to the same drift.
    """

    def turn(work: Callable[[], Any]) -> Timed:
        total, runs = 0.0, 0
        while total < 0.5:
            seconds, result = once(work)
            total, runs = total + seconds, runs + 1
        return Timed(total / runs, result)

    fastest = {name: turn(work) for name, work in works.items()}
    for _, (name, work) in product(range(rounds - 1), works.items()):
        fastest[name] = min(fastest[name], turn(work), key=lambda timed: timed.seconds)
    return fastest


@contextmanager
def processes() -> Iterator[ProcessPoolExecutor]:
    """A single-threaded process for each of torch's threads."""
    with (
        ProcessPoolExecutor(torch.get_num_threads(), get_context("spawn")) as pool,
        patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"),
    ):
        yield pool


def relative_error(found: Tensor, expected: Tensor) -> float:
    """The worst error of a vector, relative to its length."""
    return float(((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max())
