"""What goes to TensorBoard."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import TensorBoardLogger

from rdv_torch.experiment import plots
from rdv_torch.learners import Step


def open_log(folder: Path, name: str, part: str) -> TensorBoardLogger:
    """TensorBoard names a run by its path, so the path holds the settings' ``name`` once."""
    group = "" if name in folder.as_posix() else name
    return TensorBoardLogger(folder / "tensorboard", group, part, default_hp_metric=False)


def log_step(logger: TensorBoardLogger, step: Step, number: int) -> None:
    """All of a step's numbers against its ``number``, and its AUC against those that are known.

    Steps on TensorBoard's axis are whole numbers, hence log₂ C.
    """
    numbers = {**step.parameters, "auc": step.auc}
    logger.log_metrics({f"learning/{name}": value for name, value in numbers.items()}, number)
    for count in step.parameters.keys() & {"round", "epoch"}:
        logger.log_metrics({f"validation_auc/by_{count}": step.auc}, int(step.parameters[count]))
    for count in step.parameters.keys() & {"features", "segment"}:
        side = "training" if count == "features" else "validation"
        logger.log_metrics({f"{side}_auc/by_{count}": step.auc}, int(step.parameters[count]))
    if _is_of_svm(step):
        tag = f"validation_auc/by_log2_C_at_gamma_{step.parameters['gamma']:.3g}"
        logger.log_metrics({tag: step.auc}, round(math.log2(step.parameters["C"])))


def _is_of_svm(step: Step) -> bool:
    return step.parameters.keys() == {"C", "gamma"}


def log_search(logger: TensorBoardLogger, steps: Sequence[Step]) -> None:
    """The best validation AUC at each γ, and the whole grid as a figure."""
    solved = [step for step in steps if _is_of_svm(step)]
    for gamma in sorted({step.parameters["gamma"] for step in solved}):
        best = max(step.auc for step in solved if step.parameters["gamma"] == gamma)
        logger.log_metrics({"validation_auc/by_gamma_x10000": best}, round(1e4 * gamma))
    if solved:
        logger.experiment.add_figure(
            "validation_auc/grid", plots.search_figure(solved), close=False
        )


def log_results(
    logger: TensorBoardLogger, summary: Mapping[str, Any], settings: Mapping[str, Any]
) -> None:
    """Curves, error against a, and the settings with the final error rates."""
    curves = {"test writers": summary["det"]}
    figures = {"test/roc": plots.roc_figure(curves), "test/det": plots.det_figure(curves)}
    for a, rates in summary["by_a"].items():
        logger.log_metrics({f"error_by_a/{name}": rate for name, rate in rates.items()}, int(a))
    if rows := list(summary["by_a"].values()):
        series = {name: [rates[name] for rates in rows] for name in rows[0]}
        figures["test/error_by_a"] = plots.by_a_figure(series)
    for tag, figure in figures.items():
        logger.experiment.add_figure(tag, figure, close=False)
    final = {f"final/{name}": rate for name, rate in summary["metrics"].items()}
    logger.log_hyperparams(dict(settings), final)
    logger.finalize("success")
