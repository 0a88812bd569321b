"""The pictures in a report, each as a URL that holds it, and the colours of their legends."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from rdv_torch.descriptors.pressure import mass_ranks
from rdv_torch.descriptors.strokes import locate
from rdv_torch.documents.decoding import decode_page
from rdv_torch.finder.scan import Scan
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.ink.tracing import Skeleton
from rdv_torch.pages import data_url
from rdv_torch.systems.turning import facing

Array = np.ndarray

#: The boxes on a page: the signature that was judged, and the others.
JUDGED, OTHER, CROP = "#2864be", "#5b6675", "#c8781e"
#: The two inks of an overlay, and their product where both lie.
QUESTIONED, REFERENCE, BOTH = "#1e78e6", "#ff9628", "#1e4724"
#: From alike to unlike, at these mismatches.
SHAPE, _MISMATCHES = ("#2864be", "#ebaa1e", "#c8141e"), (0.4, 0.55, 0.7)
#: From the lightest ink of a signature to its heaviest, at these ranks.
PRESSURE, _RANKS = ("#f0d228", "#21918c", "#440154"), (-1, 0, 1)

_ZOOM = 2
_PAGE_SIDE, _SIGNATURE_SIDE = 900, 1000
#: The size of a box's number, in the pixels of a page's picture.
_NUMBER_SIZE = 36
#: An overlay tries these turns of the question, as far as matching does.
_TURNS = np.radians(np.arange(-15, 16, 2.5))


class Tracing(NamedTuple):
    """A signature's clean ink at the standard size, and the points along its path."""

    skeleton: Skeleton
    points: Array

    @classmethod
    def of(cls, sample: Sample) -> "Tracing":
        return cls(*locate(sample))

    def ink(self) -> str:
        return data_url(Image.fromarray(~self.skeleton.darkness).save)

    def shape(self, mismatches: Tensor) -> str:
        """The path, coloured by the ``mismatches`` of its first points."""
        return self._painted(mismatches.numpy(), _MISMATCHES, SHAPE, _ZOOM)

    def pressure(self) -> str:
        """The path, coloured by how much ink lies there."""
        mass = mass_ranks(self.skeleton, self.points)
        return self._painted(mass, _RANKS, PRESSURE, 1.5 * _ZOOM)

    def _painted(
        self, values: Array, stops: Sequence[float], colours: Sequence[str], radius: float
    ) -> str:
        path = self.skeleton.points
        faint = Image.fromarray(255 - self.skeleton.darkness // 4).convert("RGB")
        picture = faint.resize([_ZOOM * side for side in faint.size], Image.Resampling.BILINEAR)
        apart = _distances(path, self.points[: len(values), :2])
        along = (-apart / 4).softmax(1).numpy() @ values
        channels = zip(*map(ImageColor.getrgb, colours), strict=True)
        shades = np.stack([np.interp(along, stops, channel) for channel in channels], 1)
        pen = ImageDraw.Draw(picture)
        for place, shade in zip(_ZOOM * (path + 0.5), shades.astype(int), strict=True):
            pen.circle(place.tolist(), radius, tuple(shade.tolist()))
        return data_url(picture.save)


def boxed_page(scan: Scan, judged: Signature) -> str:
    """The page with a numbered box around each signature, and one around any crop."""
    page = decode_page(scan.content, scan.name, judged.page, password=scan.password)
    picture = _within(page.pixels, _PAGE_SIDE)
    pen, zoom = ImageDraw.Draw(picture), np.tile(np.divide(picture.size, page.extent[2:]), 2)
    if scan.crop:
        pen.rectangle((zoom * scan.crop).tolist(), None, CROP, 3)
    labels = {signature: f" {k} " for k, signature in enumerate(scan.signatures, 1)}
    for signature, label in ({judged: " ? "} | labels).items():
        if signature.page == judged.page:
            colour, width = (JUDGED, 5) if signature is judged else (OTHER, 3)
            box = (zoom * signature.box).tolist()
            pen.rectangle(box, None, colour, width)
            _tag(pen, label, box[0], max(box[1], _NUMBER_SIZE), colour)
    return data_url(picture.save, "jpeg")


def _tag(pen: ImageDraw.ImageDraw, label: str, left: float, bottom: float, colour: str) -> None:
    font = ImageFont.load_default(_NUMBER_SIZE)
    right, top = left + pen.textlength(label, font), bottom - _NUMBER_SIZE
    pen.rectangle((left, top, right, bottom), colour)
    pen.text((left, (top + bottom) / 2), label, "white", font, anchor="lm")


def as_submitted(signature: Signature) -> str:
    return data_url(_within(signature.cut_out()[0], _SIGNATURE_SIDE).save)


def overlay(questioned: Tracing, reference: Tracing) -> str:
    return data_url(_overlaid(questioned, reference).save)


def overlay_png(questioned: Signature, reference: Signature) -> bytes:
    """An overlay of two signatures that may stand any way up."""
    known = Sample.of(reference)
    asked, file = facing(Sample.of(questioned), [known]), BytesIO()
    _overlaid(Tracing.of(asked), Tracing.of(known)).save(file, "PNG")
    return file.getvalue()


def _overlaid(questioned: Tracing, reference: Tracing) -> Image.Image:
    """The question on the reference: moved, turned and scaled to fit it, and never distorted."""
    linear, shift = _fit(questioned.skeleton.points, reference.skeleton.points)
    both = np.concatenate([questioned.skeleton.points @ linear + shift, reference.skeleton.points])
    margin = 0.04 * np.ptp(both, axis=0).max()
    corner = both.min(0) - margin
    size = (_ZOOM * (np.ptp(both, axis=0) + 2 * margin)).astype(int).tolist()
    layers = (
        _layer(questioned, _ZOOM * linear, _ZOOM * (shift - corner), size, QUESTIONED),
        _layer(reference, _ZOOM * np.eye(2), -_ZOOM * corner, size, REFERENCE),
    )
    return ImageChops.multiply(*layers)


def _fit(moved: Array, fixed: Array) -> tuple[Array, Array]:
    """``moved @ linear + shift`` has the centre and spread of ``fixed``, at the best small turn."""
    own, other = moved - moved.mean(0), fixed - fixed.mean(0)
    zoom = np.sqrt(np.square(other).sum(1).mean() / np.square(own).sum(1).mean())

    def misfit(linear: Array) -> float:
        apart = _distances(own[::4] @ linear, other[::4])
        return float(apart.amin(0).mean() + apart.amin(1).mean())

    turns = zip(np.cos(_TURNS), np.sin(_TURNS), strict=True)
    linear = min((zoom * np.array([[cos, sin], [-sin, cos]]) for cos, sin in turns), key=misfit)
    return linear, fixed.mean(0) - moved.mean(0) @ linear


def _layer(
    tracing: Tracing, linear: Array, shift: Array, size: list[int], colour: str
) -> Image.Image:
    """The ink in one ``colour``, with each pixel moved to ``pixel @ linear + shift``."""
    back = np.linalg.inv(linear)
    coefficients = np.column_stack([back.T, -shift @ back]).ravel().tolist()
    ink = ImageOps.autocontrast(Image.fromarray(tracing.skeleton.darkness), (0, 2))
    placed = ink.transform(
        (size[0], size[1]), Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR
    )
    return ImageOps.colorize(placed, "white", colour)


def _distances(first: Array, second: Array) -> Tensor:
    return torch.cdist(torch.tensor(first).float(), torch.tensor(second).float())


def _within(pixels: Array, side: int) -> Image.Image:
    picture = Image.fromarray(pixels)
    picture.thumbnail((side, side))
    return picture.convert("RGB")
