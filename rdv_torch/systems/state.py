"""A system's parts as plain settings, and their weights under one roof."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from rdv_torch.errors import InputError
from rdv_torch.geometry import Measure
from rdv_torch.learners import Weights

#: Fields that say where a part computes or how it learned, and change no score.
RUNTIME = ("device", "backend", "trainer", "max_size")
NOT_A_MODEL = "a writer-dependent system is for experiments: it needs the learning writers' images"


def settings_of(part: Any) -> Any:
    """A part's ``kind`` and fields, with the parts inside it treated alike."""
    if part is None or isinstance(part, str | int | float):
        return part
    if isinstance(part, list | tuple):
        return [settings_of(item) for item in part]
    if isinstance(part, Mapping):
        return {name: settings_of(item) for name, item in part.items()}
    if not type(part).__module__.startswith("rdv_torch."):
        raise InputError(f"a model file runs no code, so it cannot hold your own {part!r}")
    if not isinstance(part, Measure) and not hasattr(part, "kind"):
        raise InputError(getattr(part, "why_no_model", NOT_A_MODEL))
    if isinstance(part, Measure):
        return part.name
    names = [field.name for field in fields(part) if field.name not in RUNTIME]
    return {"kind": part.kind, **{name: settings_of(getattr(part, name)) for name in names}}


def nested(parts: Mapping[Any, Weights]) -> Weights:
    return {f"{name}.{key}": value for name, part in parts.items() for key, value in part.items()}


def below(name: object, weights: Weights) -> Weights:
    """The part that ``nested`` put under ``name``."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): v for key, v in weights.items() if key.startswith(prefix)}
