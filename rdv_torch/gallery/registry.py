"""A gallery in use: enrolling writers, and finding the one who signed a document."""

import os
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rdv_torch.caching.cache import code_digest
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.errors import GalleryError, InputError, UnknownWriterError, WriterNameError
from rdv_torch.finder.scan import Document, as_scan
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.store import Gallery, writer_name
from rdv_torch.imaging import Sample
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.turning import posed_outlines
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.enrolment import Enrolment, Prepared, enrol
from rdv_torch.verification.verdict import Verdict
from rdv_torch.verification.verifier import Limits, References, Verifier, signatures_on

#: This many writers, the closest by outline, are matched in full.
SHORTLIST = 20

#: A new reference is tested for being a copy of the references of this many other writers.
_NEIGHBOURS = 3
_OUTLINE_SIZE = 648
#: This many writers stay ready in memory, which spares a read-only gallery preparing them again.
_READY = 128


class Candidate(NamedTuple):
    writer: str
    verdict: Verdict


class _Index(NamedTuple):
    """The mean outline of each form of each writer, ``(forms, 648)``, at one ``revision``."""

    revision: tuple[object, ...]
    writers: list[str]
    outlines: Tensor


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
        return self.add(writer, signatures_on(references), two_forms, strict=True)

    def replace(self, writer: str, reference: str, references: References) -> Enrolment:
        """Put new references in the place of one. If none of them can be stored, the old one stays.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of ``Gallery.references``.
            references: As ``Verifier.enroll`` takes them.
        """
        return self.add(writer, signatures_on(references), False, strict=True, replaced=reference)

    def add(
        self,
        writer: str,
        documents: Sequence[Sequence[Signature]],
        two_forms: bool,
        strict: bool,
        replaced: str | None = None,
    ) -> Enrolment:
        """``enroll`` or ``replace`` for the signatures on each document.

        Unless ``strict``, a document that several people signed is left out, and is no error.
        """
        writer, new = writer_name(writer), [each for document in documents for each in document]
        held_by = self._holders(new, writer)  # describes them before the gallery is locked
        with self.gallery.transaction(write=True):
            two_forms = two_forms or self.gallery.has_two_forms(writer)
            if replaced is not None:
                self.gallery.remove(writer, replaced)
            old = self.gallery.references(writer) if writer in self.gallery else []
            every = [*([signature] for signature in old), *documents]
            enrolment = enrol(self.verifier.model, every, two_forms, distinct=len(old))
            if strict and enrolment.unusable:
                raise enrolment.unusable[0]
            # New references that outvote all the stored ones would hand the name to another person.
            if not enrolment.agree or (old and not {*old} & {*enrolment.signatures}):
                raise _disagreement(writer, two_forms).coded("references_disagree")
            added = [signature for signature in new if signature in enrolment.signatures]
            if replaced is not None and not added:
                raise InputError(
                    f"the new signature repeats a reference of {writer} or is unlike the others, "
                    "so nothing was replaced"
                )
            self.gallery.add(writer, added, two_forms)
            stored, is_all = old + added, len(added) == len(new)
            self._cache(writer, stored, enrolment if is_all else self._enrolled(stored, two_forms))
        return replace(enrolment, held_by=held_by)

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
        self._current_index()  # after an upgrade this is long, and must not be one transaction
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
        index = self._current_index()
        fits = (index.outlines @ poses.T).amax(1)
        ranked = fits.topk(min(2 * count, len(fits))).indices.tolist()
        return list(dict.fromkeys(index.writers[k] for k in ranked))[:count]

    def _current_index(self) -> _Index:
        """It stays in memory until the gallery changes."""
        index, revision = self._index, self.gallery.revision
        if index is None or index.revision != revision:
            stored = self.gallery.outlines(code_digest())
            vectors = {name: vector or self._renewed(name) for name, vector in stored.items()}
            names = [n for n, v in vectors.items() for _ in range(len(v) // (2 * _OUTLINE_SIZE))]
            outlines = np.frombuffer(b"".join(vectors.values()), "<f2").reshape(-1, _OUTLINE_SIZE)
            index = self._index = _Index(revision, names, torch.tensor(outlines).float())
        return index

    def _renewed(self, writer: str) -> bytes:
        """Describe a writer's images again, because other code made what is cached."""
        with self.gallery.transaction(write=os.access(self.gallery.path, os.W_OK)):
            if writer not in self.gallery:
                return b""
            stored = self.gallery.references(writer)
            _forget(stored)
            enrolment = self._enrolled(stored, self.gallery.has_two_forms(writer))
            return self._cache(writer, stored, enrolment)

    def _cache(self, writer: str, stored: Sequence[Signature], enrolment: Enrolment) -> bytes:
        means = torch.stack([outline(strokes_of(form.samples)).mean(0) for form in enrolment.forms])
        vectors = normalize(means).numpy().astype("<f2").tobytes()
        if os.access(self.gallery.path, os.W_OK):
            self.gallery.cache(writer, stored, code_digest(), vectors)
            assert enrolment.prepared is not None
            self.gallery.keep_prepared(writer, self.verifier.model.version, enrolment.prepared)
        return vectors


def _forget(stored: Sequence[Signature]) -> None:
    """Drop what other code made of the images, so that it is not cached again."""
    for signature in stored:
        signature.memo.clear()


def _disagreement(writer: str, two_forms: bool) -> InputError:
    if two_forms:
        return InputError(f"the references of {writer} are of more than two hands; none was added")
    return InputError(
        f"the references of {writer} are not of one hand, so none was added; take out those of "
        "other people, or enrol with two forms if this person signs in two ways"
    )
