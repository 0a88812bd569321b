"""Writing files so that no reader and no crash ever meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

_PACKAGE = Path(__file__).parent


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A temporary path to write, which takes the place of ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_root() -> Path:
    """``$RDV_CACHE``, or ``rdv_torch`` in the user's cache folder."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RDV_CACHE") or home / "rdv_torch").expanduser()


@cache
def source_digest(*folders: str) -> str:
    """A hash of the package's code in ``folders``, so that edited code outdates what it made."""
    files = sorted(
        file
        for folder in folders
        for file in (_PACKAGE / folder).rglob("*.*")
        if file.suffix in (".py", ".json")
    )
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
