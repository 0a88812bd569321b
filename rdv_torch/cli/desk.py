"""The commands of a signature desk: mandates, cases, tokens, the record and its own rates."""

import json
from datetime import datetime
from os.path import lexists
from pathlib import Path
from typing import Annotated, Literal

import typer

from rdv_torch.cli.options import GalleryFile, Json, ModelFile
from rdv_torch.cli.output import print_json, tell
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.text import counted

app = typer.Typer()
tokens = typer.Typer(
    help="Manage who may use the service, and in which role.", no_args_is_help=True
)
app.add_typer(tokens, name="token")

CaseId = Annotated[
    str, typer.Argument(metavar="ID", help="The case's id, as `rdv cases` lists it.")
]
_PLOT_ENDINGS = (".png", ".svg", ".pdf")


@app.command()
def mandate(
    gallery: GalleryFile,
    account: Annotated[
        str,
        typer.Argument(help="The account's name, or a .json file with a mandate for each account."),
    ],
    rules: Annotated[
        Path | None, typer.Argument(help="A JSON file with the account's mandate.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the account's mandate.")] = False,
    model: ModelFile = None,
) -> None:
    """Set, show or remove an account's signing rules.

    A new mandate takes the place of any that the account has. Every signatory must be enrolled. A
    file of many mandates is set whole or not at all. With only an account, it prints the mandate.

    \b
        rdv mandate 0042 rules.json --gallery desk.db
        rdv mandate mandates.json --gallery desk.db
        rdv mandate 0042 --gallery desk.db
    """
    from rdv_torch.gallery import Gallery, Registry
    from rdv_torch.verification import Verifier
    from rdv_torch.verification.mandates import read_mandates

    is_bulk = rules is None and account.lower().endswith(".json")
    if remove and (rules or is_bulk):
        raise InputError("--remove takes an account, and no file")
    with Gallery(gallery) as opened:
        if remove:
            opened.accounts.remove(account)
            tell(f"Removed the mandate of {account}.")
        elif rules or is_bulk:
            mandates = read_mandates(
                (rules or Path(account)).read_bytes(), None if is_bulk else account
            )
            Registry(opened, Verifier.load(model)).set_mandates(mandates)
            tell(f"Set the mandate of {counted(len(mandates), 'account') if is_bulk else account}.")
        else:
            print_json(opened.accounts.mandate(account).as_json())


