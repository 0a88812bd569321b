"""The ``rdv`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import sys
import traceback
import warnings

import typer

from rdv_torch.cli import gallery, office, research, vault, verifying
from rdv_torch.cli.output import complain, print_json
from rdv_torch.errors import InputError
from rdv_torch.text import escape_unprintable, plain

app = typer.Typer(
    help="Offline signature verification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(verifying.app)
app.add_typer(gallery.app)
app.add_typer(office.app)
app.add_typer(vault.app)
app.add_typer(research.app)


def main() -> None:
    """Exits 2 on any error, because 1 means that a signature was not accepted."""
    # Pillow warns of images that are then refused with a better message.
    warnings.filterwarnings("ignore", module="PIL")
    escape_unprintable()
    try:
        app()
    except Exception as error:
        if isinstance(error, InputError | OSError):
            complain("\n  ".join(map(plain, str(error).split("\n  "))))
        else:
            traceback.print_exc()
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(2)
