"""The one interface through which experiments and the verifier use a system."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from rdv_torch.data import Writers
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step, Weights

#: Plain JSON values. ``kind`` names each part, never an import path.
Settings = dict[str, Any]
#: Whatever a system keeps of one writer's references.
Template = Any


class Size(NamedTuple):
    """The features that a decision rests on, and the signatures or models that a template keeps."""

    features: int
    prototypes: int


class System(Protocol):
    """A whole verifier: it learns from some writers, and then scores the questions of any writer.

    Any class with these members will do. It raises an ``InputError`` for data that it cannot use.

    Examples:
        >>> from rdv_torch import Verifier
        >>> from rdv_torch.imaging import Sample
        >>> from rdv_torch.synthesis.handwriting import signature
        >>> system = Verifier.load().model.system
        >>> *references, questioned = (
        ...     Sample.from_pixels(signature(0, 1, index, False), "drawn") for index in (1, 2, 3)
        ... )
        >>> system.score([system.enroll(references)], [questioned]).shape
        torch.Size([1, 1])
    """

    @property
    def learns(self) -> bool:
        """Whether it needs ``fit``."""

    @property
    def cleans(self) -> bool:
        """Whether it reads only the clean ink, ``Sample.darkness``, and not the grey as scanned."""

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        """Learn afresh. Nothing is learned until the steps are iterated.

        Args:
            train: The learning writers, each with genuine and forged samples.
            validation: Other images of the same writers, on which candidates are chosen.

        Yields:
            A ``Step`` for each unit of learning, with its validation ``auc``.
        """

    def enroll(self, references: Sequence[Sample]) -> Template:
        """Prepare one writer's references for ``score``.

        Args:
            references: Genuine signatures.

        Returns:
            A template, which may be anything that ``score`` takes.
        """

    def score(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """Score each question against each template.

        Args:
            templates: What ``enroll`` gave for each writer.
            questioned: The signatures in question.

        Returns:
            Scores ``(templates, questioned)``. Higher means genuine.
        """

    def size(self, template: Template) -> Size:
        """Tell the report how much a decision rests on.

        Args:
            template: What ``enroll`` gave.

        Returns:
            The numbers of ``features`` and of ``prototypes``.
        """

    def state(self) -> tuple[Settings, Weights]:
        """Give everything that scoring depends on.

        Returns:
            The settings as plain JSON values, and the learned tensors by name.

        Raises:
            InputError: The system fits in no file.
        """

    def restore(self, weights: Weights) -> None:
        """Take the place of ``fit``.

        Args:
            weights: The tensors that ``state`` gave.
        """


class CrossTable(Protocol):
    """A writer's references after each pair was compared. ``among`` lists some of their places."""

    def score(self, among: Sequence[int]) -> Tensor:
        """``(references,)``: each one's score as a question, were only those ``among`` enrolled."""

    def template(self, among: Sequence[int]) -> Template:
        """What ``enroll`` gives for those ``among``."""

    def measured(self) -> Weights:
        """What took time to compute. With it, ``compare`` gives this table again at once."""


@runtime_checkable
class Comparing(Protocol):
    """A system that can set references against each other. Every system in a model is one."""

    def compare(self, references: Sequence[Sample], known: Weights | None = None) -> CrossTable:
        """``known`` is what an earlier table of the same references ``measured``."""


@runtime_checkable
class Graded(Protocol):
    """A system whose score fuses its ``a`` best segments, and that can give it for every a."""

    @property
    def column(self) -> int: ...

    def score_by_a(self, templates: Sequence[Template], questioned: Sequence[Sample]) -> Tensor:
        """``(templates, questioned, A)``, of which ``score`` is ``column``."""
