"""The settings in ``conf/``. The comment beside or above each one explains it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from inspect import getdoc
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra.utils import get_object

from rdv_torch.experiment.config import CONF

_AT_THE_TOP = "# @package _global_"


class Setting(NamedTuple):
    key: str
    value: str
    meaning: str


class Choice(NamedTuple):
    """One file: what it is, the files that it starts from, and the settings that it makes."""

    summary: str
    bases: list[str]
    settings: list[Setting]


def facts() -> dict[str, Any]:
    groups: dict[str, dict[str, Choice]] = defaultdict(dict)
    for path in sorted(CONF.rglob("*.yaml"), key=_in_natural_order):
        group = "/".join(path.relative_to(CONF).parts[:-1])
        groups[group][path.stem] = _choice(path, group)
    return {"files": groups.pop(""), "groups": groups}


def _in_natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(4), path.as_posix())


def _choice(path: Path, group: str) -> Choice:
    text = path.read_text(encoding="utf-8")
    lines, content = text.splitlines(), yaml.safe_load(text)
    head = list(takewhile(lambda line: line.startswith("#"), lines))
    prefix = f"{group.replace('/', '.')}." if group and _AT_THE_TOP not in head else ""
    summary = " ".join(line.removeprefix("# ") for line in head if line != _AT_THE_TOP)
    if not summary and "_target_" in content:
        summary = getdoc(get_object(content["_target_"])).partition("\n\n")[0]
    body = [""] * len(head) + lines[len(head) :]
    settings = list(_settings(yaml.compose(text), body, prefix))
    return Choice(_as_markdown(summary), list(_bases(content.get("defaults", []), group)), settings)


def _bases(defaults: list[str | dict[str, str | None]], group: str) -> Iterator[str]:
    """Hydra's ``defaults`` as a command line would give them, without an ensemble's members."""
    for entry in defaults:
        if entry == "_self_" or ".members." in str(entry):
            continue
        if isinstance(entry, dict):
            ((name, choice),) = entry.items()
            yield f"{name.removeprefix('override /')}={choice or 'null'}"
        elif entry.startswith("/"):
            yield f"{entry[1:].partition('@')[0]}.yaml"
        else:
            yield f"{group}={entry}"


def _settings(mapping: yaml.MappingNode, lines: list[str], prefix: str) -> Iterator[Setting]:
    for key, value in mapping.value:
        if isinstance(value, yaml.MappingNode) and not value.flow_style:
            yield from _settings(value, lines, f"{prefix}{key.value}.")
        elif key.value != "defaults" and not key.value.startswith("_"):
            start, end = value.start_mark, value.end_mark
            written = " ".join(start.buffer[start.pointer : end.pointer].split())
            beside = lines[end.line][end.column :].strip()
            earlier = (line.strip() for line in reversed(lines[: key.start_mark.line]))
            above = list(takewhile(lambda line: line.startswith("#"), earlier))
            comment = " ".join(line.removeprefix("#") for line in [*reversed(above), beside])
            yield Setting(prefix + key.value, written, _as_markdown(comment))


def _as_markdown(text: str) -> str:
    """On one line, and fit for a table's cell. A bare dollar sign would start a formula."""
    text = " ".join(text.split()).replace("``", "`").replace("|", "\\|")
    return re.sub(r"(?<!`)\$\w+", r"`\g<0>`", text)
