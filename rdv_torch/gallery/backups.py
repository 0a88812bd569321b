"""Backing a gallery up, restoring it and copying it, while other processes go on using it."""

from collections.abc import Iterator
from os.path import lexists
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Table, select, tuple_

from rdv_torch.documents.files import FilePath
from rdv_torch.errors import GalleryError
from rdv_torch.gallery.postgres import is_url
from rdv_torch.gallery.sqlite import SqliteFile
from rdv_torch.gallery.store import Gallery
from rdv_torch.gallery.tables import metadata, settings
from rdv_torch.storage import replacing_privately

#: A row may hold a picture, so few are in memory at a time.
_ROWS_AT_ONCE = 500
#: The settings belong to the database that holds them, and are not copied.
_COPIED = [table for table in metadata.sorted_tables if table is not settings]


class Restored(NamedTuple):
    """The writers whom the backup brought in and whom it lacked, and the tokens that work again."""

    returned: list[str]
    lost: list[str]
    tokens: list[str]


def back_up(gallery: FilePath, backup: FilePath) -> None:
    """Copy a gallery, as it is at one moment, to a new file that its owner alone can read.

    Raises:
        GalleryError: The gallery is damaged, or there is a file at ``backup`` already.
    """
    if lexists(backup):
        raise GalleryError(f"{backup} exists already and is never replaced; name another file")
    with Gallery(gallery) as opened, replacing_privately(Path(backup)) as draft:
        opened.require_intact()
        _transfer(opened, draft)


def restore(backup: FilePath, gallery: FilePath) -> Restored:
    """Make a gallery hold what a backup holds, all at once. A missing gallery is made.

    A gallery in PostgreSQL is never overwritten, so it must be empty.

    Raises:
        GalleryError: The backup is damaged, or the file at ``gallery`` cannot be read as one.
    """
    with Gallery(backup) as saved:
        saved.require_intact()
        (writers, tokens), (saved_writers, saved_tokens) = _people_at(gallery), _people_in(saved)
        if saved.path and not is_url(gallery) and saved.path.samefile(gallery):
            raise GalleryError(f"{backup} is the gallery itself; name its backup")
        _transfer(saved, gallery)
    revived = sorted(name for name, _ in saved_tokens - tokens)
    return Restored(sorted(saved_writers - writers), sorted(writers - saved_writers), revived)


def copy(gallery: FilePath, target: FilePath) -> str:
    """Copy all of a gallery into an empty one, in one transaction, and give the target's name."""
    with Gallery(gallery) as opened:
        opened.require_intact()
        return _copy_rows(opened, target)


def _transfer(source: Gallery, target: FilePath) -> None:
    """From file to file SQLite copies whole pages, which keeps the format and overwrites."""
    if isinstance(source.database, SqliteFile) and not is_url(target):
        source.database.copy_to(Path(target))
    else:
        _copy_rows(source, target)


def _copy_rows(source: Gallery, place: FilePath) -> str:
    with Gallery(place, create=True) as target, target.transaction(write=True):
        if any(target.database.rows(select(table).limit(1)) for table in _COPIED):
            raise GalleryError(f"{target.name} is not empty and is never replaced; name another")
        with source.transaction():
            for table in _COPIED:
                for rows in _in_parts(source, table):
                    target.database.insert(table, rows)
        target.record.add("copy", source.name, None)
        return target.name


def _in_parts(gallery: Gallery, table: Table) -> Iterator[list[dict[str, Any]]]:
    key = list(table.primary_key)
    first = select(table).order_by(*key).limit(_ROWS_AT_ONCE)
    query = first
    while rows := [row._asdict() for row in gallery.database.rows(query)]:
        yield rows
        query = first.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))


def _people_in(gallery: Gallery) -> tuple[set[str], set[tuple[str, str]]]:
    """The writers, and the tokens by their names and times."""
    return set(gallery.writers()), {
        (each["name"], each["time"]) for each in gallery.tokens.listed()
    }


def _people_at(place: FilePath) -> tuple[set[str], set[tuple[str, str]]]:
    """A file that cannot be read as a gallery may be something else, so it is not overwritten."""
    try:
        with Gallery(place, create=True) as gallery:
            return _people_in(gallery)
    except GalleryError as error:
        if is_url(place):
            raise
        raise GalleryError(f"{error}. To restore in its place, first move it away") from None
