"""Which files a folder stands for: all of them as questions, and only some as references."""

from collections.abc import Iterator
from os.path import isdir
from pathlib import Path

from rdv_torch.data.layouts import (
    IMAGE_SUFFIXES,
    LAYOUTS,
    PAD_SUFFIX,
    is_forgery_folder,
    natural_key,
)
from rdv_torch.documents import pads
from rdv_torch.documents.files import read
from rdv_torch.errors import ImageError

#: What file managers and archivers leave behind, in lower case. Names that start with ``._`` too.
_LITTER = {".ds_store", ".directory", "__macosx", "desktop.ini", "thumbs.db"}


def is_folder(place: Path) -> bool:
    """Unlike ``Path.is_dir``, it never raises an error that quotes an overlong name in full."""
    return isdir(place)  # noqa: PTH112


def questions_in(place: Path) -> Iterator[Path | ImageError]:
    """A file itself, or every file below a folder, and an error for each folder that is no use."""
    if not is_folder(place):
        yield place
        return
    found = _walk(place, place.resolve(), set())
    yield next(found, ImageError(str(place), "holds no files"))
    yield from found


def references_in(place: Path) -> list[Path]:
    """A file itself; or a folder's own images, or those in its ``genuine``: never its forgeries."""
    if not is_folder(place):
        return [place]
    genuine = (p for p in _children(place) if p.name.lower() == "genuine" and p.is_dir())
    folder = next(genuine, place)
    files = list(filter(_is_image, _children(folder)))
    if not files:
        raise ImageError(str(folder), "holds no image files; name the folder of one writer's scans")
    if forged := _forgeries_among(files):
        raise ImageError(
            str(folder),
            f"holds forgeries by their names, such as {forged[0].name}; name the genuine files",
        )
    return files


def _is_image(path: Path) -> bool:
    """A JSON file beside the images may be a pad's strokes, or notes about the writer."""
    if path.name[0] == "." or path.is_dir():
        return False
    if path.suffix.lower() == PAD_SUFFIX:
        return pads.is_pad(read(path).content)
    return path.suffix.lower() in {*IMAGE_SUFFIXES, ""}


def _walk(folder: Path, top: Path, seen: set[Path]) -> Iterator[Path | ImageError]:
    real = folder.resolve()
    if real in seen or real in top.parents:
        yield ImageError(str(folder), "is a link that leads in a ring; remove it")
        return
    seen.add(real)
    try:
        children = _children(folder)
    except ImageError as error:
        yield error
        return
    for child in children:
        yield from _walk(child, top, seen) if child.is_dir() else [child]


def _children(folder: Path) -> list[Path]:
    try:
        names = [child.name for child in folder.iterdir()]
    except OSError as error:
        raise ImageError(str(folder), f"cannot be opened ({error.strerror})") from None
    wanted = (name for name in names if name.lower() not in _LITTER and not name.startswith("._"))
    return [folder / name for name in sorted(wanted, key=natural_key)]


def _forgeries_among(files: list[Path]) -> list[Path]:
    """The files of one folder that its name or their own names mark as forged."""
    folder = files[0].resolve().parent
    is_below_forged = folder.parent.name.isalpha() and is_forgery_folder(folder.parent.name)
    if is_below_forged or is_forgery_folder(folder.name):
        return files
    if named := [file for file in files if is_forgery_folder(file.stem)]:
        return named
    paths = [file.absolute().as_posix() for file in files]
    groups = (group for layout in LAYOUTS.values() for group in layout.collections(paths).values())
    return [Path(entry.path) for group in groups for entry in group if entry.forged]
