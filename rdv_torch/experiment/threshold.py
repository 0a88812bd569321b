"""Where a run's threshold comes from."""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, Literal

from rdv_torch.errors import InputError
from rdv_torch.protocol import Fixed, Fold, Protocol, evaluate_fold
from rdv_torch.protocol.evaluation import Kind, pooled
from rdv_torch.protocol.rates import curve
from rdv_torch.systems import System
from rdv_torch.verification import Model

Origin = Literal["setting", "learning_writers", "calibration", "test_scores"]


def with_threshold(protocol: Protocol, system: System, fold: Fold) -> tuple[Protocol, Origin]:
    """The protocol, given a threshold if it would have none, and the origin of its threshold."""
    if isinstance(protocol, Fixed) and protocol.threshold is not None:
        return protocol, "setting"
    if system.learns or not isinstance(protocol, Fixed):
        return protocol, "learning_writers"
    model = Model.built_in()
    with suppress(InputError):  # a system that fits in no model file is not the built-in one
        if _scoring(system.state()[0]) == _scoring(model.system.state()[0]):
            even_odds = model.calibration.scale(protocol.references).centre
            return replace(protocol, threshold=even_odds), "calibration"
    equal_errors = _equal_error_threshold(system, fold, protocol)
    return replace(protocol, threshold=equal_errors), "test_scores"


def _equal_error_threshold(system: System, fold: Fold, protocol: Protocol) -> float:
    """Where the test scores give equal errors, against skilled forgeries if there are any."""
    # A plain ``Fixed`` asks the same questions without a probe. Its threshold changes no score.
    shared = {field.name: getattr(protocol, field.name) for field in fields(Protocol)}
    result = evaluate_fold(system, fold, Fixed(**shared, threshold=0.0))
    negative = Kind.SKILLED if any(writer.forged for writer in fold.test) else Kind.RANDOM
    genuine, others = (pooled(result.trials, k, result.column) for k in (Kind.GENUINE, negative))
    return curve(genuine, others).eer_threshold


def _scoring(settings: Any) -> Any:
    """Without the choice of learning pairs, which changes no score where nothing is learned."""
    if not isinstance(settings, dict):
        return settings
    return {name: _scoring(value) for name, value in settings.items() if name != "pairs"}
