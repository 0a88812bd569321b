"""The commands that keep a gallery."""

from os.path import isfile
from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.cli.options import (
    Crop,
    Encoding,
    GalleryFile,
    Json,
    ModelFile,
    Page,
    Password,
    TwoForms,
    parse_crop,
)
from rdv_torch.cli.output import answer, tell
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.text import counted, plain

app = typer.Typer()


@app.command()
def enroll(
    name: Annotated[str, typer.Argument(help="The writer; or alone, a CSV of writer and file.")],
    gallery: GalleryFile,
    files: Annotated[list[Path] | None, typer.Argument(help="Images, PDFs or folders.")] = None,
    replace: Annotated[
        str | None, typer.Option(metavar="ID", help="They take the place of this reference.")
    ] = None,
    two_forms: TwoForms = False,
    model: ModelFile = None,
    page: Page = None,
    crop: Crop = None,
    password: Password = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Add a person's genuine signatures to a gallery, or those of all people in a manifest."""
    from rdv_torch.batch import Manifest, enroll_all
    from rdv_torch.desk import writers
    from rdv_torch.desk.sources import Files
    from rdv_torch.documents.files import quotable
    from rdv_torch.gallery.registry import Terms
    from rdv_torch.verification import Verifier

    verifier = Verifier.load(model)
    if files:
        sources = list(Files(files, page, parse_crop(crop), password).as_references())
        with Progress("Enrolling") as progress:
            references = progress.over("Enrolling", sources)
            reply = writers.enroll(verifier, gallery, name, references, Terms(two_forms, replace))
        answer(reply, as_json)
    if not isfile(name):  # noqa: PTH113, since the error of ``Path.is_file`` quotes any name
        missing = f"there is no manifest {quotable(name)}"
        raise InputError(f"{missing}; if that is a writer, name the files too")
    if (page, crop, replace) != (None, None, None):
        raise InputError("--page, --crop and --replace are for one writer, and not for a manifest")
    manifest = Manifest(Path(name), encoding, password)
    with Progress("Enrolling", manifest.count) as progress:
        reply = enroll_all(verifier, gallery, manifest, two_forms, progress.advance)
    answer(reply, as_json)


@app.command()
def writers(gallery: GalleryFile, as_json: Json = False) -> None:
    """List a gallery's writers."""
    from rdv_torch.desk import commands
    from rdv_torch.gallery import Gallery
    from rdv_torch.reporting import answers

    with Gallery(gallery) as opened:
        counts = opened.writers()
    lines = [f"{name}: {counted(count, 'reference')}" for name, count in counts.items()]
    reply = commands.Reply(answers.writers(counts), lines or [f"{opened.name} holds no writers."])
    answer(reply, as_json)


@app.command()
def references(name: str, gallery: GalleryFile, as_json: Json = False) -> None:
    """List a writer's references, each with its id."""
    from rdv_torch.desk import writers

    answer(writers.references(gallery, name), as_json)


@app.command()
def one_form(name: str, gallery: GalleryFile, model: ModelFile = None) -> None:
    """Undo --two-forms for a writer, once the references of one form have been removed."""
    from rdv_torch.gallery import Gallery, Registry
    from rdv_torch.verification import Verifier

    with Gallery(gallery) as opened:
        Registry(opened, Verifier.load(model)).unset_two_forms(name)
    tell(f"{name} has one form of signature.")


@app.command()
def remove(
    name: str,
    gallery: GalleryFile,
    reference: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this one; rdv references lists them.")
    ] = None,
) -> None:
    """Erase a writer from a gallery, or one of the writer's references."""
    from rdv_torch.gallery import Gallery

    with Gallery(gallery) as opened:
        left = opened.remove(name, reference)
    if left:
        print(plain(f"Erased {reference}. {name} now has {counted(left, 'reference')}."))
    else:
        print(plain(f"Erased {name} from {opened.name}."))


@app.command()
def backup(
    gallery: GalleryFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new file; none is replaced.")],
) -> None:
    """Check a gallery and copy it. A service or a batch may go on using it."""
    from rdv_torch.gallery import back_up

    with Progress("Backing up"):
        back_up(gallery, output)
    print(plain(f"Backed the gallery up in {output}."))


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A file that rdv backup made.")],
    gallery: GalleryFile,
) -> None:
    """Replace all that a gallery holds with a backup. A service or a batch may go on using it."""
    from rdv_torch.gallery import backups

    with Progress("Restoring"):
        returned, lost, tokens = backups.restore(backup, gallery)
    print(plain(f"Restored the gallery from {backup}."))
    if returned:
        print(plain(f"These writers are back: {', '.join(returned)}."))
    if lost:
        print(plain(f"These were not in the backup, and are erased: {', '.join(lost)}."))
    if tokens:
        print(plain(f"The tokens of these work again: {', '.join(tokens)}."))


@app.command()
def copy(
    gallery: GalleryFile,
    to: Annotated[str, typer.Option(help="An empty PostgreSQL database's URL, or a new file.")],
) -> None:
    """Copy all of a gallery, with its mandates, cases, tokens and record, to an empty one."""
    from rdv_torch.gallery import backups

    with Progress("Copying"):
        copied_to = backups.copy(gallery, to)
    tell(f"Copied the gallery to {copied_to}.")
