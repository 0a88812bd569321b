"""The commands that lock a file with a password and a signature, and unlock it."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rdv_torch.cli.options import Crop, Page, Password, parse_crop
from rdv_torch.cli.output import complain
from rdv_torch.cli.progress import Progress
from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately
from rdv_torch.text import plain

app = typer.Typer()

Output = Annotated[
    Path, typer.Option("--output", "-o", help="The file to write. None is ever replaced.")
]


@app.command()
def lock(
    file: Annotated[Path, typer.Argument(help="The file to encrypt, of up to 1 GiB.")],
    references: Annotated[
        list[Path],
        typer.Option(
            help="A genuine signature, or a folder of them. It may be repeated. Five are needed."
        ),
    ],
    output: Output,
    frr: Annotated[
        float | None,
        typer.Option(
            help="Let this percentage of genuine signatures fail, and not 5. A lower one lets "
            "more forgeries open the vault."
        ),
    ] = None,
    pdf_password: Password = None,
) -> None:
    """Encrypt a file under a password and a signature.

    It needs the extra `vault`. The password is asked for, or read from `$RDV_PASSWORD`. The command
    prints a recovery code, which stands in for the signature. Nothing opens a vault whose password
    is forgotten. The original file stays where it is.

    \b
        rdv lock secret.txt --references alice -o secret.vault
    """
    _require_extra()
    from rdv_torch import vault
    from rdv_torch.desk.sources import Files
    from rdv_torch.vault.locking import require_lockable
    from rdv_torch.vault.selection import DEFAULT_FRR

    _require_free(output)
    require_lockable(file.stat().st_size)
    content = file.read_bytes()
    password = _secret("RDV_PASSWORD", "Password", twice=True)
    with Progress("Locking"):
        scans = Files(references, password=pdf_password).reference_scans()
        locked = vault.lock(content, scans, password, DEFAULT_FRR if frr is None else frr)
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
    file: Annotated[Path, typer.Argument(metavar="VAULT", help="A file that `rdv lock` made.")],
    output: Output,
    scan: Annotated[Path | None, typer.Argument(help="An image or PDF with the signature.")] = None,
    recovery: Annotated[
        bool,
        typer.Option(
            "--recovery", help="In place of a scan, ask for the code or read `$RDV_RECOVERY_CODE`."
        ),
    ] = False,
    page: Page = None,
    crop: Crop = None,
    pdf_password: Password = None,
) -> None:
    """Decrypt a vault with its password and a signature.

    The password is asked for, or read from `$RDV_PASSWORD`. Every signature on the scan is tried,
    any side up. The exit status is 1 if the password, the signature or the code is wrong, and 2 on
    any other error. In both cases nothing is written.

    \b
        rdv unlock secret.vault scan.png -o secret.txt
        rdv unlock secret.vault --recovery -o secret.txt
    """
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
