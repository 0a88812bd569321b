"""The Lightning module in which the finder learns."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from lightning.pytorch import LightningModule
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.optim import AdamW, Muon, Optimizer

from rdv_torch.finder.finding import Find, find_boxes
from rdv_torch.finder.network import Finder
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.training.examples import Batch
from rdv_torch.finder.training.losses import losses
from rdv_torch.finder.training.pages import LoadedPage
from rdv_torch.finder.training.scoring import average_precision
from rdv_torch.storage import replacing

_LOSS_WEIGHTS = {"centres": 4.0, "boxes": 2.0, "ink": 7.0}
_WARM_UP_STEPS = 60
#: The learning rate falls to nothing over this last share of the steps.
_DECAY_SHARE = 0.6
_WEIGHT_DECAY, _MAX_GRADIENT = 0.03, 5.0
#: Average precision also counts finds that are too unsure to be reported.
_FAINTEST_FIND = 0.05


class FinderModule(LightningModule):
    """Muon moves the inner convolutions, and AdamW the first and last layers and all vectors."""

    def __init__(self, finder: Finder, steps: int, learning_rate: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.finder, self._steps, self._learning_rate = finder, steps, learning_rate
        self._inner = [
            layer
            for layer in finder.modules()
            if isinstance(layer, nn.Conv2d) and min(layer.weight.shape[:2]) >= 16
        ]
        for layer in self._inner:
            parametrize.register_parametrization(layer, "weight", _AsMatrix(layer.weight.shape))
        self._found: list[tuple[list[Find], LoadedPage]] = []

    @property
    def steps_done(self) -> int:
        """Lightning's own count takes each optimiser's step for one."""
        return self.global_step // 2

    def configure_optimizers(self) -> list[Optimizer]:
        matrices = [each for name, each in self.named_parameters() if name.endswith(".original")]
        others = [each for name, each in self.named_parameters() if not name.endswith(".original")]
        return [
            Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            AdamW(others, betas=(0.9, 0.98), weight_decay=0),
        ]

    def training_step(self, batch: Batch) -> None:
        parts = losses(self.finder(batch.images), batch)
        loss = torch.stack([_LOSS_WEIGHTS[name] * part for name, part in parts.items()]).sum()
        self.zero_grad()
        self.manual_backward(loss)
        nn.utils.clip_grad_norm_(self.parameters(), _MAX_GRADIENT)
        rate, optimisers = self._rate(), self.optimizers()
        assert isinstance(optimisers, Sequence)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.log_dict({f"loss/{name}": part for name, part in parts.items()}, prog_bar=True)
        self.log("learning_rate", rate)

    def on_validation_epoch_start(self) -> None:
        self._found = []
        self._find = partial(find_boxes, finder=self.finished(), least=_FAINTEST_FIND)

    def validation_step(self, page: LoadedPage) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._found.append((self._find(Overview.of(page.image)), page))

    def on_validation_epoch_end(self) -> None:
        found, pages = zip(*self._found, strict=True)
        precision = average_precision(found, [page.boxes for page in pages])
        self.log("validation/ap50", precision, prog_bar=True)

    def finished(self) -> Finder:
        """The network as it stands, on the CPU and without what only training needs."""
        plain = Finder()
        weights = {
            name.replace(".parametrizations.weight.original", ".weight"): value
            for name, value in self.finder.state_dict().items()
        }
        plain.load_state_dict({k: weights[k].view_as(v) for k, v in plain.state_dict().items()})
        return plain.eval()

    def export(self, path: Path, notes: dict[str, str]) -> None:
        """Save the weights in half precision, which halves the file and moves no box."""
        weights = {
            name: value.half() if value.ndim > 1 else value
            for name, value in self.finished().state_dict().items()
        }
        with replacing(path) as draft:
            draft.write_bytes(save(weights, notes))

    def _rate(self) -> float:
        rising = (self.steps_done + 1) / _WARM_UP_STEPS
        falling = (1 - self.steps_done / self._steps) / _DECAY_SHARE
        return self._learning_rate * min(1, rising, falling)


class _AsMatrix(nn.Module):
    """Stores a convolution's filters as the rows of a matrix, which is what Muon takes."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self._shape = shape

    def forward(self, matrix: Tensor) -> Tensor:
        return matrix.view(self._shape)

    def right_inverse(self, filters: Tensor) -> Tensor:
        return filters.flatten(1)
