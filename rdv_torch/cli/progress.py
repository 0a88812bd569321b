"""Showing on the standard error that a command is at work, and how far it has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    import rich.progress

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """A terminal gets a bar that vanishes at the end, and a log gets a line now and then.

    Args:
        doing: What the command is at.
        total: How many steps that takes. While it is unknown, the bar only shows the time.
    """

    def __init__(self, doing: str, total: int | None = None) -> None:
        self._doing, self._total, self._done = doing, total, 0
        self._last_line = time.monotonic()
        self._bar = _new_bar() if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.add_task(self._doing, total=self._total)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def over(self, doing: str, items: Sequence[Item]) -> Iterator[Item]:
        """The ``items``, as the steps of what is done from now on."""
        self._doing, self._total, self._done = doing, len(items), 0
        if self._bar:
            self._bar.reset(self._bar.task_ids[0], total=len(items), description=doing)
        for item in items:
            yield item
            self.advance()

    def advance(self) -> None:
        self._done += 1
        is_due = time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])
        elif is_due and self._done != self._total:
            self._last_line = time.monotonic()
            print(f"{self._doing}: {self._done} of {self._total}", file=sys.stderr)


def _new_bar() -> "rich.progress.Progress":
    from rich import progress  # which a script that calls ``rdv`` need not wait for
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed} of {task.total}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
