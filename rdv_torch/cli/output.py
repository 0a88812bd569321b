"""How commands print their answers and errors."""

import json
import sys
from typing import TYPE_CHECKING, Any

import typer

from rdv_torch.text import plain

if TYPE_CHECKING:
    from rdv_torch.verification.commands import Reply


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def complain(error: object) -> None:
    print(f"error: {error}", file=sys.stderr)


def answer(reply: "Reply", as_json: bool) -> None:
    if as_json:
        print_json(reply.document)
    else:
        print("".join(f"{plain(line)}\n" for line in reply.lines), end="", flush=True)
    for error in reply.errors:
        complain(plain(error))
    raise typer.Exit(2 if reply.errors else int(not reply.all_accepted))
