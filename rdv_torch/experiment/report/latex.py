"""The runs' error rates as a LaTeX table that needs no package."""

from collections.abc import Iterator, Sequence

from rdv_torch.experiment.report.runs import Run, differences
from rdv_torch.experiment.terminal import MEANINGS
from rdv_torch.text import plain

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "…": r"\ldots{}",
    }
)


def latex_table(runs: Sequence[Run]) -> str:
    """A ``tabular`` with a row for each run, named by the settings in which the runs differ."""
    rates = [name for name in MEANINGS if any(name in run.results["metrics"] for run in runs)]
    lines = [
        "% Error rates in percent, each above its 95% interval over the test writers.",
        r"\begin{tabular}{l" + "c" * len(rates) + "}",
        r"\hline",
        _row(["Run", *map(escaped, rates)]),
        r"\hline",
    ]
    for run, settings in zip(runs, differences(runs), strict=True):
        words = [f"{name}={value}" for name, value in settings.items() if value]
        words = [*(words or [run.results["name"]]), *filter(None, [run.mark])]
        cells = [_stacked([escaped(word) for word in words], "l"), *_rate_cells(run, rates)]
        lines.append(_row(cells))
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def escaped(text: str) -> str:
    r"""Text that LaTeX prints as it is.

    >>> print(escaped("far_random & 5%"))
    far\_random \& 5\%
    """
    return plain(text).translate(_ESCAPES)


def _rate_cells(run: Run, rates: Sequence[str]) -> Iterator[str]:
    for name in rates:
        if name not in run.results["metrics"]:
            yield "--"
            continue
        low, high = run.results["intervals"][name]
        rate = run.results["metrics"][name]
        yield _stacked([f"{rate:.2f}", rf"\scriptsize({low:.2f}--{high:.2f})"], "c")


def _stacked(lines: Sequence[str], alignment: str) -> str:
    """One cell of several lines. Braces keep a line's first ``[`` from passing for an option."""
    body = r"\\".join("{" + line + "}" for line in lines)
    return r"\begin{tabular}[t]{@{}" + alignment + "@{}}" + body + r"\end{tabular}"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
