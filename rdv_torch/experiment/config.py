"""What a composed Hydra config means: its objects, its name and its identity."""

import json
from contextlib import nullcontext
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from rdv_torch.data import Folder, Source, join
from rdv_torch.data.pens import Pens, Sides, load_with_pens
from rdv_torch.errors import InputError

Config = dict[str, Any]

_PACKAGE = Path(__file__).parent.parent
#: A wheel holds the configs inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

_SHORT_NAMES = {
    "SvmSearch": "svm",
    "BoostedStumps": "stumps",
    "TwoFold": "intra",
    "CrossDataset": "cross",
    "Nearness": "none",
    "OneClass": "one_class",
}


def resolve(config: DictConfig) -> Config:
    """Plain values, with interpolations filled in and Hydra's own settings left out."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values = OmegaConf.to_container(own, resolve=True)
    assert isinstance(values, dict)
    return {str(key): value for key, value in values.items()}


def compose_config(*overrides: str) -> Config:
    """The config that these command-line arguments would give."""
    in_a_run = GlobalHydra.instance().is_initialized()
    with nullcontext() if in_a_run else initialize_config_dir(str(CONF), version_base="1.3"):
        try:
            return resolve(compose("config", list(overrides)))
        except HydraException as error:
            message = str(error).partition("Config search path")[0]
            raise InputError(" ".join(message.split())) from None


def defaults_of(config: Config) -> Config:
    """The config of the same system and protocol, with no other setting changed."""
    choices = {"system": config["system"]["name"], "protocol": _protocol_name(config)}
    choices = {group: name for group, name in choices.items() if has_choice(group, name)}
    if HydraConfig.initialized():  # only a run knows the choices from a user's own folder
        made = HydraConfig.get().runtime.choices
        choices = {group: made[group] for group in ("system", "protocol")}
    return shipped_config(*(f"{group}={name}" for group, name in choices.items()))


@cache
def shipped_config(*choices: str) -> Config:
    """``compose_config``, remembered. The result must not be changed."""
    return compose_config(*choices)


def _protocol_name(config: Config) -> str:
    return _part_name(config["protocol"]) if config["protocol"] else "intra"


def by_path(node: Config) -> Config:
    """Every node and leaf below ``node``, each under its dotted path.

    >>> by_path({"pairs": {"seed": 0}})
    {'pairs': {'seed': 0}, 'pairs.seed': 0}
    """
    found = {}
    for key, value in node.items():
        found[key] = value
        if isinstance(value, dict):
            found |= {f"{key}.{path}": inner for path, inner in by_path(value).items()}
    return found


def is_foreign(node: Config) -> bool:
    """Whether a config node names a class from outside the package."""
    return not str(node.get("_target_", "rdv_torch.")).startswith("rdv_torch.")


def has_choice(group: str, name: str) -> bool:
    """Whether the package ships the config ``group=name``."""
    return name in {path.stem for path in (CONF / group).glob("*.yaml")}


def find_source(dataset: str) -> Source:
    """A folder if there is one at this path, else the benchmark of this name."""
    if Path(dataset).is_dir() or dataset == "union" or not has_choice("data", dataset):
        return Folder(dataset, Path(dataset).resolve().name)
    node = OmegaConf.load(CONF / "data" / f"{dataset}.yaml")
    config = resolve(OmegaConf.create({"data": node}))
    return source_of(config["data"])


def source_of(node: Config) -> Source:
    """Where the collection of a ``data`` or ``test_data`` node is."""
    return build({key: value for key, value in node.items() if key not in ("writers", "pens")})


def pens_of(node: Config) -> Pens:
    """A user's own ``data`` config need not name them."""
    return node.get("pens", "original")


def load(config: Config, side: str, cleaned: bool) -> Sides:
    """The collection that a config names as ``data`` or as ``test_data``."""
    node = config[side]
    options = pens_of(node), config["seed"], node["writers"], config["drop_copies"], cleaned
    if "of" not in node:
        return load_with_pens(source_of(node), *options)
    if not isinstance(node["of"], list) or not node["of"]:
        raise InputError("data=union needs a list of collections, such as data.of=[bengali,hindi]")
    parts = [load_with_pens(find_source(str(name)), *options) for name in node["of"]]
    return Sides(join([part.learning for part in parts]), join([part.tested for part in parts]))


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
        "data": _data_name(config["data"]),
        "test_data": _data_name(config.get("test_data") or config["data"]),
        "protocol": _part_name(config["protocol"]),
        "random_forgeries": f"{config['random_forgeries']:g}",
        "system": system["name"],
    }
    if system["name"] != "dichotomizer":
        return found
    parts = [_part_name(system[key]) for key in ("descriptor", "dissimilarity")]
    parts += [system["space"], system["scope"]]
    selection = system["selection"]
    parts += [f"{selection[key]}{key}" for key in ("features", "prototypes") if selection[key]]
    if parts != ["covariances", "riemannian", "fd", "independent"]:
        return found | {"system": "-".join([*parts, _part_name(system["learner"])])}
    return found | choices_in(system)


def choices_in(system: Config) -> dict[str, str]:
    """A composed system's learner, measure, pole and fusion, as far as it has them."""
    if system["name"] != "dichotomizer":
        return {}
    dissimilarity = system["dissimilarity"]
    found = {"learner": _part_name(system["learner"])}
    if "measure" in dissimilarity and "pole" in dissimilarity:
        found |= {"measure": _part_name(dissimilarity["measure"]), "pole": dissimilarity["pole"]}
    return found | {"fusion": system["fusion"]}


def _data_name(node: Config) -> str:
    return "+".join(Path(str(name)).name for name in node.get("of") or [node["name"]])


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
    protocol = [] if label["protocol"] in ("intra", "cross") else [label["protocol"]]
    system = parts or [label["system"]]
    return "_".join([data, f"{label['random_forgeries']}rf", *system, *protocol])


def run_id(config: Config) -> str:
    """The name and a hash of every setting."""
    digest = sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
    return f"{run_name(config)}_{digest[:10]}"


OmegaConf.register_new_resolver("run_id", lambda *, _root_: run_id(resolve(_root_)), replace=True)
