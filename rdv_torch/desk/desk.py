"""A model and a gallery, opened once for many documents."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rdv_torch.errors import InputError
from rdv_torch.finder.scan import Scan
from rdv_torch.gallery import Gallery, Registry
from rdv_torch.verification import Enrolment, JointVerdict, Verifier
from rdv_torch.verification.verifier import Limits


class Setup(NamedTuple):
    """The gallery's file, the model's or None for the built-in one, and the limits on errors."""

    gallery: Path
    model: Path | None = None
    limits: Limits = Limits()


class Desk:
    """A ``Setup``, opened. Every job of a worker is a function that takes one first."""

    def __init__(self, setup: Setup, create: bool = False) -> None:
        self.verifier, self.limits = Verifier.load(setup.model), setup.limits
        self.verifier.model.calibration.thresholds(1, *self.limits)  # refuses what it cannot keep
        self.gallery = Gallery(setup.gallery, create)
        self.registry = Registry(self.gallery, self.verifier)

    def judge(
        self, scan: Scan, parties: Mapping[str, Enrolment], box: Sequence[int] | None = None
    ) -> JointVerdict:
        """Judge the whole document, or only the signature that was found at ``box``."""
        marks = scan.marks if box is None else [s for s in scan.signatures if s.box == tuple(box)]
        if not marks:
            raise InputError(f"{scan.name}: no signature was found at that box; give it as a crop")
        return self.verifier.judge_parties(marks, parties, self.limits)
