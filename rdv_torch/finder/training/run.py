"""One training of the finder, from its settings to its weights."""

import json
import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import SIGTERMException
from safetensors.torch import save
from torch import nn
from torch.utils.data import DataLoader

from rdv_torch.compute import resolve_device
from rdv_torch.errors import InputError, require_choice, require_count
from rdv_torch.finder.detector import Detector
from rdv_torch.finder.network import WEIGHTS, Finder, read_finder
from rdv_torch.finder.training import losses, variation
from rdv_torch.finder.training import pages as real
from rdv_torch.finder.training.examples import DetectorExamples, LifterExamples
from rdv_torch.finder.training.module import Learning
from rdv_torch.finder.training.supplies import Supplies
from rdv_torch.storage import replacing

WEIGHTS_FILE = "finder.safetensors"
#: The published weights that the detector starts from, by their name in timm.
BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"

_CHECKPOINT, _SETTINGS = "checkpoint", "settings.json"
_LEAST = {"steps": 1, "batch_size": 2, "repeats": 1, "hold_out": 2, "processes": 1, "workers": 0}
_MAX_GRADIENT = 5.0
#: How often a checkpoint is saved, and how many times the detector is validated.
_SAVE_EVERY, _VALIDATIONS = timedelta(minutes=1), 5


class _Stage(NamedTuple):
    """What a network learns from, and with which shares of the steps and the learning rate."""

    examples: Any
    variation: Any
    losses: Any
    steps: float
    rate: float


_STAGES = {
    "detector": _Stage(DetectorExamples, variation.for_detector, losses.of_detector, 1, 1),
    "lifter": _Stage(LifterExamples, variation.for_lifter, losses.of_lifter, 0.5, 0.75),
}


class _Material(NamedTuple):
    groups: list[list[real.LoadedPage]]
    held_out: list[real.LoadedPage]
    supplies: Supplies


