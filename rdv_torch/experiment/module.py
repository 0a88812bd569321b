"""The Lightning module in which every system learns, and what watches it."""

import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException

from rdv_torch import progress
from rdv_torch.experiment.board import log_step
from rdv_torch.learners import Step
from rdv_torch.protocol import Fold
from rdv_torch.systems import System

#: The status that a shell reports for a process that SIGTERM ended.
TERMINATED = 128 + signal.SIGTERM


@dataclass
class Watcher:
    """Where the steps of one fold's learning go, and the folder for its checkpoints."""

    logger: TensorBoardLogger
    checkpoints: Path
    steps: list[Step] = field(default_factory=list)

    def record(self, step: Step) -> None:
        # A trainer records each epoch as it ends, and the system then yields the best one again.
        if any(step is earlier for earlier in self.steps):
            return
        self.steps.append(step)
        log_step(self.logger, step, len(self.steps))
        progress.report(in_words(step))


def in_words(step: Step) -> str:
    """Such as ``C 4, gamma 0.01818, AUC 0.9931``."""
    settings = "".join(f"{name} {value:.4g}, " for name, value in step.parameters.items())
    return f"{settings}AUC {step.auc:.4f}"


_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def current_watcher() -> Watcher | None:
    """That of the fold that is being learned, for a trainer deep inside the system."""
    return _WATCHER.get()


class LearningModule(LightningModule):
    """A training step is one step of the system's ``fit``: a boosting round, or one SVM solved.

    It has no optimiser, and the system places its own tensors. A part that descends a gradient
    does so within one step, in a ``LightningTrainer`` of its own.
    """

    def __init__(self, system: System, fold: Fold, watcher: Watcher | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self._work = system.fit(fold.train, fold.validation)
        self._watcher = watcher

    def train_dataloader(self) -> Iterator[int]:
        return count()

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: int) -> None:
        step = next(self._work, None)
        if step is None:
            self.trainer.should_stop = True
        elif self._watcher:
            self._watcher.record(step)
        else:
            progress.report(in_words(step))


def fit(system: System, fold: Fold, watcher: Watcher | None = None) -> None:
    """Drive ``system.fit`` to its end. Without a ``watcher`` it leaves no curves or checkpoints."""
    token = _WATCHER.set(watcher)
    try:
        run_quietly(
            LearningModule(system, fold, watcher),
            accelerator="cpu",
            logger=watcher.logger if watcher else False,
            max_epochs=1,
            enable_checkpointing=False,
        )
    finally:
        _WATCHER.reset(token)


def run_quietly(module: LightningModule, **options: Any) -> None:
    """``Trainer(**options).fit(module)``, without Lightning's own bars and advice."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        warnings.filterwarnings("ignore", ".*torch.jit.script")  # raised as a descent is set up
        trainer = Trainer(
            enable_progress_bar=False,
            enable_model_summary=False,
            # Each job of a Slurm sweep is on its own, not a rank of one distributed run.
            plugins=[LightningEnvironment()],
            **options,
        )
        # Lightning takes SIGTERM over while it fits, and would exit as if all had gone well.
        with suppress(SIGTERMException):
            trainer.fit(module)
    if trainer.received_sigterm:
        sys.exit(TERMINATED)
