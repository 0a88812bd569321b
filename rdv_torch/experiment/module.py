"""The Lightning module in which every system learns."""

import logging
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException

from rdv_torch.experiment.board import log_step
from rdv_torch.learners import Step
from rdv_torch.protocol import Fold
from rdv_torch.systems import System

#: The status that a shell reports for a process that SIGTERM ended.
TERMINATED = 128 + signal.SIGTERM


class LearningModule(LightningModule):
    """A training step is one step of the system's ``fit``: a boosting round, or one SVM solved.

    No learner descends a gradient, so there is no optimiser, and the system places its own tensors.
    """

    def __init__(self, system: System, fold: Fold, on_step: Callable[[Step], None]) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.steps: list[Step] = []
        self._work = system.fit(fold.train, fold.validation)
        self._on_step = on_step

    def train_dataloader(self) -> Iterator[int]:
        return count()

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: int) -> None:
        step = next(self._work, None)
        if step is None:
            self.trainer.should_stop = True
            return
        self.steps.append(step)
        assert isinstance(self.logger, TensorBoardLogger)
        log_step(self.logger, step)
        self._on_step(step)


def fit(
    system: System, fold: Fold, logger: TensorBoardLogger, on_step: Callable[[Step], None]
) -> list[Step]:
    """Drive ``system.fit`` to its end."""
    # Lightning's notes on accelerators and optimisers do not apply to these learners.
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    module = LearningModule(system, fold, on_step)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = Trainer(
            accelerator="cpu",
            logger=logger,
            max_epochs=1,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            # Each job of a Slurm sweep is on its own, not a rank of one distributed run.
            plugins=[LightningEnvironment()],
        )
        # Lightning takes SIGTERM over while it fits, and would exit as if all had gone well.
        with suppress(SIGTERMException):
            trainer.fit(module)
    if trainer.received_sigterm:
        sys.exit(TERMINATED)
    return module.steps