@dataclass(frozen=True)
class Training:
    """``conf/finder.yaml`` explains the settings."""

    pages: Sequence[str]
    signatures: Sequence[str]
    start: str | None
    stages: Sequence[str]
    steps: int
    batch_size: int
    repeats: int
    learning_rate: float
    hold_out: int
    seed: int
    device: str
    precision: Any
    processes: int
    workers: int

    def __post_init__(self) -> None:
        for setting, least in _LEAST.items():
            require_count(setting, getattr(self, setting), least)
        if any(isinstance(each, str) for each in (self.pages, self.signatures, self.stages)):
            raise InputError("pages, signatures and stages are lists, such as pages=[DIR]")
        for name in self.stages:
            require_choice("stages", name, _STAGES)

    def run(self, folder: Path) -> Path:
        """Learn, or go on from the checkpoints in ``folder``. Returns the file of the weights."""
        self._claim(folder)
        seed_everything(self.seed, verbose=False)
        finder = self._first_networks()
        # Workers compose the examples, so the network leaves them their cores.
        threads = torch.get_num_threads()
        torch.set_num_threads(max(1, threads // self.processes - self.workers))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="lightning")
                for name in self.stages:
                    self._teach(_STAGES[name], getattr(finder, name), folder / name)
        except SIGTERMException:
            raise InputError("stopped by SIGTERM; the same command goes on from here") from None
        finally:
            torch.set_num_threads(threads)
        # Half precision halves the file, and moves no box.
        weights = {k: v.half() if v.ndim > 1 else v for k, v in finder.state_dict().items()}
        notes = {"steps": str(self.steps), "seed": str(self.seed)}
        with replacing(folder / WEIGHTS_FILE) as draft:
            draft.write_bytes(save({k: v.cpu().contiguous() for k, v in weights.items()}, notes))
        return folder / WEIGHTS_FILE

    def _teach(self, stage: _Stage, network: nn.Module, folder: Path) -> None:
        steps, rate = max(1, round(stage.steps * self.steps)), stage.rate * self.learning_rate
        is_new = self.start is None and isinstance(network, Detector)
        module = Learning(network, stage.variation, stage.losses, steps, rate, is_new)
        checkpoint, done = folder / f"{_CHECKPOINT}.ckpt", 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, "cpu")
            module.load_state_dict(saved["state_dict"])
            done = saved["global_step"]
        if done >= steps:
            return

        trainer = self._trainer(folder, steps)
        groups, held_out, supplies = self._material
        # The examples differ after a restart, and between processes.
        seed = [self.seed, done, trainer.global_rank]
        examples = stage.examples(groups, supplies, self.batch_size, self.repeats, seed)
        is_on_a_gpu = trainer.strategy.root_device.type == "cuda"
        batches = DataLoader(examples, None, num_workers=self.workers, pin_memory=is_on_a_gpu)
        pages: Any = held_out if isinstance(network, Detector) else []
        validation = [DataLoader(pages, None, collate_fn=_as_it_is)] if pages else []
        trainer.fit(module.train(), batches, validation, ckpt_path=checkpoint if done else None)
        trainer.save_checkpoint(checkpoint)

    def _claim(self, folder: Path) -> None:
        """Note the settings and the pages, and refuse to go on with a training that had others."""
        free_to_change = ("stages", "device", "workers")
        settings = {k: v for k, v in asdict(self).items() if k not in free_to_change}
        labels = [page for folder in self.pages for page in real.read_labels(Path(folder))]
        listed = repr([(page.file.name, page.boxes.tolist()) for page in labels]).encode()
        text = json.dumps(settings | {"labels": sha256(listed).hexdigest()}, indent=1)
        is_resuming = any(folder.rglob(f"{_CHECKPOINT}.ckpt"))
        if is_resuming and (folder / _SETTINGS).read_text(encoding="utf-8") != text:
            raise InputError(
                f"{folder} holds a training with other settings or pages; set another folder"
            )
        with replacing(folder / _SETTINGS) as draft:
            draft.write_text(text, encoding="utf-8")

    def _first_networks(self) -> Finder:
        finder = read_finder(WEIGHTS if self.start in (None, "shipped") else Path(str(self.start)))
        if self.start is None:
            finder.detector = _from_the_backbone()
        elif not isinstance(finder.detector, Detector):  # format 1 has only a lifter to carry over
            finder.detector = read_finder(WEIGHTS).detector
        cast(Detector, finder.detector).freeze_first_layers()
        return finder

    @cached_property
    def _material(self) -> _Material:
        groups, held_out = [], []
        with ThreadPoolExecutor(1 + self.workers) as pool:
            for folder in self.pages:
                loaded = list(pool.map(real.load, real.read_labels(Path(folder))))
                held_out += loaded[self.hold_out - 1 :: self.hold_out]
                del loaded[self.hold_out - 1 :: self.hold_out]
                groups.append(loaded)
        from_pages = [[ink for page in group for ink in page.inks] for group in groups]
        lone = [real.lone_signatures(Path(folder)) for folder in self.signatures]
        return _Material(groups, held_out, Supplies(from_pages + lone))

    def _trainer(self, folder: Path, steps: int) -> Trainer:
        """Each process or Slurm task takes its own examples, and their gradients are averaged."""
        device = resolve_device(self.device)
        tasks = int(os.environ.get("SLURM_NTASKS", self.processes))
        nodes = int(os.environ.get("SLURM_NNODES", 1))
        saving = ModelCheckpoint(
            folder, _CHECKPOINT, train_time_interval=_SAVE_EVERY, enable_version_counter=False
        )
        is_one_gpu = device.type == "cuda" and tasks == 1
        return Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if is_one_gpu else tasks // nodes,
            num_nodes=nodes,
            use_distributed_sampler=False,
            precision=_precision(self.precision, device),
            max_steps=steps,
            val_check_interval=max(1, steps // _VALIDATIONS),
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            gradient_clip_val=_MAX_GRADIENT,
            log_every_n_steps=min(20, steps),
            logger=TensorBoardLogger(folder, "tensorboard", "", default_hp_metric=False),
            callbacks=[saving],
            enable_model_summary=False,
        )


def _from_the_backbone() -> Detector:
    """The published network has the same layers in the same order, and then a classifier."""
    if not find_spec("timm"):
        raise InputError('the backbone needs the extra `finder`: pip install ".[finder]"')
    import timm

    detector, published = Detector(), timm.create_model(BACKBONE, pretrained=True)
    names = detector.backbone.state_dict()
    detector.backbone.load_state_dict(
        dict(zip(names, published.state_dict().values(), strict=False))
    )
    return detector


def _as_it_is(page: Any) -> Any:
    return page


def _precision(wanted: Any, device: torch.device) -> Any:
    """bfloat16 nearly halves the time where the hardware has it, and is far slower elsewhere."""
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"
