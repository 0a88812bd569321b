"""One experiment, from its config to its ``results.json``."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any, get_args

from omegaconf import DictConfig

from rdv_torch import progress
from rdv_torch.compute import Backend
from rdv_torch.data.dataset import writers_in
from rdv_torch.errors import DatasetError, InputError, require_choice
from rdv_torch.experiment import board, cost, results, terminal
from rdv_torch.experiment.config import (
    Config,
    build,
    is_foreign,
    labels,
    load,
    pens_of,
    resolve,
    run_name,
)
from rdv_torch.experiment.idle import require_effective, require_effective_pens
from rdv_torch.experiment.module import Watcher, fit, in_words
from rdv_torch.experiment.threshold import with_built_in_threshold
from rdv_torch.protocol import (
    Fixed,
    Fold,
    FoldResult,
    evaluate_fold,
    held_out_thresholds,
    summarise,
)
from rdv_torch.protocol.summary import rates_among, summarise_fold
from rdv_torch.systems import Dichotomizer, System
from rdv_torch.verification import Model
from rdv_torch.verification.fitting import fit_model, require_storable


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
        # Hashed before they are read, so that a file replaced meanwhile is never vouched for.
        self._inputs = results.input_files(config)
        require_choice("backend", config["backend"], get_args(Backend))
        self.system: System = build(config["system"], without="name")
        self.protocol = with_built_in_threshold(build(config["protocol"]), self.system)
        require_effective(config, self.system)
        self.config = _with_actual_fusion(config, self.system)
        self.name = run_name(self.config)
        self._export = config["export"] and Path(config["export"]).expanduser()
        if self._export:
            require_storable(self.system, self._export)
        if not self.protocol.accepts(test_data="test_data" in config):
            raise InputError("protocol=cross and test_data=NAME go together; give both or neither")
        require_effective_pens(config, self.protocol, self.system)
        self._load_folds()
        data = self.datasets["data"]
        # Without forgeries, ``Fixed`` fixes its threshold against other writers' signatures.
        only_threshold = isinstance(self.protocol, Fixed) and not self.system.learns
        needs_forgeries = self.folds[0].train and not only_threshold
        if needs_forgeries and not data.has_forgeries and config["random_forgeries"] < 100:
            raise NoForgeriesError(f"{data.listing.root} holds no usable skilled forgeries")

    def _load_folds(self) -> None:
        """Read the collections, and divide their writers."""
        config, protocol, system = self.config, self.protocol, self.system
        with terminal.activity("Reading the images"):
            data = load(config, "data", system.cleans)
            test_data = load(config, "test_data", system.cleans) if "test_data" in config else data
        learning = protocol.usable(data.learning)
        self._tested = protocol.usable(test_data.tested)
        if "test_data" in config:
            self.datasets = {"data": learning, "test_data": self._tested}
            self.folds = protocol.folds(learning, self._tested, system.learns)
        else:
            self.datasets = {"data": self._tested}
            folds = protocol.folds(learning, learning, system.learns)
            self.folds = [fold.tested_on(self._tested) for fold in folds]

    def _provenance(self) -> results.Results:
        """Everything that the figures depend on, as it stands in ``results.json``."""
        return {
            "config": self.config,
            **{side: dataset.summary() for side, dataset in self.datasets.items()},
            "versions": results.versions(self.config),
            "inputs": self._inputs,
        }

    def is_finished(self, folder: Path) -> bool:
        """Whether ``folder`` holds the results of these settings, files and code."""
        if _reads_unknown_files(self.config["system"]):
            return False
        try:
            stored = results.read_results(folder / results.RESULTS_FILE)
        except InputError:
            return False
        return results.identity(stored) == results.identity(self._provenance())

    def run(self, folder: Path) -> results.Results:
        results.set_aside(folder)
        for dataset in self.datasets.values():
            terminal.console(stderr=True).print(terminal.data_line(dataset.summary()))
        runs = [self._run_fold(fold, folder) for fold in self.folds]
        outcomes, chosen, seconds = zip(*runs, strict=True)
        # The first fold also describes the images, so the fastest one shows the learning alone.
        costs = cost.measure(self.system, self.folds[-1].test[0], self.protocol.references)
        summary = summarise(outcomes)
        for row, choice in zip(summary["by_fold"], chosen, strict=True):
            row |= choice | row  # a learner's own names never replace a rate
        logger = board.open_log(folder, self.name, "all_folds")
        board.log_results(logger, summary, self._settings("all"))
        report = {
            "format_version": results.FORMAT_VERSION,
            "name": self.name,
            "labels": labels(self.config),
            **summary,
            "second_half": rates_among(outcomes, writers_in(self._tested.listing, "second_half")),
            "writers": sorted(summary["by_writer"]),
            **self._provenance(),
            "cost": {**costs, "learn_seconds": min(seconds)},
            "seconds": time.perf_counter() - self._started,
        }
        results.write_json(folder / "splits.json", {f.name: f.summary() for f in self.folds})
        results.write_scores(folder / results.SCORES_FILE, outcomes)
        results.write_json(folder / results.RESULTS_FILE, report)
        if self._export:
            self._fit_model().save(self._export)
            terminal.console(stderr=True).print(f"Saved the model as {self._export}")
        return report

    def _fit_model(self) -> Model:
        protocol = Fixed(random_forgeries=self.config["random_forgeries"], seed=self.config["seed"])
        with terminal.activity("Fitting the model"):
            name, node = labels(self.config)["system"], self.config["data"]
            is_varied = pens_of(node) in ("varied", "varied_learning")
            node = node | {"pens": "varied_learning" if is_varied else "original"}
            learned, scanned = load(self.config | {"data": node}, "data", self.system.cleans)
            return fit_model(name, self.system, [scanned], protocol, progress.report, [learned])

    def _run_fold(self, fold: Fold, folder: Path) -> tuple[FoldResult, dict[str, Any], float]:
        title = f"fold {fold.name} ({self.folds.index(fold) + 1} of {len(self.folds)})"
        logger = board.open_log(folder, self.name, f"fold_{fold.name}")
        with terminal.activity(f"{title}, for its threshold"):
            learn = partial(fit, self.system)
            thresholds = held_out_thresholds(self.system, fold, self.protocol, learn)
        with terminal.activity(title):
            started = time.perf_counter()
            watcher = Watcher(logger, folder / "checkpoints" / f"fold_{fold.name}")
            fit(self.system, fold, watcher)
            seconds = time.perf_counter() - started
            outcome = evaluate_fold(self.system, fold, self.protocol, thresholds)
        candidates = (step for step in watcher.steps if step.candidate)
        best = max(candidates, key=lambda step: step.auc, default=None)
        choice = _for_json({**best.parameters, "validation_auc": best.auc}) if best else {}
        board.log_search(logger, watcher.steps)
        board.log_results(logger, summarise_fold(outcome), self._settings(fold.name) | choice)
        terminal.console(stderr=True).print(f"{title}: {in_words(best) if best else 'tested'}")
        return outcome, choice, seconds

    def _settings(self, fold: str) -> Config:
        sizes = {"references": self.protocol.references, "seed": self.config["seed"]}
        return {**labels(self.config), **sizes, "fold": fold}


def _with_actual_fusion(config: Config, system: System) -> Config:
    """``compose`` has said so if it could not fuse serially. The results must say so too."""
    if not isinstance(system, Dichotomizer) or config["system"].get("fusion") != "serial":
        return config
    fusion = {"fusion": system.fusion}
    return config | fusion | {"system": config["system"] | fusion}


def _reads_unknown_files(system: Config) -> bool:
    """Whether it describes images with a user's own code, which may read any file."""
    inner = (part for name, part in system.items() if name not in ("learner", "dissimilarity"))
    return is_foreign(system) or any(isinstance(p, dict) and _reads_unknown_files(p) for p in inner)


def _for_json(numbers: dict[str, Any]) -> dict[str, float]:
    """A user's learner may log tensors, and numbers that are not finite."""
    plain = {name: n if isinstance(n, int) else float(n) for name, n in numbers.items()}
    return {name: number for name, number in plain.items() if math.isfinite(number)}
