"""A gallery in use: enrolling writers, and finding the one who signed a document."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rdv_torch.caching.cache import code_digest
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.errors import (
    ConflictError,
    GalleryError,
    InputError,
    UnknownReferenceError,
    UnknownWriterError,
    WriterNameError,
)
from rdv_torch.finder.scan import Document, as_scan
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.record import Entry
from rdv_torch.gallery.store import Gallery
from rdv_torch.imaging import Sample
from rdv_torch.names import writer_name
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.turning import posed_outlines
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.enrolment import Enrolment, Prepared, enrol
from rdv_torch.verification.mandates import Mandate
from rdv_torch.verification.signers import Requirement, Signers
from rdv_torch.verification.verdict import Verdict
from rdv_torch.verification.verifier import Limits, References, Verifier, signatures_on

#: This many writers, the closest by outline, are matched in full.
SHORTLIST = 20

#: A new reference is tested for being a copy of the references of this many other writers.
_NEIGHBOURS = 3
_OUTLINE_SIZE = 648
#: This many writers stay ready in memory, which spares a read-only gallery preparing them again.
_READY = 128
#: The index is read anew once more writers than this have changed since it was read whole.
_MOST_CHANGED = 1000


class Candidate(NamedTuple):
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


class _Outlines(NamedTuple):
    """The mean outline of each form of some writers, ``(forms, 648)``, and whose each one is."""

    writers: list[str]
    vectors: Tensor

    def closest(self, poses: Tensor, count: int) -> list[tuple[float, str]]:
        fits, places = (self.vectors @ poses.T).amax(1).topk(min(count, len(self.writers)))
        return list(zip(fits.tolist(), (self.writers[k] for k in places.tolist()), strict=True))


class _Index(NamedTuple):
    """The outlines at one ``revision``.

    All were read, as ``whole``, when ``since`` was the record's latest entry. Those of the writers
    who have ``changed`` after that are out of date there, and ``recent`` takes their place.
    """

    revision: tuple[object, ...]
    since: Entry | None
    whole: _Outlines
    changed: set[str]
    recent: _Outlines


class Registry:
    """A ``Gallery`` and the ``Verifier`` that works on it. Threads may share one.

    >>> from tempfile import TemporaryDirectory
    >>> from rdv_torch.synthesis.handwriting import signature
    >>> *references, questioned = (signature(0, 1, index, forged=False) for index in range(1, 7))
    >>> with TemporaryDirectory() as folder, Gallery(f"{folder}/people.db", create=True) as gallery:
    ...     registry = Registry(gallery, Verifier.load())
    ...     _ = registry.enroll("alice", references)
    ...     registry.identify(questioned)[0].writer
    'alice'
    """

    def __init__(self, gallery: Gallery, verifier: Verifier) -> None:
        self.gallery, self.verifier = gallery, verifier
        self._index: _Index | None = None
        self._ready: OrderedDict[str, Enrolment] = OrderedDict()

    def enroll(self, writer: str, references: References, two_forms: bool = False) -> Enrolment:
        """Add to a writer's references, all or none. Repeats and odd ones are not stored.

        Args:
            writer: A new name, or one in the gallery.
            references: As ``Verifier.enroll`` takes them.
            two_forms: Whether the person has two forms of signature. The gallery remembers it.

        Raises:
            InputError: The references, with those already stored, are not of one hand.
        """
        return self.add(writer, signatures_on(references), Terms(two_forms), strict=True).enrolment

    def replace(self, writer: str, reference: str, references: References) -> Enrolment:
        """Put new references in the place of one. If none of them can be stored, the old one stays.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of ``Gallery.references``.
            references: As ``Verifier.enroll`` takes them.
        """
        terms = Terms(replaced=reference)
        return self.add(writer, signatures_on(references), terms, strict=True).enrolment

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
            self._cache(writer, stored, enrolment if is_all else self._enrolled(stored, two_forms))
        return Added(replace(enrolment, held_by=held_by), len(before), len(stored), gained_a_form)

    def unset_two_forms(self, writer: str, by: str | None = None) -> None:
        """Make a writer a person with one form of signature again.

        Raises:
            ConflictError: The references are still of two forms.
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
        """A writer's references as they are stored now, ready for ``Verifier.verify``."""
        with self.gallery.transaction():  # which keeps other threads from ``_ready`` too
            digest = self.gallery.digest(writer)
            if digest in self._ready:
                self._ready.move_to_end(digest)
                return self._ready[digest]
            stored, two_forms = self.gallery.references(writer), self.gallery.has_two_forms(writer)
            prepared = self.gallery.prepared(writer, self.verifier.model.version)
        if prepared:
            enrolment = self._enrolled(stored, two_forms, prepared)
        else:
            enrolment = self._prepare(writer, stored, two_forms, digest)
        with self.gallery.transaction():
            self._ready[digest] = enrolment
            if len(self._ready) > _READY:
                self._ready.popitem(last=False)
        return enrolment

    def parties(self, writers: Sequence[str]) -> dict[str, Enrolment]:
        """Several writers' references by name, ready for ``Verifier.verify_all``."""
        names = [writer_name(writer) for writer in writers]
        if len(set(names)) < len(names):
            raise WriterNameError("a writer is named twice; name each party once")
        return {name: self.references(name) for name in names}

    def set_mandates(self, by_account: Mapping[str, Mandate], by: str | None = None) -> None:
        """``Accounts.set``, for mandates whose limits on forgeries the model can keep."""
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

        The other arguments are those of ``Verifier.verify``.
        """
        requirement = self.requirement(Signers.of(account=account, amount=amount))
        verdict = requirement.judge(self.verifier, as_scan(questioned).marks, Limits(far, frr))
        assert isinstance(verdict, MandateVerdict)
        return verdict

    def identify(
        self, questioned: Document, far: float | None = None, top: int = 5, frr: float | None = None
    ) -> list[Candidate]:
        """The ``top`` writers for a document, best first. None fits if no verdict is accepted.

        The other arguments are those of ``Verifier.verify``.
        """
        scan = as_scan(questioned)
        writers = self._closest(scan.signatures, SHORTLIST)
        if not writers:
            raise UnknownWriterError("the gallery holds no writers; enrol one first")
        enrolments = {}
        for writer in writers:
            with suppress(UnknownWriterError):  # another thread has just removed the writer
                enrolments[writer] = self.references(writer)
        tables = compare(self.verifier.model, scan.signatures, list(enrolments.values()))
        compared = dict(zip(enrolments, tables, strict=True))
        ranked = sorted(compared, key=lambda name: -max(c.likeness for c in compared[name]))
        limits = Limits(far, frr)
        return [
            Candidate(
                name, self.verifier.verdict(scan.marks, compared[name], enrolments[name], limits)
            )
            for name in ranked[:top]
        ]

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

    def _enrolled(
        self, stored: Sequence[Signature], two_forms: bool, prepared: Prepared | None = None
    ) -> Enrolment:
        documents = [[each] for each in stored]
        return enrol(self.verifier.model, documents, two_forms, len(stored), prepared)

    def _prepare(
        self, writer: str, stored: Sequence[Signature], two_forms: bool, digest: str
    ) -> Enrolment:
        """Vet a writer's references, and cache the outcome if that can be done at once."""
        if not self.gallery.is_cached(writer, code_digest()):
            _forget(stored)
        enrolment = self._enrolled(stored, two_forms)
        with suppress(GalleryError), self.gallery.transaction(write=True, wait=False):
            if self.gallery.digest(writer) == digest:
                self._cache(writer, stored, enrolment)
        return enrolment

    def _holders(self, signatures: Sequence[Signature], writer: str) -> dict[str, str]:
        """From the name of each of ``signatures`` that another writer holds to that writer."""
        found = {}
        self.current_index()  # after an upgrade this is long, and must not be one transaction
        for signature in signatures:
            with self.gallery.transaction(write=True):
                others = {*self._closest([signature], _NEIGHBOURS)} - {writer}
                stored = {other: self.gallery.references(other) for other in others}
            for other, references in stored.items():
                if any(are_copies(list(map(Sample.of, references)), Sample.of(signature))):
                    found[signature.name] = other
        return found

    def _closest(self, signatures: Sequence[Signature], count: int) -> list[str]:
        """The writers whose outline best fits one of ``signatures``, any way up."""
        poses = torch.cat([*map(posed_outlines, strokes_of([*map(Sample.of, signatures)]))])
        index = self.current_index()
        # A writer has up to two forms.
        earlier = index.whole.closest(poses, 2 * (count + len(index.changed)))
        fits = [(fit, name) for fit, name in earlier if name not in index.changed]
        fits += index.recent.closest(poses, 2 * count)
        return list(dict.fromkeys(name for _, name in sorted(fits, reverse=True)))[:count]

    def current_index(self) -> _Index:
        """The writers' outlines. They stay in memory, and the record tells whose have changed."""
        index, record = self._index, self.gallery.record
        since = index.since if index else None
        with self.gallery.transaction():
            revision = self.gallery.revision
            if index and index.revision == revision:
                return index
            latest, changed = record.latest(), record.writers_changed_since(since)
        if index and changed is not None and len(changed) <= _MOST_CHANGED:
            index = _Index(revision, index.since, index.whole, changed, self._outlines(changed))
        else:
            index = _Index(revision, latest, self._outlines(), set(), self._outlines(set()))
        self._index = index
        return index

    def _outlines(self, among: set[str] | None = None) -> _Outlines:
        stored = self.gallery.outlines(code_digest(), among)
        vectors = {name: vector or self._renewed(name) for name, vector in stored.items()}
        names = [n for n, v in vectors.items() for _ in range(len(v) // (2 * _OUTLINE_SIZE))]
        outlines = np.frombuffer(b"".join(vectors.values()), "<f2").reshape(-1, _OUTLINE_SIZE)
        return _Outlines(names, torch.tensor(outlines).float())

    def _renewed(self, writer: str) -> bytes:
        """Describe a writer's images again, because other code made what is cached."""
        with self.gallery.transaction(write=self.gallery.database.is_writable):
            if writer not in self.gallery:
                return b""
            stored = self.gallery.references(writer)
            _forget(stored)
            enrolment = self._enrolled(stored, self.gallery.has_two_forms(writer))
            return self._cache(writer, stored, enrolment)

    def _cache(self, writer: str, stored: Sequence[Signature], enrolment: Enrolment) -> bytes:
        means = torch.stack([outline(strokes_of(form.samples)).mean(0) for form in enrolment.forms])
        vectors = normalize(means).numpy().astype("<f2").tobytes()
        if self.gallery.database.is_writable:
            self.gallery.cache(writer, stored, code_digest(), vectors)
            assert enrolment.prepared is not None
            self.gallery.keep_prepared(writer, self.verifier.model.version, enrolment.prepared)
        return vectors


def _forget(stored: Sequence[Signature]) -> None:
    """Drop what other code made of the images, so that it is not cached again."""
    for signature in stored:
        signature.memo.clear()


def _disagreement(writer: str, two_forms: bool) -> InputError:
    cause = (
        "are of more than two hands; none was added"
        if two_forms
        else "are not of one hand, so none was added; take out those of other people, or enrol "
        "with two forms if this person signs in two ways"
    )
    return InputError(f"the references of {writer} {cause}").coded("references_disagree")
