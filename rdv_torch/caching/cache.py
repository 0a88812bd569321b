"""Tensors computed from images, kept in memory and on disk by image content and settings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import torch
from safetensors.torch import load, save
from torch import Tensor

from rdv_torch import progress
from rdv_torch.finder.network import finder_digest
from rdv_torch.imaging import Sample
from rdv_torch.storage import cache_root, replacing, source_digest

Record = dict[str, Tensor]

_SAVE_EVERY = 256
_HOST = torch.device("cpu")


class Cache:
    """One file a record, renamed into place: any number of processes may share the folder.

    ``recipe`` must spell out everything but the image that a record depends on. The code that
    makes descriptors is part of the key too. Where nobody can spell that out, ``recipe`` is None:
    the records then stay off the disk, and serve this one ``Cache`` alone.
    """

    def __init__(self, recipe: str | None, device: torch.device) -> None:
        self._on_disk = recipe is not None
        recipe = uuid4().hex if recipe is None else recipe
        self.key = sha256((recipe + code_digest()).encode()).hexdigest()[:24]
        self._device = device

    @cached_property
    def _folder(self) -> Path:
        return cache_root() / "descriptors" / self.key

    def get(
        self, samples: Sequence[Sample], compute: Callable[[list[Sample]], Sequence[Record]]
    ) -> list[Record]:
        """Each sample's record, calling ``compute`` for those that are missing or damaged."""
        unseen = [sample for sample in samples if self.key not in sample.memo]
        distinct = {sample.digest: sample for sample in unseen}
        stored = {digest: record for digest, s in distinct.items() if (record := self.read(s))}
        found = dict(zip(stored, _moved(list(stored.values()), self._device), strict=True))
        missing = [sample for digest, sample in distinct.items() if digest not in found]
        for start in range(0, len(missing), _SAVE_EVERY):
            if len(missing) > _SAVE_EVERY:
                progress.report(f"image {start + 1} of {len(missing)}")
            batch = missing[start : start + _SAVE_EVERY]
            records = compute(batch)
            for sample, record, on_host in zip(batch, records, _moved(records, _HOST), strict=True):
                found[sample.digest] = record
                self.write(sample, on_host)
        for sample in unseen:
            sample.memo[self.key] = found[sample.digest]
        return [sample.memo[self.key] for sample in samples]

    def read(self, sample: Sample) -> Record | None:
        """The sample's record on disk, unless it is missing or damaged."""
        if self._on_disk and sample.in_dataset:
            with suppress(FileNotFoundError):
                return unpack(self._file(sample).read_bytes())
        return None

    def write(self, sample: Sample, record: Record) -> None:
        """Put the record on disk, if the sample is a dataset's."""
        if self._on_disk and sample.in_dataset:
            # Descriptors are biometric data, so their folder is for its owner alone.
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._file(sample), durable=False) as draft:
                draft.write_bytes(pack(record))

    def _file(self, sample: Sample) -> Path:
        return self._folder / sha256(sample.digest.encode()).hexdigest()


def code_digest() -> str:
    """A hash of the code that makes descriptors, and of the finder's weights."""
    code = source_digest("compute/*", "geometry/*", "descriptors/*", "imaging.py")
    return sha256((code + finder_digest()).encode()).hexdigest()[:16]


def pack(record: Record) -> bytes:
    """A checksum, then the tensors."""
    content = save({name: value.cpu().contiguous() for name, value in record.items()})
    return sha256(content).digest() + content


def unpack(content: bytes) -> Record | None:
    """None if it is damaged."""
    checksum, tensors = content[:32], content[32:]
    return load(tensors) if sha256(tensors).digest() == checksum else None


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
