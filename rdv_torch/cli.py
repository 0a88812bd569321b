"""The ``rdv`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import json
import sys
import traceback
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rdv_torch.arguments import require_one_value
from rdv_torch.errors import InputError
from rdv_torch.text import counted, escape_unprintable, plain

if TYPE_CHECKING:
    from rdv_torch.verification.commands import Reply

app = typer.Typer(
    help="Offline signature verification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_DATASET = "A folder of writers, or the name of a benchmark below $RDV_DATA."

Documents = Annotated[list[Path], typer.Argument(help="Images, PDFs or folders of them.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ModelFile = Annotated[Path | None, typer.Option(help="From rdv fit. Default: the built-in one.")]
GalleryFile = Annotated[Path, typer.Option(help="The gallery's file.")]
Far = Annotated[float | None, typer.Option(help="Accept at most this percentage of forgeries.")]
Frr = Annotated[
    float | None, typer.Option(help="Reject at most this percentage of genuine signatures.")
]
TwoForms = Annotated[bool, typer.Option("--two-forms", help="The person signs in two ways.")]
Page = Annotated[int | None, typer.Option(help="Only this page of a TIFF or PDF, counted from 1.")]
Crop = Annotated[
    str | None,
    typer.Option(
        metavar="LEFT,TOP,RIGHT,BOTTOM", help="Only this field. A PDF has 300 pixels an inch."
    ),
]


def _box(crop: str | None) -> list[int] | None:
    parts = [part.strip() for part in (crop or "").split(",")]
    if crop is not None and (len(parts) != 4 or not all(part.isdecimal() for part in parts)):
        raise InputError(f"--crop takes four whole numbers, LEFT,TOP,RIGHT,BOTTOM, not {crop}")
    return None if crop is None else [int(part) for part in parts]


def _print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def _complain(error: object) -> None:
    print(f"error: {error}", file=sys.stderr)


def _answer(reply: "Reply", as_json: bool) -> None:
    if as_json:
        _print_json(reply.document)
    else:
        print("".join(f"{plain(line)}\n" for line in reply.lines), end="", flush=True)
    for error in reply.errors:
        _complain(plain(error))
    raise typer.Exit(2 if reply.errors else int(not reply.all_accepted))


class _VerifyCommand(TyperCommand):
    """It sees its words after any expansion of patterns, by a shell or by the parser."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = list(args)
        return super().parse_args(ctx, args)


