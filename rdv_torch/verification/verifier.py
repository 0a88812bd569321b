"""The one way from a document to a verdict: ``compare`` measures, and ``decide`` decides."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import wraps
from itertools import chain, islice
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from rdv_torch.compute import map_documents
from rdv_torch.compute.accelerator import accelerator_on, using
from rdv_torch.documents.files import File, FilePath, is_image_like, is_inline, read
from rdv_torch.errors import InputError
from rdv_torch.finder.scan import Document, Scan, as_scan, signatures_among
from rdv_torch.finder.signature import Signature
from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.comparison import Comparison, compare
from rdv_torch.verification.decision import Ruling, decide, decide_document
from rdv_torch.verification.enrolment import Enrolment, enrol
from rdv_torch.verification.folders import references_in
from rdv_torch.verification.model import Model
from rdv_torch.verification.verdict import JointVerdict, Verdict

#: One document or folder, or several.
References = Document | Iterable[Document]
#: A document as the finder leaves it: ``Scan.marks``.
Marks = Sequence[Signature]

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


class Limits(NamedTuple):
    """The most wrong decisions of each kind, in percent, or None for the default."""

    far: float | None = None
    frr: float | None = None


def _on_its_device(
    method: Callable[Concatenate["Verifier", _Given], _Result],
) -> Callable[Concatenate["Verifier", _Given], _Result]:
    @wraps(method)
    def placed(verifier: "Verifier", /, *args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        with verifier.on_device():
            return method(verifier, *args, **kwargs)

    return placed


class Verifier:
    """Judges documents against references. Threads may share one, and it writes nothing to disk.

    ``Verifier.load`` is the usual way to make one.

    Args:
        model: What compares the signatures, such as another verifier's ``model``.
        device: As in ``load``.

    Raises:
        InputError: The device is unknown or missing.

    Examples:
        >>> verifier = Verifier.load()
        >>> verifier.verify("genuine.png", "alice").decision
        'accept'
    """

    def __init__(self, model: Model, device: str = "cpu") -> None:
        self.model, self.accelerator = model, accelerator_on(device)
        self._thresholds: dict[tuple[int, Limits], Thresholds] = {}

    @classmethod
    def load(cls, path: FilePath | None = None, device: str = "cpu") -> "Verifier":
        """Make a verifier with the built-in model, or with one of your own.

        Args:
            path: A model's file from ``rdv fit``. The default is the built-in model.
            device: Where the finder's networks and the matching run: ``cpu``, ``cuda``, ``cuda:N``,
                or ``auto`` for a GPU if there is one. On a GPU, the documents of several threads
                share its batches.

        Returns:
            The verifier.

        Raises:
            InputError: The file is missing, damaged or too new, or the device is unknown or
                missing.

        Examples:
            >>> Verifier.load().model.name
            'shape_pressure'
        """
        return cls(Model.built_in() if path is None else Model.load(Path(path)), device)

    def on_device(self) -> AbstractContextManager[None]:
        """Search the documents that you open yourself on the verifier's device too.

        Returns:
            A context manager. It applies to each ``Scan`` that this thread opens within it.

        Examples:
            >>> with verifier.on_device():
            ...     scan = Scan.open("genuine.png")
            >>> verifier.verify(scan, alice).accepted
            True
        """
        return using(self.accelerator)

    def verify(
        self,
        questioned: Document,
        references: Enrolment | References,
        far: float | None = None,
        frr: float | None = None,
    ) -> Verdict:
        """Decide whether a writer signed a document, and judge each signature on it.

        Args:
            questioned: The document: a ``Scan``, or whatever ``Scan.open`` takes.
            references: What ``enroll`` takes, or what it gave.
            far: Accept at most this percentage of forgeries. Without it, the limit is 3, and an
                acceptance also needs moderate evidence.
            frr: Reject at most this percentage of genuine signatures. Its default is alike.

        Returns:
            The verdict on the document.

        Raises:
            ImageError: A file cannot be read or bears no signature.
            InputError: The model cannot promise ``far`` or ``frr``.

        Examples:
            >>> verifier.verify("cheque.jpg", alice).decision
            'accept'
            >>> verdict = verifier.verify("stranger.png", alice, far=1)
            >>> verdict.decision, verdict.reasons
            ('reject', ('other_hand',))
        """
        return self.verify_all(questioned, {"": references}, far, frr).parties[""]

    @_on_its_device
    def verify_all(
        self,
        questioned: Document,
        parties: Mapping[str, Enrolment | References],
        far: float | None = None,
        frr: float | None = None,
    ) -> JointVerdict:
        """Decide whether each of several writers signed a document. A signature serves only one.

        Args:
            questioned: The document: a ``Scan``, or whatever ``Scan.open`` takes.
            parties: Each writer's references by name, as ``verify`` takes them.
            far: As in ``Verifier.verify``.
            frr: As in ``Verifier.verify``.

        Returns:
            Each party's verdict, and the worst of them as the document's.

        Raises:
            ImageError: A file cannot be read or bears no signature.
            InputError: There is no party, or the model cannot promise ``far`` or ``frr``.

        Examples:
            >>> verifier.verify_all("form.jpg", registry.parties(["alice", "bob"])).accepted
            True
        """
        if not parties:
            raise InputError("name at least one writer who must have signed")
        enrolments = {
            name: own if isinstance(own, Enrolment) else self.enroll(own)
            for name, own in parties.items()
        }
        return self.judge_parties(as_scan(questioned).marks, enrolments, Limits(far, frr))

    @_on_its_device
    def enroll(self, references: References, two_forms: bool = False) -> Enrolment:
        """Prepare a writer's references once, for many questions.

        Args:
            references: One or several documents, as ``verify`` takes them, or folders of them. Five
                signatures or more are best, and 300 are the most.
            two_forms: Whether the person has two forms of signature. Each is then a template.

        Returns:
            The references, ready for ``verify``.

        Raises:
            ImageError: A file cannot be read or bears no signature, or several people signed it and
                the other references do not tell which is the writer.
            InputError: There are no references, or too many.

        Examples:
            >>> bob = verifier.enroll(["bob/1.png", "bob/2.png"])
            >>> len(bob.signatures)
            2
        """
        enrolment = enrol(self.model, signatures_on(references), two_forms)
        if enrolment.unusable:
            raise enrolment.unusable[0]
        return enrolment

    @_on_its_device
    def judge(
        self, documents: Sequence[Marks], enrolments: Sequence[Enrolment], limits: Limits
    ) -> list[list[Verdict]]:
        """For each enrolment, the verdict on each document. They are measured in one batch."""
        signatures = signatures_among(list(chain(*documents)))
        tables = compare(self.model, signatures, enrolments)
        verdicts = []
        for enrolment, comparisons in zip(enrolments, tables, strict=True):
            compared, own = iter(comparisons), []
            for marks in documents:
                on_document = list(islice(compared, len(signatures_among(marks))))
                own.append(self.verdict(marks, on_document, enrolment, limits))
            verdicts.append(own)
        return verdicts

    @_on_its_device
    def judge_parties(
        self, marks: Marks, parties: Mapping[str, Enrolment], limits: Limits
    ) -> JointVerdict:
        """A signature serves one party: the one that it is most like, of those who accept it."""
        tables = compare(self.model, signatures_among(marks), list(parties.values()))
        rulings = {
            name: [self._decide(each, limits) for each in comparisons]
            for name, comparisons in zip(parties, tables, strict=True)
        }
        accepted = [
            (ruling.comparison.likeness, name, ruling.comparison.signature)
            for name, own in rulings.items()
            for ruling in own
            if ruling.decision == "accept"
        ]
        signer_of: dict[Signature, str] = {}
        for _, name, signature in sorted(accepted, key=itemgetter(0), reverse=True):
            signer_of.setdefault(signature, name)
        verdicts = {}
        for name, own in rulings.items():
            final = [_unless_taken(ruling, name, signer_of) for ruling in own]
            verdicts[name] = self._concluded(marks, final, parties[name], limits)
        return JointVerdict(verdicts)

    @_on_its_device
    def verdict(
        self, marks: Marks, comparisons: Sequence[Comparison], enrolment: Enrolment, limits: Limits
    ) -> Verdict:
        """From the ``comparisons`` of a document's signatures to the verdict on the document."""
        rulings = [self._decide(each, limits) for each in comparisons]
        return self._concluded(marks, rulings, enrolment, limits)

    def _concluded(
        self, marks: Marks, rulings: Sequence[Ruling], enrolment: Enrolment, limits: Limits
    ) -> Verdict:
        ruling = decide_document(rulings)
        # Marks that the finder passed over can only stop a rejection, and take time to lift.
        if ruling.decision == "reject":
            passed_over = [mark for mark in marks if mark.passed_over and mark.is_writing]
            (compared,) = compare(self.model, passed_over, [enrolment])
            ruling = decide_document([*rulings, *(self._decide(each, limits) for each in compared)])
        return Verdict(ruling, tuple(rulings), enrolment, self.model)

    def _decide(self, comparison: Comparison, limits: Limits) -> Ruling:
        count = len(comparison.form.signatures)
        if (count, limits) not in self._thresholds:
            self._thresholds[count, limits] = self.model.calibration.thresholds(count, *limits)
        return decide(comparison, self._thresholds[count, limits])


def _unless_taken(ruling: Ruling, party: str, signer_of: Mapping[Signature, str]) -> Ruling:
    """A signature that was accepted for another party is none of this one's."""
    signer = signer_of.get(ruling.comparison.signature, party)
    if signer == party:
        return ruling
    return decide(replace(ruling.comparison, other_party=signer), ruling.thresholds)


def signatures_on(references: References) -> list[Sequence[Signature]]:
    """The signatures on each document. The documents themselves are not kept."""
    is_one = isinstance(references, Scan) or is_image_like(references)
    given = cast(Iterable[Document], [references] if is_one else references)
    documents = (document for each in given for document in _documents(each))
    return list(map_documents(_signatures_of, documents))


def _documents(given: Document) -> Iterator[Scan | File]:
    """An image or a stream is read at once, because its owner may reuse or close it next."""
    if isinstance(given, Scan):
        yield given
    elif isinstance(given, PathLike) or (isinstance(given, str) and not is_inline(given)):
        yield from map(read, references_in(Path(given)))
    else:
        yield read(given)


def _signatures_of(document: Scan | File) -> list[Signature]:
    return (document if isinstance(document, Scan) else Scan(*document)).signatures
