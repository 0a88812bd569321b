"""Gradient descent in Lightning, with early stopping and checkpoints."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from torch import Tensor

from rdv_torch import progress
from rdv_torch.errors import InputError, require_count
from rdv_torch.experiment.module import Watcher, current_watcher, run_quietly
from rdv_torch.learners import Step
from rdv_torch.learners.descent import Task
from rdv_torch.learners.manifolds import geoopt

_WATCHED = "validation_auc"


@dataclass(frozen=True)
class LightningTrainer:
    """Riemannian Adam, which keeps geoopt's parameters on their manifolds and is Adam elsewhere.

    It trains on the device where the task's parameters lie. Within a run, each epoch goes to
    TensorBoard and the best one's checkpoint stays in the run's folder.

    Args:
        epochs: The most that are run.
        patience: It stops after this many epochs without a better validation AUC.
        learning_rate: Adam's step size.
    """

    epochs: int = 50
    patience: int = 5
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        require_count("trainer.epochs", self.epochs)
        require_count("trainer.patience", self.patience)
        if not (isinstance(self.learning_rate, int | float) and self.learning_rate > 0):
            raise InputError(f"trainer.learning_rate must be above 0, not {self.learning_rate!r}")

    def train(self, task: Task) -> Step | None:
        first = next(task.parameters(), None)
        if first is None:
            raise InputError("the module has no parameters to learn")
        device = first.device
        watcher = current_watcher()
        module = _Descent(task, self.learning_rate, watcher)
        if not task.validates:
            self._fit(module, device, [])
            return None

        with TemporaryDirectory() as temporary:
            folder = watcher.checkpoints if watcher else Path(temporary)
            best = ModelCheckpoint(folder, "best", _WATCHED, mode="max")
            stop = EarlyStopping(_WATCHED, patience=self.patience, mode="max")
            self._fit(module, device, [best, stop])
            checkpoint = torch.load(best.best_model_path, device, weights_only=True)
        module.load_state_dict(checkpoint["state_dict"])
        return module.steps[checkpoint["epoch"]]

    def _fit(self, module: "_Descent", device: torch.device, callbacks: list[Callback]) -> None:
        validates = module.task.validates
        run_quietly(
            module,
            accelerator=device.type,
            devices=[device.index] if device.type == "cuda" else 1,
            max_epochs=self.epochs,
            reload_dataloaders_every_n_epochs=1,
            limit_val_batches=int(validates),
            num_sanity_val_steps=0,
            inference_mode=False,  # what a module keeps from validation may go on to be trained
            callbacks=callbacks,
            enable_checkpointing=validates,
            logger=False,
        )
        module.to(device)  # Lightning leaves it on the host


class _Descent(LightningModule):
    def __init__(self, task: Task, learning_rate: float, watcher: Watcher | None) -> None:
        super().__init__()
        self.task = task.train()
        self.steps: list[Step] = []
        self._learning_rate = learning_rate
        self._watcher = watcher
        self._losses: list[Tensor] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return geoopt.optim.RiemannianAdam(self.task.parameter_groups(self._learning_rate))

    def train_dataloader(self) -> Any:
        # Lightning would take a plain list for several loaders.
        return torch.utils.data.DataLoader(list(self.task.batches()), batch_size=None)  # type: ignore[arg-type]

    def val_dataloader(self) -> Any:
        return range(1)  # the task judges all its validation data at once

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        place = f"batch {batch_idx + 1} of {self.trainer.num_training_batches}"
        progress.report(f"epoch {self.current_epoch + 1}, {place}")
        loss = self.task.loss(batch)
        if not loss.isfinite():
            raise InputError(f"the loss became {loss.item()}; try a lower trainer.learning_rate")
        self._losses.append(loss.detach())
        return loss

    def validation_step(self, _: int) -> None:
        loss = fmean(torch.stack(self._losses).tolist())
        self._losses.clear()
        numbers = {**self.task.logs(), "epoch": self.current_epoch + 1, "loss": loss}
        step = Step(numbers, self.task.auc())
        self.steps.append(step)
        self.log(_WATCHED, step.auc, batch_size=1)
        if self._watcher:
            self._watcher.record(step)
