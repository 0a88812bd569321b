"""``python -m benchmarks.documents``: the finder and the verifier on whole pages.

It needs the labelled pages ``letters``, ``mixed_pages`` and ``cheques`` below ``$RDV_DATA``.
``python -m benchmarks.documents learn`` runs on the pages that settings may be chosen on.
"""

import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from rdv_torch import Verifier
from rdv_torch.data.inspection import inspect
from rdv_torch.documents.decoding import decode_page
from rdv_torch.finder.finding import Find
from rdv_torch.finder.preparation import find_marks
from rdv_torch.finder.scan import signatures_among
from rdv_torch.finder.signature import Signature
from rdv_torch.finder.training.pages import Labelled, read_labels
from rdv_torch.finder.training.scoring import average_precision
from rdv_torch.imaging import Sample
from rdv_torch.ink import boxes
from rdv_torch.protocol.rates import curve
from rdv_torch.verification.enrolment import enrol
from rdv_torch.verification.verifier import Limits

ROOT = Path(os.environ.get("RDV_DATA", "data"))
_DRAWS, _STRANGERS = 5, 10


def marks_on(page: Labelled) -> Sequence[Signature]:
    """They may be none. The cache keeps them as it does a dataset's."""
    sample = Sample.from_file(page.file, page.file.name, in_dataset=True)
    (finding,) = inspect([sample], cleaned=True)
    return [] if finding.fault else sample.marks()


def finds_on(page: Labelled) -> list[Find]:
    marks = find_marks(decode_page(page.file.read_bytes(), page.file.name))
    return [Find(np.array(each.box, float), each.confidence) for each in signatures_among(marks)]


def detection(folder: str) -> dict[str, float]:
    """Only the finds that are reported count."""
    pages, found, seconds = read_labels(ROOT / folder), [], []
    for page in pages:
        start = time.perf_counter()
        found.append(finds_on(page))
        seconds.append(time.perf_counter() - start)
    pairs = list(zip(found, pages, strict=True))
    unsigned = [bool(finds) for finds, page in pairs if not len(page.boxes)]
    surest = [_centre_within(finds, page.boxes) for finds, page in pairs if len(page.boxes)]
    return {
        "AP50": average_precision(found, [page.boxes for page in pages]),
        "unsigned pages": len(unsigned),
        "of them with a find": sum(unsigned),
        "signed pages whose surest find is a signature, %": 100 * fmean(surest),
        "median seconds a page": median(seconds),
    }


def _centre_within(finds: list[Find], labelled: np.ndarray) -> bool:
    if not finds:
        return False
    centre = (finds[0].box[:2] + finds[0].box[2:]) / 2
    return bool(((labelled[:, :2] <= centre) & (centre <= labelled[:, 2:])).all(1).any())


class Letter(NamedTuple):
    """A page, the marks on it, and the signature that was found in one signer's box."""

    page: Labelled
    marks: Sequence[Signature]
    signature: Signature | None


def by_signer(folder: str) -> dict[str, list[Letter]]:
    signed = defaultdict(list)
    for page in read_labels(ROOT / folder):
        marks = marks_on(page) if any(page.signers) else []
        for signer, box in dict(zip(page.signers, page.boxes, strict=True)).items():
            found = signatures_among(marks)
            inside = (each for each in found if boxes.overlap(np.array(each.box), box) > 0.4)
            if signer:
                signed[signer].append(Letter(page, marks, next(inside, None)))
    return signed


def verification(folder: str, references: int = 5) -> dict[str, float]:
    """Whole pages as questions. One on which nothing is found counts as the lowest score.

    Letters were filed twice, so a question that is a copy of a reference is left out.
    """
    verifier, signed, random = Verifier.load(), by_signer(folder), Random(0)
    scores: dict[bool, list[float]] = {True: [], False: []}
    decisions: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for signer, own in signed.items():
        usable = [letter for letter in own if letter.signature]
        others = [row for rows in signed.values() for row in rows if signer not in row.page.signers]
        for _ in range(_DRAWS if len(own) > references <= len(usable) else 0):
            drawn = random.sample(usable, references)
            enrolment = enrol(verifier.model, [[letter.signature] for letter in drawn])
            genuine = [row for row in own if not any(row is each for each in drawn)]
            for page, marks, _ in genuine + random.sample(others, _STRANGERS):
                decision, score = "unjudged", -99.0
                if marks:
                    ((verdict,),) = verifier.judge([marks], [enrolment], Limits())
                    if verdict.copy:
                        continue
                    decision, score = verdict.decision, verdict.score
                scores[signer in page.signers].append(score)
                decisions[signer in page.signers][decision] += 1
    found = {"eer_random": 100 * curve(*(np.array(scores[own]) for own in (True, False))).eer}
    for own, name in ((True, "genuine"), (False, "strangers")):
        found[name] = total = decisions[own].total()
        found |= {f"{name}: {key}, %": 100 * n / total for key, n in decisions[own].items()}
    return found


def main(part: str = "test") -> None:
    for folder in (f"letters/{part}", f"mixed_pages/{part}", "cheques"):
        print(folder, {k: round(v, 3) for k, v in detection(folder).items()}, flush=True)
    print(f"letters/{part}", {k: round(v, 1) for k, v in verification(f"letters/{part}").items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
