"""A file of a network's weights, from which no code is run."""

from hashlib import sha256
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor

from rdv_torch.errors import InputError


def read_weights(setting: str, file: str) -> tuple[dict[str, Tensor], str]:
    """The tensors, and the hash of the very bytes that they are from. Errors name ``setting``."""
    path = Path(file).expanduser()
    try:
        content = path.read_bytes()
        if path.suffix == ".safetensors":
            state = load(content)
        else:
            state = dict(torch.load(BytesIO(content), "cpu", weights_only=True))
    except OSError as error:
        raise InputError(f"{setting}: {file} cannot be read ({error.strerror})") from None
    except (SafetensorError, UnpicklingError, RuntimeError, EOFError, LookupError, TypeError):
        raise InputError(
            f"{setting}: {file} is no state_dict of plain tensors; write it with "
            "torch.save(network.state_dict(), FILE)"
        ) from None
    return state, sha256(content).hexdigest()
