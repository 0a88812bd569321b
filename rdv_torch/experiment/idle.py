"""Refusing a setting that would change nothing, so that no run passes for what it is not.

The composition and the protocol say which of their settings are idle. This module finds the
settings that the user changed, and follows each to the parts that take its value.
"""

import math
from collections.abc import Iterator, Mapping
from inspect import signature
from typing import Any

from hydra.utils import get_object

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import Config, build, by_path, defaults_of, is_foreign, pens_of
from rdv_torch.experiment.threshold import with_built_in_threshold
from rdv_torch.protocol import Fixed, Protocol
from rdv_torch.systems import System
from rdv_torch.systems.composition import Composed, idle_arguments

#: What a run reads. Any other top-level setting counts only where one of the first two takes it up.
_PARTS = ("system", "protocol")
_READ = (*_PARTS, "data", "test_data", "drop_copies", "export", "seed", "device", "backend")
_ABSENT = object()


class IdleSettingError(InputError):
    """A setting was changed that the chosen system and protocol never use."""


def require_effective(config: Config, system: System | None = None) -> None:
    """Refuse a number that is not finite, and any departure from the defaults that is idle.

    The config's system is built here, unless the caller passes the one that it has built.
    """
    system = system or build(config["system"], without="name")
    # A model is calibrated for any number of references, whatever the protocol asks.
    references = None if config["export"] else config["protocol"].get("references")
    idle = dict(_idle_within(system, config["system"], "system", references))
    if config["protocol"]:
        protocol = with_built_in_threshold(build(config["protocol"]), system)
        reasons = protocol.idle_settings(system.learns)
        idle |= {f"protocol.{name}": reason for name, reason in reasons.items()}

    settings, defaults = by_path(config), by_path(defaults_of(config))
    for path, value in settings.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{_as_typed(path, config)} must be a finite number, not {value}")
        if path in _READ or value == defaults.get(path, _ABSENT):
            continue
        why_idle = _why_idle_in_part if "." in path else _why_idle_at_top
        if reason := why_idle(path, settings, defaults, idle):
            raise _idle(_as_typed(path, config), reason)


def require_effective_pens(config: Config, protocol: Protocol, system: System) -> None:
    """Refuse varied pens for a side that a collection does not have."""
    if "test_data" in config:
        if pens_of(config["data"]) == "varied_testing":
            raise _idle("data.pens", "only test_data is tested, and that has test_data.pens")
        if pens_of(config["test_data"]) == "varied_learning":
            raise _idle("test_data.pens", "only data is learned from, and that has data.pens")
    has_threshold = isinstance(protocol, Fixed) and protocol.threshold is not None
    if has_threshold and not system.learns and pens_of(config["data"]) == "varied_learning":
        raise _idle("data.pens", "all writers are tested together, and none learns")


def _idle(name: str, reason: str) -> IdleSettingError:
    return IdleSettingError(f"{name} would change nothing, because {reason}; leave it out")


def _idle_within(part: Any, node: Config, path: str, references: Any) -> Iterator[tuple[str, str]]:
    """Each idle setting of a built ``part``, whose config is ``node``, with the reason."""
    if is_foreign(node):
        return
    if isinstance(part, Composed):
        for name, reason in idle_arguments(part, node.get("fusion"), references):
            yield f"{path}.{name}", reason
        return
    for key, inner_node in node.items():
        if isinstance(inner_node, dict):
            inner = part[key] if isinstance(part, Mapping) else getattr(part, key, None)
            yield from _idle_within(inner, inner_node, f"{path}.{key}", references)


def _why_idle_in_part(path: str, settings: Config, defaults: Config, idle: Config) -> str | None:
    owner, _, name = path.rpartition(".")
    # A value that came from the top level is judged there, because another part may use it.
    is_inherited = settings[path] == settings.get(name, _ABSENT)
    if path not in idle or is_inherited or is_foreign(settings[owner]):
        return None
    if path not in defaults:  # the user chose another part, which brings defaults of its own
        parameter = signature(get_object(settings[owner]["_target_"])).parameters[name]
        if settings[path] == parameter.default:
            return None
    return idle[path]


def _why_idle_at_top(name: str, settings: Config, defaults: Config, idle: Config) -> str | None:
    takers = []
    for path, value in settings.items():
        owner, _, argument = path.rpartition(".")
        if owner.partition(".")[0] in _PARTS and value == settings[name]:
            if is_foreign(settings[owner]):  # a user's own part may use the value in any way
                return None
            if argument == name or name not in defaults:  # a new setting may go by any name
                takers.append(path)
    if not takers:
        return f"no part of system={settings['system.name']} takes its value"
    return idle[takers[0]] if all(path in idle for path in takers) else None


def _as_typed(path: str, config: Config) -> str:
    """As the command line names it: from the innermost part that stands at the top level too."""
    keys = path.split(".")
    start = max(place for place, key in enumerate(keys) if key in config)
    return ".".join(keys[start:])
