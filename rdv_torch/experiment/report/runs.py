"""Finished runs, and what sets each apart from the default experiment."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config, has_choice
from rdv_torch.experiment.published import cell_of, published
from rdv_torch.experiment.results import OUTDATED, RESULTS_FILE, Results, read_results

#: Settings that a label already shows, or that do not change a result.
_UNTOLD = {"name", "random_forgeries", "seed", "backend", "device", "cache_mb"}
#: The paper's system has a label for each of these too.
_LABELLED = {"pole", "fusion", "learner", "measure"}


class Run(NamedTuple):
    """``departures`` are the settings, beyond its labels, that differ from the defaults."""

    results: Results
    departures: tuple[str, ...]

    @property
    def labels(self) -> dict[str, str]:
        return self.results["labels"]

    @property
    def tested(self) -> Mapping[str, Any]:
        """The summary of the collection that was tested."""
        return self.results.get("test_data") or self.results["data"]

    @property
    def paper(self) -> tuple[int | None, float | None]:
        """The paper's table and figure for this experiment."""
        cell = cell_of(self.results)
        return published().get(cell, (None, None)) if cell else (None, None)


def load_runs(places: Iterable[Path]) -> list[Run]:
    """Every run in or below ``places``, once each."""
    files: dict[Path, None] = {}
    for place in places:
        below = (p for p in place.rglob(RESULTS_FILE) if OUTDATED not in p.relative_to(place).parts)
        found = [place] if place.is_file() else sorted(below)
        if not found:
            raise InputError(f"no {RESULTS_FILE} in or below {place}; name a finished run's folder")
        files |= dict.fromkeys(path.resolve() for path in found)
    runs = [Run(results, _departures(results)) for results in map(read_results, files)]
    return sorted(runs, key=lambda run: (run.results["name"], run.departures))


def _departures(results: Results) -> tuple[str, ...]:
    labels = results["labels"]
    groups = [group for group in ("system", "protocol", "learner") if group in labels]
    default = _defaults(*(f"{g}={labels[g]}" for g in groups if has_choice(g, labels[g])))
    changed = {k: v for k, v in _settings(results["config"]).items() if default.get(k) != v}
    # A part that was swapped for another is named, and not each of its settings.
    return tuple(
        f"{key}={value}"
        for key, value in changed.items()
        if key not in _LABELLED & labels.keys()
        and not (key.rpartition(".")[0] in changed and key not in default)
    )


@cache
def _defaults(*choices: str) -> dict[str, Any]:
    return _settings(compose_config(*choices))


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """By the names that the command line uses for them."""

    def leaves(node: Mapping[str, Any], path: str) -> Iterator[tuple[str, Any]]:
        for key, value in node.items():
            shared = key in config and ".members." not in f"{path}."
            name = key if shared else f"{path}.{key}"
            if isinstance(value, dict):
                yield from leaves(value, name)
            elif key == "_target_":
                yield path, value.rpartition(".")[2]
            elif key not in _UNTOLD:
                yield name, value

    own = {"seed": config["seed"], "drop_copies": config["drop_copies"]}
    own |= {"data.writers": config["data"]["writers"]}
    if config.get("test_data", {}).get("writers", "all") != "all":
        own["test_data.writers"] = config["test_data"]["writers"]
    protocol = dict(leaves(config["protocol"], "protocol"))
    system = dict(leaves(config["system"], "system"))
    return protocol | system | own
