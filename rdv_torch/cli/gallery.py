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
    Writer,
    parse_crop,
)
from rdv_torch.cli.output import answer, tell
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.text import counted, plain

app = typer.Typer()


@app.command()
def enroll(
    name: Annotated[
        str,
        typer.Argument(
            help="The writer's name. Without files, a manifest with the columns writer and file."
        ),
    ],
    gallery: GalleryFile,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Images, PDFs or folders with the writer's genuine signatures."),
    ] = None,
    replace: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Put them in place of this reference. If none can be stored, it stays.",
        ),
    ] = None,
    two_forms: TwoForms = False,
    model: ModelFile = None,
    page: Page = None,
    crop: Crop = None,
    password: Password = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Add genuine signatures to a gallery.

    The gallery is made if there is none, and a name that is in use gains further references. A
    repeat and a signature in another hand are not stored. If the references are not of one hand,
    nothing is stored. A file that cannot be used is left out, and makes the exit status 2.

    `--json` prints the `writer`, how many `references` there now are, how many were `added`,
    whether the writer is `new`, and any `warnings` and `errors`. For a manifest it prints a list,
    with an entry for each writer or bad row.

    \b
        rdv enroll alice alice/ --gallery people.db
        rdv enroll people.csv --gallery desk.db
    """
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
    """List a gallery's writers.

    `--json` prints a list with each `writer` and the number of their `references`.

    \b
        rdv writers --gallery people.db
    """
    from rdv_torch.desk import commands
    from rdv_torch.gallery import Gallery
    from rdv_torch.reporting import answers

    with Gallery(gallery) as opened:
        counts = opened.writers()
    lines = [f"{name}: {counted(count, 'reference')}" for name, count in counts.items()]
    reply = commands.Reply(answers.writers(counts), lines or [f"{opened.name} holds no writers."])
    answer(reply, as_json)


@app.command()
def references(name: Writer, gallery: GalleryFile, as_json: Json = False) -> None:
    """List a writer's references, each with its id.

    An id stands for one place on one document, so it never passes to another signature. `--json`
    prints a list with the `id`, `file`, `page` and `box` of each, and its document's `sha256`.

    \b
        rdv references alice --gallery people.db
    """
    from rdv_torch.desk import writers

    answer(writers.references(gallery, name), as_json)


@app.command()
def one_form(name: Writer, gallery: GalleryFile, model: ModelFile = None) -> None:
    """Give a writer one form of signature again.

    This undoes `--two-forms`. First remove the references of the other form.

    \b
        rdv one-form alice --gallery people.db
    """
    from rdv_torch.gallery import Gallery, Registry
    from rdv_torch.verification import Verifier

    with Gallery(gallery) as opened:
        Registry(opened, Verifier.load(model)).unset_two_forms(name)
    tell(f"{name} has one form of signature.")


@app.command()
def remove(
    name: Writer,
    gallery: GalleryFile,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Erase only this reference. `rdv references` lists the ids."
        ),
    ] = None,
) -> None:
    """Erase a writer, or one of a writer's references.

    A writer who loses their last reference is erased too. An erased writer leaves every mandate,
    and their pictures in cases are erased. Verdicts, notes and the record stay, and hold the name.

    \b
        rdv remove alice --gallery people.db
        rdv remove alice --reference 3fa1c09b72de --gallery people.db
    """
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
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The backup, which must be a new file.")
    ],
) -> None:
    """Check a gallery, and copy it to a new file.

    A service or a batch may go on using the gallery, which is not so for a plain copy of its file.
    Every reference is checked first, and a damaged gallery is refused.

    \b
        rdv backup --gallery people.db -o monday.db
    """
    from rdv_torch.gallery import back_up

    with Progress("Backing up"):
        back_up(gallery, output)
    print(plain(f"Backed the gallery up in {output}."))


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A file that `rdv backup` made.")],
    gallery: GalleryFile,
) -> None:
    """Replace all that a gallery holds with a backup.

    The backup is checked first, and then restored in one transaction, so a service or a batch may
    go on using the gallery. A missing gallery is made. A file that cannot be read as a gallery is
    never overwritten, and a PostgreSQL database must be empty.

    A restore brings back whatever was erased since the backup. It names the writers who are back,
    those who were not in the backup, and the revoked tokens that work again. The cases and the
    record go back too, so export the record first.

    \b
        rdv restore monday.db --gallery people.db
    """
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
    """Copy a whole gallery into an empty one.

    The mandates, the cases, the tokens and the record are copied too, in one transaction. Later
    changes are not, so first stop whatever changes the old gallery.

    \b
        rdv copy --gallery desk.db --to postgresql://rdv@db.example/desk
    """
    from rdv_torch.gallery import backups

    with Progress("Copying"):
        copied_to = backups.copy(gallery, to)
    tell(f"Copied the gallery to {copied_to}.")
