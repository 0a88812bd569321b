"""One layer of a pretrained convolutional network, from the model hub or from a file."""

import re
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from rdv_torch.descriptors.weights import read_weights
from rdv_torch.errors import InputError

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")


class FeatureMaps:
    """The network up to its feature map number ``layer``. ``DeepCovariances`` has the arguments.

    Attributes:
        digest: A hash of the weights that were loaded, and of the library that runs them.
    """

    def __init__(self, backbone: str, layer: int) -> None:
        if not find_spec("timm"):
            raise InputError('a backbone needs the extra `backbones`: pip install ".[backbones]"')
        import timm  # which takes seconds

        is_file = backbone.endswith(_WEIGHT_SUFFIXES)
        state = read_weights("descriptor.backbone", backbone)[0] if is_file else {}
        name = re.split(r"[.-]", Path(backbone).name)[0] if is_file else backbone
        try:
            network = timm.create_model(name, pretrained=not is_file, num_classes=0)
            if is_file:
                _load(network, state)
        except Exception as error:  # timm and the hub's client raise many types.
            reason = " ".join(str(error).split())[:240]
            raise InputError(
                f"descriptor.backbone: {backbone} cannot be loaded ({reason}). Give a name in "
                "timm, such as resnet18, or a file of weights that is named after its network, "
                "such as resnet18.safetensors"
            ) from None
        if not hasattr(network, "forward_intermediates"):
            raise InputError(f"descriptor.backbone: timm gives no feature maps of {name}")
        if layer >= (layers := len(network.feature_info)):
            raise InputError(f"descriptor.layer must be below {layers} for {name}, not {layer}")

        weights = save({key: value.contiguous() for key, value in network.state_dict().items()})
        self.digest = f"{sha256(weights).hexdigest()} timm {timm.__version__}"
        self._name, self._layer = name, layer
        self._network = network.eval().to(memory_format=torch.channels_last)
        colours = [network.pretrained_cfg["mean"], network.pretrained_cfg["std"]]
        self._colours = torch.tensor(colours)[..., None, None]

    def __call__(self, darkness: Tensor) -> Tensor:
        """``(height, width)``, from 0 on paper to 1, to ``(channels, rows, columns)``."""
        mean, spread = self._colours.to(darkness.device)
        image = ((1 - darkness - mean) / spread)[None].contiguous(memory_format=torch.channels_last)
        network = self._network.to(darkness.device)
        try:
            with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                (maps,) = network.forward_intermediates(
                    image, indices=[self._layer], stop_early=True, intermediates_only=True
                )
        except AssertionError as error:  # which is how timm's transformers refuse a size
            raise InputError(
                "descriptor.backbone must take images of any size, as a convolutional network "
                f"does, and {self._name} does not ({error})"
            ) from None
        return maps[0]


def _load(network: Any, state: dict[str, Tensor]) -> None:
    """Fill every layer. The file's classifier may be of any size, or be left out."""
    classifier = network.pretrained_cfg["classifier"]
    network.load_state_dict({key: state[key] for key in state if not key.startswith(classifier)})
