"""Documents a second on a GPU against the CPU, through the workers of ``batch`` and ``serve``."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path

from PIL import Image

from benchmarks.harness import Row, once
from rdv_torch.compute import map_in_threads
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.pool import Pool
from rdv_torch.desk.sources import Source
from rdv_torch.synthesis.documents import cheque
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verdict import Answer
from rdv_torch.verification.verifier import Limits

_KINDS = {"cut-outs": Image.fromarray, "cheques": cheque}
#: Each worker first meets this many documents of each kind, and is then timed on this many.
_WARMING, _TIMED = 2, 8
#: The workers of a small machine, and of a large one.
_FEW, _MANY = 4, 16
#: A decision that differs counts as this much difference, and a score may differ by the second.
_OTHER_DECISION, _ALLOWED = 1.0, 0.1


def documents() -> Iterator[Row]:
    """Invented signatures, a quarter of them forged, against five enrolled references."""
    size = min(_MANY, os.cpu_count() or 1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Pool(Setup(Path(folder, "gallery")), size, create=True) as cpu,
        Pool(Setup(Path(folder, "gallery"), device="cuda"), size) as gpu,
    ):
        # The workers start while this process compiles the kernels and draws the documents.
        for pool, _ in product((cpu, gpu), range(size)):
            pool.submit(Desk.require_supported, Limits())
        cpu.desk.registry.enroll("alice", [signature(0, 1, k, False) for k in range(5)])
        for kind in _KINDS:
            numbers = range(5, 5 + (_WARMING + _TIMED) * size)
            sources = list(map_in_threads(partial(_document, kind), numbers))
            for pool in (cpu, gpu):
                _verdicts(pool, size, sources[: _WARMING * size])
            for busy in sorted({min(_FEW, size), size}):
                timed = sources[-_TIMED * busy :]
                ours, peer = (once(partial(_verdicts, pool, busy, timed)) for pool in (gpu, cpu))
                gap = max(map(_difference, ours.result, peer.result))
                work = f"{len(timed)} {kind} on CUDA, {busy} workers"
                work += f" ({len(timed) / ours.seconds:.0f} a second)"
                name = f"the CPU ({len(timed) / peer.seconds:.0f} a second)"
                yield Row(work, ours.seconds, name, peer.seconds, None, gap, _ALLOWED)


def _document(kind: str, number: int) -> Source:
    file = BytesIO()
    _KINDS[kind](signature(0, 1, number, number % 4 == 0)).save(file, "JPEG", quality=90)
    return Source(str(number), file.getvalue())


def _verdicts(pool: Pool, busy: int, sources: Sequence[Source]) -> list[Answer]:
    def verdict(source: Source) -> Answer:
        draft, _ = pool.submit(draft_case, source, Question(Signers.of(["alice"])), False).result()
        return draft.verdict

    with ThreadPoolExecutor(busy) as callers:
        return list(callers.map(verdict, sources))


def _difference(first: Answer, second: Answer) -> float:
    if first["decision"] != second["decision"]:
        return _OTHER_DECISION
    return abs((first["score"] or 0) - (second["score"] or 0))
