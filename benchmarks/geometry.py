"""Matrices to dissimilarity vectors."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import geoopt
import torch
from pyriemann.geometry.base import logm
from torch import Tensor

from benchmarks import cholesky
from benchmarks.harness import Row, Timed, best, once, race, relative_error
from benchmarks.inputs import matrix_pairs
from rdv_torch.compute import map_in_threads
from rdv_torch.geometry import rdv, vec

PAIRS, MOST_PAIRS = 100_000, 10_000_000
ALLOWED = {torch.float64: 1e-9, torch.float32: 1e-3}
#: The turns that each contender takes, and the pairs that are checked against the plain form.
ROUNDS, SOME = 4, 5000
#: A share of a batch that stays in the cache: 1,000 descriptors.
_CHUNK_BYTES = 800_000

Tangent = Callable[[Tensor], Tensor]


def through_eigh(x: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(x)
    return vectors * values.log()[..., None, :] @ vectors.mT


_PEERS: dict[str, Tangent] = {
    "torch.linalg.eigh": through_eigh,
    "geoopt": geoopt.linalg.sym_logm,
    "pyRiemann": lambda x: torch.from_numpy(logm(x.numpy())),
}


def _common(tangent: Tangent, x: Tensor, y: Tensor) -> Tensor:
    return vec(tangent(x) - tangent(y)).abs_()


def split(work: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """The peers decompose on one thread whatever torch is told, so also spread them by hand."""
    size = _CHUNK_BYTES // (8 * x[0].numel())
    chunks = zip(x.split(size), y.split(size), strict=True)
    return torch.cat(list(map_in_threads(lambda chunk: work(*chunk), chunks)))


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _fastest(runs: dict[str, Timed]) -> tuple[str, float]:
    name = min(runs, key=lambda each: runs[each].seconds)
    return name, runs[name].seconds


def common_pole() -> Iterator[Row]:
    peers = {name: partial(_common, tangent) for name, tangent in _PEERS.items()}
    for dtype, target in ((torch.float64, 30), (torch.float32, 55)):
        x, y = matrix_pairs(PAIRS, dtype)
        whole = {name: once(partial(peer, x, y)) for name, peer in peers.items()}
        works = {name: partial(split, peer, x, y) for name, peer in peers.items()}
        spread = race({"ours": partial(rdv, x, y), **works}, ROUNDS)
        ours = spread.pop("ours")
        error = relative_error(ours.result, _common(through_eigh, x.double(), y.double()))
        work = f"100,000 common-pole RDVs, airm, {_name(dtype)}"
        for way, runs in (("one call", whole), ("split over threads", spread)):
            name, seconds = _fastest(runs)
            yield Row(work, ours.seconds, f"{name}, {way}", seconds, target, error, ALLOWED[dtype])


def local_pole() -> Iterator[Row]:
    x, y = matrix_pairs(PAIRS, torch.float64)

    def logmap(x: Tensor, y: Tensor) -> Tensor:
        return vec(geoopt.SymmetricPositiveDefinite().logmap(x, y))

    works = {"ours": partial(rdv, x, y, pole="local"), "peer": partial(split, logmap, x, y)}
    ours, spread = race(works, ROUNDS).values()
    for way, peer in (("one call", once(partial(logmap, x, y))), ("split over threads", spread)):
        error = relative_error(ours.result, peer.result)
        work = "100,000 local-pole RDVs, airm, float64"
        yield Row(work, ours.seconds, f"geoopt logmap, {way}", peer.seconds, 30, error, 1e-9)


def divergences() -> Iterator[Row]:
    """Stein and Jeffrey, against our own AIRM and against their formulas in torch."""
    for pole, dtype in product(("common", "local"), ALLOWED):
        x, y = matrix_pairs(PAIRS, dtype)
        works = {name: partial(rdv, x, y, name, pole) for name in ("airm", *cholesky.FORMULAS)}
        ours = race(works, ROUNDS)
        for measure, formula in cholesky.FORMULAS.items():
            whole = formula if pole == "local" else partial(_common, partial(formula, None))
            peer = best(partial(split, lambda *pair, f=whole: _as_vectors(f(*pair)), x, y), 0)
            exact = rdv(x[:SOME].double(), y[:SOME].double(), measure, pole, "torch")
            error = relative_error(ours[measure].result[:SOME], exact)
            work = f"100,000 {pole}-pole RDVs, {measure}, {_name(dtype)}", ours[measure].seconds
            yield Row(*work, "our airm", ours["airm"].seconds, 1.5, error, ALLOWED[dtype])
            # The peer's formulas cancel where the matrices are alike, so it is held to less.
            gap = relative_error(peer.result[:SOME], exact)
            label = "Cholesky in torch, split over threads"
            yield Row(*work, label, peer.seconds, None, gap, ALLOWED[dtype] ** 0.5)


def _as_vectors(found: Tensor) -> Tensor:
    return vec(found) if found.ndim == 3 else found


def _slopes(function: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Forward and backward, for a loss of half the squared length. Gives the slopes by X."""
    pair = x.detach().requires_grad_(), y.detach().requires_grad_()
    found = function(*pair)
    return torch.autograd.grad(found, pair, found.detach())[0]


