"""Refusing a setting that would change nothing, so that no run passes for what it is not."""

import math
from collections.abc import Iterator, Mapping
from inspect import signature
from typing import Any

from hydra.utils import get_object

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import Config, defaults_of, is_foreign

#: A setting's place in the config, such as ``("system", "pairs", "max_pairs")``.
Place = tuple[str, ...]
#: Settings that do nothing, each with the reason.
Reasons = Iterator[tuple[Place, str]]

#: What a run reads. Any other top-level setting counts only where one of the first two takes it up.
_PARTS = ("system", "protocol")
_READ = (*_PARTS, "data", "test_data", "drop_copies", "export", "seed", "device", "backend")
_ABSENT = object()


class IdleSettingError(InputError):
    """A setting was changed that the chosen system and protocol never use."""


def require_effective(config: Config) -> None:
    """Refuse a number that is not finite, and any departure from the defaults that is idle."""
    entries = dict(_entries(config))
    for place, value in entries.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{_spelled(place, config)} must be a finite number, not {value}")

    defaults = dict(_entries(defaults_of(config)))
    idle = dict(_idle_places(config, entries))
    changed = [place for place in entries if entries[place] != defaults.get(place, _ABSENT)]
    for place in changed:
        if place[0] in _PARTS:
            # A value that came from the top level is judged there: another part may use it.
            is_own = config.get(place[-1], _ABSENT) != entries[place]
            reason = idle.get(place) if is_own else None
            if reason and place not in defaults and _is_as_it_comes(place, entries):
                reason = None
        elif len(place) == 1 and place[0] not in _READ:
            reason = _why_unused(place[0], entries, idle, is_known=place in defaults)
        else:
            reason = None
        if reason:
            raise IdleSettingError(
                f"{_spelled(place, config)} would change nothing, because {reason}; leave it out"
            )


def _entries(node: Mapping[str, Any], above: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every node and leaf of a config."""
    for key, value in node.items():
        yield (*above, key), value
        if isinstance(value, Mapping):
            yield from _entries(value, (*above, key))


def _is_as_it_comes(place: Place, entries: Mapping[Place, Any]) -> bool:
    """Whether a setting of a part that the user swapped in has that part's own default."""
    parameter = signature(get_object(entries[place[:-1]]["_target_"])).parameters[place[-1]]
    return parameter.default == entries[place]


def _spelled(place: Place, config: Config) -> str:
    """As the command line names it: from the innermost part that stands at the top level too."""
    start = max(k for k, key in enumerate(place) if key in config)
    return ".".join(place[start:])


def _why_unused(
    name: str, entries: Mapping[Place, Any], idle: Mapping[Place, str], is_known: bool
) -> str | None:
    """Why no part uses the top-level setting ``name``, or None if one does."""

    def may_take(place: Place) -> bool:
        # The user's own parts and settings are free to go by other names.
        return place[-1] == name or not is_known or is_foreign(entries[place[:-1]])

    takers = [
        place
        for place, value in entries.items()
        if place[0] in _PARTS and len(place) > 1 and value == entries[name,] and may_take(place)
    ]
    if not takers:
        return f"no part of system={entries['system', 'name']} takes its value"
    return idle[takers[0]] if all(place in idle for place in takers) else None


def _idle_places(config: Config, entries: Mapping[Place, Any]) -> Reasons:
    parts = {place: node for place, node in entries.items() if isinstance(node, dict)}
    parts = {place: node for place, node in parts.items() if place[0] == "system"}
    composed = {place: node for place, node in parts.items() if _is(node, "compose")}
    # A model is calibrated for any number of references, whatever the protocol asks.
    references = None if config["export"] else config["protocol"].get("references")
    for place, node in composed.items():
        for below, reason in _idle_in_system(_COMPOSE_DEFAULTS | node, references):
            yield (*place, *below), reason
    learns = not composed or any(map(_learns, composed.values()))
    learns = learns or any(is_foreign(node) or "trainer" in node for node in parts.values())
    for below, reason in _idle_in_protocol(config["protocol"], learns):
        yield ("protocol", *below), reason


#: What ``compose`` assumes of the settings that a member of an ensemble may leave out.
_COMPOSE_DEFAULTS: Config = {"scope": "independent", "selection": {}, "fusion": "parallel"}


def _is(node: Config, *names: str) -> bool:
    return not is_foreign(node) and node.get("_target_", "").rpartition(".")[2] in names


def _learns(system: Config) -> bool:
    system = _COMPOSE_DEFAULTS | system
    selects = system["selection"].get("features") is not None
    return selects or system["scope"] == "dependent" or not _is(system["learner"], "Nearness")


def _idle_in_system(system: Config, references: Any) -> Reasons:
    """For the arguments of ``compose``."""
    space = system["space"]
    shared = system["scope"] == "independent"
    features = system["selection"].get("features")
    prototypes = system["selection"].get("prototypes")

    if not features and (not shared or _is(system["learner"], "Nearness")):
        for setting in ("max_pairs", "random_forgeries"):
            yield ("pairs", setting), "this system learns from no pairs"
    if shared:
        yield ("impostors",), "only scope=dependent learns against impostors"
    elif _is(system["learner"], "BoostedStumps"):
        yield ("learner", "patience"), "a writer's own classifier has no validation data"
    elif _is(system["learner"], "Network"):
        yield ("learner", "trainer", "patience"), "a writer's own classifier has no validation data"

    scores_segments = shared and space == "fd" and not features
    can_be_serial = scores_segments and _is(system["descriptor"], "Covariances")
    if system["fusion"] == "serial" and not can_be_serial:
        yield ("fusion",), "serial fusion needs the 14 covariance segments and one classifier"
    if system["fusion"] != "serial" or not can_be_serial:
        yield ("a",), "only serial fusion of the covariance segments averages the a best"
        if system.get("level_segments"):  # false says what happens anyway
            yield ("level_segments",), "only serial fusion equalises the segments"

    if not prototypes:
        yield ("selection", "method"), "it chooses prototypes, and selection.prototypes is not set"
    if not (prototypes and features):
        yield ("selection", "first"), "it needs both selection.features and selection.prototypes"
    if isinstance(prototypes, int) and isinstance(references, int) and prototypes >= references:
        yield ("selection", "prototypes"), f"a writer has only {references} references"
    if space in ("feature", "d"):
        yield ("best",), f"space={space} gives a question one score, not one for each reference"
    if references == 1:
        for setting in ("best", "normalise"):
            yield (setting,), "a writer has only one reference"

    if _is(system["dissimilarity"], "Riemannian"):
        if space == "feature" and not features:
            yield ("dissimilarity", "pole"), "feature space compares no pairs"
        if system["dissimilarity"].get("pole") != "local" or not (space == "fd" or features):
            for setting in ("whiten", "absolute"):
                yield ("dissimilarity", setting), "it varies only the vectors of pole=local"


def _idle_in_protocol(protocol: Config, learns: bool) -> Reasons:
    is_probe = _is(protocol, "Robustness", "Identification")
    if _is(protocol, "Fixed") or (is_probe and not learns):
        for setting in ("repeats", "train_share", "random_forgeries"):
            yield (setting,), "all writers are tested together, and none learns"
    if protocol.get("random_forgeries") != 100:
        yield ("random_forgeries",), "only 100 changes what the threshold is fixed on"
    if _is(protocol, "Split") and protocol["file"] is not None:
        for setting in ("repeats", "train_share"):
            yield (setting,), "protocol.file gives the folds"
