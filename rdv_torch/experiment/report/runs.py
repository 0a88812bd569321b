"""Finished runs, and what sets each apart from the default experiment."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import choices_in
from rdv_torch.experiment.published import cell_of, published
from rdv_torch.experiment.report.settings import Settings, departures, differing, settings_of
from rdv_torch.experiment.results import OUTDATED, RESULTS_FILE, Results, read_results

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
    stored = {file: read_results(file) for file in sorted(files)}
    alike = defaultdict(list)
    for file, changed in zip(stored, departures(list(stored.values())), strict=True):
        run = Run(stored[file], tuple(f"{name}={value}" for name, value in changed.items()), file)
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


def differences(runs: Sequence[Run]) -> list[Settings]:
    """Each run's value of every setting in which the runs differ, or "" if it has none."""
    departed = [setting.partition("=")[0] for run in runs for setting in run.departures]
    rows = []
    for run in runs:
        config = run.results["config"]
        settings = settings_of(config)
        named = run.labels | choices_in(config["system"])
        row = named | {name: settings.get(name, "") for name in departed if name not in named}
        if "test_data" not in config:
            del row["test_data"]  # the label then only repeats that of the data
        rows.append(row)
    names = differing(rows)
    return [{name: row.get(name, "") for name in names} for row in rows]
