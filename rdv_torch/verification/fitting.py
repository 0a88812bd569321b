"""Making a model from collections: learning if it has to, and calibrating."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rdv_torch.data import Dataset, Writers, join
from rdv_torch.data.dataset import distinct_names
from rdv_torch.errors import DatasetError
from rdv_torch.protocol import Fixed
from rdv_torch.protocol.evaluation import Kind, column_of, pooled, trial
from rdv_torch.systems import System
from rdv_torch.systems.state import settings_of
from rdv_torch.text import counted
from rdv_torch.verification.calibration import Calibration, Scale, Scores
from rdv_torch.verification.model import Model, require_replaceable

Report = Callable[[str], None]

#: The numbers of references for which a model is calibrated, as far as the samples reach.
COUNTS = (1, 2, 3, 4, 5, 7, 10, 14)
#: Of a system that learns, every third writer is held back for the calibration.
_HELD_BACK = 3
_FOR_PAIRS = 4
#: A collection of fewer writers than the first figure gets more draws of references, up to the
#: second figure times as many. A threshold lies in the scores' tail, which few draws place by luck.
_MANY_WRITERS, _MOST_REPEATS = 60, 5


def require_storable(system: System, path: Path) -> None:
    """Refuse, before any work, a system that fits in no model file, or a path in other use."""
    settings_of(system)
    require_replaceable(path)


def fit_model(
    name: str,
    system: System,
    datasets: Sequence[Dataset],
    protocol: Fixed | None = None,
    report: Report = lambda _: None,
) -> Model:
    """Learn from some writers, if ``system`` learns, and calibrate on the others."""
    protocol, held_back, learning = protocol or Fixed(), {}, []
    everyone = join(datasets).requiring(2).writers
    for label, data in zip(distinct_names(datasets), datasets, strict=True):
        if not (writers := [writer for writer in everyone if writer.name.startswith(f"{label}/")]):
            raise DatasetError(f"{data.listing.root} has no writer with two usable genuine samples")
        protocol.random("held back", len(writers)).shuffle(writers)
        count = max(2, len(writers) // _HELD_BACK) if system.learns else len(writers)
        held_back[label] = writers[:count], data.fingerprint
        learning += [writer for writer in writers[count:] if len(writer.genuine) >= _FOR_PAIRS]
    if system.learns:
        if len(learning) < 2:
            raise DatasetError(
                f"{name} has to learn, from at least two writers with {_FOR_PAIRS} genuine samples "
                "each, beside two held back for the calibration; add writers, or use shape"
            )
        report(f"Learning from {len(learning)} writers")
        fold = protocol.fold("model", learning, ())
        for _ in system.fit(fold.train, fold.validation):
            pass
    return Model(name, system, calibrate(system, held_back, protocol, report))


def calibrate(
    system: System, collections: Mapping[str, tuple[Writers, str]], protocol: Fixed, report: Report
) -> Calibration:
    """``collections`` gives each one's writers and fingerprint, by name."""
    skilled = any(writer.forged for writers, _ in collections.values() for writer in writers)
    negative, scales = Kind.SKILLED if skilled else Kind.RANDOM, {}
    sizes: dict[str, dict[str, Any]] = {}
    for count in COUNTS:
        report(f"Calibrating with {counted(count, 'reference')}")
        scores = {}
        images = {Kind.GENUINE: 0, negative: 0}
        for name, (writers, fingerprint) in collections.items():
            able = [writer for writer in writers if len(writer.genuine) > count]
            settings = replace(protocol, references=count, draws=_draws(protocol, len(able)))
            trials = [trial(system, settings, "calibration", w, writers) for w in able]
            seen = {kind: len({q for t in trials for q in t.asked(kind)}) for kind in images}
            # A few prolific writers do not speak for a collection.
            # One without forgeries still shows how genuine signatures vary.
            if 2 * len(able) >= len(writers) and seen[Kind.GENUINE]:
                scores[name] = Scores(*(pooled(trials, kind, column_of(system)) for kind in images))
                images = {kind: images[kind] + seen[kind] for kind in images}
                found = {
                    "writers": len(able),
                    "genuine": seen[Kind.GENUINE],
                    "forged": seen[negative],
                }
                sizes.setdefault(name, found | {"fingerprint": fingerprint})
        if not images[negative]:
            break
        scales[count] = Scale.fit(scores, (images[Kind.GENUINE], images[negative]), not skilled)
    if not scales:
        raise DatasetError("calibration needs forgeries, or at least two writers")
    return Calibration("skilled" if skilled else "random", sizes, scales)


def _draws(protocol: Fixed, writers: int) -> int:
    return protocol.draws * min(_MOST_REPEATS, max(1, _MANY_WRITERS // max(1, writers)))
