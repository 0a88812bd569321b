"""The commands that make, check and learn from collections, and report on runs."""

from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.cli.options import (
    Device,
    Far,
    Frr,
    Json,
    ModelFile,
)
from rdv_torch.cli.output import answer, print_json
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.text import counted, plain

app = typer.Typer()

_DATASET = "A folder of writers, or the name of a benchmark below $RDV_DATA."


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

    answer(fit_and_save(datasets, output, system, settings or []), as_json)


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help=_DATASET)],
    model: ModelFile = None,
    references: Annotated[int, typer.Option(min=1)] = 5,
    writers: Annotated[str, typer.Option(help="all, first_half or second_half.")] = "all",
    far: Far = None,
    frr: Frr = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Measure a model's error rates on a collection."""
    from rdv_torch.compute.accelerator import accelerator_on, using
    from rdv_torch.experiment import models, terminal
    from rdv_torch.verification.verifier import Limits

    with using(accelerator_on(device)):
        results = models.load_and_evaluate(dataset, model, references, writers, Limits(far, frr))
    (print_json if as_json else terminal.show_evaluation)(results)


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
    with Progress("Drawing"):
        write_collection(folder, writers, genuine, forged, layout, seed)
    print(plain(f"Wrote {writers * (genuine + forged)} images of {writers} writers to {folder}"))


@app.command()
def samples(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write a few invented signatures and documents to try the verifier on."""
    from rdv_torch.data.synthetic import write_samples
    from rdv_torch.synthesis.desk import write_desk

    _require_empty(folder)
    with Progress("Drawing"):
        write_samples(folder)
        write_desk(folder / "desk")
    print(plain(f"Next: rdv verify {folder / 'cheque.jpg'} --references {folder / 'alice'}"))


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder")


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(help="Run folders, or folders above them.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("report.html"),
    baseline: Annotated[
        Path | None, typer.Option(help="One run's folder: set every other run against it.")
    ] = None,
) -> None:
    """Turn runs into one self-contained page, and a CSV beside it."""
    from rdv_torch.experiment.report import write_report
    from rdv_torch.experiment.report.baseline import show_comparisons

    with Progress("Reading the runs"):
        written = write_report(runs, output, baseline)
    if written.baseline:
        show_comparisons(written.baseline, written.comparisons)
    print(plain(f"Wrote {output} and {written.table} from {counted(len(written.runs), 'run')}"))
