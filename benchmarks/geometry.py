"""Matrices to dissimilarity vectors."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import geoopt
import torch
from pyriemann.geometry.base import logm
from torch import Tensor

from benchmarks.harness import Row, best, once, race, relative_error
from benchmarks.inputs import matrix_pairs
from rdv_torch.compute import map_in_threads
from rdv_torch.geometry import rdv, resolve_measure, vec

PAIRS = 100_000
ALLOWED = {torch.float64: 1e-9, torch.float32: 1e-3}
_CHUNK = 1000
_MEASURES = ("airm", "stein", "jeffrey")

Tangent = Callable[[Tensor], Tensor]


def _eigenvalue_map(measure: str, values: Tensor) -> Tensor:
    if measure == "airm":
        return values.log()
    chosen = resolve_measure(measure)
    direction = chosen.descent(values)
    return direction * (chosen.term(values).sum(-1) / direction.square().sum(-1)).sqrt()[..., None]


def through_eigh(measure: str, x: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(x)
    return vectors * _eigenvalue_map(measure, values)[..., None, :] @ vectors.mT


def _peers(measure: str) -> dict[str, Tangent]:
    peers = {
        "torch.linalg.eigh": partial(through_eigh, measure),
        "geoopt": lambda x: geoopt.linalg.sym_funcm(x, partial(_eigenvalue_map, measure)),
    }
    if measure == "airm":  # pyRiemann has no public function of eigenvalues for the others
        peers["pyRiemann"] = lambda x: torch.from_numpy(logm(x.numpy()))
    return peers


def _common(tangent: Tangent, x: Tensor, y: Tensor) -> Tensor:
    return vec(tangent(x) - tangent(y)).abs_()


def _split(work: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """The peers decompose on one thread whatever torch is told, so also spread them by hand."""
    chunks = zip(x.split(_CHUNK), y.split(_CHUNK), strict=True)
    return torch.cat(list(map_in_threads(lambda chunk: work(*chunk), chunks)))


def common_pole() -> Iterator[Row]:
    for dtype, target in ((torch.float64, 8), (torch.float32, 15)):
        x, y = matrix_pairs(PAIRS, dtype)
        for measure in _MEASURES:
            peers = {name: partial(_common, f) for name, f in _peers(measure).items()}
            whole = {name: once(partial(peer, x, y)) for name, peer in peers.items()}
            works = {name: partial(_split, peer, x, y) for name, peer in peers.items()}
            split = race({"ours": partial(rdv, x, y, measure), **works})
            ours = split.pop("ours")
            exact = _common(partial(through_eigh, measure), x.double(), y.double())
            work = f"100,000 common-pole RDVs, {measure}, {str(dtype).removeprefix('torch.')}"
            error = relative_error(ours.result, exact)
            for way, runs in (("one call", whole), ("split over threads", split)):
                seconds, name = min((timed.seconds, name) for name, timed in runs.items())
                yield Row(
                    work, ours.seconds, f"{name}, {way}", seconds, target, error, ALLOWED[dtype]
                )


def local_pole() -> Iterator[Row]:
    x, y = matrix_pairs(PAIRS, torch.float64)

    def logmap(x: Tensor, y: Tensor) -> Tensor:
        return vec(geoopt.SymmetricPositiveDefinite().logmap(x, y))

    works = {measure: partial(rdv, x, y, measure, "local") for measure in _MEASURES}
    ours = race({**works, "geoopt": partial(_split, logmap, x, y)})
    peers = {"one call": once(partial(logmap, x, y)), "split over threads": ours.pop("geoopt")}
    airm = ours.pop("airm")
    for way, peer in peers.items():
        error = relative_error(airm.result, peer.result)
        work = "100,000 local-pole RDVs, airm, float64"
        yield Row(work, airm.seconds, f"geoopt logmap, {way}", peer.seconds, 15, error, 1e-9)
    for measure, timed in ours.items():
        error = relative_error(
            timed.result[:5000], rdv(x[:5000], y[:5000], measure, "local", "torch")
        )
        work = f"100,000 local-pole RDVs, {measure}, float64"
        yield Row(work, timed.seconds, "our airm", airm.seconds, 1, error, 1e-9)


def throughput() -> dict[str, dict[int, float]]:
    """Common-pole AIRM pairs a second, by batch size."""
    curves: dict[str, dict[int, float]] = {}
    for dtype in (torch.float64, torch.float32):
        ways = {
            "rdv_torch": rdv,
            "torch.linalg.eigh": partial(_common, partial(through_eigh, "airm")),
        }
        for name, work in ways.items():
            curves[f"{name}, {str(dtype).removeprefix('torch.')}"] = {
                count: count / best(partial(work, *matrix_pairs(count, dtype)), 0.2).seconds
                for count in (1, 10, 100, 1000, 10_000, 100_000)
            }
    return curves


_SCALING = """
import sys, time, torch
from benchmarks.inputs import matrix_pairs
from rdv_torch import rdv
x, y = matrix_pairs(int(sys.argv[1]), torch.float32)
rdv(x[:999], y[:999])
open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) / 1024
before, start = megabytes("VmRSS"), time.perf_counter()
out = rdv(x, y)
print(time.perf_counter() - start, megabytes("VmHWM") - before - out.nbytes / 2**20)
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


def scaling() -> dict[int, dict[str, float]]:
    """Time, and peak memory beyond inputs and output, by the number of pairs. Linux only."""
    counts = (10**5, 10**6, 10**7) if sys.platform == "linux" else ()
    return {
        n: dict(zip(("seconds", "working_mb"), _numbers(_SCALING, n), strict=True)) for n in counts
    }


def first_call() -> dict[str, float]:
    """Seconds for the first ``rdv`` of a process: compiling, and loading the compiled kernel."""
    with tempfile.TemporaryDirectory() as empty:
        return {
            state: _numbers(_FIRST_CALL, NUMBA_CACHE_DIR=empty)[0]
            for state in ("compiling", "cached")
        }
