"""What the verifier answers about a document, in Python and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rdv_torch.documents.decoding import Box
from rdv_torch.verification import explanation
from rdv_torch.verification.calibration import ErrorRates, Thresholds
from rdv_torch.verification.decision import Decision, Reason, Ruling
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.model import Model

Answer = dict[str, Any]

_WORST_FIRST = ("reject", "review", "accept")


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Whether one writer signed a document. As a truth value it is ``accepted``.

    ``Verifier.verify`` makes it. The score, the place and the other details are those of the
    signature that the decision rests on.

    Attributes:
        ruling: The decision on the document, with the signature that it rests on.
        signatures: The decision on each of the document's signatures by itself, page by page. Each
            has a ``decision``, ``reasons``, a ``score``, a ``page``, a ``box`` and ``is_attempt``.
        enrolment: The references.
        model: What compared them.

    Examples:
        >>> verdict = verifier.verify("genuine.png", alice)
        >>> verdict.decision, verdict.score >= verdict.threshold, verdict.references
        ('accept', True, 5)
        >>> [(each.page, each.decision) for each in verdict.signatures]
        [(1, 'accept')]
    """

    ruling: Ruling
    signatures: tuple[Ruling, ...]
    enrolment: Enrolment
    model: Model

    @property
    def file(self) -> str:
        """The document's name."""
        return self.ruling.comparison.signature.file

    @property
    def decision(self) -> Decision:
        """``accept``, ``review`` by a person, or ``reject``."""
        return self.ruling.decision

    @property
    def accepted(self) -> bool:
        """Whether the decision is ``accept``."""
        return self.decision == "accept"

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """Why it was not accepted."""
        return self.ruling.reasons

    @property
    def score(self) -> float:
        """The log₁₀ likelihood ratio as it was measured, whatever doubts there are about it."""
        return self.ruling.score

    @property
    def thresholds(self) -> Thresholds:
        """The least score to ``accept``, and the highest to ``reject``."""
        return self.ruling.thresholds

    @property
    def threshold(self) -> float:
        """The least score that is accepted."""
        return self.thresholds.accept

    @property
    def page(self) -> int:
        """The signature's page, counted from 1."""
        return self.ruling.page

    @property
    def box(self) -> Box:
        """Left, top, right and bottom, in the pixels that a crop uses."""
        return self.ruling.box

    @property
    def turn(self) -> int:
        """The degrees clockwise by which the signature was turned to stand as the references do."""
        return self.ruling.comparison.whole_turn

    @property
    def others(self) -> tuple[Ruling, ...]:
        """The document's other signatures."""
        return tuple(r for r in self.signatures if r.comparison is not self.ruling.comparison)

    @property
    def references(self) -> int:
        """How many distinct references the score rests on."""
        return len(self.ruling.comparison.form.signatures)

    @property
    def left_out(self) -> tuple[str, ...]:
        """The references that were not used, because they are unlike the others."""
        return tuple(reference.name for reference in self.enrolment.left_out)

    @property
    def copy(self) -> bool:
        """Whether the signature is a copy of a reference."""
        return self.copy_of is not None

    @property
    def copy_of(self) -> str | None:
        """The reference that the signature is a copy of."""
        return self.ruling.comparison.copy_of

    @property
    def resembles(self) -> str | None:
        """The reference that it may be a worn copy of."""
        return self.ruling.comparison.resembles

    @property
    def error_rates(self) -> dict[str, ErrorRates]:
        """How often decisions at these thresholds were wrong, by collection."""
        return self.model.calibration.rates(self.references, self.thresholds)

    @property
    def explanation(self) -> list[str]:
        """The verdict in sentences."""
        return explanation.sentences(self.ruling, self.others, self.model.calibration)

    def as_json(self) -> Answer:
        """The verdict as the command line and the service give it.

        Returns:
            Plain values, under the keys that the manual's HTTP reference lists for a verdict.

        Examples:
            >>> answer = verifier.verify("genuine.png", alice).as_json()
            >>> answer["decision"], answer["reasons"]
            ('accept', [])
        """
        signatures = [self._listed(ruling) for ruling in self.signatures]
        others = [each for each in signatures if not each["decisive"]]
        return {
            "file": self.file,
            "decision": self.decision,
            "accepted": self.accepted,
            "reasons": list(self.reasons),
            "score": self.score,
            "threshold": self.threshold,
            "reject_threshold": self.thresholds.reject,
            "strength": explanation.strength(self.ruling),
            "page": self.page,
            "box": list(self.box),
            "turn": self.turn,
            "copy": self.copy,
            "copy_of": self.copy_of,
            "resembles": self.resembles,
            "signatures": signatures,
            "others": [{key: each[key] for key in ("page", "box", "score")} for each in others],
            "references": self.references,
            "left_out": list(self.left_out),
            "reference_warnings": [
                *map(str, self.enrolment.unusable),
                *explanation.about_references(self.enrolment),
            ],
            "explanation": self.explanation,
            "error_rates": {name: rates._asdict() for name, rates in self.error_rates.items()},
            "sha256": self.ruling.comparison.signature.sha256,
            "model": self.model.version,
        }

    def _listed(self, ruling: Ruling) -> Answer:
        return {
            "page": ruling.page,
            "box": list(ruling.box),
            "decision": ruling.decision,
            "reasons": list(ruling.reasons),
            "score": ruling.score,
            "attempt": ruling.is_attempt,
            "decisive": ruling.comparison is self.ruling.comparison,
        }

    def __bool__(self) -> bool:
        return self.accepted

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self.as_json() == other.as_json()

    def __repr__(self) -> str:
        shown = ("file", "decision", "reasons", "score", "page", "box")
        return f"Verdict({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


@dataclass(frozen=True)
class JointVerdict:
    """Whether all of several parties signed a document. As a truth value it is ``accepted``.

    ``Verifier.verify_all`` makes it.

    Attributes:
        parties: Each party's own verdict, by name.

    Examples:
        >>> joint = verifier.verify_all("genuine.png", registry.parties(["alice", "bob"]))
        >>> joint.decision, joint.writer, joint.parties["alice"].decision
        ('reject', 'bob', 'accept')
    """

    parties: Mapping[str, Verdict]

    @property
    def writer(self) -> str:
        """The party whose verdict is the worst, and so the document's."""
        return min(self.parties, key=lambda name: _WORST_FIRST.index(self.parties[name].decision))

    @property
    def decision(self) -> Decision:
        """The worst of the parties' decisions."""
        return self.parties[self.writer].decision

    @property
    def accepted(self) -> bool:
        """Whether every party's verdict is accepted."""
        return self.decision == "accept"

    def as_json(self) -> Answer:
        """The verdict as the command line and the service give it.

        Returns:
            The worst party's verdict. If there are several, each one's is under ``parties``.

        Examples:
            >>> joint = verifier.verify_all("genuine.png", registry.parties(["alice", "bob"]))
            >>> [party["writer"] for party in joint.as_json()["parties"]]
            ['alice', 'bob']
        """
        if len(self.parties) == 1:
            return self.parties[self.writer].as_json()
        answers = {name: {"writer": name, **own.as_json()} for name, own in self.parties.items()}
        return answers[self.writer] | {"parties": list(answers.values())}

    def __bool__(self) -> bool:
        return self.accepted
