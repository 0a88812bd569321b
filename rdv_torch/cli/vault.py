"""The commands that lock a file with a password and a signature, and unlock it."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.cli.options import PDF_PASSWORD, Crop, Page, parse_crop
from rdv_torch.cli.output import complain
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately
from rdv_torch.text import plain

app = typer.Typer()

Output = Annotated[Path, typer.Option("--output", "-o", help="A new file; none is replaced.")]


@app.command()
def lock(
    file: Path,
    references: Annotated[
        list[Path], typer.Option(help="A folder of five or more signatures, or one; repeatable.")
    ],
    output: Output,
    frr: Annotated[
        float | None,
        typer.Option(help="Let this percentage of genuine signatures fail. Default: 5."),
    ] = None,
) -> None:
    """Encrypt a file under a password and a signature. The password is asked, or $RDV_PASSWORD."""
    _require_extra()
    from rdv_torch import vault
    from rdv_torch.vault.locking import require_lockable
    from rdv_torch.vault.selection import DEFAULT_FRR

    _require_free(output)
    require_lockable(file.stat().st_size)
    content = file.read_bytes()
    password = _secret("RDV_PASSWORD", "Password", twice=True)
    with Progress("Locking"):
        locked = vault.lock(content, references, password, DEFAULT_FRR if frr is None else frr)
    _create(output, locked.vault)
    failing = f"About {locked.frr:.0f}%" if locked.frr >= 1 else "Less than 1%"
    lines = [
        *locked.notes,
        f"Locked {file} in {output}, with {locked.references} references. {file} is still there.",
        f"{failing} of genuine signatures will fail to open it, and more from another day or pen.",
        "The references and any good forgery open it too, so it is as safe as its password.",
        "",
        f"Recovery code: {locked.recovery_code}",
        "With the password, it opens the vault without a signature. It is shown only now.",
        "Nothing opens the vault without the password.",
    ]
    print("\n".join(map(plain, lines)))


@app.command()
def unlock(
    file: Annotated[Path, typer.Argument(metavar="VAULT")],
    output: Output,
    scan: Annotated[Path | None, typer.Argument(help="An image or PDF with the signature.")] = None,
    recovery: Annotated[
        bool,
        typer.Option(
            "--recovery", help="In place of a scan, ask for the code or read $RDV_RECOVERY_CODE."
        ),
    ] = False,
    page: Page = None,
    crop: Crop = None,
    pdf_password: Annotated[str | None, typer.Option(**PDF_PASSWORD)] = None,
) -> None:
    """Decrypt a vault. Exits 1 if the password or the signature is wrong, and 2 on an error."""
    _require_extra()
    from rdv_torch import vault
    from rdv_torch.vault.container import require_sound

    if recovery == (scan is not None):
        raise InputError("give either a scan of the signature, or --recovery")
    field, locked = parse_crop(crop), file.read_bytes()
    try:
        require_sound(locked)
        password = _secret("RDV_PASSWORD", "Password")
        if scan is None:
            content = vault.recover(locked, _secret("RDV_RECOVERY_CODE", "Recovery code"), password)
        else:
            with Progress("Unlocking"):
                content = vault.unlock(locked, scan, password, page, field, pdf_password)
    except vault.StaysLockedError as error:
        complain(plain(f"{file}: {error}"))
        raise typer.Exit(1) from None
    except vault.VaultError as error:
        raise vault.VaultError(f"{file}: {error}") from None

    if (
        output.is_file()
        and output.stat().st_size == len(content)
        and output.read_bytes() == content
    ):
        print(plain(f"{file} opens, and {output} holds the same content already."))
    else:
        _create(output, content)
        print(plain(f"Unlocked {file} into {output}."))


def _require_extra() -> None:
    if not all(map(find_spec, ("cryptography", "reedsolo"))):
        raise InputError('vaults need the extra `vault`; in a clone, run pip install ".[vault]"')


def _secret(variable: str, label: str, twice: bool = False) -> str:
    """Never from an argument, which other users and the shell's history could see."""
    if variable in os.environ:
        return os.environ[variable]
    try:
        return typer.prompt(label, hide_input=True, confirmation_prompt=twice, err=True)
    except typer.Abort:
        raise InputError(f"no {label.lower()} was given; type it, or set ${variable}") from None


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already and is never replaced; name another output")


def _create(path: Path, content: bytes) -> None:
    """Whole, for its owner alone, and never in place of another file."""
    _require_free(path)
    try:
        with replacing_privately(path) as draft:
            draft.write_bytes(content)
            # This claims the name, and fails if another program has taken it meanwhile.
            path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror})") from None
