"""Who learns and who is tested, and which images train and which validate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from rdv_torch.data import Dataset, Writer, Writers
from rdv_torch.errors import DatasetError, InputError, require_count
from rdv_torch.imaging import Sample
from rdv_torch.systems import System

#: By case, rate and writer: whether each decision counts towards that rate.
Outcomes = dict[str, dict[str, dict[str, list[bool]]]]


class Fold(NamedTuple):
    """``train`` and ``validation`` hold the learning writers' images; ``test`` other writers."""

    name: str
    train: Writers
    validation: Writers
    test: Writers

    def learning_writers(self) -> list[Writer]:
        """Each with its training and its validation images together."""
        return [
            Writer(train.name, train.genuine + held.genuine, train.forged + held.forged)
            for train, held in zip(self.train, self.validation, strict=True)
        ]

    def parts(self, count: int) -> list["Fold"]:
        """Folds that each test one part of the learning writers, and learn from the rest."""
        writers = self.learning_writers()
        if len(writers) < 2 * count:
            raise DatasetError(f"{len(writers)} writers make no {count} parts of two or more")
        folds = []
        for part in range(count):
            rest = [k for k in range(len(writers)) if k % count != part]
            train = [self.train[k] for k in rest]
            validation = [self.validation[k] for k in rest]
            folds.append(Fold(f"{self.name}.{part + 1}", train, validation, writers[part::count]))
        return folds

    def tested_on(self, data: Dataset) -> "Fold":
        """With the test images that ``data`` has under the same names, such as redrawn ones."""
        images = {(w.name, s.name): s for w in data.writers for s in w.genuine + w.forged}

        def replaced(writer: str, samples: Sequence[Sample]) -> tuple[Sample, ...]:
            return tuple(images[writer, sample.name] for sample in samples)

        test = [
            Writer(name, replaced(name, genuine), replaced(name, forged))
            for name, genuine, forged in self.test
        ]
        return self._replace(test=test)

    def summary(self) -> dict[str, Any]:
        """The names of each side's files, by writer."""
        sides = {"train": self.train, "validation": self.validation, "test": self.test}
        return {
            side: {w.name: [sample.name for sample in w.genuine + w.forged] for w in writers}
            for side, writers in sides.items()
        }


