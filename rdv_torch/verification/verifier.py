"""Deciding whether a scan is a person's signature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from rdv_torch.caching import Store
from rdv_torch.descriptors import Strokes
from rdv_torch.systems.base import Template
from rdv_torch.verification.calibration import ErrorRates
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.model import Model
from rdv_torch.verification.scans import FilePath, Scan, Source, as_references, as_scan

#: A reference is odd if it scores below this against the others.
ODD = -1.0


@dataclass(frozen=True)
class Verdict:
    """``score`` is a log₁₀ likelihood ratio: this writer against a skilled forger."""

    file: str
    accepted: bool
    score: float
    threshold: float
    #: How many distinct references it rests on.
    references: int
    #: The reference that the question is a copy of. A copy gets the lowest score.
    copy_of: str | None
    #: How often decisions at this threshold were wrong, by collection.
    error_rates: dict[str, ErrorRates] = field(repr=False)

    @property
    def copy(self) -> bool:
        return self.copy_of is not None

    def __bool__(self) -> bool:
        return self.accepted


class Enrolment(NamedTuple):
    """One writer's distinct references, prepared. ``repeats`` maps the others to their first."""

    scans: list[Scan]
    repeats: dict[str, str]
    template: Template


class Verifier:
    """It writes nothing to disk: what it computes from a scan lives as long as the scan."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._strokes = Store(Strokes(), torch.device("cpu"), "auto")

    @classmethod
    def load(cls, path: FilePath | None = None, device: str = "cpu") -> "Verifier":
        """The model in ``path``, or the built-in one."""
        return cls(Model.built_in(device) if path is None else Model.load(Path(path), device))

    def verify(
        self,
        questioned: Source,
        references: Enrolment | Source | Iterable[Source],
        far: float | None = None,
    ) -> Verdict:
        """``far`` asks for a threshold that accepts at most this percentage of forgeries.

        Raises ``ImageError`` for a file that holds no single signature.
        """
        enrolment = references if isinstance(references, Enrolment) else self.enroll(references)
        scan = as_scan(questioned)
        return self.verdict(scan, enrolment, float(self.likeness(scan, [enrolment])[0]), far)

    def enroll(self, references: Source | Iterable[Source]) -> Enrolment:
        """Prepare files, folders or scans once, for many questions."""
        scans = as_references(references)
        strokes = self.strokes(scans)
        later, earlier = torch.tril_indices(len(scans), len(scans), -1)
        first: dict[int, int] = {}
        for k in are_copies(strokes[later], strokes[earlier]).nonzero()[:, 0]:
            first.setdefault(int(later[k]), int(earlier[k]))
        distinct = [scan for k, scan in enumerate(scans) if k not in first]
        repeats = {scans[k].name: scans[original].name for k, original in first.items()}
        return self.prepare(distinct)._replace(repeats=repeats)

    def prepare(self, scans: list[Scan]) -> Enrolment:
        """``enroll`` for scans that are known to be distinct."""
        return Enrolment(scans, {}, self.model.system.enroll([scan.sample for scan in scans]))

    def likeness(self, scan: Scan, enrolments: Sequence[Enrolment]) -> list[float]:
        """The score against each writer, before it is capped."""
        raw = self.model.system.score([each.template for each in enrolments], [scan.sample])
        scales = (self.model.calibration.scale(len(each.scans)) for each in enrolments)
        return [scale.uncapped(r) for scale, r in zip(scales, raw[:, 0].tolist(), strict=True)]

    def verdict(
        self, scan: Scan, enrolment: Enrolment, likeness: float, far: float | None = None
    ) -> Verdict:
        calibration, count = self.model.calibration, len(enrolment.scans)
        threshold, (lowest, highest) = (
            calibration.threshold(count, far),
            calibration.scale(count).caps,
        )
        known = self.strokes(enrolment.scans)
        copied = are_copies(self.strokes([scan]).expand_as(known), known).nonzero()[:, 0].tolist()
        original = enrolment.scans[copied[0]].name if copied else None
        score = lowest if copied else min(max(likeness, lowest), highest)
        accepted = not copied and likeness >= threshold
        rates = calibration.rates(count, threshold)
        return Verdict(scan.name, accepted, score, threshold, count, original, rates)

    def odd_references(self, enrolment: Enrolment) -> dict[str, float]:
        """The references that do not resemble the others, with their scores against them."""
        scans, found = enrolment.scans, {}
        for scan in scans if len(scans) > 1 else ():
            others = [other for other in scans if other is not scan]
            if (score := self.likeness(scan, [self.prepare(others)])[0]) < ODD:
                found[scan.name] = max(score, self.model.calibration.scale(len(others)).caps[0])
        return found

    def strokes(self, scans: Sequence[Scan]) -> Tensor:
        return self._strokes.get([scan.sample for scan in scans])
