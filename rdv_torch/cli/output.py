"""How commands print their answers and errors."""

import json
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from rdv_torch.text import plain

if TYPE_CHECKING:
    from rdv_torch.desk.commands import Reply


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
