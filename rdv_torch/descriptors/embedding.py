"""A user's own features: vectors from a file, or those of a torchvision backbone."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import ClassVar
from unicodedata import normalize
from zipfile import BadZipFile

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

from rdv_torch.compute import Backend, map_in_threads
from rdv_torch.descriptors.base import Descriptor, Form
from rdv_torch.descriptors.weights import read_weights
from rdv_torch.errors import InputError, require_count
from rdv_torch.imaging import Sample

#: The colour statistics of ImageNet, which torchvision's weights expect to be taken out.
_MEAN = (0.485, 0.456, 0.406)
_SPREAD = (0.229, 0.224, 0.225)
_IMAGES_AT_ONCE = 16


def embedding(
    file: str | None = None,
    backbone: str | None = None,
    weights: str | None = None,
    size: int | None = None,
) -> Descriptor:
    """A ``FeatureFile`` if ``file`` is given, and a ``Backbone`` if the other settings are."""
    if file is not None and (backbone, weights, size) == (None, None, None):
        return FeatureFile(str(file))
    if file is None and backbone is not None and weights is not None:
        return Backbone(backbone, str(weights), Backbone.size if size is None else size)
    raise InputError(
        "an embedding needs either descriptor.file=FEATURES.npz alone, or "
        "descriptor.backbone=NAME with descriptor.weights=FILE"
    )


@dataclass
class FeatureFile:
    """Looks each image up in an ``.npz`` file, which is read once, on construction.

    Args:
        file: It holds the arrays ``files``, ``(images,)`` of text, and ``features``,
            ``(images, features)`` or ``(images, segments, features)``. An image gets the row
            whose name is the longest ending of its path, so names may start from any folder
            above the images, or be absolute.
    """

    file: str

    form: ClassVar[Form] = "vectors"
    cleans: ClassVar[bool] = False
    looks_up: ClassVar[bool] = True
    why_no_model: ClassVar[str] = "a file of features has no vector for a new document"

    def __post_init__(self) -> None:
        names, self._features = _read_features(self.file)
        self._rows = {_parts(name): row for row, name in enumerate(names)}
        if len(self._rows) < len(names):
            twice = next(name for row, name in enumerate(names) if self._rows[_parts(name)] != row)
            raise InputError(f"{self.file} names {twice} twice")
        self._row_of: dict[Path, int] = {}
        self._takers: dict[int, set[Path]] = defaultdict(set)

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        return self._features[[self._row(sample) for sample in samples]].to(device)

    def _row(self, sample: Sample) -> int:
        if sample.path is None:
            raise InputError(
                f"{self.file} has no vector for an image that is altered or is no file, such as "
                f"{sample.name}; descriptor.backbone describes any image"
            )
        if sample.path not in self._row_of:
            self._row_of[sample.path] = self._find(sample.path, sample.name)
        return self._row_of[sample.path]

    def _find(self, path: Path, name: str) -> int:
        spellings = (_parts(str(path)), _parts(str(path.resolve())))
        endings = [parts[start:] for parts in spellings for start in range(len(parts))]
        ending = max((each for each in endings if each in self._rows), key=len, default=None)
        if ending is None:
            example = "/".join(next(iter(self._rows)))
            raise InputError(
                f"{self.file} has no vector for {name}. It needs one for every image, under the "
                f"image's path below data.root; its first name is {example}"
            )
        row = self._rows[ending]
        self._takers[row].add(path.resolve())
        if len(self._takers[row]) > 1:
            both = " and ".join(map(str, sorted(self._takers[row])))
            raise InputError(
                f"{'/'.join(ending)} in {self.file} fits both {both}; name the files from a "
                "folder above both"
            )
        return row


def _parts(name: str) -> tuple[str, ...]:
    """A path's parts, as alike on Windows, macOS and Linux."""
    return PurePosixPath(normalize("NFC", name).replace("\\", "/")).parts


