"""Whether a result is still as a batch wrote it. A hidden file beside it keeps its SHA-256."""

from hashlib import file_digest
from pathlib import Path

from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately


def require_unedited(path: Path) -> None:
    """Refuse a file that may hold somebody's work. One that is missing or empty holds none."""
    if not path.exists() or not path.stat().st_size:
        return
    advice = "rename or delete it, or name another file"
    if not _checksum_file(path).exists():
        raise InputError(f"{path} exists and is not known to be an unedited result; {advice}")
    if _checksum(path) not in _checksum_file(path).read_bytes().split():
        raise InputError(f"{path} was edited after it was written; {advice}")


def record(draft: Path, path: Path) -> None:
    """Note the checksum of a ``draft`` that is about to replace ``path``, if that is unedited.

    The old checksum is kept too, because a crash may come before the draft takes its place.
    """
    require_unedited(path)
    checksums = [_checksum(file) for file in (draft, path) if file.exists()]
    with replacing_privately(_checksum_file(path)) as note:
        note.write_bytes(b"\n".join(checksums))


def _checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.rdv-checksum")


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest().encode()
