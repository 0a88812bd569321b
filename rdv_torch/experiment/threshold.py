"""The one threshold that needs no writers to fix it: that of the built-in model."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from rdv_torch.errors import InputError
from rdv_torch.protocol import Fixed, Protocol
from rdv_torch.systems import System
from rdv_torch.verification import Model


def with_built_in_threshold(protocol: Protocol, system: System) -> Protocol:
    """The protocol, given the built-in model's threshold if it has none and tests that system."""
    if not isinstance(protocol, Fixed) or protocol.threshold is not None or system.learns:
        return protocol
    model = Model.built_in()
    with suppress(InputError):  # a system that fits in no model file is not the built-in one
        if _scoring(system.state()[0]) == _scoring(model.system.state()[0]):
            even_odds = model.calibration.scale(protocol.references).centre
            return replace(protocol, threshold=even_odds)
    return protocol


def _scoring(settings: Any) -> Any:
    """Without the choice of learning pairs, which changes no score where nothing is learned."""
    if not isinstance(settings, dict):
        return settings
    return {name: _scoring(value) for name, value in settings.items() if name != "pairs"}
