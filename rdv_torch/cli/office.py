"""The commands for a day's work: a batch of documents, and a service."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.cli.options import (
    Device,
    Encoding,
    Far,
    Frr,
    GalleryFile,
    Json,
    ModelFile,
    Password,
    Workers,
)
from rdv_torch.cli.output import answer
from rdv_torch.cli.progress import Progress
from rdv_torch.cli.stopping import never_cut_short
from rdv_torch.errors import InputError

app = typer.Typer()

_SERVE_EXTRA = ("fastapi", "prometheus_client", "python_multipart", "uvicorn")


@app.command()
def batch(
    manifest: Annotated[
        Path, typer.Argument(help="A CSV or .xlsx with the columns file, and writer or account.")
    ],
    gallery: GalleryFile,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="The decisions: a CSV, or a workbook if it ends in .xlsx."
        ),
    ],
    report: Annotated[
        Path | None, typer.Option(help="A folder for the cases to review, with their evidence.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Keep each row as a case.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Judge on Ray, such as ray://head:10001.")
    ] = None,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    workers: Workers = None,
    device: Device = "cpu",
    encoding: Encoding = "utf-8",
    password: Password = None,
    as_json: Json = False,
) -> None:
    """Judge each row of a manifest. Exits 0 if all are accepted, 1 if not, 2 with no result."""
    from rdv_torch.batch import Manifest, judge_all
    from rdv_torch.desk.cluster import Cluster
    from rdv_torch.desk.desk import Setup
    from rdv_torch.desk.pool import Pool
    from rdv_torch.verification.verifier import Limits

    rows = Manifest(manifest, encoding, password)
    setup = Setup(gallery, model, Limits(far, frr), device)
    with (
        Cluster(setup, cluster, workers) if cluster else Pool(setup, workers) as pool,
        Progress("Judging", rows.count) as progress,
    ):
        reply = judge_all(rows, pool, output, report, progress.advance, keep)
    answer(reply, as_json)


@app.command()
def serve(
    gallery: GalleryFile,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    workers: Workers = None,
    device: Device = "cpu",
    max_megabytes: Annotated[int, typer.Option(min=1, max=400, help="For one request.")] = 32,
    max_pages: Annotated[
        int, typer.Option(min=1, help="For one request. One file never has more than 200.")
    ] = 30,
    queue: Annotated[
        int, typer.Option(min=1, help="How many uploads each worker may have in hand.")
    ] = 8,
    proxies: Annotated[
        list[str] | None,
        typer.Option(
            "--proxy", metavar="IP", help="Believe X-Forwarded-For from this address; repeatable."
        ),
    ] = None,
) -> None:
    """Serve the API and the page. The administrator's token is $RDV_TOKEN, or a new one."""
    if not all(map(find_spec, _SERVE_EXTRA)):
        raise InputError('rdv serve needs the extra `serve`: pip install ".[serve]"')
    from rdv_torch import service
    from rdv_torch.desk.desk import Setup
    from rdv_torch.verification.verifier import Limits

    setup = Setup(gallery, model, Limits(far, frr), device)
    capacity = service.Capacity(max_megabytes, max_pages, queue)
    never_cut_short()
    service.serve(
        setup, capacity, (host, port), os.environ.get("RDV_TOKEN"), workers, proxies or ()
    )
