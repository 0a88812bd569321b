"""A user's file to a sample that holds one signature, or to the reason why it holds none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path

import numpy as np

from rdv_torch.data.layouts import images_among, natural_key
from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging import Sample, decode
from rdv_torch.imaging.admission import why_no_signature
from rdv_torch.imaging.cleaning import framed
from rdv_torch.imaging.sample import read_file

FilePath = str | PathLike[str]


@dataclass(frozen=True)
class Scan:
    """A file's bytes, and where in it the signature is."""

    name: str
    content: bytes = field(repr=False)
    page: int | None = None
    crop: tuple[int, ...] | None = None

    @classmethod
    def open(
        cls, path: FilePath, page: int | None = None, crop: Sequence[int] | None = None
    ) -> "Scan":
        """Raises ``ImageError`` unless the file, at ``page`` and in ``crop``, is one signature."""
        box = None if crop is None else tuple(map(int, crop))
        scan = cls(str(path), read_file(Path(path), str(path)), page, box)
        if reason := why_no_signature(scan.sample.load()):
            raise ImageError(scan.name, reason)
        return scan

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @cached_property
    def sample(self) -> Sample:
        name, content, page, crop = self.name, self.content, self.page, self.crop
        load = cache(lambda: np.array(framed(decode(content, name, page, crop))[0]))
        return Sample(name, f"{self.sha256} {page or 1} {crop}", load)


Source = Scan | FilePath


def as_scan(source: Source) -> Scan:
    return source if isinstance(source, Scan) else Scan.open(source)


def as_references(given: Source | Iterable[Source]) -> list[Scan]:
    """One or several files, folders or scans."""
    scans = [
        as_scan(each)
        for source in ([given] if isinstance(given, Scan | str | PathLike) else given)
        for each in ([source] if isinstance(source, Scan) else files_in(source))
    ]
    if not scans:
        raise InputError("at least one usable reference is needed")
    return scans


def files_in(place: FilePath) -> list[Path]:
    """A file itself; or a folder's own images, or those in its ``genuine``: never its forgeries."""
    folder = Path(place)
    if not folder.is_dir():
        return [folder]
    folder = next(
        (p for p in folder.iterdir() if p.name.lower() == "genuine" and p.is_dir()), folder
    )
    names = images_among(p.name for p in folder.iterdir() if p.is_file() and p.name[0] != ".")
    if not names:
        raise ImageError(str(folder), "holds no image files; name the folder of one writer's scans")
    return [folder / name for name in sorted(names, key=natural_key)]
