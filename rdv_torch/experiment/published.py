"""The error rates in Tables 4–8 of Vasilakis, Chorianopoulos and Zois (2025)."""

import csv
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Cell(NamedTuple):
    """A place in the paper's tables, in the words of ``config.labels``."""

    data: str
    test_data: str
    fusion: str
    pole: str
    measure: str
    random_forgeries: str
    learner: str


class Figure(NamedTuple):
    table: int
    error: float


@cache
def published() -> dict[Cell, Figure]:
    lines = (files(__package__) / "published.csv").read_text(encoding="utf-8").splitlines()
    rows = csv.reader(lines[1:])
    return {Cell(*cell): Figure(int(table), float(error)) for table, *cell, error in rows}


def cell_of(results: Mapping[str, Any]) -> Cell | None:
    """Where a run stands in the paper's grid, if it used the paper's collections and protocol."""
    labels = results["labels"]
    config = results["config"]
    comparable = (
        labels["system"] == "dichotomizer"
        and labels["protocol"] in ("intra", "cross")
        and all(results[side]["published"] for side in ("data", "test_data") if side in results)
        and config["protocol"]["references"] == 10
        and (labels["fusion"] == "parallel" or config["system"]["a"] == 8)
        # Normalising moves all of a writer's scores alike, so it changes none of the paper's rates.
        and config["system"]["best"] == 1
    )
    return Cell(*(labels[key] for key in Cell._fields)) if comparable else None


def published_error(results: Mapping[str, Any]) -> float | None:
    """The paper's figure for this very experiment, if it has one."""
    cell = cell_of(results)
    return published()[cell].error if cell in published() else None
