"""Long work says where it stands, and whoever shows progress listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(activity: str) -> None:
    """Tell the listener, if there is one, what is being done now."""
    if listener := _LISTENER.get():
        listener(activity)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Within the block, each ``report`` goes to ``listener``.

    >>> with listening(print):
    ...     report("image 1 of 2")
    image 1 of 2
    """
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
