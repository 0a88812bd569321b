"""A batch's workers on a Ray cluster, which needs the extra ``cluster``."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import torch

from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.desk.pool import PATIENCE_SECONDS, Result, WorkerError, outcome_of
from rdv_torch.desk.sources import Source, loaded
from rdv_torch.errors import InputError
from rdv_torch.verification.verifier import Limits

#: A job whose worker or machine dies is tried on another this many more times.
_RETRIES = 3


class ClusterError(OSError):
    """The cluster cannot be reached. Unlike a job's error, it stops a batch."""


class Cluster:
    """As ``Pool``. Documents are sent along, but every machine opens the gallery and the model.

    Args:
        setup: What each worker opens.
        address: Ray's, such as ``ray://head:10001``.
        size: How many jobs run at a time. The default is one for each of the cluster's cores.
    """

    def __init__(self, setup: Setup, address: str, size: int | None = None) -> None:
        if setup.device not in ("auto", "cpu"):
            raise InputError(f"a cluster judges on its machines' CPUs, and not on {setup.device}")
        if not find_spec("ray"):
            raise InputError("a cluster needs the extra `cluster`")
        import ray

        self.desk = Desk(setup._replace(device="cpu"))
        # A worker's folder is not this one.
        gallery = self.desk.gallery.path.absolute() if self.desk.gallery.path else setup.gallery
        model = setup.model and Path(setup.model).absolute()
        self._setup = setup._replace(gallery=gallery, model=model)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise ClusterError(f"the cluster at {address} cannot be used: {error}") from None
        self.size = size or max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_work)
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="rdv-cluster")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        import ray

        self._threads.shutdown(wait=False, cancel_futures=True)
        ray.shutdown()
        self.desk.gallery.close()

    def submit(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._threads.submit(self._run, job, arguments)

    def _run(self, job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        import ray
        from ray.exceptions import GetTimeoutError, RayError, RayTaskError

        sent = tuple(loaded(each) if isinstance(each, Source) else each for each in arguments)
        task: Any = self._task.remote(self._setup, self.desk.verifier.model.version, job, sent)
        try:
            outcome: Any = ray.get(task, timeout=PATIENCE_SECONDS)
        except GetTimeoutError:
            ray.cancel(task, force=True)
            raise WorkerError(f"the work was given up after {PATIENCE_SECONDS} seconds") from None
        except RayTaskError as error:  # A job's own errors come back as values.
            unfit = f"a worker cannot run rdv_torch ({error.cause}); install it on every machine"
            raise ClusterError(unfit) from None
        except RayError as error:
            raise WorkerError(f"the cluster gave the work up ({type(error).__name__})") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _work(
    setup: Setup, version: str, job: Callable[..., object], arguments: tuple[Any, ...]
) -> object:
    gallery, model, limits, _ = setup
    return outcome_of(partial(_desk, str(gallery), model, limits, version), job, arguments)


@cache
def _desk(gallery: str, model: Path | None, limits: Limits, version: str) -> Desk:
    """Ray keeps a worker for many jobs, so it opens the desk once."""
    torch.set_num_threads(1)
    try:
        desk = Desk(Setup(gallery, model, limits))
    except InputError as error:
        raise ClusterError(f"on a machine of the cluster, {error}") from None
    if desk.verifier.model.version != version:
        raise ClusterError("a machine of the cluster has another version of rdv_torch or the model")
    return desk
