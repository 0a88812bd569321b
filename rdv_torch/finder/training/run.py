"""One training of the finder, from its settings to its weights."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch.utils.data import DataLoader

from rdv_torch.compute import resolve_device
from rdv_torch.errors import InputError, require_count
from rdv_torch.finder.network import WEIGHTS, Finder, read_finder
from rdv_torch.finder.training import pages as real
from rdv_torch.finder.training.examples import Examples
from rdv_torch.finder.training.module import FinderModule
from rdv_torch.finder.training.supplies import Supplies

WEIGHTS_FILE = "finder.safetensors"

_CHECKPOINT, _SETTINGS = "checkpoint", "settings.json"
_SAVE_EVERY, _VALIDATIONS = 100, 6


@dataclass(frozen=True)
class Training:
    """``conf/finder.yaml`` explains the settings."""

    pages: Sequence[str]
    signatures: Sequence[str]
    start: str | None
    steps: int
    batch_size: int
    learning_rate: float
    hold_out: int
    seed: int
    device: str
    precision: Any
    workers: int

    def __post_init__(self) -> None:
        for setting, least in (("steps", 1), ("batch_size", 2), ("hold_out", 2), ("workers", 0)):
            require_count(setting, getattr(self, setting), least)
        if isinstance(self.pages, str) or isinstance(self.signatures, str):
            raise InputError("pages and signatures are lists of folders, such as pages=[DIR]")

    def run(self, folder: Path) -> Path:
        """Learn, or go on from the checkpoint in ``folder``. Returns the file of the weights."""
        checkpoint = folder / f"{_CHECKPOINT}.ckpt"
        self._claim(folder, checkpoint.exists())
        seed_everything(self.seed, verbose=False)
        module = FinderModule(self._first_network(), self.steps, self.learning_rate)
        done = torch.load(checkpoint, "cpu")["global_step"] if checkpoint.exists() else 0
        examples, held_out = self._material(done)
        # Workers compose the examples, so the network leaves them their cores.
        threads = torch.get_num_threads()
        torch.set_num_threads(max(1, threads - self.workers))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="lightning")
                self._trainer(folder).fit(
                    module,
                    DataLoader(examples, None, num_workers=self.workers),
                    DataLoader(held_out, None, collate_fn=lambda page: page),  # type: ignore[arg-type]
                    ckpt_path=checkpoint if done else None,
                )
        except SIGTERMException:
            raise InputError("stopped by SIGTERM; the same command goes on from here") from None
        finally:
            torch.set_num_threads(threads)
        module.export(folder / WEIGHTS_FILE, {"steps": str(self.steps), "seed": str(self.seed)})
        return folder / WEIGHTS_FILE

    def _claim(self, folder: Path, resuming: bool) -> None:
        """Note the settings and the pages, and refuse to go on with a training that had others."""
        settings = {k: v for k, v in asdict(self).items() if k not in ("device", "workers")}
        labels = [page for folder in self.pages for page in real.read_labels(Path(folder))]
        listed = repr([(page.file.name, page.boxes.tolist()) for page in labels]).encode()
        text = json.dumps(settings | {"labels": sha256(listed).hexdigest()}, indent=1)
        if resuming and (folder / _SETTINGS).read_text(encoding="utf-8") != text:
            raise InputError(
                f"{folder} holds a training with other settings or pages; set another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _SETTINGS).write_text(text, encoding="utf-8")

    def _first_network(self) -> Finder:
        if self.start is None:
            return Finder()
        return read_finder(WEIGHTS if self.start == "shipped" else Path(self.start))

    def _material(self, done: int) -> tuple[Examples, list[real.LoadedPage]]:
        """The examples, which differ after a restart, and the pages that are held out."""
        groups, held_out = [], []
        for folder in self.pages:
            loaded = [real.load(page) for page in real.read_labels(Path(folder))]
            held_out += loaded[self.hold_out - 1 :: self.hold_out]
            del loaded[self.hold_out - 1 :: self.hold_out]
            groups.append(loaded)
        from_pages = [ink for group in groups for ink in real.clean_signatures(group)]
        lone = [ink for folder in self.signatures for ink in real.lone_signatures(Path(folder))]
        supplies = Supplies(from_pages, lone)
        return Examples(groups, supplies, self.batch_size, [self.seed, done]), held_out

    def _trainer(self, folder: Path) -> Trainer:
        device = resolve_device(self.device)
        saving = ModelCheckpoint(
            folder, _CHECKPOINT, every_n_train_steps=2 * _SAVE_EVERY, enable_version_counter=False
        )
        return Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            precision=_precision(self.precision, device),
            max_steps=2 * self.steps,  # of two optimisers
            val_check_interval=max(1, self.steps // _VALIDATIONS),
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            log_every_n_steps=min(20, self.steps),
            logger=TensorBoardLogger(folder, "tensorboard", "", default_hp_metric=False),
            callbacks=[saving],
            enable_model_summary=False,
        )


def _precision(wanted: Any, device: torch.device) -> Any:
    """bfloat16 nearly halves the time where the hardware has it, and is far slower elsewhere."""
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"
