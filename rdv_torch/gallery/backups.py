"""Backing a gallery up and restoring it, while other processes go on using it."""

from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from rdv_torch.documents.files import FilePath
from rdv_torch.errors import GalleryError
from rdv_torch.gallery.store import Gallery
from rdv_torch.storage import replacing_privately


class Restored(NamedTuple):
    """The writers whom the backup brought in, and those whom it lacked and who are now erased."""

    returned: list[str]
    lost: list[str]


def back_up(gallery: FilePath, backup: FilePath) -> None:
    """Copy a gallery, as it is at one moment, to a new file that its owner alone can read.

    Raises:
        GalleryError: The gallery is damaged, or there is a file at ``backup`` already.
    """
    if lexists(backup):
        raise GalleryError(f"{backup} exists already and is never replaced; name another file")
    with Gallery(gallery) as opened, replacing_privately(Path(backup)) as draft:
        opened.require_intact()
        opened.copy_to(draft)


def restore(backup: FilePath, gallery: FilePath) -> Restored:
    """Make a gallery hold what a backup holds, all at once. A missing gallery is made.

    Raises:
        GalleryError: The backup is damaged, or the file at ``gallery`` cannot be read as one.
    """
    with Gallery(backup) as saved:
        saved.require_intact()
        before, after = _writers_in(Path(gallery)), set(saved.writers())
        if saved.path.samefile(gallery):
            raise GalleryError(f"{backup} is the gallery itself; name its backup")
        saved.copy_to(Path(gallery))
    return Restored(sorted(after - before), sorted(before - after))


def _writers_in(path: Path) -> set[str]:
    """A file that cannot be read as a gallery may be something else, so it is not overwritten."""
    try:
        with Gallery(path, create=True) as gallery:
            return set(gallery.writers())
    except GalleryError as error:
        raise GalleryError(f"{error}. To restore in its place, first move it away") from None
