"""``python -m benchmarks.documents``: the finder and the verifier on whole pages.

It needs the labelled pages ``letters``, ``mixed_pages`` and ``cheques`` below ``$RDV_DATA``.
``python -m benchmarks.documents learn`` runs on the pages that settings may be chosen on.
"""

import os
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import fmean, median

import numpy as np

from rdv_torch import NoSignatureError, Scan, Verifier
from rdv_torch.documents.decoding import decode_page
from rdv_torch.finder.finding import Find
from rdv_torch.finder.preparation import find_signatures
from rdv_torch.finder.training.pages import Labelled, read_labels
from rdv_torch.finder.training.scoring import average_precision
from rdv_torch.ink import boxes
from rdv_torch.protocol.rates import curve
from rdv_torch.verification.enrolment import enrol
from rdv_torch.verification.scans import Exhibit

ROOT = Path(os.environ.get("RDV_DATA", "data"))
_DRAWS, _STRANGERS = 5, 10


def scan_of(page: Labelled) -> Scan | None:
    try:
        return Scan.open(page.file)
    except NoSignatureError:
        return None


def finds_on(page: Labelled) -> list[Find]:
    decoded = decode_page(page.file.read_bytes(), page.file.name)
    return [Find(np.array(each.box, float), each.confidence) for each in find_signatures(decoded)]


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


def by_signer(folder: str) -> dict[str, list[tuple[Labelled, Scan | None, Exhibit | None]]]:
    """Each signer's pages, and on each the signature that was found in the signer's box."""
    signed = defaultdict(list)
    for page in read_labels(ROOT / folder):
        scan = scan_of(page) if any(page.signers) else None
        for signer, box in dict(zip(page.signers, page.boxes, strict=True)).items():
            exhibits = scan.exhibits if scan else ()
            inside = (e for e in exhibits if boxes.overlap(np.array(e.box), box) > 0.4)
            if signer:
                signed[signer].append((page, scan, next(inside, None)))
    return signed


def verification(folder: str, references: int = 5) -> dict[str, float]:
    """Whole pages as questions. One on which nothing is found counts as the lowest score.

    Letters were filed twice, so a question that is a copy of a reference is left out.
    """
    verifier, signed, random = Verifier.load(), by_signer(folder), Random(0)
    scores: dict[bool, list[float]] = {True: [], False: []}
    decisions: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for signer, own in signed.items():
        usable = [row for row in own if row[2]]
        others = [row for rows in signed.values() for row in rows if signer not in row[0].signers]
        for _ in range(_DRAWS if len(own) > references <= len(usable) else 0):
            drawn = random.sample(usable, references)
            enrolment = enrol(verifier.model, [[exhibit] for *_, exhibit in drawn])
            genuine = [row for row in own if not any(row is each for each in drawn)]
            for page, scan, _ in genuine + random.sample(others, _STRANGERS):
                decision, score = "unjudged", -np.inf
                if scan:
                    matches = verifier.matches(scan, enrolment)
                    verdict = verifier.verdict(scan, enrolment, matches)
                    if verdict.copy:
                        continue
                    decision, score = verdict.decision, matches[0].likeness
                scores[signer in page.signers].append(max(score, -99))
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
