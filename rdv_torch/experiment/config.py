"""What a composed Hydra config means: its objects, its name and its identity."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from rdv_torch.data import Folder, Source
from rdv_torch.errors import InputError

Config = dict[str, Any]

CONF = Path(__file__).parent.parent / "conf"

_SHORT_NAMES = {
    "SvmSearch": "svm",
    "BoostedStumps": "stumps",
    "TwoFold": "intra",
    "CrossDataset": "cross",
}


def resolve(config: DictConfig) -> Config:
    """Plain values, with interpolations filled in and Hydra's own settings left out."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values = OmegaConf.to_container(own, resolve=True)
    assert isinstance(values, dict)
    return {str(key): value for key, value in values.items()}


def compose_config(*overrides: str) -> Config:
    """The config that these command-line arguments would give."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return resolve(compose("config", list(overrides)))


def has_choice(group: str, name: str) -> bool:
    """Whether the package ships the config ``group=name``."""
    return name in {path.stem for path in (CONF / group).glob("*.yaml")}


def find_source(dataset: str) -> Source:
    """A folder if there is one at this path, else the benchmark of this name."""
    if Path(dataset).is_dir() or not has_choice("data", dataset):
        return Folder(dataset)
    return build(compose_config(f"data={dataset}")["data"], without="writers")


def build(node: Config, *, without: str = "") -> Any:
    """The object that a config node describes. The key ``without`` is not for its constructor."""
    try:
        return instantiate({k: v for k, v in node.items() if k != without}, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(str(error)) from error


def labels(config: Config) -> dict[str, str]:
    """The settings that tell runs apart, under the names that the command line uses."""
    system = config["system"]
    found = {
        "data": config["data"]["name"],
        "test_data": config["test_data" if "test_data" in config else "data"]["name"],
        "protocol": _part_name(config["protocol"]),
        "random_forgeries": f"{config['random_forgeries']:g}",
        "system": system["name"],
    }
    if system["name"] == "dichotomizer":
        found |= {
            "learner": _part_name(system["learner"]),
            "measure": _part_name(system["space"]["measure"]),
            "pole": system["space"]["pole"],
            "fusion": system["fusion"],
        }
    return found


def _part_name(node: Config | str) -> str:
    """A user's own class keeps its whole path, so that it never passes for a built-in one."""
    target = node if isinstance(node, str) else node["_target_"]
    name = target.rpartition(".")[2]
    return _SHORT_NAMES.get(name, name.lower()) if target.startswith("rdv_torch.") else target


def run_name(config: Config) -> str:
    """Such as ``cedar_0rf_svm_airm_common_serial``."""
    label = labels(config)
    data = f"{label['data']}-to-{label['test_data']}" if "test_data" in config else label["data"]
    parts = [label[key] for key in ("learner", "measure", "pole", "fusion") if key in label]
    return "_".join([data, f"{label['random_forgeries']}rf", *(parts or [label["system"]])])


def run_id(config: Config) -> str:
    """The name and a hash of every setting."""
    digest = sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
    return f"{run_name(config)}_{digest[:10]}"


OmegaConf.register_new_resolver("run_id", lambda *, _root_: run_id(resolve(_root_)), replace=True)
