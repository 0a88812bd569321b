"""A system with its calibration, and the one safetensors file that stores both."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from rdv_torch import descriptors, learners, spaces, systems
from rdv_torch.caching.cache import code_digest
from rdv_torch.compute import resolve_device
from rdv_torch.errors import InputError
from rdv_torch.learners import Weights
from rdv_torch.storage import replacing, source_digest
from rdv_torch.systems import System
from rdv_torch.verification.calibration import Calibration, Scale

FORMAT_VERSION = 3
BUILT_IN = "shape_pressure"

_KEY = "rdv_torch"
#: The code between a descriptor and a decision. What only words a verdict, stores it or fits a
#: model is left out.
_JUDGING_CODE = (
    *(f"{package}/*" for package in ("caching", "spaces", "learners", "systems")),
    "verification/authority.py",
    "verification/calibration.py",
    "verification/capture.py",
    "verification/comparison.py",
    "verification/copies.py",
    "verification/decision.py",
    "verification/enrolment.py",
    "verification/levelling.py",
    "verification/poor_views.py",
    "verification/quorum.py",
    "verification/resemblance.py",
    "verification/signers.py",
    "verification/verifier.py",
    "verification/vetting.py",
)
_PARTS = {
    part.kind: part
    for package in (descriptors, spaces, learners, systems)
    for part in (getattr(package, name) for name in package.__all__)
    if isinstance(getattr(part, "kind", None), str)
}


@dataclass(frozen=True)
class Model:
    """A system that has learned what it has to, and the calibration of its scores."""

    name: str
    system: System
    calibration: Calibration

    @cached_property
    def version(self) -> str:
        """The name, and a hash of all that a verdict depends on: the code and the finder too."""
        code = code_digest() + source_digest(*_JUDGING_CODE)
        digest = _checksum(self.document() | {"code": code}, self.system.state()[1])
        return f"{self.name} {digest[:12]}"

    def document(self) -> dict[str, Any]:
        """Everything but the weights, for JSON."""
        parts = {"system": self.system.state()[0], "calibration": asdict(self.calibration)}
        return json.loads(
            json.dumps({"format_version": FORMAT_VERSION, "name": self.name, **parts})
        )

    def save(self, path: Path) -> None:
        require_replaceable(path)
        document, weights = self.document(), self.system.state()[1]
        metadata = {_KEY: json.dumps(document), "sha256": _checksum(document, weights)}
        with replacing(path) as draft:
            draft.write_bytes(save(_storable(weights), metadata))

    @classmethod
    def built_in(cls, device: str = "cpu") -> "Model":
        """``shape_pressure``, which has no weights."""
        document = json.loads((files(__package__) / f"{BUILT_IN}.json").read_bytes())
        return _assemble(document, {}, device)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> "Model":
        if not path.is_file():
            raise InputError(f"there is no model at {path}; rdv fit makes one")
        try:
            with safe_open(path, "pt") as file:
                metadata, weights = file.metadata(), {k: file.get_tensor(k) for k in file.keys()}  # noqa: SIM118
            document = json.loads(metadata[_KEY])
            if (found := document["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} has format {found}, from a newer rdv_torch; upgrade")
            if metadata["sha256"] != _checksum(document, weights):
                raise InputError(f"{path} is damaged: its checksum is wrong; copy or fit it again")
            return _assemble(_from_format_1(document) if found == 1 else document, weights, device)
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(
                f"{path} is damaged, or no model of this rdv_torch ({error}); rdv fit makes one"
            ) from None


def require_replaceable(path: Path) -> None:
    """A new model may take the place of an older one, and of no other file."""
    if path.exists():
        try:
            Model.load(path)
        except InputError:
            raise InputError(f"{path} exists and is no readable model; name another file") from None


def _storable(weights: Weights) -> Weights:
    return {name: value.cpu().contiguous().clone() for name, value in weights.items()}


def _checksum(document: Mapping[str, Any], weights: Weights) -> str:
    hasher = sha256(json.dumps(document, sort_keys=True).encode())
    for name, value in sorted(_storable(weights).items()):
        hasher.update(
            f"{name} {value.dtype} {list(value.shape)}".encode() + value.numpy().tobytes()
        )
    return hasher.hexdigest()


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Its scores are cut off at their caps, and do not bend towards them."""
    for scale in document["calibration"]["scales"].values():
        scale["bends"] = False
    return document


def _assemble(document: Mapping[str, Any], weights: Weights, device: str) -> Model:
    system, stored = _part(document["system"], device), document["calibration"]
    system.restore({name: value.to(resolve_device(device)) for name, value in weights.items()})
    scales = {int(count): Scale(**scale) for count, scale in stored["scales"].items()}
    return Model(document["name"], system, Calibration(**stored | {"scales": scales}))


def _part(settings: Any, device: str) -> Any:
    """The inverse of ``systems.state.settings_of``."""
    if isinstance(settings, list):
        return tuple(_part(item, device) for item in settings)
    if not isinstance(settings, dict):
        return settings
    values = {name: _part(value, device) for name, value in settings.items()}
    if "kind" not in values:
        return values
    part = _PARTS[values.pop("kind")]
    return part(**values, **{f.name: device for f in fields(part) if f.name == "device"})
