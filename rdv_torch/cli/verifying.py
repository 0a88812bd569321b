"""The commands that judge documents."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rdv_torch.arguments import require_one_value
from rdv_torch.cli.options import (
    Crop,
    Device,
    Documents,
    Far,
    Frr,
    GalleryFile,
    Json,
    ModelFile,
    Page,
    Password,
    TwoForms,
    parse_crop,
)
from rdv_torch.cli.output import answer
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError

app = typer.Typer()


class _VerifyCommand(TyperCommand):
    """It sees its words after any expansion of patterns, by a shell or by the parser."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = list(args)
        return super().parse_args(ctx, args)


@app.command(cls=_VerifyCommand)
def verify(
    context: typer.Context,
    files: Documents,
    references: Annotated[
        list[Path] | None,
        typer.Option(
            help="A genuine signature, or a folder of them. It may be repeated. Give five or more."
        ),
    ] = None,
    gallery: Annotated[
        str | None,
        typer.Option(help="In place of `--references`: a gallery, with `--writer` or `--account`."),
    ] = None,
    writers: Annotated[
        list[str] | None,
        typer.Option(
            "--writer", help="A name in the gallery. If it is repeated, all must have signed."
        ),
    ] = None,
    account: Annotated[
        str | None, typer.Option(help="An account in the gallery, whose mandate must be met.")
    ] = None,
    amount: Annotated[
        str | None, typer.Option(help="The amount that the mandate must cover, such as 1200.50.")
    ] = None,
    two_forms: TwoForms = False,
    report: Annotated[
        Path | None,
        typer.Option(
            help="Write the evidence as one HTML page. It replaces only an earlier report."
        ),
    ] = None,
    case: Annotated[str | None, typer.Option(help="The case's name, for the report.")] = None,
    examiner: Annotated[str | None, typer.Option(help="Who examined it, for the report.")] = None,
    date: Annotated[str | None, typer.Option(help="The date, as the report shows it.")] = None,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    device: Device = "cpu",
    page: Page = None,
    crop: Crop = None,
    password: Password = None,
    as_json: Json = False,
) -> None:
    """Judge whether a person signed each document.

    Name the signer in one of three ways: by `--references`, by `--gallery` and `--writer`, or by
    `--gallery` and `--account`. Nothing is kept. `--page` and `--crop` apply to the questioned
    files, and not to the references.

    The exit status is 0 if every document is accepted, 1 if any is not, and 2 if a file could not
    be used. The other files are then still judged. `--json` prints a list of verdicts.

    \b
        rdv verify cheque.jpg --references alice --report evidence.html
        rdv verify form.jpg --gallery people.db --writer alice --writer bob
        rdv verify post/1003.jpg --gallery desk.db --account 0042 --amount 12000
    """
    from rdv_torch.desk import commands
    from rdv_torch.desk.sources import Files, enrol_once
    from rdv_torch.reporting import answers, evidence
    from rdv_torch.verification.signers import Requirement, Signers
    from rdv_torch.verification.verifier import Limits, Verifier

    try:
        require_one_value("--references", context.meta["words"], files[0])
        ways = [way for way in (references, writers, account) if way]
        if len(ways) != 1 or bool(references) == bool(gallery):
            raise InputError(
                "give either --references DIR, or --gallery FILE and --writer NAME or --account"
            )
        if amount and not account:
            raise InputError("--amount chooses among an account's rules; give --account too")
        if two_forms and gallery:
            raise InputError("a gallery knows who has two forms; give --two-forms to rdv enroll")
        if (case or examiner or date) and not report:
            raise InputError("--case, --examiner and --date head a report; give --report FILE too")
        listed = Files(files, page, parse_crop(crop), password).as_questions(but=report)
        verifier, limits = Verifier.load(model, device), Limits(far, frr)
        with verifier.on_device(), Progress("Reading the references") as progress:
            if gallery:
                from rdv_torch.gallery import Gallery, Registry  # SQLAlchemy takes time to import

                signers = Signers.of(writers or (), account, amount)
                with Gallery(gallery) as opened:
                    required = Registry(opened, verifier).requirement(signers)
            else:
                sources = Files(references or [], password=password).as_references()
                required = Requirement({"": enrol_once(verifier.model, sources, two_forms)})
            questions = progress.over("Verifying", listed)
            if report:
                head = evidence.Case(", ".join(required.parties), case, examiner, date)
                reply = commands.verify_with_report(
                    verifier, questions, required, limits, report, head
                )
            else:
                reply = commands.verify(verifier, questions, required, limits)
    except (InputError, OSError) as error:
        rows = [answers.unjudged(str(file), error) for file in files]
        reply = commands.Reply(rows, [], [str(error)])
    answer(reply, as_json)


@app.command()
def find(
    files: Documents,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the clean ink of each signature in this folder."),
    ] = None,
    page: Page = None,
    crop: Crop = None,
    password: Password = None,
    as_json: Json = False,
) -> None:
    """List the signatures and initials on each page.

    `--json` prints a list with the `file`, `page`, `box`, `kind` and `confidence` of each. The
    `kind` is `signature` or `initials`. With `--output`, `ink` names the file that was saved.

    \b
        rdv find form.jpg card.png -o ink
    """
    from rdv_torch.desk import commands
    from rdv_torch.desk.sources import Files

    listed = Files(files, page, parse_crop(crop), password).as_questions()
    with Progress("Searching") as progress:
        reply = commands.find(progress.over("Searching", listed), output)
    answer(reply, as_json)


@app.command()
def identify(
    file: Annotated[Path, typer.Argument(help="An image or a PDF.")],
    gallery: GalleryFile,
    top: Annotated[int, typer.Option(min=1, max=20, help="How many writers to list.")] = 5,
    model: ModelFile = None,
    far: Far = None,
    frr: Frr = None,
    page: Page = None,
    crop: Crop = None,
    password: Password = None,
    as_json: Json = False,
) -> None:
    """Find which of a gallery's writers signed a document.

    It lists the best writers first, and says so when none is accepted. The thresholds are those of
    one verification, so the chance that a stranger is named grows with the gallery. `--json` prints
    a list of verdicts, each with its `writer`.

    \b
        rdv identify form.jpg --gallery people.db
    """
    from rdv_torch.desk import writers
    from rdv_torch.verification import Scan, Verifier
    from rdv_torch.verification.verifier import Limits

    with Progress("Identifying"):
        scan = Scan.open(file, page, parse_crop(crop), password=password)
        reply = writers.identify(Verifier.load(model), gallery, scan, Limits(far, frr), top)
    answer(reply, as_json)
