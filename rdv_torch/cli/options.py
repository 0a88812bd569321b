"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rdv_torch.arguments import parse_box

Documents = Annotated[list[Path], typer.Argument(help="Images, PDFs or folders of them.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ModelFile = Annotated[Path | None, typer.Option(help="From rdv fit. Default: the built-in one.")]
GalleryFile = Annotated[str, typer.Option(help="The gallery's file, or a postgresql:// URL.")]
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
PDF_PASSWORD: dict[str, Any] = {
    "envvar": "RDV_PDF_PASSWORD",
    "help": "Opens locked PDFs. The variable is safer, as other users can see a command line.",
}
Password = Annotated[str | None, typer.Option(**PDF_PASSWORD)]
Encoding = Annotated[str, typer.Option(help="The manifest's, such as cp1252 or utf-16.")]
Device = Annotated[
    str, typer.Option(help="Where the finder and the matching run: auto, cpu, cuda or cuda:N.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="How many processes judge. Default: one for each core.")
]


def parse_crop(crop: str | None) -> list[int] | None:
    return None if crop is None else parse_box("--crop", crop)
