"""How collections lie on disk: which file is whose, and whether it is genuine."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rdv_torch.errors import DatasetError

IMAGE_SUFFIXES = {
    *(".png", ".tif", ".tiff", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".gif", ".pgm", ".pbm"),
    *(".ppm", ".pnm", ".heic", ".heif", ".avif", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"),
    *(".pdf", ".svg"),
}
PAD_SUFFIX = ".json"

#: Links may give a folder a few other names. More than this is a web, whose paths never end.
MOST_ROUTES = 4

_FORGED = r"(?:skilled[ _-]?)?(?:forg(?:s|ed|ery|eries)?|fakes?)"
_GAP = r"[ _.(-]+"
#: The names of a folder that holds the forgeries of a ``writer``, beside the writer's own.
_FORGED_BESIDE = (rf"(?P<writer>[^/]+?){_GAP}{_FORGED}\)?", rf"{_FORGED}{_GAP}(?P<writer>[^/]+)")


class Entry(NamedTuple):
    """One image file, by its path below the folder that was searched."""

    path: str
    writer: str
    forged: bool


@dataclass(frozen=True)
class Layout:
    """Patterns for the end of a path without its suffix, in any letter case, with a ``writer``.

    What comes before the match is the collection's own folder, so it may be nested at any depth.
    """

    name: str
    example: str
    genuine: tuple[str, ...]
    forged: tuple[str, ...]
    #: Files that belong to the collection but are neither genuine nor skilled forgeries.
    ignored: tuple[str, ...] = ()
    #: Whether writers are numbers, so that 007 and 7 are one writer.
    numbered: bool = True

    def collections(self, paths: Iterable[str]) -> dict[str, list[Entry]]:
        """The files that fit, grouped by the folder of the collection that they are in."""
        rules = [(_compile(p), True) for p in self.forged]
        rules += [(_compile(p), False) for p in self.genuine]
        found = defaultdict(list)
        for path in paths:
            for pattern, forged in rules:
                if match := pattern.search(path):
                    writer = str(int(match["writer"])) if self.numbered else match["writer"]
                    found[path[: match.start()]].append(Entry(path, writer, forged))
                    break
        return dict(found)

    def ignores(self, path: str) -> bool:
        return any(_compile(pattern).search(path) for pattern in self.ignored)


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^/]){pattern}\.\w+$", re.IGNORECASE)


def _bhsig(name: str) -> Layout:
    # The folder names the writer: the genuine files in Hindi folder 123 are named 124.
    stem = rf"(?P<writer>\d+)/{name[0]}-S-\d+-"
    example = f"{name.title()}/001/{name[0].upper()}-S-1-G-01.tif and …-F-01.tif"
    return Layout(name, example, (stem + r"G-\d+",), (stem + r"F-\d+",))


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout(
            "cedar",
            "full_org/original_1_1.png and full_forg/forgeries_1_1.png",
            (r"([^/]+/)?original_(?P<writer>\d+)_\d+",),
            (r"([^/]+/)?forgeries_(?P<writer>\d+)_\d+",),
        ),
        _bhsig("bengali"),
        _bhsig("hindi"),
        Layout(
            "mcyt",
            "0002/0002v00.bmp and 0002/0003_0002f00.bmp",
            (r"([^/]+/)?(?P<writer>\d{4})v\d+",),
            (r"([^/]+/)?\d{4}_(?P<writer>\d{4})f\d+",),
        ),
        Layout(
            "gpds",
            "001/c-001-01.bmp and 001/cf-001-01.bmp",
            (r"([^/]+/)?c-(?P<writer>\d+)-\d+",),
            (r"([^/]+/)?cf-(?P<writer>\d+)-\d+",),
        ),
        Layout(
            "utsig",
            "Genuine/1/1.tif and Forgery/Skilled/1/1.tif",
            (r"genuine/(?P<writer>\d+)/\d+",),
            (r"forgery/skilled/(?P<writer>\d+)/\d+",),
            (r"forgery/(simple|opposite[ _]?hand)/.+",),
        ),
        Layout(
            "sigcomp",
            "Offline Genuine/001_1.png and Offline Forgeries/0119001_1.png",
            (r"offline[ _]genuine/(?P<writer>\d{3})_\d+",),
            (r"offline[ _]forgeries/\d{4}(?P<writer>\d{3})_\d+",),
        ),
    )
}

#: Fits almost any tree of images, so it is tried only when no benchmark's layout does.
PER_WRITER = Layout(
    "folder per writer",
    "NAME/* or NAME/genuine/*, with forgeries in NAME_forged/* or NAME/forged/*",
    (
        r"(?P<writer>[^/]+)/genuine/[^/]+",
        rf"(?P<writer>[^/]+?){_GAP}genuine\)?/[^/]+",
        rf"(?!{_FORGED}/)(?P<writer>[^/]+)/[^/]+",
    ),
    (
        rf"(?P<writer>[^/]+)/(?:(?P=writer){_GAP})?{_FORGED}/[^/]+",
        *(rf"{folder}/[^/]+" for folder in _FORGED_BESIDE),
    ),
    numbered=False,
)


def is_forgery_folder(name: str) -> bool:
    """Whether a folder's own name says that it holds forgeries.

    >>> [is_forgery_folder(name) for name in ("Forgeries", "ann_forged", "ann (forg)", "Forgács")]
    [True, True, True, False]
    """
    return any(re.fullmatch(form, name, re.IGNORECASE) for form in (_FORGED, *_FORGED_BESIDE))


def natural_key(text: str) -> list[tuple[int, str]]:
    """Sorts the numbers within names by value.

    >>> sorted(["w10", "w2"], key=natural_key)
    ['w2', 'w10']
    """
    parts = re.split(r"([0-9]+)", text)
    return [(int(part), part) if k % 2 else (0, part) for k, part in enumerate(parts)]


def list_files(folder: Path) -> list[str]:
    """The files below ``folder``, without hidden ones and archivers' leftovers.

    Links are followed, except those that lead back up. A web of them is a ``DatasetError``.
    """
    routes: Counter[Path] = Counter()

    def walk(here: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
        real = here.resolve()
        if real in above:
            return
        routes[real] += 1
        if routes[real] > MOST_ROUTES:
            raise DatasetError(
                f"links below {folder} lead to {real} in more than {MOST_ROUTES} ways, such as "
                f"{prefix}; remove the links between its folders"
            )
        for child in here.iterdir():
            if child.name.startswith(".") or child.name == "__MACOSX":
                continue
            if child.is_dir():
                yield from walk(child, f"{prefix}{child.name}/", above | {real})
            else:
                yield prefix + child.name

    return sorted(walk(folder, "", frozenset(folder.resolve().parents)), key=natural_key)


def images_among(paths: Sequence[str]) -> list[str]:
    """JSON files count as a pad's strokes if there are more of them than of other images."""
    images = [path for path in paths if Path(path).suffix.lower() in IMAGE_SUFFIXES]
    strokes = [path for path in paths if Path(path).suffix.lower() == PAD_SUFFIX]
    return sorted(images + strokes, key=natural_key) if len(strokes) > len(images) else images
