"""Writing files so that no reader and no crash ever meets half of one."""

import atexit
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from uuid import uuid4

_PACKAGE = Path(__file__).parent
#: In formatted Python: a docstring, a string or a comment.
_TEXT = re.compile(r'""".*?"""|"(?:[^"\\\n]|\\.)*"|#[^\n]*', re.DOTALL)
#: The drafts that are being written.
_UNFINISHED: set[Path] = set()


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A temporary path to write, which takes the place of ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    _UNFINISHED.add(draft)
    try:
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        _UNFINISHED.discard(draft)


def remove_unfinished() -> None:
    """For a process that is about to end without unwinding. A draft may hold signatures."""
    for draft in _UNFINISHED.copy():
        with suppress(OSError):
            draft.unlink()


@contextmanager
def replacing_privately(path: Path) -> Iterator[Path]:
    """``replacing``, for a file that shows signatures: only its owner can ever read it.

    That holds on Linux and macOS. Windows ignores the mode, and gives it its folder's permissions.
    """
    with replacing(path) as draft:
        draft.touch(0o600)
        yield draft


def cache_root() -> Path:
    """``$RDV_CACHE``, or ``rdv_torch`` in the user's cache folder.

    A user with no writable home gets a private folder that lasts as long as the process.
    """
    if named := os.environ.get("RDV_CACHE"):
        return Path(named).expanduser()
    with suppress(OSError, RuntimeError):  # the home is closed to this user, or there is none
        folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rdv_torch").expanduser()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            return folder
    return _temporary_root()


@cache
def _temporary_root() -> Path:
    try:
        folder = Path(mkdtemp(prefix="rdv_torch-"))
    except OSError:
        # Not even the working folder is writable. Verifying needs no cache, and whatever does
        # need one fails with an error that quotes this name.
        return Path("set RDV_CACHE to a writable folder")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def source_digest(*patterns: str) -> str:
    """A hash of the package's files that match, so that edited code outdates what it made.

    Comments, docstrings and messages do not count, because they change no result.
    """
    files = sorted(
        file
        for pattern in patterns
        for file in _PACKAGE.glob(pattern)
        if file.suffix in (".py", ".json")
    )
    code = "".join(_without_prose(file.read_text(encoding="utf-8")) for file in files)
    return sha256(code.encode()).hexdigest()


def _without_prose(code: str) -> str:
    """A string counts as prose if it has a space.

    >>> _without_prose('run("fast", "Please wait")  # Why not.')
    'run("fast", )'
    """
    bare = _TEXT.sub(lambda found: "" if " " in found[0] else found[0], code)
    return "\n".join(line.rstrip() for line in bare.splitlines() if line.strip(" f"))
