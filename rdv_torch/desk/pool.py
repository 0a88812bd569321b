"""Processes that each hold the model and the gallery, and work on one document at a time.

A file that crashes a decoder, or takes all memory, costs one process and one answer. With a GPU,
only this process opens it. The workers send it their requests, and those share its batches.

Each worker has a pipe of its own, which is why no library's pool is used. Pebble's workers share
one, and its whole pool breaks when an idle worker is killed or fails to start. The workers of loky
and of the standard library outlive a parent that is killed.
"""

import os
import signal
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import Queue
from threading import Lock, Thread
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
import torch

from rdv_torch.compute.accelerator import Accelerator, Request, Work, using
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.errors import InputError

Result = TypeVar("Result")

#: A job is given up after this long. The longest document that is allowed takes a few minutes.
PATIENCE_SECONDS = 900
#: Workers inherit these. Their libraries read them when they are loaded.
_WORKERS_ENVIRONMENT = {
    # NumPy would otherwise spin a thread on every core in each worker.
    "OPENBLAS_NUM_THREADS": "1",
    # torch would keep the plans of its convolutions a second time, for every shape of image.
    "LRU_CACHE_CAPACITY": "1",
    # glibc would give each thread a heap of its own, and none could use another's free memory.
    "MALLOC_ARENA_MAX": "1",
}


class WorkerError(InputError):
    """A job came to no answer, through no fault that could be named in its input."""

    code = "failed"


class Workers(Protocol):
    """What a batch needs of a ``Pool``, and a ``Cluster`` has too."""

    desk: Desk
    size: int

    def submit(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]: ...


class Pool:
    """Workers that start with their first job, and end with this process however it ends.

    Args:
        setup: What each of them opens.
        size: How many there are. The default is one for each core.
        create: Make the gallery if there is none.

    Attributes:
        desk: This process's own, for what is quick.
    """

    def __init__(self, setup: Setup, size: int | None = None, create: bool = False) -> None:
        self.desk, self.size = Desk(setup, create), size or _cores()
        for name, value in _WORKERS_ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        self._workers = [_Worker(setup, self.desk.verifier.accelerator) for _ in range(self.size)]
        self._idle: Queue[_Worker] = Queue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="rdv-pool")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
        self.desk.gallery.close()

    def submit(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Run ``job(desk, *arguments)``. It raises ``InputError`` and ``OSError``, and no other."""
        return self._threads.submit(self._run, job, arguments)

    def _run(self, job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        worker = self._idle.get()
        try:
            return worker.run(job, arguments)
        finally:
            self._idle.put(worker)


class _Worker:
    """One process, which is started again whenever it has died."""

    def __init__(self, setup: Setup, accelerator: Accelerator | None) -> None:
        self._setup, self._accelerator = setup._replace(device="cpu"), accelerator
        self._lock, self._closed = Lock(), False
        self._process: BaseProcess | None = None
        self._connection: Connection

    def run(self, job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        self._start()
        try:
            self._connection.send((job, arguments))
            outcome = self._outcome()
        except (EOFError, OSError):
            self._stop()
            raise WorkerError(
                "the process at work on it died, perhaps for lack of memory"
            ) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _outcome(self) -> Any:
        """Do the worker's errands until it answers."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._connection.poll(max(0, deadline - time.monotonic())):
            message = self._connection.recv()
            if not isinstance(message, _Errand):
                return message
            self._connection.send(self._done(message))
        self._stop()
        raise WorkerError(f"the work was given up after {PATIENCE_SECONDS} seconds")

    def _done(self, errand: "_Errand") -> np.ndarray | WorkerError:
        assert self._accelerator is not None
        try:
            return self._accelerator(*errand)
        except Exception as error:
            traceback.print_exc()
            return WorkerError(f"the GPU could not do its part ({type(error).__name__})")

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise WorkerError("the work was stopped")
            if self._process is None or not self._process.is_alive():
                # A fork would inherit this process's threads, locks and SQLite connection.
                context = get_context("spawn")
                self._connection, far_end = context.Pipe()
                arguments = self._setup, far_end, self._accelerator is not None
                self._process = context.Process(target=_work, args=arguments)
                self._process.start()
                far_end.close()

    def _stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
                self._process.join()


class _Errand(NamedTuple):
    """What a worker asks of its parent's accelerator."""

    work: Work
    request: Request


class _Relay:
    """A worker's ``Accelerator``, which is its parent's."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, Lock()

    def __call__(self, work: Work, request: Request) -> np.ndarray:
        with self._lock:
            self._connection.send(_Errand(work, request))
            result = self._connection.recv()
        if isinstance(result, WorkerError):
            raise result
        return result


def _cores() -> int:
    """Those that this process may use, where the system tells."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(setup: Setup, connection: Connection, is_accelerated: bool) -> None:
    """A worker's life."""
    Thread(target=_end_with_parent, daemon=True).start()
    # Ctrl-C and a service manager signal the whole group, and the parent decides what follows.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    warnings.filterwarnings("ignore", module="PIL")
    torch.set_num_threads(1)
    desk = cache(partial(Desk, setup))  # A job opens it, and so learns why it cannot be opened.
    with suppress(EOFError, ConnectionError), using(_Relay(connection) if is_accelerated else None):
        while True:
            connection.send(outcome_of(desk, *connection.recv()))


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and a busy one does not watch its pipe."""
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def outcome_of(
    desk: Callable[[], Desk], job: Callable[..., object], arguments: tuple[Any, ...]
) -> object:
    """A job's result, or an error that can be sent to another process."""
    try:
        return job(desk(), *arguments)
    except (InputError, OSError) as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return WorkerError(f"a fault in rdv_torch stopped the work ({type(error).__name__})")
