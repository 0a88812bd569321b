"""The ``rdv`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import json
import sys
import traceback
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rdv_torch.errors import InputError, failure
from rdv_torch.text import counted, plain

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

Scans = Annotated[list[Path], typer.Argument(help="Images or folders, one signature an image.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ModelFile = Annotated[Path | None, typer.Option(help="From rdv fit. Default: the built-in shape.")]
GalleryFile = Annotated[Path, typer.Option(help="The gallery's file.")]
Far = Annotated[float | None, typer.Option(help="Accept at most this percentage of forgeries.")]
Page = Annotated[int | None, typer.Option(help="The page of a TIFF or PDF, counted from 1.")]
Crop = Annotated[
    str | None,
    typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="In pixels; a PDF has 300 to the inch."),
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
    raise typer.Exit(2 if reply.errors else int(reply.rejected))


@app.command()
def verify(
    files: Scans,
    references: Annotated[
        list[Path] | None, typer.Option(help="A folder of genuine signatures, or one; repeatable.")
    ] = None,
    gallery: Annotated[Path | None, typer.Option(help="Or a gallery, with --writer.")] = None,
    writer: str | None = None,
    report: Annotated[Path | None, typer.Option(help="Write the evidence as an HTML page.")] = None,
    model: ModelFile = None,
    far: Far = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Are these a person's signatures? Exits 0 if all are accepted, 1 if not, 2 on an error."""
    from rdv_torch.verification import Verifier, commands

    try:
        _require_one_value(sys.argv)
        if (references and (gallery or writer)) or not (references or (gallery and writer)):
            raise InputError("give either --references DIR, or --gallery FILE and --writer NAME")
        known = (gallery, writer) if gallery and writer else commands.Files(references or [])
        questions = commands.Files(files, page, _box(crop))
        reply = commands.verify(Verifier.load(model), questions, known, far, report)
    except (InputError, OSError) as error:
        rows = [failure(str(file), str(error)) for file in files]
        reply = commands.Reply(rows, [], [error])
    _answer(reply, as_json)


@app.command()
def enroll(
    name: str,
    files: Scans,
    gallery: GalleryFile,
    model: ModelFile = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Add a person's genuine signatures to a gallery."""
    from rdv_torch.verification import Verifier, commands

    references = commands.Files(files, page, _box(crop))
    _answer(commands.enroll(Verifier.load(model), gallery, name, references), as_json)


@app.command()
def identify(
    file: Path,
    gallery: GalleryFile,
    top: Annotated[int, typer.Option(min=1, max=20, help="How many writers to list.")] = 5,
    model: ModelFile = None,
    far: Far = None,
    page: Page = None,
    crop: Crop = None,
    as_json: Json = False,
) -> None:
    """Rank a gallery's writers for one signature."""
    from rdv_torch.verification import Scan, Verifier, commands

    scan = Scan.open(file, page, _box(crop))
    _answer(commands.identify(Verifier.load(model), gallery, scan, far, top), as_json)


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
    system: Annotated[str, typer.Option(help="Any writer-independent system.")] = "shape",
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="Such as learner=stumps; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a model and its threshold from your own collections."""
    from rdv_torch.experiment.models import fit_and_save

    _answer(fit_and_save(datasets, output, system, settings or []), as_json)


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help=_DATASET)],
    model: ModelFile = None,
    references: Annotated[int, typer.Option(min=1)] = 5,
    writers: Annotated[str, typer.Option(help="all, first_half or second_half.")] = "all",
    far: Far = None,
    as_json: Json = False,
) -> None:
    """Measure a model's error rates on a collection."""
    from rdv_torch.experiment import models, terminal

    results = models.load_and_evaluate(dataset, model, references, writers, far)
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
    """Write a few invented signatures to try the verifier on."""
    from rdv_torch.data.synthetic import write_samples

    _require_empty(folder)
    write_samples(folder)
    print(plain(f"Next: rdv verify {folder / 'genuine.png'} --references {folder / 'alice'}"))


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder")


@app.command()
def audit(dataset: Annotated[str, typer.Argument(help=_DATASET)], as_json: Json = False) -> None:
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
    print(plain(f"Wrote {output} and {table} from {counted(count, 'run')}"))


def _require_one_value(words: list[str]) -> None:
    """``--references alice/*.png`` would give one reference, and question the others."""
    for option, value, following in zip(words, words[1:], words[2:], strict=False):
        if option == "--references" and Path(value).is_file() and Path(following).is_file():
            raise InputError(
                "--references takes one folder or one file: repeat it for each file, and name the "
                "questions before it"
            )


def main() -> None:
    """Exits 2 on any error, because 1 means a rejection."""
    # Pillow warns of images that are then refused with a better message.
    warnings.filterwarnings("ignore", module="PIL")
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
