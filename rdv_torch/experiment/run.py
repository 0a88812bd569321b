"""One experiment, from its config to its ``results.json``."""

import time
from pathlib import Path
from typing import Any, get_args

from omegaconf import DictConfig

from rdv_torch.compute import Backend
from rdv_torch.data import Dataset, load_dataset
from rdv_torch.errors import DatasetError, InputError, require_choice
from rdv_torch.experiment import board, results, terminal
from rdv_torch.experiment.config import Config, build, labels, resolve, run_name
from rdv_torch.experiment.module import fit
from rdv_torch.learners import Step
from rdv_torch.protocol import Fold, FoldResult, Protocol, evaluate_fold, summarise
from rdv_torch.systems import System


class NoForgeriesError(DatasetError):
    """Learning from skilled forgeries was asked of a collection that has none."""


def prepare(config: DictConfig) -> "Experiment":
    """The experiment of a composed config. A user's folder without forgeries learns as 100rf."""
    try:
        return Experiment(resolve(config))
    except NoForgeriesError as error:
        if config.data.name != "folder":
            raise DatasetError(f"{error}; add them, or set random_forgeries=100") from None
        terminal.console(stderr=True).print(f"{error}, so random_forgeries is 100")
    config.random_forgeries = 100
    return Experiment(resolve(config))


class Experiment:
    """Construction checks the settings and the data; ``run`` does the work."""

    def __init__(self, config: Config) -> None:
        self._started = time.perf_counter()
        self.config = config
        require_choice("backend", config["backend"], get_args(Backend))
        self.protocol: Protocol = build(config["protocol"])
        self.system: System = build(config["system"], without="name")
        self.name = run_name(config)
        if self.protocol.needs_test_data != ("test_data" in config):
            raise InputError("protocol=cross and test_data=NAME go together; give both or neither")
        sides = [side for side in ("data", "test_data") if side in config]
        with terminal.console(stderr=True).status("Reading the images"):
            self.datasets = {side: self._load(config[side]) for side in sides}
        data = self.datasets["data"]
        self.folds = self.protocol.folds(data, self.datasets.get("test_data", data))
        if not data.has_forgeries and config["random_forgeries"] < 100:
            raise NoForgeriesError(f"{data.listing.root} holds no usable skilled forgeries")

    def _load(self, node: Config) -> Dataset:
        source = build(node, without="writers")
        return self.protocol.usable(
            load_dataset(source, node["writers"], self.config["drop_copies"])
        )

    def _provenance(self) -> results.Results:
        """Everything that the figures depend on, as it stands in ``results.json``."""
        return {
            "config": self.config,
            **{side: dataset.summary() for side, dataset in self.datasets.items()},
            "versions": results.versions(),
        }

    def is_finished(self, folder: Path) -> bool:
        """Whether ``folder`` holds the results of these settings, files and code."""
        try:
            stored = results.read_results(folder / results.RESULTS_FILE)
        except InputError:
            return False
        return results.identity(stored) == results.identity(self._provenance())

    def run(self, folder: Path) -> results.Results:
        results.set_aside(folder)
        for dataset in self.datasets.values():
            terminal.console(stderr=True).print(terminal.data_line(dataset.summary()))
        outcomes, chosen = zip(*(self._run_fold(fold, folder) for fold in self.folds), strict=True)
        summary = summarise(outcomes)
        for row, choice in zip(summary["by_fold"], chosen, strict=True):
            row |= choice
        logger = board.open_log(folder, self.name, "all_folds")
        board.log_results(logger, summary, self._settings("all"))
        report = {
            "format_version": results.FORMAT_VERSION,
            "name": self.name,
            "labels": labels(self.config),
            **summary,
            "writers": sorted(summary["by_writer"]),
            **self._provenance(),
            "seconds": time.perf_counter() - self._started,
        }
        results.write_json(folder / "splits.json", {f.name: f.summary() for f in self.folds})
        results.write_scores(folder / "scores.csv.gz", outcomes)
        results.write_json(folder / results.RESULTS_FILE, report)
        return report

    def _run_fold(self, fold: Fold, folder: Path) -> tuple[FoldResult, dict[str, Any]]:
        title = f"fold {fold.name} ({self.folds.index(fold) + 1} of {len(self.folds)})"
        logger = board.open_log(folder, self.name, f"fold_{fold.name}")
        with terminal.progress() as bar:
            task = bar.add_task(f"{title}: describing", total=None)

            def show(step: Step) -> None:
                bar.update(task, description=f"{title}: {_describe(step)}")

            steps = fit(self.system, fold, logger, show)
            bar.update(
                task, description=f"{title}: testing", total=len(fold.train) + len(fold.test)
            )
            outcome = evaluate_fold(self.system, fold, self.protocol, lambda: bar.advance(task))
        best = max(steps, key=lambda step: step.auc, default=None)
        choice = {**best.parameters, "validation_auc": best.auc} if best else {}
        board.log_search(logger, steps)
        board.log_results(logger, summarise([outcome]), self._settings(fold.name) | choice)
        terminal.console(stderr=True).print(f"{title}: {_describe(best) if best else 'tested'}")
        return outcome, choice

    def _settings(self, fold: str) -> Config:
        sizes = {"references": self.protocol.references, "seed": self.config["seed"]}
        return {**labels(self.config), **sizes, "fold": fold}


def _describe(step: Step) -> str:
    settings = "".join(f"{name} {value:.4g}, " for name, value in step.parameters.items())
    return f"{settings}validation AUC {step.auc:.4f}"
