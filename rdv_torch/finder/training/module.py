"""The Lightning modules in which the finder's networks learn."""

from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR

from rdv_torch.finder.finding import Find
from rdv_torch.finder.training.mining import finds_on
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scoring import average_precision

_WARM_UP_STEPS = 60
#: The learning rate falls to nothing over this last share of the steps.
_DECAY_SHARE = 0.7
_WEIGHT_DECAY = 0.05


class Learning(LightningModule):
    """One ``network``, and the function that gives its named losses on a batch."""

    def __init__(
        self,
        network: nn.Module,
        losses: Callable[[Any, Any], dict[str, Tensor]],
        steps: int,
        learning_rate: float,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self._losses, self._steps, self._learning_rate = losses, steps, learning_rate
        self._found: list[tuple[list[Find], LoadedPage]] = []

    def configure_optimizers(self) -> OptimizerLRScheduler:
        filters = [each for each in self.parameters() if each.ndim == 4]
        others = [each for each in self.parameters() if each.ndim != 4]
        groups: list[dict[str, Any]] = [{"params": filters}, {"params": others, "weight_decay": 0}]
        optimiser = AdamW(groups, self._learning_rate, (0.9, 0.98), weight_decay=_WEIGHT_DECAY)
        schedule = LambdaLR(optimiser, lambda step: self._share_of_the_rate(step))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def training_step(self, batch: Any) -> Tensor:
        losses = self._losses(self.network, batch)
        self.log_dict({f"loss/{name}": loss for name, loss in losses.items()}, prog_bar=True)
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, page: LoadedPage) -> None:
        """Only the detector is validated, because real pages have boxes and no lifted ink."""
        self._found.append((finds_on(page, self.detect), page))

    def on_validation_epoch_end(self) -> None:
        found, pages = zip(*self._found, strict=True)
        precision = average_precision(found, [page.boxes for page in pages])
        # Each round has a trainer of its own, whose count of validations starts at 0.
        self.log_dict({"validation/ap50": precision, "step": self.global_step}, rank_zero_only=True)
        self._found = []

    def detect(self, images: Tensor) -> list[Tensor]:
        """The detector's answer, from and to the host's memory."""
        return [each.cpu() for each in self.network(images.to(self.device))]

    def _share_of_the_rate(self, step: int) -> float:
        rising, falling = (step + 1) / _WARM_UP_STEPS, (1 - step / self._steps) / _DECAY_SHARE
        return min(1, rising, falling)
