"""Can a collection be trusted? Its faults, and how well cues other than handwriting sort it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image, UnidentifiedImageError

from rdv_torch.compute import auc, map_in_threads
from rdv_torch.data.dataset import Dataset, Source
from rdv_torch.data.pens import load_with_pens
from rdv_torch.imaging import Sample
from rdv_torch.ink.morphology import stroke_width
from rdv_torch.ink.threshold import histogram, otsu

Cues = Mapping[str, float | str]

#: A cue whose AUC reaches this is called a leak.
SUSPICIOUS = 0.8

_TAGS = ("file_format", "dpi_tag", "metadata_fields")


def audit(source: Source, pens: Literal["original", "varied"] = "original") -> dict[str, Any]:
    """What was found, the duplicates, and each cue's AUC between genuine and forged.

    An AUC is folded to lie from 0.5, which tells nothing, to 1. ``leaks`` pools all writers;
    ``leaks_by_writer`` averages each writer's own AUC, and so finds one sheet scanned per person.
    With ``varied`` pens the cues are those of the redrawn images, which have no files.
    """
    dataset = load_with_pens(source, pens).tested
    summary = dataset.summary()
    pooled, by_writer = _leaks(dataset)
    return {
        **{key: summary[key] for key in ("root", "layout", "synthetic", "fingerprint")},
        **{key: summary["counts"][key] for key in ("writers", "genuine", "forged")},
        "samples_by_writer": {
            writer.name: {"genuine": len(writer.genuine), "forged": len(writer.forged)}
            for writer in dataset.writers
        },
        "pens": pens,
        "unreadable": dataset.unusable,
        "duplicates": len(dataset.duplicates),
        "copies": dataset.duplicates,
        "leaks": pooled,
        "leaks_by_writer": by_writer,
    }


def _cues(sample: Sample) -> Cues:
    cues = _image_cues(sample.load())
    if sample.path is None:
        return cues
    return {
        **cues,
        "file_size": sample.path.stat().st_size,
        "file_suffix": sample.path.suffix,
        **dict(zip(_TAGS, _tags(sample.path), strict=True)),
    }


def _image_cues(grey: np.ndarray) -> Cues:
    dark = grey <= int(otsu(torch.tensor([histogram(grey)])))
    is_ink = ~dark if dark.mean() > 0.5 else dark
    paper = grey[~is_ink]
    contrast = abs(np.median(paper) - np.median(grey[is_ink]))
    at_edge = is_ink[:, 1:] != is_ink[:, :-1]
    steps = np.abs(np.diff(grey.astype(np.int16))[at_edge])
    return {
        "paper_tone": float(np.median(paper)),
        "paper_noise": float(np.subtract(*np.percentile(paper, [75, 25]))),
        "ink_tone": float(contrast),
        "pen_width": float(stroke_width(torch.from_numpy(is_ink))),
        "sharpness": float(steps.sum() / max(1, len(steps)) / contrast),
        "image_width": grey.shape[1],
        "image_height": grey.shape[0],
    }


def _tags(path: Path) -> tuple[str, str, str]:
    try:
        with Image.open(path) as image:
            return (
                f"{image.format} {image.mode} {image.info.get('compression')}",
                str(image.info.get("dpi")),
                str((sorted(map(str, image.info)), sorted(image.getexif()))),
            )
    except UnidentifiedImageError:  # the only other files that load are PDFs
        return "PDF", "", ""


def _leaks(dataset: Dataset) -> tuple[dict[str, float], dict[str, float]]:
    if not dataset.has_forgeries or not any(writer.genuine for writer in dataset.writers):
        return {}, {}
    samples = [sample for writer in dataset.writers for sample in writer.genuine + writer.forged]
    counts = [(len(writer.genuine), len(writer.forged)) for writer in dataset.writers]
    owner = np.repeat(np.arange(len(counts)), np.sum(counts, axis=1))
    forged = np.concatenate([np.repeat([False, True], count) for count in counts])
    cues = list(map_in_threads(_cues, samples))
    groups = [owner == k for k, w in enumerate(dataset.writers) if w.genuine and w.forged]
    pooled, by_writer = {}, {}
    for name in cues[0]:
        values = np.array([row[name] for row in cues])
        pooled[name] = _separation(values, forged)
        if groups:
            by_writer[name] = float(np.mean([_separation(values[g], forged[g]) for g in groups]))
    return pooled, by_writer


def _separation(values: np.ndarray, forged: np.ndarray) -> float:
    """The folded AUC. Categories are ranked by their share of forgeries."""
    if values.dtype.kind == "U":
        _, category, count = np.unique(values, return_inverse=True, return_counts=True)
        # A value that one file alone has says nothing about any other file.
        shares = np.where(count > 1, np.bincount(category, forged) / count, forged.mean())
        values = shares[category]
    area = float(auc(torch.from_numpy(values), torch.from_numpy(forged)))
    return max(area, 1 - area)
