"""Real material: pages whose signatures are boxed in a ``pages.json``, and lone signatures."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps, ImageStat

from rdv_torch.data.layouts import images_among, list_files
from rdv_torch.documents.decoding import decode, decode_page
from rdv_torch.documents.files import read
from rdv_torch.errors import InputError
from rdv_torch.finder.lifting import SPECKS, lift
from rdv_torch.finder.network import WEIGHTS, load_finder
from rdv_torch.finder.preparation import with_margin
from rdv_torch.ink import boxes
from rdv_torch.ink.pieces import find_pieces
from rdv_torch.ink.threshold import ink_threshold

LABELS = "pages.json"

#: Pages are kept in memory no larger than this.
_MAX_SIDE = 1700
#: A lifted signature is not used if more than this share of its ink is in doubt.
_MOST_DOUBT = 0.1
#: A mark is larger than print from this share of the page's long side.
_LARGE = 0.012
#: A scrawl's ink fills between these shares of its box.
_FILLED = 0.05, 0.45


class Labelled(NamedTuple):
    """A page's file, the ``(signatures, 4)`` boxes on it, and who signed in each, if known."""

    file: Path
    boxes: np.ndarray
    signers: list[str | None]


class LoadedPage(NamedTuple):
    """A page in memory, with its ``boxes`` in the same pixels."""

    image: Image.Image
    boxes: np.ndarray
    #: The boxes of other scrawls, such as logos and notes, to tell signatures from.
    decoys: np.ndarray
    #: The page with its signatures erased, and the ink of those that the lifter is sure of.
    unsigned: Image.Image
    inks: list[Image.Image]


def read_labels(folder: Path) -> list[Labelled]:
    """``pages.json`` is ``[{"file", "signatures": [{"box": [left, top, right, bottom]}]}]``."""
    try:
        return [_labelled(folder, page) for page in json.loads((folder / LABELS).read_bytes())]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / LABELS} is no list of labelled pages ({error!r})") from None


def load(labelled: Labelled) -> LoadedPage:
    """Read a page, and lift its signatures with the shipped lifter."""
    name, content = read(labelled.file)
    page = decode_page(content, name)
    image = Image.fromarray(page.pixels)
    _, _, width, height = page.box_in_file((0, 0, *image.size))
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    places = labelled.boxes * np.tile(np.divide(image.size, (width, height)), 2)
    unsigned = image.copy() if len(places) else image
    inks = [ink for box in places if (ink := _lift_off(unsigned, box))]
    return LoadedPage(image, places, _scrawls(unsigned), unsigned, inks)


def lone_signatures(folder: Path) -> list[Image.Image]:
    """The ink of every image below a folder of cut-out signatures."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of signatures")
    files = (read(folder / path) for path in images_among(list_files(folder)))
    inks = (Image.fromarray(~decode(content, name)) for name, content in files)
    return [ImageOps.autocontrast(ink, (50, 0)) for ink in inks]


def _labelled(folder: Path, page: dict) -> Labelled:
    signatures = page["signatures"]
    places = np.array([each["box"] for each in signatures], float).reshape(len(signatures), 4)
    if (places[:, 2:] <= places[:, :2]).any():
        raise ValueError(f"a box of {page['file']} is not left, top, right, bottom")
    return Labelled(folder / page["file"], places, [each.get("signer") for each in signatures])


def _scrawls(image: Image.Image) -> np.ndarray:
    """The boxes of marks that are larger than print, and neither solid nor straight."""
    pieces = find_pieces(np.asarray(image.convert("L").reduce(2)) < 170)
    places = np.concatenate([pieces.first[:, ::-1], pieces.last[:, ::-1] + 1], 1)
    is_large = boxes.sides(places).min(1) > _LARGE * max(image.size) / 2
    filled = pieces.area / boxes.area(places)
    return 2.0 * places[is_large & (filled > _FILLED[0]) & (filled < _FILLED[1])]


def _lift_off(page: Image.Image, box: np.ndarray) -> Image.Image | None:
    """Erase a signature from ``page``, and return its ink. One in doubt goes with its whole box."""
    frame = boxes.in_whole_pixels(with_margin(box), page.size)
    cut_out = page.crop(frame)
    paper = tuple(ImageStat.Stat(cut_out).median)
    darkness, quality = lift(cut_out, box - frame[:2] * 2, load_finder(WEIGHTS).lifter)
    threshold = ink_threshold(darkness)
    is_ink = darkness > threshold
    if quality.doubt > _MOST_DOUBT or not is_ink.any():
        page.paste(paper, boxes.in_whole_pixels(box, page.size))
        return None
    strokes = Image.fromarray(darkness > threshold // 3).resize(cut_out.size)
    page.paste(paper, frame, strokes.convert("L").filter(ImageFilter.MaxFilter(3)))
    ink = ImageOps.autocontrast(Image.fromarray(darkness))
    return ink.crop(boxes.in_whole_pixels(boxes.bulk(is_ink, SPECKS), ink.size))
