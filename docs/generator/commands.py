"""The commands of ``rdv``, read from its own parser."""

import re
from collections.abc import Iterator
from inspect import cleandoc
from typing import Any, NamedTuple

from typer.main import get_command

from rdv_torch.cli import app


class Parameter(NamedTuple):
    """An argument or an option. ``terms`` are its choices, its default and its limits."""

    name: str
    meaning: str
    terms: list[str]


class Command(NamedTuple):
    name: str
    help: str
    parameters: list[Parameter]


def facts() -> dict[str, Any]:
    return {"commands": list(_commands("rdv", get_command(app)))}


def _commands(name: str, command: Any) -> Iterator[Command]:
    if hasattr(command, "commands"):
        for word, below in command.commands.items():
            yield from _commands(f"{name} {word}", below)
        return
    shown = [parameter for parameter in command.params if not parameter.hidden]
    shown.sort(key=lambda parameter: parameter.param_type_name == "option")
    # The mark keeps a terminal from rewrapping the examples. Their indent does that in Markdown.
    text = cleandoc(command.help).replace("\b\n", "")
    context = command.context_class(command)
    yield Command(name, text, [_parameter(parameter, context) for parameter in shown])


def _parameter(parameter: Any, context: Any) -> Parameter:
    if parameter.param_type_name == "option":
        name = f"{', '.join(parameter.opts)} {parameter.metavar or ''}".strip()
    else:
        name = parameter.metavar or parameter.name.upper()
        name += "..." if parameter.nargs < 0 else ""
    typed, explained = parameter.get_help_record(context)
    choices = re.search(r"\w+(\|\w+)+", typed)
    terms = [choices[0].replace("|", " or ")] if choices else []
    if added := explained.removeprefix(parameter.help or "").strip(" []"):
        terms.append(re.sub(r"(\d+)<=x<=(\d+)", r"\1 to \2", added).replace("x>=", "at least "))
    return Parameter(name, parameter.help, terms)
