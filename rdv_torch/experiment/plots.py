"""The figures that TensorBoard and the report share. Rates are in percent."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdv_torch.learners import Step

Curves = Mapping[str, Mapping[str, Sequence[float]]]

_DET_TICKS = (0.01, 0.1, 0.5, 2, 5, 10, 20, 50)


def new_axes(x_label: str, y_label: str) -> Axes:
    # Fixed margins and plain tick labels: fitted ones and mathtext are slow to draw.
    figure = Figure(figsize=(5.6, 4.2), dpi=110)
    figure.subplots_adjust(left=0.15, right=0.97, bottom=0.12, top=0.97)
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    return axes


def finished(axes: Axes) -> Figure:
    axes.legend(fontsize="small")
    assert isinstance(axes.figure, Figure)
    return axes.figure


def captioned(figure: Figure, title: str) -> Figure:
    """With a title, and with the legend below the axes, where names of any length fit."""
    (axes,) = figure.axes
    lines, names = axes.get_legend_handles_labels()
    names = [fill(name, 72) for name in names]
    axes.legend().remove()
    legend = figure.legend(lines, names, loc="outside lower center", fontsize="small")
    figure.suptitle(title, fontsize="medium", wrap=True, parse_math=False)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    figure.set_layout_engine("constrained")
    return figure


def _plain_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _deviate(percent: Sequence[float]) -> np.ndarray:
    shares = torch.tensor(percent, dtype=torch.float64) / 100
    return torch.special.ndtri(shares.clamp(1e-5, 1 - 1e-5)).numpy()


def det_figure(curves: Curves) -> Figure:
    """``frr`` against ``far`` on normal-deviate axes; the diagonal marks equal errors."""
    axes = new_axes("forgeries accepted (%)", "genuine rejected (%)")
    ticks = _deviate(_DET_TICKS)
    names = [f"{tick:g}" for tick in _DET_TICKS]
    axes.plot(ticks, ticks, color="grey", linewidth=0.5)
    for name, rates in curves.items():
        axes.plot(_deviate(rates["far"]), _deviate(rates["frr"]), label=name)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    axes.set_xticks(ticks, names)
    axes.set_yticks(ticks, names)
    return finished(axes)


def roc_figure(curves: Curves) -> Figure:
    axes = new_axes("forgeries accepted (%)", "genuine accepted (%)")
    for name, rates in curves.items():
        axes.semilogx(rates["far"], 100 - np.array(rates["frr"]), label=name)
    _plain_ticks(axes)
    return finished(axes)


def by_a_figure(series: Mapping[str, Sequence[float]], y_label: str = "error (%)") -> Figure:
    axes = new_axes("a, the number of segment scores averaged", y_label)
    for name, errors in series.items():
        axes.plot(range(1, len(errors) + 1), errors, marker=".", label=name)
    axes.set_ylim(bottom=0)
    return finished(axes)


def search_figure(steps: Sequence[Step]) -> Figure:
    """Validation AUC against C, a line for each γ."""
    axes = new_axes("C", "validation AUC")
    for gamma in sorted({step.parameters["gamma"] for step in steps}):
        line = [(s.parameters["C"], s.auc) for s in steps if s.parameters["gamma"] == gamma]
        axes.semilogx(*zip(*line, strict=True), base=2, marker=".", label=f"γ = {gamma:.3g}")
    _plain_ticks(axes)
    return finished(axes)