@dataclass(frozen=True, kw_only=True)
class Protocol(ABC):
    """What all protocols share. Each random choice has its own stream, derived from ``seed``."""

    repeats: int = 5
    references: int = 10
    draws: int = 10
    #: Other writers' genuine signatures questioned against each writer, for ``far_random``.
    strangers: int = 10
    train_share: float = 0.7
    #: At 100, no skilled forgery of a learning writer is shown to the system or the threshold.
    random_forgeries: float = 0
    seed: int = 0
    #: The threshold comes from this many parts of the learning writers, each held out in turn.
    threshold_parts: int = 2
    #: The most other writers' signatures that the threshold accepts there, in percent.
    max_far_random: float = 1
    #: It is raised until it rejects this percentage of the genuine ones. Where the errors are equal
    #: below that, the place rests on one or two forgers, and new ones often do better.
    min_frr: float = 1

    def __post_init__(self) -> None:
        for setting in ("repeats", "references", "draws", "strangers", "threshold_parts"):
            require_count(f"protocol.{setting}", getattr(self, setting))
        if not 0 < self.train_share < 1:
            raise InputError(f"protocol.train_share must lie between 0 and 1: {self.train_share}")
        for setting in ("max_far_random", "min_frr"):
            value = getattr(self, setting)
            if not (isinstance(value, int | float) and 0 <= value <= 100):
                raise InputError(f"protocol.{setting} is a percentage, not {value!r}")

    @abstractmethod
    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        """``test_data`` is ``data`` itself where no second collection was given."""

    def accepts(self, test_data: bool) -> bool:
        """Whether it can run with a second collection to test, or without one."""
        return not test_data

    def idle_settings(self, learns: bool) -> dict[str, str]:
        """Its settings that change nothing, each with the reason. ``learns`` is the system's."""
        idle = {}
        if self.random_forgeries < 100:
            idle["random_forgeries"] = "only 100 changes what the threshold is fixed on"
        if not learns:
            idle |= dict.fromkeys(("threshold_parts", "train_share"), "this system learns nothing")
        return idle

    def probe(self, system: System, fold: Fold, threshold: float) -> Outcomes:
        """Whatever the protocol measures besides the error rates."""
        return {}

    def random(self, *purpose: object) -> Random:
        return Random(repr((self.seed, *purpose)))

    def usable(self, data: Dataset) -> Dataset:
        """Without the writers who would have no genuine question left after the references."""
        return data.requiring(self.references + 1)

    def fold(self, name: str, learning: Writers, test: Writers) -> Fold:
        """Split each learning writer's images before any pairing, so none is on both sides."""
        train = []
        validation = []
        for writer in learning:
            random = self.random("images", name, writer.name)
            genuine = self._split(writer.genuine, random, held_out=2)
            forged = self._split(writer.forged if self.random_forgeries < 100 else (), random, 1)
            train.append(Writer(writer.name, genuine[0], forged[0]))
            validation.append(Writer(writer.name, genuine[1], forged[1]))
        return Fold(name, train, validation, test)

    def halves(self, data: Dataset) -> list[Fold]:
        """Two folds for each of ``repeats`` random halvings of the writers."""
        self._require(data, 4)
        folds = []
        for repeat in range(1, self.repeats + 1):
            names = [writer.name for writer in data.writers]
            chosen = set(self.random("writers", repeat).sample(names, (len(names) + 1) // 2))
            first = [writer for writer in data.writers if writer.name in chosen]
            second = [writer for writer in data.writers if writer.name not in chosen]
            folds += [
                self.fold(f"{repeat}a", first, second),
                self.fold(f"{repeat}b", second, first),
            ]
        return folds

    def _split(
        self, samples: tuple[Sample, ...], random: Random, held_out: int
    ) -> tuple[tuple[Sample, ...], tuple[Sample, ...]]:
        shuffled = tuple(random.sample(samples, len(samples)))
        wanted = round(self.train_share * len(samples))
        cut = max(1, min(wanted, len(samples) - held_out))
        return shuffled[:cut], shuffled[cut:]

    def _require(self, data: Dataset, writers: int) -> None:
        if len(data.writers) < writers:
            raise DatasetError(
                f"{data.listing.root} has {len(data.writers)} writers with more than "
                f"{self.references} usable genuine samples, and {len(data.skipped)} with fewer. "
                f"This protocol needs {writers}: add writers, or ask for fewer references"
            )


@dataclass(frozen=True, kw_only=True)
class TwoFold(Protocol):
    """Writers are halved at random ``repeats`` times; each half learns once and is tested once."""

    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        return self.halves(data)


@dataclass(frozen=True, kw_only=True)
class Fixed(Protocol):
    """Nothing is learned, and all writers are tested together at a given ``threshold``.

    Without one, each half of the writers is tested at the threshold that the other half fixes.
    """

    repeats: int = 1
    references: int = 5
    threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_number = isinstance(self.threshold, int | float) and not isinstance(self.threshold, bool)
        if self.threshold is not None and not (is_number and math.isfinite(self.threshold)):
            raise InputError(f"protocol.threshold must be a finite number, not {self.threshold!r}")

    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        if learns:
            raise InputError(
                "protocol=fixed has no learning writers, and this system has to learn; use "
                "protocol=intra or learner=none, or save a model with rdv fit and run rdv evaluate"
            )
        if self.threshold is not None:
            return [self.together(data)]
        try:
            return self.halves(data)
        except DatasetError as error:
            raise DatasetError(f"{error}, or give protocol.threshold") from None

    def together(self, data: Dataset) -> Fold:
        """The fold in which every writer is tested."""
        self._require(data, 1 if data.has_forgeries else 2)
        return Fold("all", (), (), data.writers)

    def idle_settings(self, learns: bool) -> dict[str, str]:
        idle = super().idle_settings(learns)
        if self.threshold is None:
            return idle
        rules = ("threshold_parts", "max_far_random", "min_frr")
        idle |= dict.fromkeys(rules, "protocol.threshold or the built-in model gives the threshold")
        if learns:
            return idle
        names = ("repeats", "random_forgeries")
        return idle | dict.fromkeys(names, "all writers are tested together, and none learns")


class SameCollectionError(DatasetError):
    """A transfer was asked for between a collection and itself."""


def require_apart(data: Dataset, test_data: Dataset) -> None:
    """Refuse two collections that share an image."""
    if shared := set(data.pixels.values()) & set(test_data.pixels.values()):
        error = SameCollectionError if data.pixels == test_data.pixels else DatasetError
        raise error(
            f"data and test_data share {len(shared)} images, so test writers would be learned"
        )


@dataclass(frozen=True, kw_only=True)
class CrossDataset(Protocol):
    """All of one collection learns and all of another is tested."""

    def accepts(self, test_data: bool) -> bool:
        return test_data

    def folds(self, data: Dataset, test_data: Dataset, learns: bool = True) -> list[Fold]:
        self._require(data, 2)
        self._require(test_data, 2)
        require_apart(data, test_data)
        return [self.fold(str(k + 1), data.writers, test_data.writers) for k in range(self.repeats)]
