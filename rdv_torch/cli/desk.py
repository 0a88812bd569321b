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
tokens = typer.Typer(help="Who may use the service, and in which role.", no_args_is_help=True)
app.add_typer(tokens, name="token")

CaseId = Annotated[str, typer.Argument(metavar="ID", help="As rdv cases lists it.")]
_PLOT_ENDINGS = (".png", ".svg", ".pdf")


@app.command()
def mandate(
    gallery: GalleryFile,
    account: Annotated[
        str, typer.Argument(help="The account; or alone, a .json file of mandates by account.")
    ],
    rules: Annotated[Path | None, typer.Argument(help="Its mandate, as JSON.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove its mandate.")] = False,
    model: ModelFile = None,
) -> None:
    """Set an account's signing rules, or those of many. With only the account, show them."""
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
    case: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this one whole.")] = None,
    state: Literal["open", "settled"] = "open",
    account: Annotated[str | None, typer.Option(help="Only this account's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many, oldest first.")] = 100,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save that case's pictures in this folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the open cases, or show one."""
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
    decision: Literal["accept", "reject"],
    gallery: GalleryFile,
    note: Annotated[str, typer.Option(help="Why, for the record.")],
) -> None:
    """Decide an open case, in the name of the user who runs this."""
    from rdv_torch.gallery import Gallery
    from rdv_torch.reporting import kept

    with Gallery(gallery) as opened:
        tell(kept.summary(opened.cases.settle(case, decision, note)))


@app.command()
def learn(
    case: CaseId,
    gallery: GalleryFile,
    writer: Annotated[str, typer.Option(help="Whose signature it is.")],
    picture: Annotated[
        int | None, typer.Option(help="Its picture's number, if the writer signed several times.")
    ] = None,
    model: ModelFile = None,
) -> None:
    """Make the signature on an accepted case one of its writer's references."""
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
    days: Annotated[int, typer.Option(help="Of cases that were settled at least this long ago.")],
) -> None:
    """Erase the pictures of old settled cases. Their verdicts and the record stay."""
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened, Progress("Erasing"):
        erased = opened.cases.purge(days)
    tell(f"Erased {counted(erased, 'picture')}.")


@app.command()
def calibrate(
    gallery: GalleryFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Plot them in a new .png, .svg or .pdf.")
    ] = None,
    writers: Annotated[int, typer.Option(min=1, help="How many of the gallery's to draw.")] = 50,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """Tell how many of this desk's genuine signatures each --far would send to a person."""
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
    gallery: Annotated[str | None, typer.Option(help="Or a gallery's file or URL.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new CSV for the gallery's record.")
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="From this day on, in UTC.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Export a gallery's record. Or find a dataset's bad files, duplicates and telltale cues."""
    if dataset and not (gallery or output or since):
        _audit_dataset(dataset, as_json)
    elif gallery and output and not (dataset or as_json):
        _export_record(gallery, output, since)
    else:
        raise InputError("give either a dataset, or --gallery FILE and --output CSV")


def _audit_dataset(dataset: str, as_json: bool) -> None:
    from rdv_torch.data.audit import audit
    from rdv_torch.experiment import terminal
    from rdv_torch.experiment.config import find_source

    with Progress("Auditing"):
        findings = audit(find_source(dataset))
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
    role: Annotated[Literal["app", "clerk", "supervisor", "auditor", "admin"], typer.Option()],
    gallery: GalleryFile,
    _: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Make a token and print it as JSON. It is shown only this once."""
    from rdv_torch.gallery import Gallery

    with Gallery(gallery, create=True) as opened:
        print(json.dumps({"name": name, "role": role, "token": opened.tokens.add(name, role)}))


@tokens.command("list")
def list_tokens(gallery: GalleryFile, as_json: Json = False) -> None:
    """List the names and the roles."""
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened:
        listed = opened.tokens.listed()
    lines = [f"{each['name']}: {each['role']}, since {each['time'][:10]}" for each in listed]
    tell(*lines or ["There are no tokens."], document=listed if as_json else None)


@tokens.command("revoke")
def revoke_token(name: str, gallery: GalleryFile) -> None:
    """Every service refuses this name's token from its next request on."""
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened:
        opened.tokens.revoke(name)
    tell(f"Revoked the token of {name}.")
