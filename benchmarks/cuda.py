"""What ``make gpu-check`` measures, with the Triton kernels. It needs no dataset."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.geometry import ALLOWED, through_eigh
from benchmarks.harness import Row, Timed, best, once, processes, relative_error
from benchmarks.inputs import matrix_pairs
from rdv_torch.data import write_collection
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.results import RESULTS_FILE, read_results
from rdv_torch.experiment.run import Experiment
from rdv_torch.geometry import embed, vec

_MATRICES = 2**21
#: The eigensolver's workspace for this many float64 matrices is reported at about 2 GB.
_EIGH_BATCH = 4096


def _through_eigh(x: torch.Tensor) -> torch.Tensor:
    return torch.cat([vec(through_eigh(part)) for part in x.split(_EIGH_BATCH)])


def logarithms() -> Iterator[Row]:
    for dtype, target in ((torch.float32, 10), (torch.float64, None)):
        x = matrix_pairs(_MATRICES, dtype)[0].cuda()
        ours, peer = best(partial(embed, x, "airm", "triton")), best(partial(_through_eigh, x))
        error = relative_error(ours.result, _through_eigh(x.double()))
        work = f"{_MATRICES:,} {str(dtype).removeprefix('torch.')} logarithms on CUDA"
        yield Row(
            work, ours.seconds, "torch.linalg.eigh", peer.seconds, target, error, ALLOWED[dtype]
        )
        if target:
            yield Row(work, ours.seconds, "300 million a second", _MATRICES / 3e8, 1)


def demo() -> Iterator[Row]:
    """One 2-fold split of the demo's writers, with cached descriptors."""
    runs = {}
    for device in ("cuda", "cpu"):
        config = compose_config("protocol.repeats=1", "backend=triton", f"device={device}")
        with tempfile.TemporaryDirectory() as folder:
            runs[device] = best(partial(Experiment(config).run, Path(folder)), 0)
    ours, peer = (run.result["metrics"] for run in runs.values())
    gap = max(abs(ours[name] - rate) for name, rate in peer.items())
    yield Row(
        "the demo on CUDA", runs["cuda"].seconds, "the CPU", runs["cpu"].seconds, None, gap, 0.5
    )


def _train(folder: Path, *settings: str) -> Timed:
    """The whole command, from the start of its process. Gives each fold's figures."""
    places = f"data.root='{folder / 'gpds'}'", f"hydra.run.dir='{folder}'"
    command = [sys.executable, "-m", "rdv_torch.train", "+experiment=gpds_0rf", "backend=triton"]
    command += [*places, *settings]
    seconds, _ = once(partial(subprocess.run, command, stdout=sys.stderr, check=True))
    return Timed(seconds, read_results(folder / RESULTS_FILE)["by_fold"])


def gpds() -> Iterator[Row]:
    """The first split fills the cache, and the whole run must repeat its figures exactly."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, RDV_CACHE=folder):
        with processes() as pool:
            write_collection(Path(folder, "gpds"), 300, 24, 30, "gpds", mapper=pool.map)
        first, whole = _train(Path(folder), "protocol.repeats=1"), _train(Path(folder))
    gap = max(
        abs(before[name] - again[name])
        for before, again in zip(first.result, whole.result, strict=False)
        for name in before.keys() - {"fold", "threshold_from"}
    )
    yield Row("gpds_0rf at GPDS's size, cached, on CUDA", whole.seconds, "a minute", 60, 1, gap)
