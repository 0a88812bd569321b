"""Tensors computed from images, kept in memory and on disk by image content and settings."""

from collections.abc import Callable, Sequence
from hashlib import sha256

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from rdv_torch.data.storage import cache_root, replacing, source_digest
from rdv_torch.imaging import Sample

Record = dict[str, Tensor]

_SAVE_EVERY = 512


class Cache:
    """One file a record, renamed into place: any number of processes may share the folder.

    ``recipe`` must spell out everything but the image that a record depends on. The code that
    makes descriptors is part of the key too.
    """

    def __init__(self, recipe: str, device: torch.device) -> None:
        key = sha256((recipe + source_digest("imaging", "descriptors")).encode()).hexdigest()
        self._root = cache_root() / "descriptors"
        self._folder, self._device = self._root / key[:24], device
        self._memory: dict[str, Record] = {}

    def get(
        self, samples: Sequence[Sample], compute: Callable[[list[Sample]], Sequence[Record]]
    ) -> list[Record]:
        """Each sample's record, calling ``compute`` for those that are missing or damaged."""
        unseen = {sample.digest: sample for sample in samples if sample.digest not in self._memory}
        missing = [sample for digest, sample in unseen.items() if not self._read(digest)]
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            for sample, record in zip(batch, compute(batch), strict=True):
                self._write(sample.digest, record)
        return [self._memory[sample.digest] for sample in samples]

    def _read(self, digest: str) -> bool:
        try:
            content = (self._folder / digest).read_bytes()
            record = load(content[32:])
        except (FileNotFoundError, SafetensorError):
            return False
        if sha256(content[32:]).digest() != content[:32]:
            return False
        self._memory[digest] = {name: value.to(self._device) for name, value in record.items()}
        return True

    def _write(self, digest: str, record: Record) -> None:
        self._memory[digest] = record
        content = save({name: value.contiguous() for name, value in record.items()})
        # Descriptors are biometric data, so their folder is for its owner alone.
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(self._folder / digest, durable=False) as draft:
            draft.write_bytes(sha256(content).digest() + content)
