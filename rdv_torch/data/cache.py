"""Tensors computed from images, kept in memory and on disk by image content and settings."""

from collections.abc import Callable, Sequence
from hashlib import sha256

import torch
from safetensors.torch import load, save
from torch import Tensor

from rdv_torch.data.storage import cache_root, replacing, source_digest
from rdv_torch.imaging import Sample

Record = dict[str, Tensor]

_SAVE_EVERY = 512
_HOST = torch.device("cpu")


class Cache:
    """One file a record, renamed into place: any number of processes may share the folder.

    ``recipe`` must spell out everything but the image that a record depends on. The code that
    makes descriptors is part of the key too.
    """

    def __init__(self, recipe: str, device: torch.device) -> None:
        key = sha256((recipe + source_digest("imaging", "descriptors")).encode()).hexdigest()
        self._folder, self._device = cache_root() / "descriptors" / key[:24], device
        self._memory: dict[str, Record] = {}

    def get(
        self, samples: Sequence[Sample], compute: Callable[[list[Sample]], Sequence[Record]]
    ) -> list[Record]:
        """Each sample's record, calling ``compute`` for those that are missing or damaged."""
        unseen = {sample.digest: sample for sample in samples if sample.digest not in self._memory}
        stored = {digest: record for digest in unseen if (record := self._read(digest))}
        self._memory.update(zip(stored, _moved(list(stored.values()), self._device), strict=True))
        missing = [sample for digest, sample in unseen.items() if digest not in stored]
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            records = compute(batch)
            # Descriptors are biometric data, so their folder is for its owner alone.
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for sample, record, on_host in zip(batch, records, _moved(records, _HOST), strict=True):
                self._memory[sample.digest] = record
                self._write(sample.digest, on_host)
        return [self._memory[sample.digest] for sample in samples]

    def _read(self, digest: str) -> Record | None:
        try:
            content = (self._folder / digest).read_bytes()
        except FileNotFoundError:
            return None
        checksum, tensors = content[:32], content[32:]
        return load(tensors) if sha256(tensors).digest() == checksum else None

    def _write(self, digest: str, record: Record) -> None:
        content = save({name: value.contiguous() for name, value in record.items()})
        with replacing(self._folder / digest, durable=False) as draft:
            draft.write_bytes(sha256(content).digest() + content)


def _moved(records: Sequence[Record], device: torch.device) -> Sequence[Record]:
    """The records on ``device``, in one transfer for each field. Scalars stay on the host."""
    moved = [dict(record) for record in records]
    for name, first in records[0].items() if records else ():
        if first.ndim and first.device.type != device.type:
            values = [record[name] for record in records]
            parts = torch.cat(values).to(device).split([len(value) for value in values])
            for record, part in zip(moved, parts, strict=True):
                record[name] = part
    return moved
