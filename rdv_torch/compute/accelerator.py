"""One GPU for many documents at once.

Most of the work on a document is decoding and tracing, which threads or processes do side by side
on the CPU. Each hands its networks and its matching to the accelerator, and waits. One thread
drives the GPU, and takes all requests of one kind that are waiting by then as one batch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Protocol

import numpy as np
import torch

from rdv_torch.compute.backend import resolve_device

#: One caller's inputs. They are arrays, which a pipe carries without any shared memory.
Request = tuple[np.ndarray, ...]

#: Sixteen pages take about a gigabyte in the detector.
_LARGEST_BATCH = 16
#: The settings of precision are the whole process's, so one batch at a time changes them.
_PRECISION = Lock()


class Work(Protocol):
    """One kind of request. Equal ones share a batch, so it must be hashable, and it is pickled."""

    def __call__(self, requests: Sequence[Request], device: torch.device) -> Sequence[np.ndarray]:
        """Each request's result, which does not depend on the other requests."""


#: What does one request: a ``Batcher``, or the way to another process's.
Accelerator = Callable[[Work, Request], np.ndarray]

_IN_USE: ContextVar[Accelerator | None] = ContextVar("accelerator", default=None)


def accelerator_on(device: str) -> Accelerator | None:
    """For ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. The CPU needs none."""
    place = resolve_device(device)
    return None if place.type == "cpu" else Batcher(place)


def accelerator_in_use() -> Accelerator | None:
    return _IN_USE.get()


@contextmanager
def using(accelerator: Accelerator | None) -> Iterator[None]:
    """Within it, this thread's networks and matching go there. None changes nothing."""
    token = _IN_USE.set(accelerator or _IN_USE.get())
    try:
        yield
    finally:
        _IN_USE.reset(token)


class Batcher:
    """The ``Accelerator`` of this process's ``device``, for any number of threads."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._waiting = defaultdict[Work, list[tuple[Request, Future[np.ndarray]]]](list)
        self._lock = Lock()
        self._driver = ThreadPoolExecutor(1, thread_name_prefix="rdv-gpu")

    def __call__(self, work: Work, request: Request) -> np.ndarray:
        return self.submit(work, request).result()

    def submit(self, work: Work, request: Request) -> Future[np.ndarray]:
        result = Future[np.ndarray]()
        with self._lock:
            self._waiting[work].append((request, result))
        self._driver.submit(self._serve, work)
        return result

    def _serve(self, work: Work) -> None:
        """It runs once for each request, and finds nothing if an earlier batch took that along."""
        with self._lock:
            batch = self._waiting[work][:_LARGEST_BATCH]
            del self._waiting[work][:_LARGEST_BATCH]
        if not batch:
            return
        try:
            results = self.compute(work, [request for request, _ in batch])
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)

    def compute(self, work: Work, requests: Sequence[Request]) -> Sequence[np.ndarray]:
        with _PRECISION, _single_precision(), torch.no_grad():
            return work(requests, self.device)


@contextmanager
def _single_precision() -> Iterator[None]:
    """Without TF32, whose ten bits would move a score.

    cuDNN is left out altogether. It also chooses its algorithms by the size of the batch, and takes
    longer to plan for a new shape of image than the plain convolutions take to run.
    """
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "ieee"
    try:
        with torch.backends.cudnn.flags(enabled=False):
            yield
    finally:
        products.fp32_precision = before
