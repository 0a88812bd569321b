"""Stored references, made ready to judge documents, and the caches that make that quick."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

import torch
from torch.nn.functional import normalize

from rdv_torch.caching.cache import code_digest
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.errors import GalleryError
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.store import Gallery
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.verification.enrolment import Enrolment, Prepared, enrol
from rdv_torch.verification.model import Model

#: This many writers stay ready in memory, which spares a read-only gallery preparing them again.
_READY = 128


class Enrolments:
    """The writers of a ``gallery``, prepared for a ``model``. Threads may share one."""

    def __init__(self, gallery: Gallery, model: Model) -> None:
        self._gallery, self._model = gallery, model
        self._ready: OrderedDict[str, Enrolment] = OrderedDict()

    def get(self, writer: str) -> Enrolment:
        """A writer's references as they are stored now."""
        with self._gallery.transaction():  # which keeps other threads from ``_ready`` too
            digest = self._gallery.digest(writer)
            if digest in self._ready:
                self._ready.move_to_end(digest)
                return self._ready[digest]
            stored = self._gallery.references(writer)
            two_forms = self._gallery.has_two_forms(writer)
            prepared = self._gallery.prepared(writer, self._model.version)
        if prepared:
            enrolment = self.of(stored, two_forms, prepared)
        else:
            enrolment = self._prepare(writer, stored, two_forms, digest)
        with self._gallery.transaction():
            self._ready[digest] = enrolment
            if len(self._ready) > _READY:
                self._ready.popitem(last=False)
        return enrolment

    def of(
        self, stored: Sequence[Signature], two_forms: bool, prepared: Prepared | None = None
    ) -> Enrolment:
        """The enrolment of references that a gallery holds, none of which repeats another."""
        documents = [[each] for each in stored]
        return enrol(self._model, documents, two_forms, len(stored), prepared)

    def renewed(self, writer: str) -> bytes:
        """Describe a writer's images again, because other code made what is cached."""
        with self._gallery.transaction(write=self._gallery.database.is_writable):
            if writer not in self._gallery:
                return b""
            stored = self._gallery.references(writer)
            _forget(stored)
            enrolment = self.of(stored, self._gallery.has_two_forms(writer))
            return self.cache(writer, stored, enrolment)

    def cache(self, writer: str, stored: Sequence[Signature], enrolment: Enrolment) -> bytes:
        """Keep what was measured, if the gallery can be written, and give the forms' outlines."""
        means = torch.stack([outline(strokes_of(form.samples)).mean(0) for form in enrolment.forms])
        vectors = normalize(means).numpy().astype("<f2").tobytes()
        if self._gallery.database.is_writable:
            self._gallery.cache(writer, stored, code_digest(), vectors)
            assert enrolment.prepared is not None
            self._gallery.keep_prepared(writer, self._model.version, enrolment.prepared)
        return vectors

    def _prepare(
        self, writer: str, stored: Sequence[Signature], two_forms: bool, digest: str
    ) -> Enrolment:
        """Vet a writer's references, and cache the outcome if that can be done at once."""
        if not self._gallery.is_cached(writer, code_digest()):
            _forget(stored)
        enrolment = self.of(stored, two_forms)
        with suppress(GalleryError), self._gallery.transaction(write=True, wait=False):
            if self._gallery.digest(writer) == digest:
                self.cache(writer, stored, enrolment)
        return enrolment


def _forget(stored: Sequence[Signature]) -> None:
    """Drop what other code made of the images, so that it is not cached again."""
    for signature in stored:
        signature.memo.clear()
        signature.view_memos.clear()
