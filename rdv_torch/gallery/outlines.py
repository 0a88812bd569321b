"""Finding the writers whose signatures have about the outline of a given one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.caching.cache import code_digest
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.enrolments import Enrolments
from rdv_torch.gallery.record import Entry
from rdv_torch.gallery.store import Gallery
from rdv_torch.imaging import Sample
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.turning import posed_outlines

_OUTLINE_SIZE = 648
#: The index is read anew once more writers than this have changed since it was read whole.
_MOST_CHANGED = 1000


class _Outlines(NamedTuple):
    """The mean outline of each form of some writers, ``(forms, 648)``, and whose each one is."""

    writers: list[str]
    vectors: Tensor

    def closest(self, poses: Tensor, count: int) -> list[tuple[float, str]]:
        fits, places = (self.vectors @ poses.T).amax(1).topk(min(count, len(self.writers)))
        return list(zip(fits.tolist(), (self.writers[k] for k in places.tolist()), strict=True))

    def without(self, erased: set[str]) -> "_Outlines":
        if not erased or erased.isdisjoint(self.writers):
            return self
        kept = [row for row, name in enumerate(self.writers) if name not in erased]
        return _Outlines([self.writers[row] for row in kept], self.vectors[kept])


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


class OutlineIndex:
    """The writers' outlines. They stay in memory, and the record tells whose have changed."""

    def __init__(self, gallery: Gallery, enrolments: Enrolments) -> None:
        self._gallery, self._enrolments = gallery, enrolments
        self._index: _Index | None = None

    def closest(self, signatures: Sequence[Signature], count: int) -> list[str]:
        """The writers whose outline best fits one of ``signatures``, any way up."""
        poses = torch.cat([*map(posed_outlines, strokes_of([*map(Sample.of, signatures)]))])
        index = self._current()
        # A writer has up to two forms.
        earlier = index.whole.closest(poses, 2 * (count + len(index.changed)))
        fits = [(fit, name) for fit, name in earlier if name not in index.changed]
        fits += index.recent.closest(poses, 2 * count)
        return list(dict.fromkeys(name for _, name in sorted(fits, reverse=True)))[:count]

    def refresh(self) -> None:
        """Catch up now, which after an upgrade is too long to do under the gallery's lock."""
        self._current()

    def _current(self) -> _Index:
        index, record = self._index, self._gallery.record
        since = index.since if index else None
        with self._gallery.transaction():
            revision = self._gallery.revision
            if index and index.revision == revision:
                return index
            latest, changed = record.latest(), record.writers_changed_since(since)
        if index and changed is not None and len(changed) <= _MOST_CHANGED:
            recent = self._outlines(changed)
            whole = index.whole.without(changed - set(recent.writers))
            index = _Index(revision, index.since, whole, changed, recent)
        else:
            index = _Index(revision, latest, self._outlines(), set(), self._outlines(set()))
        self._index = index
        return index

    def _outlines(self, among: set[str] | None = None) -> _Outlines:
        stored = self._gallery.outlines(code_digest(), among)
        vectors = {
            name: vector or self._enrolments.renewed(name) for name, vector in stored.items()
        }
        names = [n for n, v in vectors.items() for _ in range(len(v) // (2 * _OUTLINE_SIZE))]
        outlines = np.frombuffer(b"".join(vectors.values()), "<f2").reshape(-1, _OUTLINE_SIZE)
        return _Outlines(names, torch.tensor(outlines).float())
