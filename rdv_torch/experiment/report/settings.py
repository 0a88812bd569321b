"""A run's settings under the names that the command line uses, and which of them set it apart."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

from rdv_torch.experiment.config import Config, has_choice, shipped_config
from rdv_torch.experiment.results import Results

#: Each setting's value as text, by its dotted name.
Settings = dict[str, str]

#: The groups of which a run's labels name the choice.
_GROUPS = ("data", "test_data", "system", "protocol", "learner")
#: Settings that a label of another name shows.
_NAMES = ("data.name", "test_data.name", "system.name")
#: These say where a run's files were and how it computed. They are told only where runs differ.
_INCIDENTAL = {"data.root", "test_data.root", "data.of", "export", "device", "backend"}
_LISTED = 8


def settings_of(config: Config) -> Settings:
    """Every setting. One that a part takes from the top level is there under both names."""
    return dict(_leaves({"protocol": config["protocol"]} | config, prefix=""))


def departures(runs: Sequence[Results]) -> list[Settings]:
    """For each run, the settings beyond its labels that differ from the defaults."""
    varying = differing([settings_of(results["config"]) for results in runs])
    untold = _INCIDENTAL.difference(varying).union(_NAMES)
    return [
        {
            name: value
            for name, value in _changed(results).items()
            if name not in untold and name not in results["labels"]
        }
        for results in runs
    ]


def differing(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """The names that do not have one value in all ``rows``."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if len({row.get(name) for row in rows}) > 1]


def _changed(results: Results) -> Settings:
    labels, config = results["labels"], results["config"]
    chosen = labels | {
        side: config[side]["name"] for side in ("data", "test_data") if side in config
    }
    groups = [group for group in _GROUPS if group in config and group in chosen]
    choices = [f"{group}={chosen[group]}" for group in groups if has_choice(group, chosen[group])]
    default = settings_of(shipped_config(*choices))
    changed = {k: v for k, v in settings_of(config).items() if default.get(k) != v}
    return {name: value for name, value in changed.items() if not _is_inherited(name, changed)}


def _is_inherited(name: str, changed: Settings) -> bool:
    """Whether it only repeats a changed setting nearer the top, as ``protocol.seed`` does."""
    keys = name.split(".")
    endings = (".".join(keys[start:]) for start in range(1, len(keys)))
    return any(changed.get(ending) == changed[name] for ending in endings)


def _leaves(node: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif key == "_target_":
            is_shipped = value.startswith("rdv_torch.")
            yield prefix.removesuffix("."), value.rpartition(".")[2] if is_shipped else value
        elif key != "_partial_":
            yield f"{prefix}{key}", _briefly(value)


def _briefly(value: Any) -> str:
    """A long list, such as one of writers, by its start, its length and a hash."""
    if not isinstance(value, list) or len(value) <= _LISTED:
        return str(value)
    digest = sha256(repr(value).encode()).hexdigest()[:6]
    return f"[{value[0]}, {value[1]}, … {len(value)} in all, {digest}]"
