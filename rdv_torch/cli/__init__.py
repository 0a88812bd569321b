"""The ``rdv`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import sys
import traceback
import warnings
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperGroup

from rdv_torch.cli import desk, gallery, office, research, vault, verifying
from rdv_torch.cli.output import complain, print_json
from rdv_torch.cli.stopping import stopping_on_signals
from rdv_torch.errors import InputError
from rdv_torch.text import escape_unprintable, plain


class _Commands(TyperGroup):
    """Typer exits 1 on an early end of file or a closed pipe, so those are hidden from it."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:
            raise OSError("a pipe was closed before the answer was written") from error
        except (EOFError, typer.Abort) as error:
            raise RuntimeError("an input ended early") from error


app = typer.Typer(
    cls=_Commands,
    help="Offline signature verification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(verifying.app)
app.add_typer(gallery.app)
app.add_typer(office.app)
app.add_typer(desk.app)
app.add_typer(vault.app)
app.add_typer(research.app)


def main() -> None:
    """Exits 2 on any error, because 1 means that a signature was not accepted."""
    # Pillow warns of images that are then refused with a better message.
    warnings.filterwarnings("ignore", module="PIL")
    # openpyxl warns of styles and extensions that it would lose, but no workbook is saved again.
    warnings.filterwarnings("ignore", module="openpyxl")
    escape_unprintable()
    try:
        with stopping_on_signals():
            app()
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        with suppress(OSError):  # The output may be what failed.
            _report(error)
        sys.exit(2)


def _report(error: BaseException) -> None:
    if isinstance(error, InputError | OSError):
        complain("\n  ".join(map(plain, str(error).split("\n  "))))
    else:
        traceback.print_exception(error)
    if "--json" in sys.argv:
        print_json({"error": str(error)})
