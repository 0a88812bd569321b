"""The commands that make, check and learn from collections, and report on runs."""

import sys
from contextlib import nullcontext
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

_DATASET = "A folder of writers, or the name of a benchmark below `$RDV_DATA`."


@app.command()
def fit(
    datasets: Annotated[list[str], typer.Argument(help=_DATASET)],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The model's file. It replaces only an earlier model."),
    ],
    system: Annotated[str, typer.Option(help="Any writer-independent system.")] = "shape_pressure",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change a setting, such as learner=stumps. It may be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a model and its thresholds from collections.

    A system that learns nothing, such as the default, is calibrated on all writers. Any other
    learns from two thirds of them and is calibrated on the rest. If no collection has forgeries,
    other writers' signatures stand in for them, and every verdict says so. `--json` prints the
    `model`, what it was calibrated `against`, and its `rates` by the number of references and by
    collection.

    \b
        rdv fit ours -o ours.safetensors --system shape_ink
    """
    from rdv_torch.experiment.models import fit_and_save

    answer(fit_and_save(datasets, output, system, settings or []), as_json)


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help=_DATASET)],
    model: ModelFile = None,
    references: Annotated[
        int, typer.Option(min=1, help="How many references each writer is given.")
    ] = 5,
    writers: Annotated[
        str, typer.Option(help="Which writers are tested: all, first_half or second_half.")
    ] = "all",
    far: Far = None,
    frr: Frr = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Measure a model's error rates on a collection.

    It counts the very verdicts that `rdv verify` would give. `far` is the percentage of forgeries
    that are accepted, and `frr` that of genuine signatures that are not. `genuine_rejected` and
    `forged_rejected` count outright rejections. Cllr is the cost of the likelihood ratios in bits:
    0 is perfect, and 1 says nothing. `--json` has these under `metrics`, with their `intervals`.

    Files without a signature, and draws of references that the verifier refuses, are left out and
    counted. Pairs are cached, so a second run is quick.

    \b
        rdv evaluate others --model ours.safetensors --references 5
    """
    from rdv_torch.compute.accelerator import accelerator_on, using
    from rdv_torch.experiment import models, terminal
    from rdv_torch.verification.verifier import Limits

    # A terminal gets a bar from the evaluation itself.
    lines_in_a_log = nullcontext() if sys.stderr.isatty() else terminal.activity("Judging")
    with using(accelerator_on(device)), lines_in_a_log:
        results = models.load_and_evaluate(dataset, model, references, writers, Limits(far, frr))
    (print_json if as_json else terminal.show_evaluation)(results)


@app.command()
def synth(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    writers: Annotated[int, typer.Option(help="How many writers to invent.")] = 8,
    genuine: Annotated[int, typer.Option(help="How many genuine signatures each has.")] = 12,
    forged: Annotated[int, typer.Option(help="How many forgeries each has.")] = 6,
    layout: Annotated[
        str,
        typer.Option(
            help="How the files are named: folder, or a benchmark's layout, such as gpds."
        ),
    ] = "folder",
    seed: Annotated[int, typer.Option(help="Another seed gives other writers.")] = 0,
) -> None:
    """Write a collection of invented writers and forgeries.

    \b
        rdv synth ours --writers 9
    """
    from rdv_torch.data import write_collection

    _require_empty(folder)
    with Progress("Drawing"):
        write_collection(folder, writers, genuine, forged, layout, seed)
    print(plain(f"Wrote {writers * (genuine + forged)} images of {writers} writers to {folder}"))


@app.command()
def samples(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write invented documents to try the verifier on.

    The folder gets the references of `alice` and `bob`, single signatures, cheques, a form and a
    specimen card. Its subfolder `desk` has the manifests, mandates and post of one day.

    \b
        rdv samples try
    """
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
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    baseline: Annotated[
        Path | None, typer.Option(help="Compare every other run with the run in this folder.")
    ] = None,
    latex: Annotated[
        Path | None, typer.Option(help="A .tex file for a table of the rates and their intervals.")
    ] = None,
) -> None:
    """Turn runs into one page, and a CSV beside it.

    The page is self-contained, and has the error rates, the curves and the published figures. If
    the CSV exists and is not from an earlier report, nothing is written.

    \b
        rdv report runs/mine --baseline runs/paper -o report.html
    """
    from rdv_torch.experiment.report import write_report
    from rdv_torch.experiment.report.baseline import show_comparisons

    with Progress("Reading the runs"):
        written = write_report(runs, output, baseline, latex)
    if written.baseline:
        show_comparisons(written.baseline, written.comparisons)
    files = ", ".join(str(file) for file in (output, latex) if file)
    print(plain(f"Wrote {files} and {written.table} from {counted(len(written.runs), 'run')}"))