def gradients() -> Iterator[Row]:
    x, y = matrix_pairs(PAIRS, torch.float64)
    peer = partial(_slopes, partial(_common, through_eigh))
    works = {"ours": partial(_slopes, rdv, x, y), "peer": partial(split, peer, x, y)}
    ours, spread = race(works, ROUNDS).values()
    # The peer's gradient is not finite at repeated eigenvalues, so the plain form is the judge.
    exact = _slopes(partial(rdv, backend="torch"), x[:SOME], y[:SOME])
    error = relative_error(ours.result[:SOME].flatten(1), exact.flatten(1))
    work = "100,000 common-pole RDVs and their gradients, airm, float64"
    for way, timed in (("one call", once(partial(peer, x, y))), ("split over threads", spread)):
        yield Row(
            work, ours.seconds, f"autograd through eigh, {way}", timed.seconds, 10, error, 1e-9
        )


def sizes() -> Iterator[Row]:
    """Sample covariances of twice as many random vectors as they have rows."""
    generator = torch.Generator().manual_seed(0)
    for size in (4, 6, 8, 12, 16, 24, 32):
        count = 4_000_000 // size**2
        points = torch.randn(2, count, size, 2 * size, generator=generator, dtype=torch.float64)
        x, y = points @ points.mT
        ours = best(partial(rdv, x, y), 0.4)
        peer = best(partial(split, partial(_common, through_eigh), x, y), 0.4)
        work = f"{count:,} common-pole RDVs of {size} × {size}, airm, float64"
        error = relative_error(ours.result, peer.result)
        label = "torch.linalg.eigh, split over threads"
        yield Row(work, ours.seconds, label, peer.seconds, None, error, 1e-9)


def single_pair() -> Iterator[Row]:
    for dtype, allowed in ALLOWED.items():
        x, y = (side[0] for side in matrix_pairs(1, dtype))
        works = {"ours": partial(rdv, x, y), "peer": partial(_common, through_eigh, x, y)}
        ours, peer = race(works, ROUNDS).values()
        error = relative_error(ours.result, _common(through_eigh, x.double(), y.double()))
        work = f"One common-pole RDV, airm, {_name(dtype)}"
        yield Row(work, ours.seconds, "torch.linalg.eigh", peer.seconds, 1, error, allowed)


def throughput() -> dict[str, dict[int, float]]:
    """Common-pole AIRM pairs a second, by batch size."""
    curves: dict[str, dict[int, float]] = {}
    for dtype in (torch.float64, torch.float32):
        ways = {
            "rdv_torch": rdv,
            "torch.linalg.eigh": partial(_common, through_eigh),
        }
        for name, work in ways.items():
            curves[f"{name}, {str(dtype).removeprefix('torch.')}"] = {
                count: count / best(partial(work, *matrix_pairs(count, dtype)), 0.2).seconds
                for count in (1, 10, 100, 1000, 10_000, 100_000)
            }
    return curves


_SCALING = """
import sys, time, torch
from rdv_torch import rdv
from rdv_torch.compute import allocate
def seconds(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result
def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) / 1024
x, y = (side.repeat(int(sys.argv[2]), 1, 1) for side in torch.load(sys.argv[1]))
rdv(x[:999], y[:999])
open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
before = megabytes("VmRSS")
first, out = seconds(lambda: rdv(x, y))
working = megabytes("VmHWM") - before - out.nbytes / 2**20
filling = seconds(lambda: allocate(out, *out.shape).fill_(1))[0]
print(first, min(seconds(lambda: rdv(x, y))[0] for _ in range(2)), filling, working)
"""

_FIRST_CALL = """
import time, torch
from rdv_torch import rdv
start = time.perf_counter()
rdv(torch.eye(10), torch.eye(10))
print(time.perf_counter() - start)
"""


def _numbers(script: str, *arguments: object, **environment: str) -> list[float]:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    return [float(word) for word in output.split()]


@cache
def scaling() -> dict[int, dict[str, float]]:
    """By the number of float32 pairs, each in a new process. Linux only.

    It gives the seconds of the first call, of a later one, and of merely filling new memory of the
    output's size; and the peak memory beyond inputs and output.
    """
    names = ("first_seconds", "later_seconds", "filling_seconds", "working_mb")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pairs.pt")
        torch.save(matrix_pairs(PAIRS, torch.float32), file)
        return {
            count: dict(zip(names, _numbers(_SCALING, file, count // PAIRS), strict=True))
            for count in ((PAIRS, MOST_PAIRS) if sys.platform == "linux" else ())
        }


def large_call() -> Iterator[Row]:
    """A pair may take a fifth longer in the largest call."""
    if not scaling():
        return
    for call in ("first", "later"):
        large, small = (scaling()[n][f"{call}_seconds"] / n for n in (MOST_PAIRS, PAIRS))
        work = f"A float32 pair in a {call} call of {MOST_PAIRS:,}"
        yield Row(work, large, f"in a {call} call of {PAIRS:,}", small, round(1 / 1.2, 3))


def first_call() -> dict[str, float]:
    """Seconds for the first ``rdv`` of a process: compiling, and loading the compiled kernel."""
    with tempfile.TemporaryDirectory() as empty:
        return {
            state: _numbers(_FIRST_CALL, NUMBA_CACHE_DIR=empty)[0]
            for state in ("compiling", "cached")
        }
