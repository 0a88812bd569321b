"""Real material: pages whose signatures are boxed in a ``pages.json``, and lone signatures."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from rdv_torch.data.layouts import images_among, list_files
from rdv_torch.documents.decoding import decode, decode_page
from rdv_torch.documents.files import read
from rdv_torch.errors import InputError
from rdv_torch.finder.lifting import MARGIN, own_shares
from rdv_torch.finder.network import WEIGHTS, load_finder
from rdv_torch.ink import boxes
from rdv_torch.ink.light import even_darkness
from rdv_torch.ink.pieces import find_pieces

LABELS = "pages.json"

#: Pages are kept in memory no larger than this.
_MAX_SIDE = 1700
#: Ink is surely print where the shipped finder gives a pen less than this share of it.
_PRINT = 0.12
#: A piece belongs to a signature if this share of it lies in the box.
_INSIDE = 0.5
#: Print touches a signature if more than this share of its pieces' ink is surely print.
_MOST_PRINT = 0.008
#: A mark is taller than print from this share of the page's long side.
_TALL = 0.014


class Labelled(NamedTuple):
    """A page's file, the ``(signatures, 4)`` boxes on it, and who signed in each, if known."""

    file: Path
    boxes: np.ndarray
    signers: list[str | None]


class LoadedPage(NamedTuple):
    """``decoys`` are the boxes of tall marks, such as logos and notes, to tell signatures from."""

    image: Image.Image
    boxes: np.ndarray
    decoys: np.ndarray


def read_labels(folder: Path) -> list[Labelled]:
    """``pages.json`` is ``[{"file", "signatures": [{"box": [left, top, right, bottom]}]}]``."""
    try:
        return [_labelled(folder, page) for page in json.loads((folder / LABELS).read_bytes())]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / LABELS} is no list of labelled pages ({error!r})") from None


def load(labelled: Labelled) -> LoadedPage:
    """The page in memory, with its boxes in the same pixels."""
    name, content = read(labelled.file)
    page = decode_page(content, name)
    image = Image.fromarray(page.pixels)
    _, _, width, height = page.box_in_file((0, 0, *image.size))
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    zoom = np.tile(np.divide(image.size, (width, height)), 2)
    return LoadedPage(image, labelled.boxes * zoom, _tall_marks(image))


def clean_signatures(page: LoadedPage) -> list[Image.Image]:
    """The ink of the boxed signatures that no print touches.

    Colour pages give none, because a stamp or faint print there passes for a part of the signature.
    """
    found = (_lone_ink(page.image, box) for box in page.boxes if page.image.mode == "L")
    return [ink for ink in found if ink]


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


def _tall_marks(image: Image.Image) -> np.ndarray:
    pieces = find_pieces(np.asarray(image.convert("L").reduce(2)) < 170)
    tall = pieces.last[:, 0] - pieces.first[:, 0] > _TALL * max(image.size) / 2
    return 2.0 * np.concatenate([pieces.first[tall, ::-1], pieces.last[tall, ::-1] + 1], 1)


def _lone_ink(image: Image.Image, box: np.ndarray) -> Image.Image | None:
    """Whole pieces are kept, so these teach more than the finder that sorts them knows."""
    frame = boxes.in_whole_pixels(boxes.widened(box, MARGIN * boxes.sides(box).max()), image.size)
    image, box = image.crop(frame), box - frame[:2] * 2
    darkness = even_darkness(np.asarray(image))
    shares = own_shares(image, box, load_finder(WEIGHTS).lifter)
    pieces = find_pieces(darkness > darkness.max() // 4)
    inside, share = (
        np.bincount(pieces.owner, plane.ravel()[pieces.pixels]) / pieces.area
        for plane in (boxes.mask_of(box, image.size), shares)
    )
    kept = pieces.pixels[((inside > _INSIDE) & (share > _PRINT))[pieces.owner]]
    if not len(kept) or np.mean(shares.ravel()[kept] < _PRINT) > _MOST_PRINT:
        return None
    ink = np.zeros_like(darkness)
    ink.ravel()[kept] = darkness.ravel()[kept]
    found = ImageOps.autocontrast(Image.fromarray(ink))
    return found.crop(found.getbbox())
