"""``rdv fit`` and ``rdv evaluate``: from the names of systems and collections to models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rdv_torch import progress
from rdv_torch.data.pens import Pens, Sides, load_with_pens
from rdv_torch.desk.commands import Reply
from rdv_torch.errors import InputError, require_choice
from rdv_torch.experiment import terminal
from rdv_torch.experiment.config import build, compose_config, find_source, labels
from rdv_torch.experiment.idle import require_effective
from rdv_torch.protocol import Fixed
from rdv_torch.reporting import wording
from rdv_torch.text import counted, plain
from rdv_torch.verification import Model
from rdv_torch.verification.evaluation import evaluate
from rdv_torch.verification.fitting import fit_model, require_storable
from rdv_torch.verification.verifier import Limits

_FEW = 10
_NOT_FOR_FITTING = ("protocol", "data", "test_data", "export")
_FOR_FITTING = ("data.writers", "data.pens")


def fit_and_save(names: Sequence[str], path: Path, system: str, settings: Sequence[str]) -> Reply:
    """With no skilled forgeries in any collection, other writers' signatures are the negatives."""
    for key in (setting.lstrip("+~").partition("=")[0] for setting in settings):
        if key.partition(".")[0] in _NOT_FOR_FITTING and key not in _FOR_FITTING:
            raise InputError(f"--set {key} is a setting of experiments, which rdv fit does not use")
    config = compose_config(f"system={system}", *settings)
    built = build(config["system"], without="name")
    require_storable(built, path)
    require_effective(config | {"protocol": {}}, built)
    data = config["data"]
    require_choice("data.pens", data["pens"], ("original", "varied"))  # a model has no test writers
    pens: Pens = "varied_learning" if data["pens"] == "varied" else "original"
    options = data["writers"], built.cleans, config["drop_copies"], pens, config["seed"]
    learned, datasets = zip(*(_load(name, *options) for name in names), strict=True)
    if not any(data.has_forgeries for data in datasets):
        config = compose_config(f"system={system}", *settings, "random_forgeries=100")
        built = build(config["system"], without="name")
    protocol = Fixed(random_forgeries=config["random_forgeries"], seed=config["seed"])
    with terminal.activity("Fitting"):
        label = labels(config)["system"]
        model = fit_model(label, built, datasets, protocol, progress.report, learned)
    model.save(path)

    calibration = model.calibration
    rates = {
        count: calibration.rates(count, calibration.thresholds(count))
        for count in calibration.scales
    }
    lines = [f"Saved {model.version} as {path}. On the writers that fixed its thresholds:"] + [
        f"  {name}, {counted(count, 'reference')}: {wording.mistakes(own, calibration)}"
        for count, by_name in rates.items()
        for name, own in by_name.items()
    ]
    if calibration.against != "skilled":
        lines.append("No skilled forgery was seen, so the model may accept many.")
    if (writers := sum(size["writers"] for size in calibration.collections.values())) < _FEW:
        lines.append(f"The thresholds rest on only {counted(writers, 'writer')}: they are rough.")
    table = {count: {name: r._asdict() for name, r in row.items()} for count, row in rates.items()}
    return Reply({"model": model.version, "against": calibration.against, "rates": table}, lines)


def load_and_evaluate(
    name: str, path: Path | None, references: int, writers: Any, limits: Limits
) -> dict[str, Any]:
    model = Model.load(path) if path else Model.built_in()
    data = _load(name, writers, cleaned=True).tested
    with terminal.progress() as bar:
        task = bar.add_task("Judging each writer's signatures", total=len(data.writers))
        return evaluate(model, data, references, *limits, advance=lambda: bar.advance(task))


def _load(
    name: str,
    writers: Any,
    cleaned: bool,
    drop_copies: bool = True,
    pens: Pens = "original",
    seed: int = 0,
) -> Sides:
    output = terminal.console(stderr=True)
    with terminal.activity("Reading the images"):
        sides = load_with_pens(find_source(name), pens, seed, writers, drop_copies, cleaned)
    output.print(terminal.data_line(sides.tested.summary()))
    for file, reason in sides.tested.unusable.items():
        output.print(plain(f"  left out {file}: {reason}"))
    return sides