def _read_features(file: str) -> tuple[list[str], Tensor]:
    """The names, and float32 ``(images, segments, features)``."""
    try:
        with np.load(Path(file).expanduser()) as arrays:
            names = arrays["files"]
            features = arrays["features"].astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(
            f"descriptor.file: {file} cannot be read ({error}). Write it with "
            "numpy.savez(FILE, files=a list of str, features=an array of numbers)"
        ) from None
    if features.ndim not in (2, 3) or names.shape != features.shape[:1] or not features.size:
        raise InputError(
            f"{file} must hold files of shape (images,) and features of shape (images, features), "
            f"not {names.shape} and {features.shape}"
        )
    vectors = torch.from_numpy(features.reshape(len(names), -1, features.shape[-1]))
    finite = vectors.isfinite().flatten(1).all(1)
    if not finite.all():
        raise InputError(f"in {file}, the vector of {names[~finite.numpy()][0]} is not finite")
    return [os.fsdecode(n) if isinstance(n, bytes) else str(n) for n in names.tolist()], vectors


@dataclass
class Backbone:
    """What a torchvision classifier gives to its last linear layer, for the clean ink.

    Args:
        name: Such as ``resnet18``.
        weights: Its ``state_dict``, as a ``.safetensors`` file or as ``torch.save`` wrote it.
            The last layer may be of any size, or be left out. Nothing is downloaded.
        size: The side of the white square into which the ink is fitted, keeping its shape.
    """

    name: str
    weights: str = field(repr=False)
    size: int = 224
    #: Of the bytes that were loaded. It stands in the ``repr``, which keys the cache.
    digest: str = field(init=False)

    form: ClassVar[Form] = "vectors"
    why_no_model: ClassVar[str] = "a backbone is for experiments: a model file does not hold one"

    def __post_init__(self) -> None:
        import torchvision  # which takes seconds

        require_count("descriptor.size", self.size, least=32)
        if self.name not in torchvision.models.list_models(torchvision.models):
            raise InputError(
                f"descriptor.backbone must be a classifier of torchvision, such as resnet18, not "
                f"{self.name!r}"
            )
        self._network = torchvision.models.get_model(self.name).eval()
        state, digest = read_weights("descriptor.weights", self.weights)
        self.digest = f"{digest} torchvision {torchvision.__version__}"
        self._load(state)

    def describe(self, samples: Sequence[Sample], device: torch.device, backend: Backend) -> Tensor:
        squares = torch.from_numpy(np.stack(list(map_in_threads(self._square, samples))))
        mean, spread = torch.tensor([_MEAN, _SPREAD], device=device)[..., None, None]
        network = self._network.to(device)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            parts = (part.to(device)[:, None] / 255 for part in squares.split(_IMAGES_AT_ONCE))
            return torch.cat([network((part - mean) / spread) for part in parts])[:, None]

    def _square(self, sample: Sample) -> np.ndarray:
        ink = Image.fromarray(sample.darkness())
        return ~np.asarray(ImageOps.pad(ink.crop(ink.getbbox()), (self.size, self.size)))

    def _load(self, state: dict[str, Tensor]) -> None:
        """Take the last linear layer away, and fill all others."""
        layers = [name for name, m in self._network.named_modules() if isinstance(m, nn.Linear)]
        if not layers:
            raise InputError(f"{self.name} ends in no linear layer, so it has no embedding")
        self._network.set_submodule(layers[-1], nn.Identity())
        wanted = self._network.state_dict()
        # A deeper network of the same family has all the layers of a shallower one, and more.
        head = layers[-1].partition(".")[0] + "."
        strays = [name for name in state if name not in wanted and not name.startswith(head)]
        try:
            self._network.load_state_dict(
                {name: value for name, value in state.items() if name in wanted or name in strays}
            )
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:240]
            raise InputError(f"{self.weights} holds no weights of {self.name}: {reason}…") from None
