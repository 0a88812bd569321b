"""A few measures of the questioned signature, beside those of the writer's own references."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.ink import boxes
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import ink_pixels
from rdv_torch.reporting.evidence.pictures import Tracing
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.verification.enrolment import Form

_MILLIMETRES_AN_INCH = 25.4
#: Strokes this near to upright count towards the slant. Flatter ones join letters or underline.
_STEEP = math.radians(60)
#: Each measure's name and unit, and the decimals that are shown of it.
_DISTANCE = ("Difference in shape from the references", "", 2)
_PROPORTION = ("Proportion: width over height", "", 2)
_SLANT = ("Slant to the right of upright", "°", 0)
_WIDTH, _HEIGHT = ("Width", " mm", 1), ("Height", " mm", 1)


class Measure(NamedTuple):
    name: str
    unit: str
    decimals: int
    questioned: float
    references: list[float]

    @property
    def standing(self) -> str:
        """Where the question stands to the references' range, in the figures that are shown."""
        if len(self.references) < 2:
            return "no range"
        values = self.questioned, min(self.references), max(self.references)
        questioned, least, most = (round(value, self.decimals) for value in values)
        return "below" if questioned < least else "above" if questioned > most else "within"

    def text(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}{self.unit}"


class Habits:
    """How the references of one ``form`` vary. It is measured once, for many questions."""

    def __init__(self, form: Form, tracings: Sequence[Tracing]) -> None:
        self.form, self._strokes = form, strokes_of(form.samples)
        references = zip(form.signatures, form.samples, tracings, strict=True)
        self._measured = [_measured(*reference) for reference in references]
        if (count := len(form.samples)) > 1:
            table = distance_matrix(Matching(), self._strokes, self._strokes).fill_diagonal_(0)
            for own, distance in zip(self._measured, table.sum(0) / (count - 1), strict=True):
                own[_DISTANCE] = float(distance)

    def beside(self, signature: Signature, sample: Sample, tracing: Tracing) -> list[Measure]:
        """The measures that are known both of a question and of some reference."""
        distance = distance_matrix(Matching(), self._strokes, strokes_of([sample])).mean()
        questioned = {_DISTANCE: float(distance)} | _measured(signature, sample, tracing)
        measures = (
            Measure(*kind, value, [own[kind] for own in self._measured if kind in own])
            for kind, value in questioned.items()
        )
        return [measure for measure in measures if measure.references]


def _measured(
    signature: Signature, sample: Sample, tracing: Tracing
) -> dict[tuple[str, str, int], float]:
    """``sample`` and ``tracing`` are the ``signature``, standing as the references do."""
    darkness = sample.darkness()
    width, height = np.ptp(ink_pixels(darkness > ink_threshold(darkness), sample.name), axis=0) + 1
    measured = {_PROPORTION: float(width / height), _SLANT: _slant(tracing)}
    if signature.dpi is not None:
        pixel = _millimetres_a_pixel(signature, signature.dpi)
        measured |= {_WIDTH: float(width * pixel), _HEIGHT: float(height * pixel)}
    return measured


def _slant(tracing: Tracing) -> float:
    """The mean lean of the steep strokes, in degrees."""
    directions, lengths = tracing.points[:, 2], tracing.points[:, 3]
    # A direction is clockwise from level and has no sense, so upright is 90° either way.
    leans = directions % math.pi - math.pi / 2
    weights = lengths * (np.abs(leans) < _STEEP)
    return math.degrees(weights @ leans / weights.sum()) if weights.any() else 0.0


def _millimetres_a_pixel(signature: Signature, dpi: float) -> float:
    """For a pixel of the clean ink, which may have been reduced or enlarged since the scan."""
    pixels, inner_box = signature.cut_out()
    # A reference that release 0.2 stored has no scale, but its two boxes then show the same place.
    on_page, in_cutout = boxes.sides(np.array([signature.box, inner_box]))[:, 0]
    scale = signature.scale or on_page / in_cutout
    enlargement = signature.darkness().shape[1] / pixels.shape[1]
    return _MILLIMETRES_AN_INCH * scale / dpi / enlargement
