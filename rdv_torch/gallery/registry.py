"""A gallery in use: enrolling writers, and finding the one who signed a document."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Literal, NamedTuple

from rdv_torch.errors import (
    ConflictError,
    InputError,
    UnknownReferenceError,
    UnknownWriterError,
    WriterNameError,
)
from rdv_torch.finder.scan import Document, Scan, as_scan
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.enrolments import Enrolments
from rdv_torch.gallery.outlines import OutlineIndex
from rdv_torch.gallery.store import Gallery
from rdv_torch.imaging import Sample
from rdv_torch.names import writer_name
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.enrolment import Enrolment, enrol
from rdv_torch.verification.mandates import Mandate
from rdv_torch.verification.shortlist import quick_resemblances
from rdv_torch.verification.signers import Requirement, Signers
from rdv_torch.verification.verdict import Verdict
from rdv_torch.verification.verifier import Limits, References, Verifier, signatures_on

#: This many writers, the closest by outline, are matched by shape.
SHORTLIST = 20
#: Of those, at least this many are compared in full.
_FINALISTS = 5

#: A new reference is tested for being a copy of the references of this many other writers.
_NEIGHBOURS = 3


class Candidate(NamedTuple):
    """A ``writer`` who may have signed a document, and the ``verdict`` on that."""

    writer: str
    verdict: Verdict


class Terms(NamedTuple):
    """How new references are to be added.

    Attributes:
        two_forms: The person has two forms of signature. The gallery remembers it.
        replaced: The id of the reference whose place they take.
        expect: Refuse them unless the name is ``new``, or ``existing``.
        by: Who adds them, for the record.
    """

    two_forms: bool = False
    replaced: str | None = None
    expect: Literal["new", "existing"] | None = None
    by: str | None = None


class Added(NamedTuple):
    """What came of adding references: how many the writer ``had`` before, and ``has`` now."""

    enrolment: Enrolment
    had: int
    has: int
    gained_a_form: bool


class Registry:
    """A ``Gallery`` and the ``Verifier`` that works on it. Threads may share one.

    Args:
        gallery: Where the writers are kept.
        verifier: What checks their references, and judges documents.

    Examples:
        >>> with Gallery("people.db") as gallery:
        ...     registry = Registry(gallery, verifier)
        ...     verifier.verify("genuine.png", registry.references("alice")).decision
        'accept'
    """

    def __init__(self, gallery: Gallery, verifier: Verifier) -> None:
        self.gallery, self.verifier = gallery, verifier
        self._enrolments = Enrolments(gallery, verifier.model)
        self.index = OutlineIndex(gallery, self._enrolments)

    def enroll(self, writer: str, references: References, two_forms: bool = False) -> Enrolment:
        """Add to a writer's references, all or none. Repeats and odd ones are not stored.

        Args:
            writer: A new name, or one in the gallery.
            references: As ``Verifier.enroll`` takes them.
            two_forms: Whether the person has two forms of signature. The gallery remembers it.

        Returns:
            The old and the new references together, with what was repeated or left out.

        Raises:
            ImageError: A file cannot be read or bears no signature.
            InputError: The references, with those already stored, are not of one hand.

        Examples:
            >>> len(registry.enroll("alice", "genuine.png").signatures)
            6
        """
        return self._add_all(writer, references, Terms(two_forms))

    def replace(self, writer: str, reference: str, references: References) -> Enrolment:
        """Put new references in the place of one. If none of them can be stored, the old one stays.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of ``Gallery.references``.
            references: As ``Verifier.enroll`` takes them.

        Returns:
            As ``enroll`` does.

        Raises:
            GalleryError: The gallery has no such writer or reference.
            ImageError: A file cannot be read or bears no signature.
            InputError: The new signatures repeat a reference, or are unlike the others.

        Examples:
            >>> oldest = gallery.references("alice")[0]
            >>> len(registry.replace("alice", oldest.id, "genuine.png").signatures)
            5
        """
        return self._add_all(writer, references, Terms(replaced=reference))

    def add(
        self, writer: str, documents: Sequence[Sequence[Signature]], terms: Terms, strict: bool
    ) -> Added:
        """``enroll`` or ``replace`` for the signatures on each document.

        Unless ``strict``, a document that several people signed is left out, and is no error.
        """
        writer, new = writer_name(writer), [each for document in documents for each in document]
        held_by = self._holders(new, writer)  # describes them before the gallery is locked
        with self.gallery.transaction(write=True):
            before = self._stored_as_expected(writer, terms)
            old = [signature for signature in before if signature.id != terms.replaced]
            had_two_forms = self.gallery.has_two_forms(writer)
            two_forms = terms.two_forms or had_two_forms
            every = [*([signature] for signature in old), *documents]
            enrolment = enrol(self.verifier.model, every, two_forms, distinct=len(old))
            if strict and enrolment.unusable:
                raise enrolment.unusable[0]
            # New references that outvote all the stored ones would hand the name to another person.
            if not enrolment.agree or (old and not {*old} & {*enrolment.signatures}):
                raise _disagreement(writer, two_forms)
            # A second form may as well be a namesake, so it must be asked for each time.
            gained_a_form = len(enrolment.forms) > 1 and (
                not had_two_forms or len(self.references(writer).forms) == 1
            )
            if gained_a_form and not terms.two_forms:
                raise _disagreement(writer, two_forms=False)
            added = [signature for signature in new if signature in enrolment.signatures]
            if terms.replaced is not None and not added:
                raise InputError(
                    f"the new signature repeats a reference of {writer} or is unlike the others, "
                    "so nothing was replaced"
                )
            if added or two_forms != had_two_forms:
                self.gallery.add(writer, added, two_forms, terms.replaced, terms.by)
            stored, is_all = old + added, len(added) == len(new)
            kept = enrolment if is_all else self._enrolments.of(stored, two_forms)
            self._enrolments.cache(writer, stored, kept)
        return Added(replace(enrolment, held_by=held_by), len(before), len(stored), gained_a_form)

    def unset_two_forms(self, writer: str, by: str | None = None) -> None:
        """Make a writer a person with one form of signature again.

        Args:
            writer: A name in the gallery.
            by: Who does it, for the record. The default is the user who runs the process.

        Raises:
            GalleryError: The gallery has no such writer.
            InputError: The references are still of two forms.

        Examples:
            >>> registry.unset_two_forms("alice")
            >>> gallery.has_two_forms("alice")
            False
        """
        with self.gallery.transaction(write=True):
            forms = self.references(writer).forms
            if len(forms) > 1:
                ids = (", ".join(each.id for each in form.signatures) for form in forms)
                raise ConflictError(
                    f"{writer} has references of two forms ({'; '.join(ids)}); first remove those "
                    "of one form"
                ).coded("two_forms")
            if self.gallery.has_two_forms(writer):
                self.gallery.unset_two_forms(writer, by)

    def references(self, writer: str) -> Enrolment:
        """A writer's references as they are stored now.

        Args:
            writer: A name in the gallery.

        Returns:
            The references, ready for ``Verifier.verify``.

        Raises:
            GalleryError: The gallery has no such writer.

        Examples:
            >>> len(registry.references("bob").signatures)
            5
        """
        return self._enrolments.get(writer)

    def parties(self, writers: Sequence[str]) -> dict[str, Enrolment]:
        """The references of several writers who must all have signed.

        Args:
            writers: Names in the gallery.

        Returns:
            Each one's references by name, ready for ``Verifier.verify_all``.

        Raises:
            GalleryError: A name is not in the gallery, or is given twice.

        Examples:
            >>> list(registry.parties(["alice", "bob"]))
            ['alice', 'bob']
        """
        names = [writer_name(writer) for writer in writers]
        if len(set(names)) < len(names):
            raise WriterNameError("a writer is named twice; name each party once")
        return {name: self.references(name) for name in names}

    def set_mandates(self, by_account: Mapping[str, Mandate], by: str | None = None) -> None:
        """Give each account its mandate, all or none, in place of any that it has.

        Args:
            by_account: The mandates by the names of their accounts.
            by: Who does it, for the record. The default is the user who runs the process.

        Raises:
            GalleryError: A signatory is not enrolled.
            InputError: The model cannot promise the ``far`` of a rule.

        Examples:
            >>> rules = {"groups": {"owner": ["bob"]}, "rules": [{"needs": {"owner": 1}}]}
            >>> registry.set_mandates({"0077": Mandate.from_json(rules)})
            >>> gallery.accounts.names()
            ['0042', '0077']
        """
        for far in {rule.far for mandate in by_account.values() for rule in mandate.rules}:
            self.verifier.model.calibration.thresholds(1, far)
        self.gallery.accounts.set(by_account, by)

    def requirement(self, signers: Signers) -> Requirement:
        """The references, and any mandate, that judge a document."""
        if signers.account is None:
            return Requirement(self.parties(signers.writers), signers)
        mandate = self.gallery.accounts.mandate(signers.account)
        mandate.rules_for(signers.amount)  # refuses a missing amount before any work is done
        if not mandate.signatories:
            raise UnknownWriterError(f"every signatory of account {signers.account} was erased")
        return Requirement(self.parties(mandate.signatories), signers, mandate)

    def verify_account(
        self,
        questioned: Document,
        account: str,
        amount: str | int | Decimal | None = None,
        far: float | None = None,
        frr: float | None = None,
    ) -> MandateVerdict:
        """Decide whether a document's signatures meet an account's mandate for an amount.

        Args:
            questioned: The document: a ``Scan``, or whatever ``Scan.open`` takes.
            account: An account that has a mandate.
            amount: What the document is for. It is needed if any rule has an ``up_to``.
            far: As in ``Verifier.verify``.
            frr: As in ``Verifier.verify``.

        Returns:
            The decision, who signed, and whose signatures are missing.

        Raises:
            ImageError: The document cannot be read or bears no signature.
            InputError: The account has no mandate, or the amount is missing or ambiguous.

        Examples:
            >>> verdict = registry.verify_account("form.jpg", "0042", "12,000.00")
            >>> verdict.decision, verdict.signed
            ('accept', ['alice', 'bob'])
        """
        requirement = self.requirement(Signers.of(account=account, amount=amount))
        with self.verifier.on_device():
            verdict = requirement.judge(self.verifier, as_scan(questioned).marks, Limits(far, frr))
        assert isinstance(verdict, MandateVerdict)
        return verdict

    def identify(
        self, questioned: Document, far: float | None = None, top: int = 5, frr: float | None = None
    ) -> list[Candidate]:
        """Find the writers who fit a document best. None fits if no verdict is accepted.

        Args:
            questioned: The document: a ``Scan``, or whatever ``Scan.open`` takes.
            far: As in ``Verifier.verify``.
            top: How many writers to list. No more than 20 are ever listed.
            frr: As in ``Verifier.verify``.

        Returns:
            Each ``writer`` with their ``verdict``, best first.

        Raises:
            ImageError: The document cannot be read or bears no signature.
            GalleryError: The gallery holds no writers.

        Examples:
            >>> best = registry.identify("genuine.png")[0]
            >>> best.writer, best.verdict.accepted
            ('alice', True)
        """
        with self.verifier.on_device():
            return self._identified(as_scan(questioned), top, Limits(far, frr))

    def _identified(self, scan: Scan, top: int, limits: Limits) -> list[Candidate]:
        writers = self.index.closest(scan.signatures, SHORTLIST)
        if not writers:
            raise UnknownWriterError("the gallery holds no writers; enrol one first")
        enrolments = {}
        for writer in self._finalists(scan.signatures, writers, max(top, _FINALISTS)):
            with suppress(UnknownWriterError):  # another thread has just removed the writer
                enrolments[writer] = self.references(writer)
        tables = compare(self.verifier.model, scan.signatures, list(enrolments.values()))
        compared = dict(zip(enrolments, tables, strict=True))
        ranked = sorted(compared, key=lambda name: -max(c.likeness for c in compared[name]))
        return [
            Candidate(
                name, self.verifier.verdict(scan.marks, compared[name], enrolments[name], limits)
            )
            for name in ranked[:top]
        ]

    def _add_all(self, writer: str, references: References, terms: Terms) -> Enrolment:
        with self.verifier.on_device():
            return self.add(writer, signatures_on(references), terms, strict=True).enrolment

    def _finalists(
        self, signatures: Sequence[Signature], writers: Sequence[str], count: int
    ) -> Sequence[str]:
        """The ``count`` of ``writers`` who are most like one of ``signatures`` at a quick look."""
        if len(writers) <= count:
            return writers
        with self.gallery.transaction():
            stored = {name: self.gallery.references(name) for name in self.gallery.writers(writers)}
        if len(stored) <= count:  # another thread has just removed the others
            return list(stored)
        best = quick_resemblances(signatures, list(stored.values())).topk(count).indices
        return [list(stored)[place] for place in best.tolist()]

    def _stored_as_expected(self, writer: str, terms: Terms) -> list[Signature]:
        """The references that the writer has so far, if those are as ``terms`` suppose."""
        must_exist = terms.expect == "existing" or terms.replaced is not None
        stored = self.gallery.references(writer) if must_exist or writer in self.gallery else []
        if stored and terms.expect == "new":
            taken = f"'{writer}' is enrolled already; give another person another name"
            raise ConflictError(taken).coded("name_taken")
        if terms.replaced not in (None, *(signature.id for signature in stored)):
            raise UnknownReferenceError(f"{writer} has no reference with the id '{terms.replaced}'")
        return stored

    def _holders(self, signatures: Sequence[Signature], writer: str) -> dict[str, str]:
        """From the name of each of ``signatures`` that another writer holds to that writer."""
        found = {}
        self.index.refresh()  # after an upgrade this is long, and must not be one transaction
        for signature in signatures:
            with self.gallery.transaction(write=True):
                others = {*self.index.closest([signature], _NEIGHBOURS)} - {writer}
                stored = {other: self.gallery.references(other) for other in others}
            for other, references in stored.items():
                if any(are_copies(list(map(Sample.of, references)), Sample.of(signature))):
                    found[signature.name] = other
        return found


def _disagreement(writer: str, two_forms: bool) -> InputError:
    cause = (
        "are of more than two hands; none was added"
        if two_forms
        else "are not of one hand, so none was added; take out those of other people, or enrol "
        "with two forms if this person signs in two ways"
    )
    return InputError(f"the references of {writer} {cause}").coded("references_disagree")
