"""A gallery in use: enrolling writers, and finding the one who wrote a signature."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rdv_torch.caching.cache import code_digest
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import turned
from rdv_torch.verification.gallery import Gallery, GalleryError
from rdv_torch.verification.scans import Scan, Source, as_references, as_scan
from rdv_torch.verification.verifier import Enrolment, Verdict, Verifier

#: This many writers, the closest by outline, are matched in full.
SHORTLIST = 20

_TURNS = torch.deg2rad(torch.arange(-15.0, 16, 5))


class Candidate(NamedTuple):
    writer: str
    verdict: Verdict


class Registry:
    def __init__(self, gallery: Gallery, verifier: Verifier) -> None:
        self.gallery, self.verifier = gallery, verifier
        self._revision: tuple[int, int] | None = None

    def enroll(self, writer: str, references: Source | Iterable[Source]) -> Enrolment:
        """Add to a writer's references, all or none. Repeats are not stored."""
        new = as_references(references)
        self.verifier.enroll(new)  # describes them before the gallery is locked
        with self.gallery.transaction(write=True):
            old = self.gallery.scans(writer) if writer in self.gallery else []
            enrolment = self.verifier.enroll(old + new)
            added = [scan for scan in enrolment.scans if not any(scan is each for each in old)]
            self.gallery.add(writer, added)
            self._cache(writer, old + added)
        return enrolment

    def references(self, writer: str) -> Enrolment:
        return self.verifier.prepare(self.gallery.scans(writer))

    def identify(
        self, questioned: Source, far: float | None = None, top: int = 5
    ) -> list[Candidate]:
        """The ``top`` writers, best first. None fits if no verdict is accepted."""
        scan = as_scan(questioned)
        poses = outline(turned(self.verifier.strokes([scan]), _TURNS))
        names, outlines = self._outlines()
        closest = (outlines @ poses.T).amax(1).topk(min(SHORTLIST, len(names))).indices
        writers = [names[k] for k in closest]
        enrolments = [self.references(writer) for writer in writers]
        likeness = self.verifier.likeness(scan, enrolments)
        ranked = sorted(zip(writers, enrolments, likeness, strict=True), key=lambda row: -row[2])
        return [
            Candidate(name, self.verifier.verdict(scan, e, x, far)) for name, e, x in ranked[:top]
        ]

    def _outlines(self) -> tuple[list[str], Tensor]:
        """Every writer's mean outline, kept in memory until the gallery changes."""
        if self._revision != (revision := self.gallery.revision):
            stored = self.gallery.outlines(code_digest())
            if not stored:
                raise GalleryError(f"{self.gallery.path} holds no writers; rdv enroll adds one")
            content = b"".join(vector or self._renewed(name) for name, vector in stored.items())
            vectors = np.frombuffer(content, "<f2").reshape(len(stored), -1).astype(np.float32)
            self._index, self._revision = (list(stored), torch.from_numpy(vectors)), revision
        return self._index

    def _renewed(self, writer: str) -> bytes:
        with self.gallery.transaction(write=os.access(self.gallery.path, os.W_OK)):
            scans = self.gallery.scans(writer)
            for scan in scans:
                scan.sample.memo.clear()
            self.verifier.enroll(scans)
            return self._cache(writer, scans)

    def _cache(self, writer: str, scans: Sequence[Scan]) -> bytes:
        mean = normalize(outline(self.verifier.strokes(scans)).mean(0), dim=0)
        vector = mean.numpy().astype("<f2").tobytes()
        if os.access(self.gallery.path, os.W_OK):
            self.gallery.cache(writer, scans, code_digest(), vector)
        return vector
