"""Splits that someone else chose: a paper's writers, or the files of an earlier run."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rdv_torch.data import Dataset, Writer
from rdv_torch.data.layouts import natural_key
from rdv_torch.errors import DatasetError, InputError, require_count
from rdv_torch.protocol.splits import Fold, Protocol, require_apart

#: How many writers, or their names.
Chosen = int | Sequence[str | int]
#: By writer, the names of files.
Files = Mapping[str, Sequence[str]]

_SIDES = ("train", "validation", "test")


@dataclass(frozen=True, kw_only=True)
class Split(Protocol):
    """The writers who learn and those who are tested are given.

    Args:
        learn: The first so many writers in the order of their names, or a list of names.
        test: The last so many, or a list. The side that is not given takes all other writers.
        file: In place of both, a run's ``splits.json``, whose folds are taken file for file.

    A count includes the writers who are later left out for having too few samples, so that
    it means the same people whatever the number of references.
    """

    repeats: int = 1
    learn: Chosen | None = None
    test: Chosen | None = None
    file: str | None = None

    def accepts(self, test_data: bool) -> bool:
        return self.file is not None or not test_data

    def idle_settings(self, learns: bool) -> dict[str, str]:
        names = ("repeats", "train_share") if self.file else ()
        return super().idle_settings(learns) | dict.fromkeys(names, "protocol.file gives the folds")

    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        if (self.file is None) == (self.learn is None and self.test is None):
            raise InputError(
                "protocol=split needs either protocol.learn and protocol.test (one will do, as a "
                "count or a list of names), or protocol.file=RUN/splits.json"
            )
        if self.file is None:
            learning, tested = self._writers(data)
            folds = [self.fold(str(k + 1), learning, tested) for k in range(self.repeats)]
        else:
            if test_data is not data:
                require_apart(data, test_data)
            stored = _read_splits(Path(str(self.file)).expanduser())
            folds = [self._replayed(*fold, data, test_data) for fold in stored.items()]
        for fold in folds:
            if min(len(fold.train), len(fold.test)) < 2:
                raise DatasetError(
                    f"protocol=split needs two usable writers to learn and two to test, and fold "
                    f"{fold.name} has {len(fold.train)} and {len(fold.test)}"
                )
        return folds

    def _writers(self, data: Dataset) -> tuple[list[Writer], list[Writer]]:
        names = sorted([*(writer.name for writer in data.writers), *data.skipped], key=natural_key)
        learning = _named("protocol.learn", self.learn, names)
        tested = _named("protocol.test", self.test, names[::-1])
        if both := learning & tested:
            raise InputError(
                f"protocol.learn and protocol.test share {len(both)} of the {len(names)} writers, "
                f"such as {min(both, key=natural_key)}; a test writer must not be learned"
            )
        if self.learn is None:
            learning = set(names) - tested
        if self.test is None:
            tested = set(names) - learning
        return (
            [writer for writer in data.writers if writer.name in learning],
            [writer for writer in data.writers if writer.name in tested],
        )

    def _replayed(
        self, name: str, sides: Mapping[str, Files], data: Dataset, test_data: Dataset
    ) -> Fold:
        where = f"fold {name} of {self.file}"
        if sides["train"].keys() != sides["validation"].keys():
            raise InputError(f"{where} must name the same writers under train and validation")
        if test_data is data and (both := sides["train"].keys() & sides["test"].keys()):
            raise InputError(
                f"{where} both learns and tests writer {min(both)}; if those are writers of two "
                "collections, give test_data"
            )
        for group in (("train", "validation"), ("test",)):
            pairs = (pair for side in group for pair in sides[side].items())
            counts = Counter((writer, file) for writer, files in pairs for file in files)
            if twice := [file for (_, file), count in counts.items() if count > 1]:
                raise InputError(f"{where} names {twice[0]} twice")

        train = _with_files(sides["train"], data, where)
        validation = _with_files({w.name: sides["validation"][w.name] for w in train}, data, where)
        test = _with_files(sides["test"], test_data, where)
        short = [writer for writer in (*train, *validation) if not writer.genuine]
        short += [writer for writer in test if len(writer.genuine) <= self.references]
        if short:
            raise DatasetError(f"{where} gives writer {short[0].name} too few genuine files")
        if self.random_forgeries >= 100:
            train = [writer._replace(forged=()) for writer in train]
            validation = [writer._replace(forged=()) for writer in validation]
        elif train and data.has_forgeries and not any(writer.forged for writer in train):
            raise InputError(f"{where} has no forgeries to learn from; set random_forgeries=100")
        return Fold(name, train, validation, test)


def _named(setting: str, chosen: Chosen | None, names: Sequence[str]) -> set[str]:
    """The first ``chosen`` of ``names``, or those that it lists."""
    if chosen is None:
        return set()
    if isinstance(chosen, list | tuple):
        return {_spelled(setting, str(name), names) for name in chosen}
    if not isinstance(chosen, int):
        raise InputError(f"{setting} must be a count, or a list such as [ann,bob], not {chosen!r}")
    require_count(setting, chosen)
    if chosen >= len(names):
        raise DatasetError(f"{setting} is {chosen}, and there are only {len(names)} writers")
    return set(names[:chosen])


def _spelled(setting: str, name: str, names: Sequence[str]) -> str:
    """The writer's name as the collection has it: 7 also stands for 007."""
    if name in names:
        return name
    padded = [own for own in names if own.isdigit() and own.lstrip("0") == name.lstrip("0")]
    if len(padded) != 1:
        examples = ", ".join(sorted(names, key=natural_key)[:3])
        raise DatasetError(f"{setting} names {name}, who is no writer here; they are {examples}, …")
    return padded[0]


def _read_splits(path: Path) -> dict[str, dict[str, Files]]:
    try:
        stored = json.loads(path.read_bytes())
        folds: dict[str, dict[str, Files]] = {
            name: {side: {w: _texts(files) for w, files in fold[side].items()} for side in _SIDES}
            for name, fold in stored.items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"protocol.file: {path} is no splits.json of a run ({error!r})") from None
    if not folds:
        raise InputError(f"protocol.file: {path} holds no fold")
    return folds


def _texts(files: Iterable[object]) -> list[str]:
    return [str(file) for file in files]


def _with_files(listed: Files, data: Dataset, where: str) -> list[Writer]:
    """The listed writers and files, in their order, less those that ``data`` reports unusable."""
    by_name = {writer.name: writer for writer in data.writers}
    # In a union, these names start with their collection's, which those of samples do not.
    is_union = data.listing.layout == "union"
    unusable = {file.partition("/")[2] if is_union else file for file in data.unusable}
    writers = []
    for name, files in listed.items():
        if name in data.skipped:
            continue
        if name not in by_name:
            raise DatasetError(f"{where} names writer {name}, who is not in {data.name}")
        genuine, forged = ({sample.name: sample for sample in side} for side in by_name[name][1:])
        known = genuine.keys() | forged.keys() | unusable
        if missing := [file for file in files if file not in known]:
            raise DatasetError(
                f"{where} names {missing[0]}, which writer {name} does not have; give the data "
                "and the drop_copies of that run"
            )
        sides = (tuple(side[file] for file in files if file in side) for side in (genuine, forged))
        writers.append(Writer(name, *sides))
    return writers
