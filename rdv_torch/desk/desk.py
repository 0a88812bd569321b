"""A model and a gallery, opened once for many documents."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rdv_torch.documents.files import FilePath
from rdv_torch.errors import InputError
from rdv_torch.finder.scan import Scan
from rdv_torch.gallery import Gallery, Registry
from rdv_torch.verification import JointVerdict, Verifier
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.calibration import DEFAULT_FAR, DEFAULT_FRR
from rdv_torch.verification.signers import Requirement
from rdv_torch.verification.verifier import Limits


class Setup(NamedTuple):
    """The gallery's file or URL, the model's file or None, the limits on errors, and the device."""

    gallery: FilePath
    model: Path | None = None
    limits: Limits = Limits()
    device: str = "cpu"


class Focus(NamedTuple):
    """What one request asks for beyond the desk's way: its own limits, and one signature's box."""

    limits: Limits = Limits()
    box: Sequence[int] | None = None


class Desk:
    """A ``Setup``, opened. Every job of a worker is a function that takes one first."""

    def __init__(self, setup: Setup, create: bool = False) -> None:
        self.verifier, self.limits = Verifier.load(setup.model, setup.device), setup.limits
        self.require_supported(self.limits)
        self.gallery = Gallery(setup.gallery, create)
        self.registry = Registry(self.gallery, self.verifier)

    def require_supported(self, limits: Limits) -> None:
        """Refuse limits that the model cannot keep."""
        self.verifier.model.calibration.thresholds(1, *limits)

    def loosened(self, asked: Limits) -> Limits:
        """The desk's limits, with each one that is ``asked`` to be higher in its place."""
        far, frr = self.limits
        return Limits(
            asked.far if asked.far and asked.far > (far or DEFAULT_FAR) else far,
            asked.frr if asked.frr and asked.frr > (frr or DEFAULT_FRR) else frr,
        )

    def judge(
        self, scan: Scan, requirement: Requirement, focus: Focus
    ) -> JointVerdict | MandateVerdict:
        """Judge the whole document, or only the signature that was found at the focus's box."""
        limits, box = focus
        marks = scan.marks if box is None else [s for s in scan.signatures if s.box == tuple(box)]
        if not marks:
            raise InputError(f"{scan.name}: no signature was found at that box; give it as a crop")
        return requirement.judge(self.verifier, marks, self.loosened(limits), stricter=limits)
