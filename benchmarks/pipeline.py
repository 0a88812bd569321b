"""From image files: descriptors, and a whole experiment."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

from benchmarks import inputs, reference
from benchmarks.harness import Row, once, processes, race
from rdv_torch.compute import map_in_threads
from rdv_torch.descriptors import describe
from rdv_torch.experiment.config import build
from rdv_torch.experiment.run import Experiment
from rdv_torch.protocol import Fold, evaluate_fold, held_out_thresholds, summarise

_FILES = 500
#: Each side then learns once in a fold, and scores as the paper does.
_ONE_FIT = ("normalise=0", "protocol.threshold_parts=1")


@contextmanager
def _processes() -> Iterator[ProcessPoolExecutor]:
    """Started and warmed up outside the timing."""
    with processes() as pool:
        list(pool.map(reference.describe, inputs.files("cedar", 8 * torch.get_num_threads())))
        yield pool


def _decode(paths: list[Path]) -> None:
    for path in paths:
        np.asarray(Image.open(path).convert("L"))


def _descriptor_rows(name: str, pool: ProcessPoolExecutor) -> Iterator[Row]:
    paths = inputs.files(name, _FILES)
    tasks = [paths[start : start + 16] for start in range(0, len(paths), 16)]
    ours, decoding = race(
        {"ours": lambda: describe(paths), "Pillow": lambda: list(map_in_threads(_decode, tasks))}
    ).values()
    peer = once(lambda: list(pool.map(reference.describe, paths, chunksize=8)))
    error = float(np.abs(ours.result.numpy() - [matrices for matrices, _ in peer.result]).max())
    work = f"{len(paths)} {name if inputs.REAL else 'synthetic'} files to descriptors"
    yield Row(work, ours.seconds, "scikit-image and NumPy", peer.seconds, 5, error, 1e-9)
    yield Row(work, ours.seconds, "Pillow's decoding alone", decoding.seconds, 1 / 2.5)


def descriptors() -> Iterator[Row]:
    with _processes() as pool:
        for name in ("cedar", "hindi") if inputs.REAL else ("cedar",):
            yield from _descriptor_rows(name, pool)


def experiment() -> Iterator[Row]:
    """Ours includes checking the files, TensorBoard and the result files; the peer does not."""
    config, data = inputs.config("cedar", *_ONE_FIT), inputs.dataset("cedar")
    protocol = build(config["protocol"])

    def run_peer() -> list[dict[str, float]]:
        """It starts no further fold once it has taken ten times our time."""
        system, outcomes = reference.ReferenceSystem(data.listing.root, pool), []
        deadline = time.perf_counter() + 10 * ours.seconds

        def learn(fold: Fold) -> None:
            list(system.fit(fold.train, fold.validation))

        for fold in protocol.folds(data, data):
            thresholds = held_out_thresholds(system, fold, protocol, learn)
            learn(fold)
            outcomes.append(evaluate_fold(system, fold, protocol, thresholds))
            if time.perf_counter() > deadline:
                break
        return summarise(outcomes)["by_fold"]

    with tempfile.TemporaryDirectory() as folder:
        if not inputs.REAL:  # the synthetic files live in the cache that is about to be replaced
            config = inputs.compose_config(
                "data=folder", f"data.root='{data.listing.root}'", "device=cpu", *_ONE_FIT
            )
        with patch.dict(os.environ, RDV_CACHE=folder):
            ours = once(lambda: Experiment(config).run(Path(folder))["by_fold"])
    with _processes() as pool:
        peer = once(run_peer)
    folds = list(zip(ours.result, peer.result, strict=False))
    gap = max(
        abs(np.mean([mine[name] - theirs[name] for mine, theirs in folds]))
        for name in ("min_hter_user", "eer_global")
    )
    work, stopped = f"{data.name}_0rf from files, empty cache", len(folds) < len(ours.result)
    label = (
        "scikit-image, pyRiemann and scikit-learn" + f", stopped after {len(folds)} folds" * stopped
    )
    yield Row(work, ours.seconds, label, peer.seconds, 8, float(gap), 0.2, stopped)
