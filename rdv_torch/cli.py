"""The ``rdv`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rdv_torch.errors import InputError

app = typer.Typer(
    help="Offline signature verification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DatasetArgument = Annotated[
    str, typer.Argument(help="A folder, or the name of a benchmark below $RDV_DATA.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def _print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


@app.command()
def synth(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    writers: int = 8,
    genuine: int = 12,
    forged: int = 6,
    layout: Annotated[str, typer.Option(help="folder, or a benchmark's, such as gpds.")] = "folder",
    seed: int = 0,
) -> None:
    """Write signatures of invented writers, and forgeries of them."""
    from rdv_torch.data import write_collection

    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder")
    write_collection(folder, writers, genuine, forged, layout, seed)
    print(f"Wrote {writers * (genuine + forged)} images of {writers} writers to {folder}")


@app.command()
def audit(dataset: DatasetArgument, as_json: JsonOption = False) -> None:
    """Find a dataset's bad files and copies, and cues that give its labels away."""
    from rdv_torch.data.audit import audit
    from rdv_torch.experiment import terminal
    from rdv_torch.experiment.config import find_source

    findings = audit(find_source(dataset))
    (_print_json if as_json else terminal.show_audit)(findings)


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(help="Run folders, or folders above them.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("report.html"),
) -> None:
    """Turn runs into one self-contained page, and a CSV beside it."""
    from rdv_torch.experiment.report import write_report

    count, table = write_report(runs, output)
    print(f"Wrote {output} and {table} from {count} run{'s' * (count != 1)}")


def main() -> None:
    """Exits 2 on any error."""
    try:
        app()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
