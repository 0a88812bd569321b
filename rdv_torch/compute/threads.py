"""A thread pool as wide as torch's, for serial kernels that release the GIL.

Numba's own ``parallel=True`` resets torch's thread count and does not survive a fork.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import TypeVar

import torch

from rdv_torch.compute.accelerator import accelerator_in_use

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHARES_A_THREAD = 16
#: Each holds a page in memory, and more threads would mostly wait for the GIL.
_DOCUMENTS_AT_ONCE = 6


@cache
def _pool(width: int, process: int, name: str = "rdv") -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(width, thread_name_prefix=name)


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map`` on the pool, in order, running only a few items ahead of the consumer.

    ``work`` must not itself wait for the pool.
    """
    width = torch.get_num_threads()
    return _in_order(_pool(width, os.getpid()), 2 * width, work, items)


def map_documents(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map``, but side by side if there is an accelerator to fill. ``work`` may use the pool."""
    if accelerator_in_use() is None:
        return map(work, items)
    pool = _pool(_DOCUMENTS_AT_ONCE, os.getpid(), "rdv-document")
    return _in_order(pool, _DOCUMENTS_AT_ONCE, work, items)


def _in_order(
    pool: ThreadPoolExecutor, ahead: int, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for item in items:
        # The context holds the caller's accelerator.
        pending.append(pool.submit(copy_context().run, work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def split_across_threads(work: Callable[[slice], object], count: int, grain: int) -> None:
    """Call ``work`` on slices that tile ``range(count)``, none under ``grain``.

    Threads take them as they come free, because cores are seldom equally fast.
    """
    width = torch.get_num_threads()
    shares = min(1 + _SHARES_A_THREAD * (width - 1), count // grain)
    if shares <= 1:
        work(slice(0, count))
        return
    edges = (count * share // shares for share in range(shares + 1))
    parts = iter([slice(start, stop) for start, stop in pairwise(edges)])

    def take() -> None:
        for part in parts:
            work(part)

    helpers = [_pool(width, os.getpid()).submit(take) for _ in range(min(width, shares) - 1)]
    take()
    for helper in helpers:
        helper.result()
