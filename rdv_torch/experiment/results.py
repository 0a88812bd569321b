"""A run's files. ``results.json`` is written last and whole, so it marks a finished run."""

import csv
import gzip
import inspect
import json
import os
import platform
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import file_digest, sha256
from importlib import import_module
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rdv_torch import __version__
from rdv_torch.compute import resolve_device
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import Config, by_path, is_foreign
from rdv_torch.protocol import FoldResult
from rdv_torch.protocol.evaluation import Kind, Trial
from rdv_torch.storage import replacing, source_digest

Results = dict[str, Any]

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
SCORES_FILE = "scores.csv.gz"
OUTDATED = "outdated"


def versions(config: Config | None = None) -> dict[str, str]:
    """``source`` is a hash of the package's code, so it changes with any edit."""
    libraries = ("torch", "numpy", "numba", "kornia", "geoopt", "pillow", "lightning", "hydra-core")
    own = {"rdv_torch": __version__, "source": source_digest("**/*")[:16]}
    own |= {name: _module_digest(name) for name in _foreign_modules(config or {})}
    device = resolve_device(config["device"] if config else "cpu")
    own["device"] = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
    return {**own, "python": platform.python_version(), **{n: version(n) for n in libraries}}


def input_files(config: Config) -> dict[str, str]:
    """The hash of each file or folder that a setting of the system or the protocol names."""
    texts = {text for part in ("system", "protocol") for text in _texts(config[part])}
    # A plain word such as "shape" is a choice, even where a folder happens to have that name.
    paths = {text: Path(os.path.expanduser(text)) for text in sorted(texts)}  # noqa: PTH111
    return {
        text: _content_digest(path)
        for text, path in paths.items()
        if os.path.isfile(path) or (os.path.isdir(path) and "/" in text)  # noqa: PTH112, PTH113
    }


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for value in node.values() if isinstance(node, dict) else node:
            yield from _texts(value)


def _content_digest(path: Path) -> str:
    hasher = sha256()
    for file in [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*"))):
        with file.open("rb") as stream:
            hasher.update(file_digest(stream, "sha256").digest())
    return hasher.hexdigest()[:16]


def _foreign_modules(config: Config) -> set[str]:
    """The modules of a user's own classes that a config names."""
    parts = (node for node in by_path(config).values() if isinstance(node, dict))
    return {part["_target_"].rpartition(".")[0] for part in parts if is_foreign(part)}


def _module_digest(name: str) -> str:
    return sha256(inspect.getsource(import_module(name)).encode()).hexdigest()[:16]


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read_results(path: Path) -> Results:
    try:
        results = json.loads(path.read_bytes())
        found = int(results["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a results file of rdv_torch ({error!r})") from None
    if found > FORMAT_VERSION:
        raise InputError(f"{path} has format {found}, from a newer rdv_torch; upgrade to read it")
    return results


def identity(results: Results) -> list[Any]:
    """What must be equal for one run to stand in for another."""
    fingerprints = [
        results[side]["fingerprint"] for side in ("data", "test_data") if side in results
    ]
    return [results["config"], results["versions"], results.get("inputs"), fingerprints]


def set_aside(folder: Path) -> None:
    """Move an earlier run's files to ``outdated/N``, where no report or sweep mistakes them."""
    names = (RESULTS_FILE, "splits.json", SCORES_FILE, "tensorboard", "checkpoints")
    if earlier := [folder / name for name in names if (folder / name).exists()]:
        places = (folder / OUTDATED / str(number) for number in count(1))
        place = next(place for place in places if not place.exists())
        place.mkdir(parents=True)
        for path in earlier:
            path.rename(place / path.name)


def as_text(name: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def write_scores(path: Path, folds: Sequence[FoldResult]) -> None:
    """Every question's score at the configured a. A draw's references have rows with no score."""
    with (
        replacing(path) as draft,
        gzip.open(draft, "wt", 1, "utf-8", "backslashreplace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(["fold", "writer", "draw", "file", "kind", "score"])
        for fold in folds:
            for trial in fold.trials:
                table.writerows(_score_rows(fold, trial))


def read_scores(path: Path) -> dict[str, list[Trial]]:
    """Each fold's trials, as ``write_scores`` left them: all draws as one, and no samples."""
    rows: dict[str, dict[str, list[tuple[Kind, float]]]] = defaultdict(lambda: defaultdict(list))
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            for fold, writer, _, _, kind, score in islice(csv.reader(file), 1, None):
                if score:
                    rows[fold][writer].append((Kind[kind.upper()], float(score)))
    except (OSError, EOFError, ValueError, KeyError, zlib.error) as error:
        raise InputError(f"{path} is not the scores of a run ({error!r})") from None

    def trial(writer: str, pairs: list[tuple[Kind, float]]) -> Trial:
        kinds, scores = np.array(pairs).T
        return Trial(writer, [], kinds[None], scores[None, :, None])

    return {fold: [trial(*pair) for pair in own.items()] for fold, own in rows.items()}


def _score_rows(fold: FoldResult, trial: Trial) -> Iterator[tuple[str, str, int, str, str, str]]:
    writer = as_text(trial.writer)
    files = [as_text(question.name) for question in trial.questions]
    words = [kind.name.lower() for kind in Kind]
    draws = zip(trial.kinds.tolist(), trial.scores[..., fold.column].tolist(), strict=True)
    for draw, (kinds, scores) in enumerate(draws, 1):
        for file, kind, score in zip(files, kinds, scores, strict=True):
            shown = "" if kind == Kind.REFERENCE else f"{score:.9g}"
            yield fold.name, writer, draw, file, words[kind], shown
