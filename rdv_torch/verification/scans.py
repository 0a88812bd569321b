"""A user's file to a sample that holds one signature, or to the reason why it holds none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from rdv_torch.data.layouts import images_among, natural_key
from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging import Sample, decode
from rdv_torch.imaging.cleaning import clean, framed, ink_threshold
from rdv_torch.imaging.sample import read_file
from rdv_torch.imaging.threshold import BLANK, histogram, is_blank
from rdv_torch.verification.layout import why_no_signature

FilePath = str | PathLike[str]

_DARK = 60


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
        grey = scan.sample.load()
        cleaned = clean(grey)
        if is_blank(torch.tensor([histogram(cleaned)])):
            dark = "all dark: no ink stands out; scan it again, or photograph it in more light"
            raise ImageError(scan.name, dark if np.median(grey) < _DARK else BLANK)
        if reason := why_no_signature(~cleaned, ink_threshold(~cleaned)):
            remedy = "cut the signature out with --crop LEFT,TOP,RIGHT,BOTTOM, or scan it alone"
            raise ImageError(scan.name, f"{reason}; {remedy}")
        return scan

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @cached_property
    def sample(self) -> Sample:
        name, content, page, crop = self.name, self.content, self.page, self.crop
        load = cache(lambda: np.array(framed(decode(content, name, page, crop))[0]))
        return Sample(name, f"{self.sha256} {page or 1} {crop}", load)


def as_scan(source: Scan | FilePath) -> Scan:
    return source if isinstance(source, Scan) else Scan.open(source)


def files_in(places: Iterable[FilePath]) -> list[Path]:
    """Each file, and each folder's own images or those in its ``genuine``; never its forgeries."""
    found = []
    for place in map(Path, places):
        if not place.is_dir():
            found.append(place)
            continue
        genuine = [child for child in place.iterdir() if child.name.lower() == "genuine"]
        folder = genuine[0] if genuine and genuine[0].is_dir() else place
        names = images_among(p.name for p in folder.iterdir() if p.is_file() and p.name[0] != ".")
        if not names:
            raise InputError(
                f"{folder} holds no image files; name the folder of one writer's scans"
            )
        found += [folder / name for name in sorted(names, key=natural_key)]
    return found
