"""One fitted function from the matches in shape and pressure to a likelihood ratio.

Its natural logarithm is ``shape + log(exp(pressure) + exp(no_pressure))``, where each of the three
is a weighted sum of ``terms``. Pressure says nothing across kinds of pen, so the last part is a
floor under it: however badly the pressure agrees, it takes only so much from a good shape.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import chain
from typing import ClassVar, NamedTuple, cast

import torch
from torch import Tensor

from rdv_torch.descriptors.pressure import smoothness
from rdv_torch.errors import InputError
from rdv_torch.imaging import Sample, distinct
from rdv_torch.learners import Weights
from rdv_torch.systems.base import Size, System
from rdv_torch.systems.dichotomizer import Dichotomizer
from rdv_torch.systems.ensemble import Members
from rdv_torch.systems.fusion import ENOUGH_TO_OUTVOTE, best_of, own_score

#: The weights that ship, which ``python -m benchmarks.calibrate`` fits.
WEIGHTS_FILE = files(__package__) / "fitted.json"
CUES = ("shape", "pressure")

#: How many references are a question's closest.
_CLOSEST = 3
#: About what a typical writer's references score against each other on paper.
_TYPICAL_SHAPE, _TYPICAL_PRESSURE = 0.9, 0.5
#: Any two pens agree a little by the path alone. Scores in this range show that one side is flat.
_FLAT = (0.0, 0.08)
#: Ink on paper has a grain, and is seldom smoother than this. Drawn or blurred ink is.
_SMOOTHEST_PAPER = 0.35

#: For each part of the function, its terms or their weights by name.
Terms = Mapping[str, Mapping[str, Tensor]]
TermWeights = Mapping[str, Mapping[str, float]]


class Matches(NamedTuple):
    """Some references against some signatures.

    Attributes:
        shape, pressure: ``(references, signatures)``, the scores of the pairs.
        smoothness: ``(signatures,)``, that of each one's ink.
    """

    shape: Tensor
    pressure: Tensor
    smoothness: Tensor

    def among(self, references: Sequence[int], signatures: Sequence[int] | slice) -> "Matches":
        tables = (table[list(references)][:, signatures] for table in (self.shape, self.pressure))
        return Matches(next(tables), next(tables), self.smoothness[signatures])


def terms(own: Matches, asked: Matches) -> Terms:
    """What is weighed, from the references' matches with each other and with the questions.

    From four references on, no single one can raise a term that speaks for the writer. A forgery
    among them then cannot vouch for that forger's other work.
    """
    count, one = len(own.shape), torch.ones_like(asked.smoothness)
    closest_shape, mean_shape = (best_of(asked.shape, n, outvote=True) for n in (_CLOSEST, None))
    closest, mean = (best_of(asked.pressure, n, outvote=True) for n in (_CLOSEST, None))
    # Few references tell a writer's own scores only roughly, and one tells nothing.
    trust = (count - 1) / count * one
    own_pressure = trust * (_own_closest(own.pressure) - _TYPICAL_PRESSURE)
    smooth = asked.smoothness.minimum(own.smoothness.quantile(0.5))
    return {
        "shape": {
            "constant": one,
            "few": one / count,
            "closest": closest_shape,
            "closest_of_few": closest_shape / count,
            "mean": mean_shape,
            "own_closest": trust * (_own_closest(own.shape) - _TYPICAL_SHAPE),
            "own_mean": trust * (_own_mean(own.shape) - _TYPICAL_SHAPE),
        },
        "pressure": {
            "constant": one,
            "few": one / count,
            "closest": closest,
            "mean": mean,
            "mean_of_few": mean / count,
            "own_closest": own_pressure,
            "own_above_typical": own_pressure.clamp(min=0),
            "smooth": (smooth - _SMOOTHEST_PAPER).clamp(min=0),
        },
        "no_pressure": {"flat": _FLAT[1] - closest.clamp(*_FLAT)},
    }


def log_ratio(measured: Terms, weights: TermWeights | Terms) -> Tensor:
    """The natural logarithm of the likelihood ratio, this writer against a skilled forger."""
    sums = {
        part: torch.stack([weights[part][name] * term for name, term in own.items()]).sum(0)
        for part, own in measured.items()
    }
    return sums["shape"] + torch.logaddexp(sums["pressure"], sums["no_pressure"])


def _own_closest(table: Tensor) -> Tensor:
    return own_score(table[..., None], range(len(table)), _CLOSEST, outvote=True).nan_to_num()


def _own_mean(table: Tensor) -> Tensor:
    """The mean over the pairs of references. If there are enough, the oddest is left out."""
    others = table - table.diagonal().diag()
    if len(table) >= ENOUGH_TO_OUTVOTE:
        kept = others.sum(0).argsort()[1:]
        others = others[kept][:, kept]
    return others.sum() / max(1, len(others) * (len(others) - 1))


class _Template(NamedTuple):
    references: Sequence[Sample]
    own: Matches


@dataclass
class Fitted(Members):
    """The ``System`` of ``system=shape_pressure``. Its score is the ``log_ratio``.

    Args:
        members: The dichotomizers ``shape`` and ``pressure``, which score the pairs.
        weights: The weight of each of the ``terms``. The default is those that ship.
    """

    members: Mapping[str, System]
    weights: TermWeights = field(default_factory=lambda: json.loads(WEIGHTS_FILE.read_bytes()))

    kind: ClassVar[str] = "fitted"

    def __post_init__(self) -> None:
        if not all(isinstance(self.members.get(cue), Dichotomizer) for cue in CUES):
            raise InputError("the fitted function needs the dichotomizers shape and pressure")
        self._shape, self._pressure = (cast(Dichotomizer, self.members[cue]) for cue in CUES)

    def matches(self, references: Sequence[Sample], signatures: Sequence[Sample]) -> Matches:
        shape, pressure = (
            member.table(references, signatures, None)[..., member.column]
            for member in (self._shape, self._pressure)
        )
        return Matches(
            shape, pressure, smoothness(self._pressure.representation.store.get(signatures))
        )

    def enroll(self, references: Sequence[Sample]) -> _Template:
        if not references:
            raise InputError("at least one reference is needed")
        return _Template(references, self.matches(references, references))

    def score(self, templates: Sequence[_Template], questioned: Sequence[Sample]) -> Tensor:
        """Each reference meets each question once, however many templates hold it."""
        references = distinct(chain.from_iterable(each.references for each in templates))
        if not references or not questioned:
            place = self._shape.representation.place
            return torch.empty(len(templates), len(questioned), device=place)
        row_of = {reference.digest: row for row, reference in enumerate(references)}
        matches, scores = self.matches(references, questioned), []
        for template in templates:
            asked = matches.among([row_of[r.digest] for r in template.references], slice(None))
            scores.append(log_ratio(terms(template.own, asked), self.weights))
        return torch.stack(scores)

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> "_Compared":
        if not known:
            return _Compared(self, references, self.matches(references, references))
        place = self._shape.representation.place
        return _Compared(self, references, Matches(*(known[k].to(place) for k in Matches._fields)))

    def size(self, template: _Template) -> Size:
        described = self._pressure.representation.store.get(template.references)
        return Size(described[0].numel(), len(described))


class _Compared(NamedTuple):
    """A ``CrossTable``."""

    system: Fitted
    references: Sequence[Sample]
    matches: Matches

    def score(self, among: Sequence[int]) -> Tensor:
        asked = self.matches.among(among, slice(None))
        return log_ratio(terms(self.template(among).own, asked), self.system.weights)

    def template(self, among: Sequence[int]) -> _Template:
        references = [self.references[place] for place in among]
        return _Template(references, self.matches.among(among, list(among)))

    def measured(self) -> Weights:
        return self.matches._asdict()
