"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.arguments import parse_box

Documents = Annotated[
    list[Path],
    typer.Argument(help="Images, PDFs or folders. A folder stands for every file below it."),
]
Writer = Annotated[str, typer.Argument(help="The writer's name in the gallery.")]
Json = Annotated[bool, typer.Option("--json", help="Print the answer as one JSON document.")]
ModelFile = Annotated[
    Path | None, typer.Option(help="A model that `rdv fit` made, in place of the built-in one.")
]
GalleryFile = Annotated[str, typer.Option(help="The gallery's file, or a postgresql:// URL.")]
Far = Annotated[
    float | None,
    typer.Option(
        help="Accept at most this percentage of forgeries. Without it, the limit is 3, and an "
        "acceptance also needs moderate evidence."
    ),
]
Frr = Annotated[
    float | None,
    typer.Option(
        help="Reject at most this percentage of genuine signatures. Without it, the limit is 3, "
        "and a rejection also needs moderate evidence."
    ),
]
TwoForms = Annotated[
    bool,
    typer.Option(
        "--two-forms", help="The person has two forms of signature. Each needs two references."
    ),
]
Page = Annotated[
    int | None, typer.Option(help="Search only this page of a TIFF or PDF, counted from 1.")
]
Crop = Annotated[
    str | None,
    typer.Option(
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        help="Search only this field, in pixels of the upright image. A PDF has 300 to the inch.",
    ),
]
Password = Annotated[
    str | None,
    typer.Option(
        envvar="RDV_PDF_PASSWORD",
        help="The password of locked PDFs. The variable is safer, as other users can see a "
        "command line.",
    ),
]
Encoding = Annotated[
    str,
    typer.Option(
        help="The encoding of a CSV manifest, such as cp1252 for Excel's plain CSV, or utf-16."
    ),
]
Device = Annotated[
    str,
    typer.Option(
        help="Where the finder and the matching run: cpu, cuda, cuda:N, or auto for a GPU if "
        "there is one. A GPU pays only for many documents."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="How many processes judge. Without it, there is one for each core."),
]


def parse_crop(crop: str | None) -> list[int] | None:
    return None if crop is None else parse_box("--crop", crop)
