"""Real signatures where ``$RDV_DATA`` is set, and synthetic ones otherwise."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rdv_torch.data import Dataset, load_dataset
from rdv_torch.descriptors import describe
from rdv_torch.experiment.config import build, compose_config, source_of
from rdv_torch.learners import Labelled
from rdv_torch.learners.standardiser import Standardiser

REAL = bool(os.environ.get("RDV_DATA"))
_STAND_INS = {"cedar": "[55,24,24]", "hindi": "[160,24,30]"}


def config(name: str, *overrides: str) -> dict[str, Any]:
    """The default experiment on benchmark ``name``, or on synthetic writers of its size."""
    data = [f"data={name}"] if REAL else [f"data.size={_STAND_INS[name]}"]
    return compose_config(*data, "device=cpu", *overrides)


@cache
def dataset(name: str) -> Dataset:
    return load_dataset(source_of(config(name)["data"]))


def files(name: str, count: int) -> list[Path]:
    """Evenly spread over the writers."""
    data = dataset(name)
    paths = [data.listing.root / s.name for w in data.writers for s in w.genuine + w.forged]
    return paths[:: max(1, len(paths) // count)][:count]


@cache
def descriptors() -> Tensor:
    """``(images, 14, 10, 10)``. Neighbouring images are mostly of one writer."""
    names = _STAND_INS if REAL else ["cedar"]
    return describe([path for name in names for path in files(name, 1000)])


def matrix_pairs(count: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Pairs of different descriptors, each stored in full so that every one is decomposed."""
    pool, generator = descriptors().flatten(0, 1).to(dtype), torch.Generator().manual_seed(0)
    first = torch.randint(len(pool), (count,), generator=generator)
    apart = torch.randint(1, len(pool), (count,), generator=generator)
    return pool[first], pool[(first + apart) % len(pool)]


def labelled(pairs: int, fusion: str) -> tuple[Labelled, Labelled]:
    """Standardised training and validation vectors from all of Hindi's writers."""
    settings = config("hindi", f"max_pairs={pairs}", f"fusion={fusion}")
    system = build(settings["system"], without="name")
    fold = build(settings["protocol"]).fold("all", dataset("hindi").writers, [])
    segments = slice(1 if fusion == "serial" else None)
    sides = (system.representation.labelled("fd", side) for side in (fold.train, fold.validation))
    train, validation = (Labelled(x[:, segments].flatten(1).contiguous(), y) for x, y in sides)
    standardise = Standardiser.fit(*train)
    return Labelled(standardise(train.x), train.y), Labelled(
        standardise(validation.x), validation.y
    )
