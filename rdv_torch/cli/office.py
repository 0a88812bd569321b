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
        Path | None,
        typer.Option(
            help="Write an index of the rows that were not accepted, and their reports, here."
        ),
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep each row as a case in the gallery.")
    ] = False,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Judge on a Ray cluster's CPUs, such as ray://head:10001."
        ),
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
    """Judge each row of a manifest.

    The result has the manifest's rows, each with its verdict. It never replaces a file that
    somebody has edited. After an interruption, the same command goes on where it stopped.

    The exit status is 0 if every row is accepted, 1 if any is not, and 2 if no result could be
    written. `--json` prints the counts.

    \b
        rdv batch day.csv --gallery desk.db -o decisions.csv --report review --keep
    """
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
    host: Annotated[
        str,
        typer.Option(
            help="The address to listen on. For any other, put a proxy with HTTPS in front."
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = 8000,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    workers: Workers = None,
    device: Device = "cpu",
    max_megabytes: Annotated[
        int, typer.Option(min=1, max=400, help="The largest request that is taken.")
    ] = 32,
    max_pages: Annotated[
        int,
        typer.Option(
            min=1, help="The most pages to search in a request. One file may never have over 200."
        ),
    ] = 30,
    queue: Annotated[
        int,
        typer.Option(
            min=1, help="How many uploads are held for each worker. Further ones are refused."
        ),
    ] = 8,
    proxies: Annotated[
        list[str] | None,
        typer.Option(
            "--proxy",
            metavar="IP",
            help="Believe X-Forwarded-For from this address. It may be repeated.",
        ),
    ] = None,
) -> None:
    """Serve the HTTP API and the page.

    It needs the extra `serve`, and makes the gallery if there is none. The administrator's token is
    `$RDV_TOKEN`. Without that, a new one is made at each start and printed in the page's link. When
    the service is stopped, it takes up to 30 seconds to answer the requests that it holds.

    \b
        rdv serve --gallery people.db --port 8000
    """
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