@app.command(cls=_VerifyCommand)
def verify(
    context: typer.Context,
    files: Documents,
    references: Annotated[
        list[Path] | None, typer.Option(help="A folder of genuine signatures, or one; repeatable.")
    ] = None,
    gallery: Annotated[Path | None, typer.Option(help="Or a gallery, with --writer.")] = None,
    writer: str | None = None,
    two_forms: TwoForms = False,
    report: Annotated[Path | None, typer.Option(help="Write the evidence as an HTML page.")] = None,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Did a person sign these? Exits 0 if all are accepted, 1 if not, 2 on an error."""
    from rdv_torch.verification import Verifier, commands, verdicts

    try:
        require_one_value("--references", context.meta["words"], files[0])
        if (references and (gallery or writer)) or not (references or (gallery and writer)):
            raise InputError("give either --references DIR, or --gallery FILE and --writer NAME")
        if two_forms and gallery:
            raise InputError("a gallery knows who has two forms; give --two-forms to rdv enroll")
        known = (gallery, writer) if gallery and writer else commands.Files(references or [])
        questions, limits = commands.Files(files, page, _box(crop)), commands.Limits(far, frr)
        reply = commands.verify(Verifier.load(model), questions, known, limits, report, two_forms)
    except (InputError, OSError) as error:
        rows = [verdicts.unjudged(str(file), InputError(error)) for file in files]
        reply = commands.Reply(rows, [], [str(error)])
    _answer(reply, as_json)


@app.command()
def find(
    files: Documents,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save each one's clean ink in this folder."),
    ] = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """List the signatures on each page."""
    from rdv_torch.verification import commands

    _answer(commands.find(commands.Files(files, page, _box(crop)), output), as_json)


@app.command()
def enroll(
    name: str,
    files: Documents,
    gallery: GalleryFile,
    two_forms: TwoForms = False,
    model: ModelFile = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Add a person's genuine signatures to a gallery."""
    from rdv_torch.verification import Verifier, commands

    references = commands.Files(files, page, _box(crop))
    _answer(commands.enroll(Verifier.load(model), gallery, name, references, two_forms), as_json)


@app.command()
def identify(
    file: Path,
    gallery: GalleryFile,
    top: Annotated[int, typer.Option(min=1, max=20, help="How many writers to list.")] = 5,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Rank a gallery's writers for one document."""
    from rdv_torch.verification import Scan, Verifier, commands

    scan, limits = Scan.open(file, page, _box(crop)), commands.Limits(far, frr)
    _answer(commands.identify(Verifier.load(model), gallery, scan, limits, top), as_json)


@app.command()
def writers(gallery: GalleryFile, as_json: Json = False) -> None:
    """List a gallery's writers."""
    from rdv_torch.verification import Gallery, commands

    with Gallery(gallery) as opened:
        counts = opened.writers()
    lines = [f"{name}: {counted(count, 'reference')}" for name, count in counts.items()]
    document = [{"writer": name, "references": count} for name, count in counts.items()]
    _answer(commands.Reply(document, lines or [f"{gallery} holds no writers."]), as_json)


@app.command()
def remove(name: str, gallery: GalleryFile) -> None:
    """Erase a writer's images and descriptors from a gallery."""
    from rdv_torch.verification import Gallery

    with Gallery(gallery) as opened:
        opened.remove(name)
    print(plain(f"Erased {name} from {gallery}."))


@app.command()
def fit(
    datasets: Annotated[list[str], typer.Argument(help=_DATASET)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's file.")],
    system: Annotated[str, typer.Option(help="Any writer-independent system.")] = "shape_pressure",
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="Such as learner=stumps; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a model and its thresholds from your own collections."""
    from rdv_torch.experiment.models import fit_and_save

    _answer(fit_and_save(datasets, output, system, settings or []), as_json)


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help=_DATASET)],
    model: ModelFile = None,
    references: Annotated[int, typer.Option(min=1)] = 5,
    writers: Annotated[str, typer.Option(help="all, first_half or second_half.")] = "all",
    far: Far = None,
    frr: Frr = None,
    as_json: Json = False,
) -> None:
    """Measure a model's error rates on a collection."""
    from rdv_torch.experiment import models, terminal
    from rdv_torch.verification.commands import Limits

    results = models.load_and_evaluate(dataset, model, references, writers, Limits(far, frr))
    (_print_json if as_json else terminal.show_evaluation)(results)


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

    _require_empty(folder)
    write_collection(folder, writers, genuine, forged, layout, seed)
    print(plain(f"Wrote {writers * (genuine + forged)} images of {writers} writers to {folder}"))


@app.command()
def samples(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write a few invented signatures and documents to try the verifier on."""
    from rdv_torch.data.synthetic import write_samples

    _require_empty(folder)
    write_samples(folder)
    print(plain(f"Next: rdv verify {folder / 'cheque.jpg'} --references {folder / 'alice'}"))


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder")


@app.command()
def audit(dataset: Annotated[str, typer.Argument(help=_DATASET)], as_json: Json = False) -> None:
    """Find a dataset's bad files and duplicates, and cues that give its labels away."""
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
    print(plain(f"Wrote {output} and {table} from {counted(count, 'run')}"))


def main() -> None:
    """Exits 2 on any error, because 1 means that a signature was not accepted."""
    # Pillow warns of images that are then refused with a better message.
    warnings.filterwarnings("ignore", module="PIL")
    escape_unprintable()
    try:
        app()
    except Exception as error:
        if isinstance(error, InputError | OSError):
            _complain("\n  ".join(map(plain, str(error).split("\n  "))))
        else:
            traceback.print_exc()
        if "--json" in sys.argv:
            _print_json({"error": str(error)})
        sys.exit(2)


if __name__ == "__main__":
    main()
