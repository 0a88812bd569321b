"""How commands print their answers and errors."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from rdv_torch.text import plain

if TYPE_CHECKING:
    from rdv_torch.desk.commands import Reply

_SECONDS_BETWEEN_LINES = 10


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def tell(*lines: str, document: Any = None) -> None:
    """Print the ``document`` as JSON if there is one, and else the lines."""
    if document is None:
        print("".join(f"{plain(line)}\n" for line in lines), end="", flush=True)
    else:
        print_json(document)


def complain(error: object) -> None:
    print(f"error: {error}", file=sys.stderr)


def answer(reply: "Reply", as_json: bool) -> NoReturn:
    tell(*reply.lines, document=reply.document if as_json else None)
    for error in reply.errors:
        complain(plain(error))
    raise typer.Exit(2 if reply.errors else int(not reply.all_accepted))


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[], None]]:
    """Call what it gives after each row. A terminal gets a bar, and a log a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, last_line = Console(stderr=True), time.monotonic()
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=total)

        def advance() -> None:
            nonlocal last_line
            bar.advance(task)
            if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                print(f"{doing}: {bar.tasks[0].completed:.0f} of {total}", file=sys.stderr)

        yield advance
