"""Finding a collection's files: a named benchmark, or any folder whose layout can be told."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rdv_torch.data.layouts import LAYOUTS, PER_WRITER, Entry, images_among, list_files, natural_key
from rdv_torch.errors import DatasetError, require_choice

#: The generator leaves this file with its images, so that they never pass for a benchmark.
SYNTHETIC_MARKER = "SYNTHETIC.txt"


class Listing(NamedTuple):
    """``entries`` and ``unplaced`` images are relative to ``root``.

    ``published`` names the collection as the paper has it, if this is known to be that one.
    """

    root: Path
    layout: str
    entries: list[Entry]
    unplaced: list[str]
    published: str | None = None
    synthetic: bool = False


@dataclass(frozen=True)
class Benchmark:
    """A public collection, in ``root`` or else below ``$RDV_DATA`` or ``./data``."""

    name: str
    #: Where its owners offer it.
    origin: str
    #: Parts of the names of the folders that it may be in.
    folders: Sequence[str] = ()
    root: str | None = None
    #: Writers, genuine and forged samples a writer, in the collection that the paper measured.
    size: Sequence[int] = field(default=(0, 0, 0))
    #: False where other collections share the layout and the size, until the user vouches for it.
    is_published: bool = True
    #: Use only this many writers, the lowest numbers first.
    first: int | None = None

    def find(self) -> Listing:
        require_choice("data.name", self.name, LAYOUTS)
        base = Path(str(self.root or os.environ.get("RDV_DATA") or "data")).expanduser().absolute()
        files = self._files(base)
        found = LAYOUTS[self.name].collections(images_among(files))
        if len(found) > 1 and self.root is None:
            # A folder of exactly this name wins over samples and variants beside it.
            named = {at: e for at, e in found.items() if self.name in at.lower().split("/")}
            found = named or found
        if not found:
            raise DatasetError(self._missing(base, files))
        if len(found) > 1:
            places = ", ".join(str(base / folder) for folder in found)
            raise DatasetError(f"{self.name} was found more than once ({places}); set data.root")
        listing = _listing(base, self.name, *found.popitem(), files)
        writers = sorted({entry.writer for entry in listing.entries}, key=natural_key)
        chosen = set(writers[: self.first])
        entries = [entry for entry in listing.entries if entry.writer in chosen]
        count, genuine, forged = self.size
        complete = len(chosen) == count and len(entries) == count * (genuine + forged)
        known = self.is_published and complete and not listing.synthetic
        return listing._replace(entries=entries, published=self.name if known else None)

    def _files(self, base: Path) -> list[str]:
        if not base.is_dir():
            return []
        hints = (self.name, *self.folders)
        if self.root is not None or any(hint in base.name.lower() for hint in hints):
            return list_files(base)
        likely = [
            child
            for child in sorted(base.iterdir())
            if child.is_dir() and any(hint in child.name.lower() for hint in hints)
        ]
        return [f"{child.name}/{path}" for child in likely for path in list_files(child)]

    def _missing(self, base: Path, files: list[str]) -> str:
        where = base if self.root else base / self.name
        seen = _summary(files) if base.is_dir() else f"{base} is not a folder."
        return (
            f"{self.name} was not found. Expected files such as {LAYOUTS[self.name].example} "
            f"below {where}. {seen} Its owners offer it at {self.origin}. "
            "Give its folder as data.root=DIR, or put it below $RDV_DATA."
        )


@dataclass(frozen=True)
class Folder:
    """Any folder in one of the known layouts."""

    root: str | None
    name: str = "folder"

    def find(self) -> Listing:
        if self.root is None:
            raise DatasetError("data=folder needs data.root=DIR")
        base = Path(str(self.root)).expanduser().absolute()
        if not base.is_dir():
            raise DatasetError(f"{base} is not a folder")
        files = list_files(base)
        images = images_among(files)
        found = [
            (layout.name, folder, entries)
            for layout in LAYOUTS.values()
            for folder, entries in layout.collections(images).items()
        ]
        claimed = {entry.path for *_, entries in found for entry in entries}
        rest = [
            path
            for path in images
            if path not in claimed and not any(LAYOUTS[name].ignores(path) for name, *_ in found)
        ]
        # A few loose images beside a benchmark are strays; many are a collection of their own.
        if len(rest) > len(claimed) / 10:
            found += [(PER_WRITER.name, *group) for group in PER_WRITER.collections(rest).items()]
        # A benchmark's files that were sorted into a folder for each writer keep their old names.
        alike = len(found) > 1 and len({name for name, *_ in found}) == 1
        if alike and all(len({e.writer for e in entries}) == 1 for *_, entries in found):
            sorted_by_writer = PER_WRITER.collections(images)
            if len(sorted_by_writer) == 1 and found[0][0] != PER_WRITER.name:
                found = [(PER_WRITER.name, *sorted_by_writer.popitem())]
        if not found:
            examples = "".join(
                f"\n  {layout.name}: {layout.example}" for layout in (PER_WRITER, *LAYOUTS.values())
            )
            raise DatasetError(f"{base} fits no layout. {_summary(files)} Known layouts:{examples}")
        if len(found) > 1:
            seen = "".join(
                f"\n  {name}: {len(entries)} images in {base / folder}, such as {entries[0].path}"
                for name, folder, entries in found[:8]
            )
            raise DatasetError(f"{base} holds more than one collection; name one's folder:{seen}")
        return _listing(base, *found[0], files)


def _listing(
    base: Path, layout: str, folder: str, entries: list[Entry], files: list[str]
) -> Listing:
    """Paths are taken from the collection's own folder, so that nesting changes no result."""
    placed, known = {entry.path for entry in entries}, LAYOUTS.get(layout, PER_WRITER)
    unplaced = [
        path.removeprefix(folder)
        for path in images_among(files)
        if path.startswith(folder) and path not in placed and not known.ignores(path)
    ]
    inside = [entry._replace(path=entry.path.removeprefix(folder)) for entry in entries]
    synthetic = (base / folder / SYNTHETIC_MARKER).exists()
    return Listing(base / folder, layout, inside, unplaced, synthetic=synthetic)


def _summary(files: list[str]) -> str:
    suffixes = Counter(Path(path).suffix.lower() or "no suffix" for path in files)
    if not suffixes:
        return "No files were seen there."
    counts = ", ".join(f"{count} × {suffix}" for suffix, count in suffixes.most_common(4))
    seen = f"Seen there: {counts}, such as {(images_among(files) or files)[0]}."
    if ".fpg" in suffixes:
        seen += " The .fpg files are MCYT's online corpus, pen movements; MCYT-75 has the scans."
    return seen