@app.command()
def cases(
    gallery: GalleryFile,
    case: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show all that is kept of this case.")
    ] = None,
    state: Annotated[
        Literal["open", "settled"], typer.Option(help="Which cases to list.")
    ] = "open",
    account: Annotated[str | None, typer.Option(help="List only this account's cases.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=10**6, help="How many cases to list, oldest first.")
    ] = 100,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the one case's pictures in this folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the open cases, or show one.

    `--json` prints a list of summaries, or the one case, with the keys that the HTTP API gives.

    \b
        rdv cases --gallery desk.db
        rdv cases 1003 --gallery desk.db -o pictures
    """
    from rdv_torch.gallery import Gallery
    from rdv_torch.gallery.cases import Filter
    from rdv_torch.reporting import kept

    if output and not case:
        raise InputError("--output saves the pictures of one case; give its id too")
    with Gallery(gallery) as opened:
        if case:
            shown = opened.cases.get(case)
            lines = kept.whole(shown) + (
                kept.save_pictures(opened, shown, output) if output else []
            )
            tell(*lines, document=shown if as_json else None)
            return
        listed = opened.cases.page(Filter(state, account), limit=limit + 1)
    lines = [*map(kept.summary, listed[:limit])] or [f"No case is {state}."]
    lines += ["There are more; --limit lists them."] if len(listed) > limit else []
    tell(*lines, document=listed[:limit] if as_json else None)


@app.command()
def settle(
    case: CaseId,
    decision: Annotated[Literal["accept", "reject"], typer.Argument(help="Your decision.")],
    gallery: GalleryFile,
    note: Annotated[str, typer.Option(help="Why you decide so, for the record.")],
) -> None:
    """Accept or reject an open case.

    The record names the user who runs the command. If the mandate asks for a second person, the
    case stays open until another person has accepted it too. One person may reject it alone.

    \b
        rdv settle 1003 accept --note "Ann confirmed it by telephone." --gallery desk.db
    """
    from rdv_torch.gallery import Gallery
    from rdv_torch.reporting import kept

    with Gallery(gallery) as opened:
        tell(kept.summary(opened.cases.settle(case, decision, note)))


@app.command()
def learn(
    case: CaseId,
    gallery: GalleryFile,
    writer: Annotated[str, typer.Option(help="The writer whose signature it is.")],
    picture: Annotated[
        int | None,
        typer.Option(
            help="The number of the signature's picture, if the writer signed several times."
        ),
    ] = None,
    model: ModelFile = None,
) -> None:
    """Make an accepted case's signature a reference.

    Once the writer has ten references, the oldest gives way. A signature that repeats a reference,
    or is too unlike the others to be used with them, is refused.

    \b
        rdv learn 1003 --writer ben --gallery desk.db
    """
    from rdv_torch.desk import cases
    from rdv_torch.desk.desk import Desk, Setup

    desk = Desk(Setup(gallery, model))
    with desk.gallery, Progress("Learning"):
        learned = cases.learn(desk.registry, case, writer, picture)
    tell(f"{learned['writer']} now has {counted(learned['references'], 'reference')}.")
    if learned["replaced"]:
        tell(f"The oldest, {learned['replaced']}, gave way.")


@app.command()
def purge(
    gallery: GalleryFile,
    days: Annotated[
        int, typer.Option(help="Purge the cases that were settled at least this many days ago.")
    ],
) -> None:
    """Erase the pictures of old settled cases.

    Their verdicts, their notes and the record stay. A signature whose picture is gone can no longer
    be recognised as reused.

    \b
        rdv purge --days 90 --gallery desk.db
    """
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened, Progress("Erasing"):
        erased = opened.cases.purge(days)
    tell(f"Erased {counted(erased, 'picture')}.")


@app.command()
def calibrate(
    gallery: GalleryFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Plot the rates in a new .png, .svg or .pdf."),
    ] = None,
    writers: Annotated[
        int, typer.Option(min=1, help="How many of the gallery's writers to draw.")
    ] = 50,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """Measure what each `--far` would cost this desk.

    For several limits, it gives the share of genuine signatures whose score is too low to be
    accepted. Doubts other than the score are not counted, and nothing is changed.

    One source is the gallery: up to five references of each drawn writer are each questioned
    against that writer's others. Specimens from one sitting are more alike than daily signatures,
    so this flatters. The other source is the latest 5,000 signatures on cases whose outcome is
    `accept`, if the present version of the model judged them. Open cases are not counted, so settle
    them first.

    The 95% intervals come from resampling writers, and are never narrower than Wilson's. A desk has
    no skilled forgeries, so each limit keeps the meaning that it has on the model's own
    collections.

    \b
        rdv calibrate --gallery desk.db -o rates.png
    """
    from rdv_torch.desk import rates
    from rdv_torch.desk.desk import Desk, Setup

    if output and (output.suffix.lower() not in _PLOT_ENDINGS or lexists(output)):
        raise InputError(f"the plot needs a new file that ends in {', '.join(_PLOT_ENDINGS)}")
    desk = Desk(Setup(gallery, model))
    with desk.gallery, Progress("Measuring"):
        measured = rates.own_rates(desk, writers)
    lines = rates.in_words(measured)
    if output:
        rates.plot(measured, output)
        lines.append(f"The plot is in {output}")
    tell(*lines, document=measured if as_json else None)


@app.command()
def audit(
    dataset: Annotated[
        str | None, typer.Argument(help="A folder of signatures, or a benchmark's name.")
    ] = None,
    gallery: Annotated[
        str | None,
        typer.Option(help="In place of a dataset: the gallery whose record is exported."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new CSV for the gallery's record.")
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Export the record from this day on, in UTC.",
        ),
    ] = None,
    pens: Annotated[
        Literal["original", "varied"],
        typer.Option(help="With varied, each of the dataset's images is redrawn with its own pen."),
    ] = "original",
    as_json: Json = False,
) -> None:
    """Export a gallery's record, or check a dataset.

    With `--gallery` and `--output`, it writes the record as a CSV. With a dataset, it lists the
    unusable files and the duplicates, and measures how well cues other than handwriting tell
    genuine signatures from forgeries. `--json` is for a dataset, and has those findings in full
    under `unreadable`, `copies` and `leaks`.

    \b
        rdv audit --gallery desk.db -o record.csv --since 2027-03-01
        rdv audit cedar
    """
    if dataset and not (gallery or output or since):
        _audit_dataset(dataset, pens, as_json)
    elif gallery and output and not (dataset or as_json or pens == "varied"):
        _export_record(gallery, output, since)
    else:
        raise InputError("give either a dataset, or --gallery FILE and --output CSV")


def _audit_dataset(dataset: str, pens: Literal["original", "varied"], as_json: bool) -> None:
    from rdv_torch.data.audit import audit
    from rdv_torch.experiment import terminal
    from rdv_torch.experiment.config import find_source

    with Progress("Auditing"):
        findings = audit(find_source(dataset), pens)
    (print_json if as_json else terminal.show_audit)(findings)


def _export_record(gallery: str, output: Path, since: datetime | None) -> None:
    from rdv_torch.batch import checksums
    from rdv_torch.batch.export import record_as_csv
    from rdv_torch.gallery import Gallery
    from rdv_torch.gallery.record import Search
    from rdv_torch.storage import replacing_privately

    checksums.require_unedited(output)
    with Gallery(gallery) as opened, replacing_privately(output) as draft, Progress("Exporting"):
        with draft.open("wb") as file:
            file.writelines(
                record_as_csv(opened.record, Search(since=since.date() if since else None))
            )
        checksums.record(draft, output)
    tell(f"The record is in {output}")


@tokens.command("add")
def add_token(
    name: Annotated[str, typer.Argument(help="The person or the program, as the record shows it.")],
    role: Annotated[
        Literal["app", "clerk", "supervisor", "auditor", "admin"],
        typer.Option(help="What the token may do in the HTTP API and on the page."),
    ],
    gallery: GalleryFile,
    _: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Make a token for a person or a program.

    It prints the `name`, the `role` and the `token` as JSON. Only a hash is stored, so the token is
    shown only this once. Give each person one name, because a second person is told from the first
    by name alone.

    \b
        rdv token add lee --role clerk --gallery desk.db
    """
    from rdv_torch.gallery import Gallery

    with Gallery(gallery, create=True) as opened:
        print(json.dumps({"name": name, "role": role, "token": opened.tokens.add(name, role)}))


@tokens.command("list")
def list_tokens(gallery: GalleryFile, as_json: Json = False) -> None:
    """List the names and the roles of the tokens.

    \b
        rdv token list --gallery desk.db
    """
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened:
        listed = opened.tokens.listed()
    lines = [f"{each['name']}: {each['role']}, since {each['time'][:10]}" for each in listed]
    tell(*lines or ["There are no tokens."], document=listed if as_json else None)


@tokens.command("revoke")
def revoke_token(
    name: Annotated[str, typer.Argument(help="The name of the token's holder.")],
    gallery: GalleryFile,
) -> None:
    """Revoke a token.

    Every service refuses it from its next request on.

    \b
        rdv token revoke lee --gallery desk.db
    """
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened:
        opened.tokens.revoke(name)
    tell(f"Revoked the token of {name}.")
