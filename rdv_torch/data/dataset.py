"""A collection made ready for use: its writers, less whatever cannot or must not be used."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, get_args

from rdv_torch.data.inspection import inspect
from rdv_torch.data.layouts import Entry, natural_key
from rdv_torch.data.sources import Listing
from rdv_torch.errors import DatasetError, ImageError, require_choice
from rdv_torch.imaging import Sample

Half = Literal["all", "first_half", "second_half"]


class Writer(NamedTuple):
    """A person's genuine signatures, and the skilled forgeries of them."""

    name: str
    genuine: tuple[Sample, ...]
    forged: tuple[Sample, ...] = ()


Writers = Sequence[Writer]


class Source(Protocol):
    """Where a collection is."""

    @property
    def name(self) -> str: ...

    def find(self) -> Listing:
        """List the files, or raise ``DatasetError`` saying what was expected where."""


@dataclass(frozen=True)
class Dataset:
    name: str
    listing: Listing
    writers: tuple[Writer, ...]
    #: From a file's name to why it was left out.
    unusable: dict[str, str] = field(default_factory=dict)
    #: From the name of each surplus file to that of the first file with the same pixels.
    duplicates: dict[str, str] = field(default_factory=dict)
    #: From a writer's name to why it was left out.
    skipped: dict[str, str] = field(default_factory=dict)
    #: The hash of the pixels of each usable file, by its name.
    pixels: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def has_forgeries(self) -> bool:
        return any(writer.forged for writer in self.writers)

    @property
    def fingerprint(self) -> str:
        """A hash of who has which files, by name and content."""
        content = [
            (name, [[(sample.name, sample.digest) for sample in side] for side in sides])
            for name, *sides in self.writers
        ]
        return sha256(json.dumps([content, self.unusable, self.duplicates]).encode()).hexdigest()

    def requiring(self, genuine: int) -> "Dataset":
        """Without the writers who have fewer than ``genuine`` genuine samples."""
        skipped = {
            writer.name: f"{len(writer.genuine)} usable genuine samples; {genuine} are needed"
            for writer in self.writers
            if len(writer.genuine) < genuine
        }
        writers = tuple(writer for writer in self.writers if writer.name not in skipped)
        return replace(self, writers=writers, skipped=self.skipped | skipped)

    def summary(self) -> dict[str, Any]:
        """What was used and what was left out, for JSON."""
        return {
            "name": self.name,
            "root": str(self.listing.root),
            "layout": self.listing.layout,
            "published": self.listing.published,
            "synthetic": self.listing.synthetic,
            "fingerprint": self.fingerprint,
            "counts": {
                "writers": len(self.writers),
                "genuine": sum(len(writer.genuine) for writer in self.writers),
                "forged": sum(len(writer.forged) for writer in self.writers),
                "unusable_images": len(self.unusable),
                "copies": len(self.duplicates),
                "skipped_writers": len(self.skipped),
            },
            "unusable_images": self.unusable,
            "copies": self.duplicates,
            "skipped_writers": self.skipped,
        }


def writers_in(listing: Listing, half: Half) -> list[str]:
    """Halves are taken in the order of writers' names."""
    names = sorted({entry.writer for entry in listing.entries}, key=natural_key)
    middle = (len(names) + 1) // 2
    return {"all": names, "first_half": names[:middle], "second_half": names[middle:]}[half]


def load_dataset(
    source: Source, writers: Half = "all", drop_copies: bool = True, cleaned: bool = False
) -> Dataset:
    """Find the files and open each one once.

    ``cleaned`` leaves out the images on which no signature is found, and not only blank ones.
    """
    require_choice("data.writers", writers, get_args(Half))
    listing = source.find()
    chosen = writers_in(listing, writers)
    rank = {name: index for index, name in enumerate(chosen)}
    # Genuine files come first, so that a forgery that duplicates one is what gets dropped.
    entries = sorted(
        (entry for entry in listing.entries if entry.writer in rank),
        key=lambda entry: (entry.forged, rank[entry.writer]),
    )
    unusable = dict.fromkeys(listing.unplaced, f"its path does not fit the {listing.layout} layout")
    opened: dict[Entry, Sample] = {}
    for entry in entries:
        try:
            opened[entry] = Sample.from_file(listing.root / entry.path, entry.path, True)
        except ImageError as error:
            unusable[entry.path] = error.reason

    kept: dict[tuple[str, bool], list[Sample]] = defaultdict(list)
    pixels: dict[str, str] = {}
    duplicates: dict[str, str] = {}
    first_with: dict[str, str] = {}
    findings = inspect(list(opened.values()), cleaned)
    for (entry, sample), finding in zip(opened.items(), findings, strict=True):
        if finding.fault:
            unusable[entry.path] = finding.fault
            continue
        pixels[entry.path] = finding.pixels
        first = first_with.setdefault(finding.pixels, entry.path)
        if first != entry.path:
            duplicates[entry.path] = first
        if first == entry.path or not drop_copies:
            kept[entry.writer, entry.forged].append(sample)

    people = tuple(Writer(n, tuple(kept[n, False]), tuple(kept[n, True])) for n in chosen)
    if writers != "all":
        listing = listing._replace(published=None)
    return Dataset(source.name, listing, people, unusable, duplicates, pixels=pixels)


def distinct_names(datasets: Sequence[Dataset]) -> list[str]:
    names = [data.name for data in datasets]
    return names if len(set(names)) == len(names) else [f"{n}#{k}" for k, n in enumerate(names, 1)]


def join(datasets: Sequence[Dataset]) -> Dataset:
    """Several collections as one. Names of writers and files start with their collection's."""
    names = distinct_names(datasets)
    parts = list(zip(names, datasets, strict=True))
    for (one, first), (other, second) in combinations(parts, 2):
        if shared := set(first.pixels.values()) & set(second.pixels.values()):
            raise DatasetError(f"{one} and {other} share {len(shared)} images; name each set once")

    def merged(field: str) -> dict[str, str]:
        return {f"{n}/{k}": v for n, data in parts for k, v in getattr(data, field).items()}

    writers = tuple(w._replace(name=f"{n}/{w.name}") for n, data in parts for w in data.writers)
    root = Path(os.path.commonpath([data.listing.root for data in datasets]))
    synthetic = any(data.listing.synthetic for data in datasets)
    listing = Listing(root, "union", [], [], synthetic=synthetic)
    tables = map(merged, ("unusable", "duplicates", "skipped", "pixels"))
    return Dataset("+".join(names), listing, writers, *tables)
