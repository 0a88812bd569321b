"""A system from its parts, or the reason why they make none."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

from rdv_torch.compute import Backend
from rdv_torch.descriptors import Covariances, Descriptor
from rdv_torch.errors import InputError, require_choice, require_count
from rdv_torch.learners import Learner, Nearness, OneClass
from rdv_torch.spaces import (
    Absolute,
    Correlation,
    Dissimilarity,
    Featurewise,
    Likelihood,
    Selection,
    Space,
)
from rdv_torch.spaces.spaces import PAIR_SPACES
from rdv_torch.systems.dichotomizer import Dichotomizer
from rdv_torch.systems.fusion import Fusion
from rdv_torch.systems.pairs import PairSampler
from rdv_torch.systems.per_writer import PerWriter
from rdv_torch.systems.representation import Representation

_LOG = logging.getLogger(__name__)

Scope = Literal["independent", "dependent"]
#: What ``compose`` returns.
Composed = Dichotomizer | PerWriter

_FITTING = {"matrices": "riemannian", "vectors": "absolute or correlation", "strokes": "matching"}
#: A little below 1, because a few references tell a writer's own score only roughly.
_USUAL_NORMALISE = 0.9
_SERIAL_NEEDS = (
    "serial fusion needs space=fd, scope=independent, no selection of features, and the paper's 14 "
    "segments, which a descriptor of your own declares with paper_segments = True"
)


def compose(
    *,
    descriptor: Descriptor,
    dissimilarity: Dissimilarity | Likelihood,
    space: Space,
    learner: Learner,
    scope: Scope = "independent",
    selection: Selection | None = None,
    pairs: PairSampler | None = None,
    fusion: Fusion | None = None,
    a: int = 8,
    level_segments: bool = True,
    best: int | None = 1,
    normalise: float | Literal["auto"] = 0.0,
    typical: float = 0.0,
    outvote: bool = False,
    impostors: int = 200,
    device: str = "auto",
    backend: Backend = "auto",
) -> Composed:
    """The system made of these parts, or an ``InputError`` that says why they make none.

    Args:
        descriptor: Turns an image into matrices, vectors or strokes.
        dissimilarity: Compares two descriptors of that form.
        space: What the learner sees of a sample; see ``Space``.
        learner: The classifier.
        scope: One classifier for all writers (``independent``), or one for each (``dependent``).
        selection: How many features and prototypes are kept. The default keeps all.
        pairs: How the learning pairs are drawn.
        fusion, a, level_segments, best, normalise, typical, outvote: As for ``Dichotomizer``.
            Fusion is serial by default where that is possible, and otherwise parallel. Serial
            fusion that is asked for and is not possible becomes parallel, with a logged warning.
            ``normalise="auto"`` is 0.9 if one classifier serves all writers, and otherwise 0.
        impostors: How many signatures of others a writer's own classifier learns against.
        device: ``auto``, ``cpu`` or ``cuda``.
        backend: Whether hand-written kernels are used; see ``Backend``.

    >>> from rdv_torch.descriptors import Strokes
    >>> from rdv_torch.imaging import Sample
    >>> from rdv_torch.spaces import Matching
    >>> from rdv_torch.synthesis.handwriting import signature
    >>> system = compose(
    ...     descriptor=Strokes(), dissimilarity=Matching(), space="matrix", learner=Nearness()
    ... )
    >>> def sample(writer, number):
    ...     return Sample.from_pixels(signature(0, writer, number, False), "drawn")
    >>> template = system.enroll([sample(1, 1), sample(1, 2)])
    >>> own, other = system.score([template], [sample(1, 3), sample(2, 1)])[0]
    >>> bool(own > other)
    True
    """
    selection = selection or Selection()
    require_choice("space", space, get_args(Space))
    require_choice("scope", scope, get_args(Scope))
    if fusion is not None:
        require_choice("fusion", fusion, get_args(Fusion))
    if best is not None:
        require_count("best", best)
    has_features = isinstance(dissimilarity, Featurewise)
    modelled = isinstance(dissimilarity, Likelihood)
    shared = scope == "independent"
    if normalise == "auto":
        normalise = _USUAL_NORMALISE if shared else 0.0
    if not isinstance(normalise, int | float):
        raise InputError(f"normalise is auto or a number, not {normalise!r}")
    segmented = shared and space == "fd" and not selection.features
    needs_features = space in ("feature", "fd") or selection.features
    _refuse(
        descriptor.form != dissimilarity.form,
        f"this descriptor gives {descriptor.form}, which "
        f"dissimilarity={_FITTING[descriptor.form]} compares",
    )
    _refuse(
        modelled and (space != "d" or shared or selection.features or selection.prototypes),
        "hidden Markov models are one writer's prototypes and have no features: they need space=d, "
        "scope=dependent and no selection (learner=stumps selects among them)",
    )
    _refuse(
        needs_features and not has_features,
        "this dissimilarity gives only distances, so it has no features to select or to learn on: "
        "use space=matrix or space=d",
    )
    _refuse(
        needs_features and isinstance(dissimilarity, Correlation),
        "a correlation is of whole vectors, not of single features: use dissimilarity=absolute",
    )
    _refuse(
        shared and space not in PAIR_SPACES,
        f"in space={space} a sample says nothing of whose it should be, so no one classifier can "
        "serve all writers: use scope=dependent",
    )
    _refuse(
        space == "feature" and selection.prototypes,
        "feature space keeps no prototypes, so there are none to select",
    )
    _refuse(
        shared and selection.needs_impostors,
        f"selection.method={selection.method} needs other writers' signatures at enrolment: use "
        "scope=dependent, or the method centres",
    )
    _refuse(
        isinstance(learner, Nearness) and space != "matrix",
        "learner=none scores one distance: use space=matrix",
    )
    _refuse(
        fusion in ("separate", "vote") and not segmented,
        f"fusion={fusion} needs whole segments and one classifier for all writers: use space=fd, "
        "scope=independent and no selection of features",
    )
    _refuse(
        normalise and not shared,
        "a writer's own classifier has seen the references, so their scores cannot normalise it: "
        "set normalise=0",
    )
    _refuse(outvote and not shared, "only scope=independent can outvote a reference")

    if isinstance(learner, OneClass):
        signed = space == "fd" and getattr(dissimilarity, "pole", "") == "local"
        learner = replace(learner, two_sided=space == "feature" or signed)
    models = dissimilarity if isinstance(dissimilarity, Likelihood) else None
    # With models, the representation only describes, and compares nothing.
    compare = dissimilarity if isinstance(dissimilarity, Dissimilarity) else Absolute()
    parts = Representation(descriptor, compare, selection, pairs or PairSampler(), device, backend)
    if not shared:
        return PerWriter(parts, space, learner, best, impostors, models)
    fusion = _possible_fusion(fusion, descriptor, segmented)
    return Dichotomizer(
        parts, space, learner, fusion, a, level_segments, best, normalise, typical, outvote
    )


def _possible_fusion(asked: Fusion | None, descriptor: Descriptor, segmented: bool) -> Fusion:
    if asked not in (None, "serial"):
        return asked
    declared = getattr(descriptor, "paper_segments", False)
    if segmented and (declared or isinstance(descriptor, Covariances)):
        return "serial"
    if asked:
        _LOG.warning("fusion is parallel and not serial, because %s", _SERIAL_NEEDS)
    return "parallel"


def idle_arguments(
    system: Composed, fusion: Fusion | None, references: int | None
) -> Iterator[tuple[str, str]]:
    """The arguments of ``compose`` that had no effect on ``system``, each with the reason.

    ``fusion`` is the one that was asked for, and ``references`` how many each writer will have.
    """
    selection, space = system.representation.selection, system.space
    shared = isinstance(system, Dichotomizer)
    if not (selection.features or (shared and system.learns)):
        for name in ("pairs.max_pairs", "pairs.random_forgeries"):
            yield name, "this system learns from no pairs"
    if shared:
        yield "impostors", "only scope=dependent learns against impostors"
    else:
        for name in ("learner.patience", "learner.trainer.patience"):
            yield name, "a writer's own classifier has no validation data"
    if not (isinstance(system, Dichotomizer) and system.fusion == "serial"):
        yield "a", "only serial fusion of the covariance segments averages the a best"
        if fusion == "serial":
            yield "fusion", _SERIAL_NEEDS
    if not selection.prototypes:
        yield "selection.method", "it chooses prototypes, and selection.prototypes is not set"
    elif references and selection.prototypes >= references:
        yield "selection.prototypes", f"a writer has only {references} references"
    if not (selection.prototypes and selection.features):
        yield "selection.first", "it needs both selection.features and selection.prototypes"
    if space not in PAIR_SPACES:
        yield "best", f"space={space} gives a question one score, not one for each reference"
    if references == 1:
        yield "best", "a writer has only one reference"
        if isinstance(system, Dichotomizer) and system.normalise:
            yield "normalise", "a writer has only one reference"
    if space == "feature" and not selection.features:
        yield "dissimilarity.pole", "feature space compares no pairs"
    is_local = getattr(system.representation.dissimilarity, "pole", None) == "local"
    if not (is_local and (space == "fd" or selection.features)):
        for name in ("dissimilarity.whiten", "dissimilarity.absolute"):
            yield name, "it varies only the vectors of pole=local"


def _refuse(condition: object, reason: str) -> None:
    if condition:
        raise InputError(f"these parts make no system: {reason}")
