"""The Lightning module in which each of the finder's networks learns."""

from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from rdv_torch.finder.finding import Find, find_boxes
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.training.optimiser import Muon
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scoring import average_precision

_WARM_UP_STEPS = 60
#: The learning rate falls to nothing over this last share of the steps.
_DECAY_SHARE = 0.7
#: Batches of different formats have different statistics. So normalisation averages over many, and
#: is fixed for this last share of the steps, in which the network gets used to the averages.
_AVERAGED_BATCHES, _FIXED_SHARE = 50, 0.4


class Learning(LightningModule):
    """One ``network``, the ``variation`` of its batches, and what gives its named ``losses``.

    A network that ``is_new`` has yet to learn the statistics of its normalisation.
    """

    def __init__(
        self,
        network: nn.Module,
        variation: Callable[[Any], Any],
        losses: Callable[[Any, Any], dict[str, Tensor]],
        steps: int,
        learning_rate: float,
        is_new: bool,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1 / _AVERAGED_BATCHES
        self._variation, self._losses = variation, losses
        self._steps, self._learning_rate = steps, learning_rate
        self._first_fixed_step = (1 - _FIXED_SHARE) * steps if is_new else 0
        self._found: list[tuple[list[Find], LoadedPage]] = []

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimiser = Muon(self.parameters(), self._learning_rate)
        schedule = LambdaLR(optimiser, lambda step: self._share_of_the_rate(step))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def training_step(self, batch: Any) -> Tensor:
        if self.network.training and self.global_step >= self._first_fixed_step:
            self.network.eval()
        losses = self._losses(self.network, self._variation(batch))
        self.log_dict({f"loss/{name}": loss for name, loss in losses.items()})
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, page: LoadedPage) -> None:
        """Only the detector is validated, because real pages have boxes and no lifted ink."""
        overview = Overview.of(page.image)
        marks = [find for find in find_boxes(overview, self._detect) if not find.is_initials]
        finds = [find._replace(box=overview.to_original(find.box)) for find in marks]
        self._found.append((finds, page))

    def on_validation_epoch_end(self) -> None:
        found, pages = zip(*self._found, strict=True)
        precision = average_precision(found, [page.boxes for page in pages])
        self.log("validation/ap50", precision, prog_bar=True, rank_zero_only=True)
        self._found = []

    def _detect(self, images: Tensor) -> list[Tensor]:
        """The detector's answer, from and to the host's memory."""
        return [each.cpu() for each in self.network(images.to(self.device))]

    def _share_of_the_rate(self, step: int) -> float:
        rising, falling = (step + 1) / _WARM_UP_STEPS, (1 - step / self._steps) / _DECAY_SHARE
        return min(1, rising, falling)
