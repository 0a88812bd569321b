"""Finished runs, and what sets each apart from the default experiment."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import has_choice, shipped_config
from rdv_torch.experiment.published import cell_of, published
from rdv_torch.experiment.results import OUTDATED, RESULTS_FILE, Results, read_results

#: Settings that a label already shows, or that do not change a result.
_UNTOLD = {"name", "random_forgeries", "seed", "backend", "device", "cache_mb"}
#: The paper's system has a label for each of these too.
_LABELLED = {"pole", "fusion", "learner", "measure"}
_LISTED = 8


class Run(NamedTuple):
    """``departures`` are the settings, beyond its labels, that differ from the defaults.

    ``mark`` is empty unless another run has the same name and departures. It then says where
    this one lies, and what else sets it apart.
    """

    results: Results
    departures: tuple[str, ...]
    file: Path
    mark: str = ""

    @property
    def settings(self) -> tuple[str, tuple[str, ...]]:
        """What a rerun has in common with the first run."""
        return self.results["name"], self.departures

    @property
    def details(self) -> list[str]:
        """All that a reader needs, beside its name, to tell it from the others."""
        return [*self.departures, *filter(None, [self.mark])]

    @property
    def title(self) -> str:
        return self.results["name"] + (f" ({', '.join(self.details)})" if self.details else "")

    def changes_from(self, other: "Run") -> list[str]:
        """What differs from ``other`` that is no setting."""
        own, theirs = self._circumstances(), other._circumstances()
        return [name for name in own if own[name] != theirs[name]]

    def _circumstances(self) -> dict[str, Any]:
        return {
            "images": (self.results["data"]["fingerprint"], self.tested["fingerprint"]),
            "input files": self.results.get("inputs", {}),
            "versions": self.results["versions"],
        }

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
    alike = defaultdict(list)
    for file in sorted(files):
        results = read_results(file)
        run = Run(results, _departures(results), file)
        alike[run.settings].append(run)
    return [run for settings in sorted(alike) for run in _marked(alike[settings])]


def find_run(place: Path) -> Path:
    """The results file of the one run in or below ``place``."""
    found = load_runs([place])
    if len(found) > 1:
        listed = "".join(f"\n  {run.file.parent}" for run in found[:_LISTED])
        raise InputError(f"{place} holds {len(found)} runs; name one as the baseline:{listed}")
    return found[0].file


def _marked(twins: Sequence[Run]) -> Iterator[Run]:
    """Runs with the same settings, each with its folder and with how it differs from the first."""
    if len(twins) == 1:
        yield from twins
        return
    above = Path(os.path.commonpath([run.file for run in twins]))
    for run in twins:
        place = run.file.relative_to(above).as_posix().removesuffix(f"/{RESULTS_FILE}")
        changes = " and ".join(run.changes_from(twins[0]))
        yield run._replace(mark=f"in {place}" + (f" with other {changes}" if changes else ""))


def _departures(results: Results) -> tuple[str, ...]:
    labels = results["labels"]
    groups = [group for group in ("system", "protocol", "learner") if group in labels]
    choices = [f"{group}={labels[group]}" for group in groups if has_choice(group, labels[group])]
    default = _settings(shipped_config(*choices))
    changed = {k: v for k, v in _settings(results["config"]).items() if default.get(k) != v}
    # A part that was swapped for another is named, and not each of its settings.
    return tuple(
        f"{key}={_briefly(value)}"
        for key, value in changed.items()
        if key not in _LABELLED & labels.keys()
        and not (key.rpartition(".")[0] in changed and key not in default)
    )


def _briefly(value: Any) -> str:
    """A long list, such as one of writers, by its start, its length and a hash."""
    if not isinstance(value, list) or len(value) <= _LISTED:
        return str(value)
    digest = sha256(repr(value).encode()).hexdigest()[:6]
    return f"[{value[0]}, {value[1]}, … {len(value)} in all, {digest}]"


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
